import shutil

import cv2
import numpy as np
import pytest

from thermwatch.common.errors import InputError
from thermwatch.common.ownership import LIST_NAME
from thermwatch.datasets.labelled import open_labelled
from thermwatch.training import loop
from thermwatch.training.batches import Batches
from thermwatch.training.settings import TrainingSettings

ONE_STEP = TrainingSettings(steps=1, start="scratch")


@pytest.fixture
def trained(toy_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "checkpoint_to_onnx", lambda _: b"\n\nthermwatch\x12")  # exporting takes seconds
    folder = shutil.copytree(toy_folder, tmp_path / "set")
    loop.train(folder, tmp_path / "out", ONE_STEP)
    return folder, tmp_path / "out"


@pytest.mark.parametrize("kind", ["masks", "images"])
def test_a_run_does_not_go_on_with_changed_labels_or_pixels(trained, kind):
    folder, out = trained
    (out / LIST_NAME).unlink()  # as the first release left it
    (folder / "classes.txt").write_text((folder / "classes.txt").read_text().upper())
    loop.train(folder, out, ONE_STEP)
    cv2.imwrite(str(folder / kind / "03.png"), np.eye(*cv2.imread(str(folder / kind / "03.png")).shape[:2], dtype="u1"))
    with pytest.raises(InputError, match="have changed since"):
        loop.train(folder, out, ONE_STEP)


def test_simulated_ships_are_taught_as_boats(toy_folder, tmp_path, monkeypatch):
    folder = shutil.copytree(toy_folder, tmp_path / "set")
    (folder / "classes.txt").write_text("background\nboat\n")
    assert open_labelled(folder).classes == ("background", "boat")
    made = []
    monkeypatch.setattr(loop, "Batches", lambda *given: made.append(Batches(*given)) or pytest.fail("far enough"))
    with pytest.raises(pytest.fail.Exception):
        loop.train(folder, tmp_path / "out", TrainingSettings(steps=1, start="scratch", simulated=1.0))
    assert made[0].renumber[:3].tolist() == [0, 1, 255]
