import pytest

from tests.runtime.links.rig import Cable


@pytest.fixture
def cable(tmp_path):
    cable = Cable(tmp_path / "port")
    yield cable
    cable.unplug()
