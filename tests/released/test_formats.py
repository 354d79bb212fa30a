"""Every format opens whole. The files in v1/ were written by the first release, and are never written again."""

import lzma
import shutil
from datetime import datetime, timezone
from pathlib import Path

import msgspec
import numpy as np
import pytest

from tests.support.machines import driver, use_tensorrt  # noqa: F401
from thermwatch.runtime import Frame, load_settings, open_source
from thermwatch.runtime.anomaly.features import HullSample, describe
from thermwatch.runtime.anomaly.model import HullModel
from thermwatch.runtime.capture.radiometry.nuc import load_correction
from thermwatch.runtime.output.journal import read_journal
from thermwatch.runtime.output.records import FrameRecord, Summary
from thermwatch.runtime.segmentation import open_segmenter
from thermwatch.tools.cli import main

V1 = Path(__file__).parent / "v1"


def assert_whole(stored_json, opened):
    """Each stored value is still there, whatever has been added beside it."""

    def holds(now, then):
        if isinstance(then, dict):
            return all(holds(now[key], value) for key, value in then.items())
        return all(holds(*pair) for pair in zip(now, then, strict=True)) if isinstance(then, list) else now == then

    assert holds(msgspec.to_builtins(opened), msgspec.json.decode(stored_json))


@pytest.mark.parametrize(("name", "backend"), [("model.onnx", "cpu"), ("ship.engine", "tensorrt")])
def test_a_model_and_an_engine_with_its_manifest(request, name, backend):
    if backend == "tensorrt":
        request.getfixturevalue("driver")
    image = np.full((64, 96), 0.5, np.float32)
    image[20:30, 10:50] = 1
    with open_segmenter(V1 / name, backend) as segmenter:
        np.testing.assert_array_equal(segmenter.segment(image).mask, image == 1)
    assert (segmenter.info.classes, segmenter.info.hull_classes) == (("background", "ship"), ("ship",))


def test_a_checkpoint(tmp_path):
    """It is the edge network, with weights in a pattern that compresses."""
    pytest.importorskip("torch")
    (tmp_path / "model.safetensors").write_bytes(lzma.decompress((V1 / "model.safetensors.xz").read_bytes()))
    assert main(["build-engine", str(tmp_path / "model.safetensors"), "--out", str(tmp_path / "model.onnx")]) == 0
    with open_segmenter(tmp_path / "model.onnx", "cpu") as segmenter:
        segmenter.segment(np.linspace(0, 1, 64 * 64, dtype=np.float32).reshape(64, 64).T ** 2)
        np.testing.assert_allclose(segmenter.latest_scores()[:, 20, 30], [5.168, 17.512, -13.848], atol=0.05)


def test_a_hull_model():
    model, profile_k = HullModel.load(V1 / "hull.ubj"), (290 + np.sin(np.arange(100) / 9)).astype(np.float32)
    predicted = model.predict(*describe(HullSample(profile_k, 285.0, 283.0), np.array([[10, 20], [60, 65]]), 2))
    np.testing.assert_allclose(predicted, [[290.784, 290.5125], [0.9413, 0.9292]], atol=1e-3)
    assert model.info.threshold == pytest.approx(4.32687)


def test_a_correction():
    counts = np.full((24, 32), 28_800, np.uint16)
    counts[5, 7] = 0
    assert (load_correction(V1 / "correction.npz")(Frame(counts)).counts == 29_000).all()


def test_a_recording():
    frames = list(open_source(V1 / "recording"))
    assert [(frame.time_s, frame.ffc) for frame in frames] == [(0, False), (0.2, True), (0.4, False)]
    for index, frame in enumerate(frames):
        np.testing.assert_array_equal(frame.raw_counts.ravel(), 28_800 + np.arange(24 * 32) + index)
        assert frame.utc == datetime(2027, 1, 1, 12, 0, index, tzinfo=timezone.utc)
        assert frame.navigation == {"latitude": 51.5, "longitude": -1}
    assert frames[0].radiometry.kelvin(frames[0].counts)[0, 0] == pytest.approx(290)


def test_a_run_with_its_journal_and_evidence():
    (entry,) = read_journal(V1 / "run")
    assert_whole((V1 / "run/alerts.jsonl").read_bytes(), entry)
    evidence = V1 / "run" / entry.evidence
    for line in [*(V1 / "run/frames.jsonl").read_bytes().splitlines(), (evidence / "frame.json").read_bytes()]:
        assert_whole(line, msgspec.json.decode(line, type=FrameRecord))
    assert msgspec.json.decode((V1 / "run/summary.json").read_bytes(), type=Summary).frames == 28
    (frame,) = open_source(evidence / "raw.tif")
    assert frame.radiometry.kelvin(frame.counts)[65, 95] == pytest.approx(273.15 + 33, abs=0.3)


def test_a_new_run_into_that_folder_keeps_its_journal_and_evidence(tmp_path):
    out = shutil.copytree(V1 / "run", tmp_path / "run")
    assert main(["run", str(V1 / "recording"), "--model", str(V1 / "model.onnx"), "--out", str(out)]) == 0
    assert (out / "alerts.jsonl").read_bytes().startswith((V1 / "run/alerts.jsonl").read_bytes())
    assert (out / next(read_journal(out)).evidence / "snapshot.jpg").exists()


@pytest.mark.parametrize("name", ["patrol-boat.toml", "uav.toml"])
def test_an_example_configuration(name):
    assert_whole(msgspec.json.encode(msgspec.toml.decode((V1 / name).read_bytes())), load_settings(V1 / name))
