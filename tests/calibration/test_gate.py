"""The gate, on models that lower precision really damages."""

import cv2
import numpy as np
import onnx
import pytest
from msgspec import structs
from onnx import TensorProto, helper, numpy_helper

from tests.support.models import INFO, speck_finder, speck_folder, speck_frame
from thermwatch.calibration.answers import ask
from thermwatch.calibration.calibrator import on_cpu
from thermwatch.calibration.examples import Example
from thermwatch.calibration.gate import judge
from thermwatch.engines.gpu import GpuNetwork
from thermwatch.runtime.preparation import prepare
from thermwatch.runtime.segmentation import open_segmenter


def precisions(result):
    return {layer["name"]: layer["precision"] for layer in result.report["graph"]["layers"]}


def mask_by(model_path, seed=99):
    with open_segmenter(model_path, "cpu", refine=False) as segmenter:
        return segmenter.segment(prepare(speck_frame(seed)[0])).mask


def test_a_sound_model_passes_on_frames_that_did_not_set_the_ranges(build):
    result = build(speck_finder(), "--precision", "int8")
    assert result.code == 0
    assert precisions(result) == {"first": "fp16", "a": "int8", "b": "int8", "c": "int8", "scores": "fp16"}
    assert (result.report["graph"]["frames"], result.report["gate"]["frames"]) == (4, 4)
    assert result.report["judged"] == "graph"
    assert "not an engine" in result.text
    assert result.report["gate"]["classes"]["ship"]["small_targets_kept"] == 4
    np.testing.assert_array_equal(mask_by(result.out), speck_frame(99)[1])


def test_the_layer_that_erases_targets_is_found_and_left_in_fp16(build):
    model = speck_finder(outlier=3000)
    assert not mask_by(build(model, "--precision", "int8", "--no-gate").out).any()

    result = build(model, "--precision", "int8")
    assert result.code == 0
    assert result.report["left_in_fp16"] == ["b"]
    assert [precisions(result)[name] for name in "abc"] == ["int8", "fp16", "int8"]
    np.testing.assert_array_equal(mask_by(result.out), speck_frame(99)[1])


@pytest.mark.parametrize(
    ("model", "precision", "remedy"),
    [
        (speck_finder(offset=4000), "int8", "--precision fp32"),  # FP16 counts in twos up there
        (speck_finder(offset=4000), "fp16", "--precision fp32"),
        (speck_finder(outlier=3000, outlier_in="abc"), "int8", "--precision fp16"),
    ],
)
def test_what_cannot_be_repaired_is_refused_and_the_previous_file_stays(build, model, precision, remedy):
    out = build(speck_finder(), "--precision", "fp16").out
    before = {path: path.read_bytes() for path in out.parent.glob("out.onnx*")}

    result = build(model, "--precision", precision)

    assert result.code == 3
    assert remedy in result.error
    assert {path: path.read_bytes() for path in before} == before
    assert build(speck_finder(), "--precision", "fp16").code == 0
    assert not list(out.parent.glob("*refused*"))


def test_an_absent_class_that_cannot_be_simulated_is_unmeasured_unless_left_out(build, tmp_path):
    ships = speck_folder(tmp_path / "ships", classes=(1,))
    model = speck_finder(info=structs.replace(INFO, classes=("background", "ship", "iceberg")))
    result = build(model, "--precision", "int8", calibration=ships)
    assert (result.code, result.out.exists()) == (3, False)
    assert "iceberg" in result.error
    assert "--gate-classes ship." in result.error
    assert result.report["gate"]["classes"]["iceberg"]["loss"] is None
    assert build(model, "--precision", "int8", "--gate-classes", "ship", calibration=ships).code == 0


def test_simulated_frames_cover_a_class_that_the_footage_lacks(build, tmp_path):
    result = build(speck_finder(), "--precision", "fp16", calibration=speck_folder(tmp_path / "air", classes=(2,)))
    assert (result.code, result.report["gate"]["against_labels"]) == (0, False)
    assert result.report["gate"]["classes"]["ship"]["other_targets_kept"] >= 8
    assert f"simulated  {result.report['simulated_frames']} frames" in result.text


def test_the_last_line_gives_the_share_in_int8_and_advises_fp16_if_that_is_small(build):
    most, little = (build(speck_finder(outlier=3000, outlier_in=some), "--precision", "int8") for some in ("", "ab"))
    assert "INT8 in 99.1% of the work" in most.text.splitlines()[-1]
    assert (most.report["recommended"], little.report["recommended"]) == (None, "fp16")
    assert "INT8 in 33.0% of the work" in little.text.splitlines()[-1]
    assert little.text.endswith("use --precision fp16.\n")


def test_copies_of_one_frame_cannot_both_set_and_judge_the_ranges(build, tmp_path):
    (tmp_path / "same").mkdir()
    for number in range(4):
        cv2.imwrite(str(tmp_path / "same" / f"{number}.png"), speck_frame(0)[0])
    result = build(speck_finder(), "--precision", "int8", calibration=tmp_path / "same")
    assert (result.code, result.report["gate"]["frames"]) == (3, 0)


def test_labels_are_used_when_given(build, tmp_path):
    labelled = tmp_path / "labelled"
    (labelled / "masks").mkdir(parents=True)
    speck_folder(labelled / "images", range(20, 23))
    (labelled / "classes.txt").write_text("\n".join(INFO.classes))
    for seed in range(20, 23):
        labels = speck_frame(seed)[1]
        labels[-3:, :3] = 1  # a ship that no model sees
        cv2.imwrite(str(labelled / "masks" / f"{seed}.png"), labels)

    report = build(speck_finder(), "--precision", "int8", "--validation", labelled).report

    assert (report["gate"]["against_labels"], report["gate"]["frames"], report["graph"]["frames"]) == (True, 3, 8)
    ship = report["gate"]["classes"]["ship"]
    assert (ship["float_iou"], ship["iou"]) == (50, 50)


def test_overflow_on_the_calibration_frames_keeps_those_layers_in_fp32(build):
    result = build(speck_finder(gain=1e6), "--precision", "fp16")
    assert result.code == 0
    assert precisions(result) == {"first": "fp16", "a": "fp32", "b": "fp32", "c": "fp16", "scores": "fp16"}


def verdict_on(change, image):
    network = on_cpu(speck_finder())
    example, exact = Example(image, ask(network, image, image.shape), None), network.outputs
    network.outputs = lambda image: [change(exact(image)[0][0])[None]]
    return judge(network, [example], INFO, ["ship"])[0]


@pytest.fixture
def large_and_small_ship():
    image = np.full((128, 128), 0.5, np.float32)
    image[:64], image[100:103, 100:103] = 1, 1
    return image


@pytest.mark.parametrize("left", [-5.0, 0.2], ids=["erased", "too doubtful to report"])
def test_losing_one_small_ship_fails_although_the_iou_hardly_moves(large_and_small_ship, left):
    def weaken(scores):
        scores[1, 100:103, 100:103] = scores[0, 100, 100] + left
        return scores

    verdict = verdict_on(weaken, large_and_small_ship)
    assert verdict.classes["ship"].agreement > 99.5
    assert not verdict.passed
    assert verdict_on(lambda scores: scores, large_and_small_ship).passed


def test_one_nan_fails(large_and_small_ship):
    def spoil(scores):
        scores[2, -1, -1] = np.nan
        return scores

    verdict = verdict_on(spoil, large_and_small_ship)
    assert (verdict.non_finite_frames, verdict.passed) == (1, False)


def test_false_targets_count_as_loss(large_and_small_ship):
    def invent(scores):
        scores[1, 80:90, :20] = 100
        return scores

    assert verdict_on(invent, large_and_small_ship).classes["ship"].loss > 2


def test_pixels_that_run_would_not_report_cost_nothing(large_and_small_ship):
    def sprinkle(scores):
        scores[1, 70:90:4, ::4] = scores[2, 10:50:4, ::4] = 100  # stray ships, and aircraft within the large ship
        return scores

    verdict = verdict_on(sprinkle, large_and_small_ship)
    assert (verdict.passed, verdict.classes["ship"].loss, verdict.classes["aircraft"].invented) == (True, 0, 0)


def test_a_scene_map_is_carried_through_and_gated(build, driver, monkeypatch):
    model = speck_finder()
    model.graph.initializer.extend(
        numpy_helper.from_array(np.float32(values), name)
        for name, values in (("place_w", np.zeros((3, 16, 8, 8))), ("place_b", [5, 0, 0]))
    )
    model.graph.node.append(helper.make_node("Conv", ["a_relu", "place_w", "place_b"], ["places"], strides=[8, 8]))
    model.graph.node.append(helper.make_node("Softmax", ["places"], ["scene"], axis=1))
    model.graph.output.append(helper.make_tensor_value_info("scene", TensorProto.FLOAT, (1, 3, "down", "across")))
    result = build(model, "--precision", "int8", "--gate-classes", "ship")
    assert (result.code, result.report["gate"]["scene_change"]) == (0, 0)
    assert [output.name for output in onnx.load(result.out).graph.output] == ["scores", "scene"]

    def with_a_row_of_land(network, index, fetch=GpuNetwork.fetch):
        values = fetch(network, index)
        values[:, 2, -1] += 2 * index
        return values

    monkeypatch.setattr(GpuNetwork, "fetch", with_a_row_of_land)
    assert "of the scene map" in build(model, "--precision", "fp16", "--gate-classes", "ship", out="a.engine").error
