import pytest

from tests.runtime.rig import FarEnd, scene, warm_model
from thermwatch.runtime import Pipeline


@pytest.fixture(scope="session")
def warm(tmp_path_factory):
    """The path of a model that calls anything warm a ship."""
    model = warm_model(tmp_path_factory.mktemp("model") / "warm.onnx")
    with Pipeline(model=model, threads=1) as pipeline:
        pipeline.process(scene())  # so that no live test waits for the compiler
    return model


@pytest.fixture
def listener(tmp_path):
    end = FarEnd(tmp_path / "port")
    yield end
    if end.path.is_symlink():
        end.unplug()
