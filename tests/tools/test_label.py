import json
from dataclasses import replace

import numpy as np
import pytest

from tests.runtime.rig import scene, warm_model
from tests.runtime.web.stage import result_of, ship
from thermwatch.datasets.labelled import open_labelled
from thermwatch.datasets.picking import pick_frames
from thermwatch.runtime.preparation import prepare
from thermwatch.tools.cli import main

SHIPS = [(6, 20, 60, 8), (60, 40, 30, 6), (10, 50, 7, 3)]
SCALE = ("--fps", 5, "--kelvin-per-count", 0.01)


def thermwatch(*arguments):
    return main([str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return warm_model(tmp_path_factory.mktemp("model") / "warm.onnx")


@pytest.fixture
def footage(tmp_path):
    """One ship stays for long, and two others are seen briefly."""
    seen = [0] * 24 + [1] * 3 + [2] * 3
    np.save(tmp_path / "patrol.npy", [scene(index, [SHIPS[one]]).counts for index, one in enumerate(seen)])
    return tmp_path / "patrol.npy"


def test_varied_frames_are_picked_and_read_back_to_the_pixel(footage, model, tmp_path):
    assert thermwatch("label", footage, "--out", tmp_path / "set", "--count", 3, "--model", model, *SCALE) == 0
    entries = open_labelled(tmp_path / "set").entries
    assert len(entries) == 3
    for entry, (x, y, w, h) in zip(entries, SHIPS, strict=True):
        sample, truth = entry.load(), np.zeros((64, 96), np.uint8)
        truth[y : y + h, x : x + w] = 1
        np.testing.assert_array_equal(sample.labels, truth)
        source = np.load(footage)[int(entry.image.stem[-6:])]
        np.testing.assert_allclose(prepare(sample.counts), prepare(source), atol=0.04)
        drawing = json.loads(entry.label_file.read_text())
        assert drawing["flags"] == {"model-labelled": True} and drawing["imagePath"] == entry.image.name


@pytest.mark.parametrize(
    ("count", "said"), [(1, "1 frame with 1 model-labelled target"), (2, "2 frames with 2 model-labelled targets")]
)
def test_what_was_written_is_counted(footage, model, tmp_path, capsys, count, said):
    assert thermwatch("label", footage, "--out", tmp_path / "set", "--count", count, "--model", model, *SCALE) == 0
    assert f"Wrote {said} to " in capsys.readouterr().out


def test_a_class_that_the_frames_do_not_show_is_kept_and_a_users_set_gets_no_list(model, tmp_path):
    np.save(tmp_path / "calm.npy", scene(ships=()).counts)
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs" / "buoy.json").write_text("{}")
    for out in ("set", "theirs"):
        assert thermwatch("label", tmp_path / "calm.npy", "--out", tmp_path / out, "--model", model) == 0
    assert open_labelled(tmp_path / "set").classes == ("background", "ship")
    assert not (tmp_path / "theirs" / "classes.txt").exists()


def test_among_like_frames_the_doubtful_ones_are_kept():
    results = [result_of([replace(ship(1, (9, 9, 40, 9)), score=0.99)], time_s=second) for second in range(12)]
    results[3] = replace(results[3], targets=[replace(results[3].targets[0], score=0.72)])
    results[8].mask[100:103, 50:53] = 1  # seen, but not reported
    assert [pick.number for pick in pick_frames(results, 2)] == [300, 800]


def test_corrections_are_never_replaced(footage, model, tmp_path, capsys):
    command = ("label", footage, "--out", tmp_path / "set", "--count", 2, "--model", model)
    assert thermwatch(*command) == thermwatch(*command) == 0
    (corrected, _) = (tmp_path / "set").glob("*.json")
    corrected.write_text(text := corrected.read_text().replace("ship", "__ignore__"))
    assert thermwatch(*command) == 2
    assert "is kept" in capsys.readouterr().err and corrected.read_text() == text

    (tmp_path / "card").mkdir()
    assert thermwatch("label", footage.rename(tmp_path / "card" / footage.name), *command[2:]) == 0
    assert len(open_labelled(tmp_path / "set").entries) == 4


@pytest.mark.parametrize("kept", [(), ("--record",)])
def test_a_run_is_labelled_from_its_evidence_and_its_recording(footage, model, tmp_path, kept):
    assert thermwatch("run", footage, "--out", tmp_path / "run", "--model", model, *SCALE, *kept) == 0
    assert thermwatch("label", tmp_path / "run", "--out", tmp_path / "set", "--model", model) == 0
    picked, evidence = len(open_labelled(tmp_path / "set").entries), len(list(tmp_path.glob("run/evidence/*")))
    assert picked > evidence if kept else picked == evidence


@pytest.mark.long
def test_from_a_simulated_patrol_to_an_engine_with_no_file_renamed(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    assert thermwatch("run", "demo", "--out", "results", "--record", "--threads", 1) == 0
    assert thermwatch("label", "results", "--out", "frames", "--count", 8, "--threads", 1) == 0
    assert thermwatch("train", "frames", "--out", "mine", "--steps", 2) == 0
    assert thermwatch("evaluate", "mine/model.onnx", "frames") == 0
    assert (
        thermwatch(
            "build-engine",
            "mine/model.onnx",
            "--out",
            "mine/fp16.onnx",
            "--precision",
            "fp16",
            "--validation",
            "frames",
        )
        == 0
    )
