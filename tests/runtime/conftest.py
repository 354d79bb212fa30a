import pytest

from tests.runtime.rig import FarEnd, warm_model


@pytest.fixture(scope="session")
def warm(tmp_path_factory):
    """The path of a model that calls anything warm a ship."""
    return warm_model(tmp_path_factory.mktemp("model") / "warm.onnx")


@pytest.fixture
def listener(tmp_path):
    end = FarEnd(tmp_path / "port")
    yield end
    if end.path.is_symlink():
        end.unplug()
