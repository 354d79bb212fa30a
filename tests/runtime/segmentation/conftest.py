from tests.support.machines import driver, no_gpu, use_tensorrt  # noqa: F401
