from tests.support.machines import driver, use_tensorrt  # noqa: F401
