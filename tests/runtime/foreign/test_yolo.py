"""Ultralytics' exports, run as they are."""

import json

import numpy as np
import pytest
from onnx import helper

from tests.runtime.foreign.exports import sea, yolo
from tests.support.machines import driver, use_tensorrt  # noqa: F401
from tests.support.models import saved
from thermwatch.common.errors import InputError, ThermwatchError
from thermwatch.datasets.labelled import write_sample
from thermwatch.datasets.sample import Sample
from thermwatch.engines.classes import ClassSettings
from thermwatch.runtime import Pipeline
from thermwatch.runtime.foreign import open_foreign
from thermwatch.runtime.frame import Frame
from thermwatch.runtime.preparation import prepare
from thermwatch.tools.cli import main

BOAT, BIRD = (2, 3, 250), (5, 1, 0)


@pytest.fixture
def detect(tmp_path):
    def run(model, counts, backend="cpu", refine=False, **options):
        detector = open_foreign(saved(model, tmp_path / "yolo.onnx"), backend, refine=refine, **options)
        try:
            return detector.detect(Frame(counts), prepare(counts))
        finally:
            detector.close()

    return run


@pytest.mark.parametrize("selection", [None, "nms", "end2end"])
@pytest.mark.parametrize("zoom", [1, 3])
def test_boxes_come_back_in_source_pixels_with_their_own_names(detect, selection, zoom):
    found = detect(yolo(selection), sea(BOAT, BIRD, zoom=zoom))
    assert [(target.class_name, target.box) for target in found.targets] == [
        ("Fishing boat", tuple(zoom * side for side in (12, 20, 16, 16))),
        ("bird", tuple(zoom * side for side in (36, 4, 16, 16))),
    ]
    assert [(target.has_hull, target.hull_reason) for target in found.targets] == [(True, "no outline"), (False, None)]
    assert np.bincount(found.mask.ravel())[1:].tolist() == [(16 * zoom) ** 2] * 2


def test_a_first_layer_that_is_no_convolution_gets_three_channels(detect):
    model = yolo()
    model.graph.node[0].input[0] = "copy"
    model.graph.node.insert(0, helper.make_node("Identity", ["image"], ["copy"]))
    assert [target.box for target in detect(model, sea(BOAT)).targets] == [(12, 20, 16, 16)]


def test_an_upright_frame_has_its_bars_at_the_sides_and_boxes_end_at_its_edge(detect):
    (target,) = detect(yolo(), sea((0, 7, 250), size_hw=(64, 32))).targets
    assert target.box == (0, 52, 12, 12)


@pytest.mark.parametrize(
    ("selection", "stated", "count"),
    [
        (None, {}, 1),
        ("nms", {}, 1),
        ("nms", {"args": {"nms": True, "iou": 0.8}}, 2),
        ("end2end", {}, 2),
        ("end2end", {"args": {"max_det": 1}}, 1),
    ],
)
def test_overlapping_boxes_are_suppressed_as_the_export_says(detect, selection, stated, count):
    targets = detect(yolo(selection, reach=4, **stated), sea((3, 3, 200), (4, 3, 250))).targets  # their IoU is 7/9
    assert len(targets) == count
    assert targets[0].box.x == 4


def test_the_pipeline_leaves_overlapping_boats_apart(tmp_path):
    with Pipeline(model=saved(yolo(), tmp_path / "yolo.onnx"), no_refine=True) as pipeline:
        result = pipeline.process(Frame(sea((2, 3, 200), (3, 3, 200)), still=True))
    assert sorted(target.box for target in result.targets) == [(12, 20, 16, 16), (20, 20, 16, 16)]


def test_the_score_needed_is_the_frameworks_unless_configured(detect):
    faint = sea((2, 3, 187))  # it scores 0.34
    assert [round(target.score, 2) for target in detect(yolo(), faint).targets] == [0.34]
    assert not detect(yolo("nms", args={"nms": True, "conf": 0.4}), faint).targets
    assert not detect(yolo(), faint, overrides={"Fishing boat": ClassSettings(min_score=0.5)}).targets


@pytest.mark.parametrize("selection", [None, "nms", "end2end"])
def test_a_mask_is_mapped_back_and_makes_a_hull(detect, selection):
    picture = sea(BOAT, zoom=2)
    found = detect(yolo(selection, masks=True), picture)
    assert (found.targets[0].has_hull, found.targets[0].hull_reason) == (True, None)
    assert not found.mask[picture < 250].any()
    assert 0.85 < found.mask[picture == 250].mean() < 1  # its corners are rounded


@pytest.mark.parametrize("masks", [False, True])
def test_refinement_finds_the_outline_within_the_box(detect, masks):
    picture = sea(BOAT, zoom=2)
    found = detect(yolo(masks=masks), picture, refine=True)
    np.testing.assert_array_equal(found.mask, picture == 250)
    assert (found.targets[0].box, found.targets[0].hull_reason) == ((24, 40, 32, 32), None)


def test_a_horizon_through_the_box_is_no_part_of_the_outline(detect):
    picture = sea()
    picture[:27] -= 40
    picture[24:32, 16:24] = 250
    np.testing.assert_array_equal(detect(yolo(), picture, refine=True).mask, picture == 250)


def test_run_and_evaluate_take_an_export_as_it_is(tmp_path, capsys):
    model, picture = str(saved(yolo(masks=True), tmp_path / "yolo.onnx")), sea(BOAT, zoom=2)
    write_sample(tmp_path / "set", "a", Sample(picture, np.uint8(picture == 250)), ["background", "fishing boat"])
    assert main(["evaluate", model, str(tmp_path / "set"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["iou"]["Fishing boat"] == 1
    assert main(["run", str(tmp_path / "set/images"), "--model", model, "--out", str(tmp_path / "out")]) == 0
    (target,) = json.loads((tmp_path / "out/frames.jsonl").read_text())["targets"]
    assert (target["class"], target["box"]) == ("Fishing boat", [24, 40, 32, 32])


def test_the_gpu_gives_the_same_and_nan_is_a_fault(detect, driver, monkeypatch):  # noqa: F811
    on_gpu, on_cpu = (detect(yolo("nms", masks=True), sea(BOAT), backend) for backend in ("tensorrt", "cpu"))
    assert on_cpu.mask.any()
    np.testing.assert_array_equal(on_gpu.mask, on_cpu.mask)
    monkeypatch.setattr("tensorrt.alter", lambda values: values * np.nan)
    with pytest.raises(ThermwatchError, match="NaN"):
        detect(yolo(), sea(BOAT), "tensorrt")


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        ({"task": "pose"}, "'pose' export"),
        ({"task": "obb"}, "'obb' export"),
        ({"head": "RTDETRDecoder"}, "RT-DETR"),
        ({"task": None, "imgsz": None}, "YOLOv5"),
        ({"names": "{0: 'ship'"}, "damaged"),
        ({"task": "segment"}, "other inputs or outputs"),
        ({"names": {0: "ship"}}, "5 values"),
        ({"names": dict(enumerate(range(600)))}, "600 classes"),
    ],
)
def test_what_cannot_be_read_is_named(detect, stated, words):
    with pytest.raises(InputError, match=words):
        detect(yolo(**stated), sea(BOAT))
