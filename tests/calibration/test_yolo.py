"""Converting Ultralytics' exports."""

import cv2
import numpy as np
import onnx
import pytest

from tests.runtime.foreign.exports import sea, yolo
from thermwatch.calibration.graph import element_types
from thermwatch.engines.manifest import Engine
from thermwatch.runtime.foreign import open_foreign
from thermwatch.runtime.frame import Frame
from thermwatch.runtime.preparation import prepare


@pytest.fixture
def frames(tmp_path):
    (tmp_path / "frames").mkdir()
    for seed in range(6):
        cv2.imwrite(str(tmp_path / f"frames/{seed}.png"), sea((seed, 3, 250), (6, seed, 0), zoom=2, seed=seed))
    return tmp_path / "frames"


def boxes(path, counts):
    return [target.box for target in open_foreign(path, "cpu").detect(Frame(counts), prepare(counts)).targets]


@pytest.mark.parametrize("selection", [None, "nms", "end2end"])
def test_int8_needs_no_options_and_leaves_the_head_out(build, selection):
    result = build(yolo(selection, reach=1.01), "--precision", "int8")
    layers = {layer["name"]: layer["precision"] for layer in result.report["graph"]["layers"]}
    assert [layers[name] for name in ("mix", "cells", "box", "class")] == ["int8", "int8", "fp16", "fp16"]
    model = onnx.load(result.out)
    assert {element_types(model)[name] for name in ("first", "boxes", "chances")} == {onnx.TensorProto.FLOAT}
    boat = result.report["gate"]["classes"]["Fishing boat"]
    assert boat["other_targets_kept"] + boat["small_targets_kept"] == 3
    assert boxes(result.out, sea((2, 3, 250))) == [(12, 20, 16, 16)]


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_rtx_builds_one_with_masks_and_its_own_nms(build, use_tensorrt, no_gpu, precision):
    use_tensorrt("rtx")
    result = build(
        yolo("nms", masks=True, names={0: "boat", 1: "background"}), "--precision", precision, out="y.engine"
    )
    manifest = Engine.load(result.out).manifest
    assert (manifest.info.size_wh, manifest.further_outputs) == ((64, 64), ("prototypes",))
    assert precision in result.report["shares_by_tensorrt"]


def moved(anchors):
    anchors[:, 0] += 8
    return anchors


def everywhere(anchors):
    anchors[:, 4, :2] = 0.9
    return anchors


@pytest.mark.parametrize(
    ("fault", "reach", "said"),
    [(moved, 1, "3 of 3 larger"), (moved, 0.5, "3 of 3 small"), (everywhere, 1, "6 invented")],
)
def test_an_engine_that_loses_or_invents_boxes_is_refused(build, driver, monkeypatch, fault, reach, said):
    monkeypatch.setattr("tensorrt.alter", fault)
    result = build(yolo(reach=reach), "--precision", "fp16", "--gate-classes", "Fishing boat", out="y.engine")
    assert (result.code, said in result.error) == (3, True), result.error


def test_the_span_of_16_bit_frames_can_be_stated(build, caplog):
    counts = sea((2, 3, 250), (5, 1, 170)).astype(np.uint16) * 10 + 1000  # the second is too faint for a boat
    assert boxes(build(yolo(), "--counts", "1000:3550").out, counts) == [(12, 20, 16, 16)]
    assert "--counts" not in caplog.text
    assert len(boxes(build(yolo(), "--counts", "1000-3000").out, counts)) == 2
    boxes(build(yolo()).out, counts)
    assert "build-engine --counts" in caplog.text


def test_what_the_file_states_is_not_stated_again(build):
    assert "Leave out --scaling, --fit" in build(yolo(), "--scaling", "unit", "--fit", "pad").error
