"""Other people's ONNX files."""

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from tests.support.models import make_model, speck_finder, speck_frame
from thermwatch.engines.cpu import CpuNetwork
from thermwatch.runtime.foreign import open_foreign
from thermwatch.runtime.frame import Frame
from thermwatch.runtime.preparation import prepare
from thermwatch.tools.cli import main

IMAGE, LABELS = prepare(speck_frame(99)[0]), speck_frame(99)[1]
CLASSES = "background,ship,aircraft"


def stated(scaling="unit", output="logits", classes=CLASSES):
    return "--scaling", scaling, "--output", output, "--classes", classes


def pointwise(gains, biases, *after, weights=(), image=("batch", 1, "height", "width"), **options):
    """One 1x1 convolution, `linear`, then any other nodes."""
    gains = np.reshape(gains, (len(biases), -1, 1, 1))
    nodes = [("Conv", ["image", "w", "b"], "linear"), *(after or [("Identity", ["linear"], "scores")])]
    return make_model(nodes, {"w": gains, "b": biases, **dict(weights)}, info=None, image=image, **options)


def three_classes(*after, **options):
    return pointwise([0, 40, -40], [0, -32, 8], *after, **options)


def segment(path, image=IMAGE):
    detector = open_foreign(path, "cpu", refine=False)
    return detector.info, detector.detect(Frame(image), image).mask


@pytest.mark.parametrize("left_out", [0, 2, 4])
def test_nothing_is_guessed(build, left_out):
    result = build(three_classes(), *stated()[:left_out], *stated()[left_out + 2 :])
    assert result.code == 2
    assert all(option in result.error for option in ("--scaling", "--output", "--classes"))


def test_it_converts_runs_and_gets_a_preview(build):
    result = build(speck_finder(info=None), *stated(), "--hull-classes", "ship", "--precision", "int8")
    info, mask = segment(result.out)
    np.testing.assert_array_equal(mask, LABELS)
    assert info.hull_classes == ("ship",)
    blue, green, red = cv2.imread(result.report["preview"]).astype(int).transpose(2, 0, 1)
    for painted in (green - red > 50, red - blue > 100):
        assert painted[24:408, 480:960].any()
        assert painted[24:408, 960:].any()


def test_there_is_a_preview_even_with_no_frames(build):
    assert cv2.imread(build(three_classes(), *stated(), "--size", "96x64", calibration=None).report["preview"]).any()


@pytest.mark.parametrize(
    ("scaling", "expected"),
    [
        ("unit", [0.25] * 3),
        ("signed", [-0.5] * 3),
        ("byte", [63.75] * 3),
        ("ImageNet", [-1.0262, -0.9196, -0.6933]),
        ("0.05, 0.15, 0.2 / 0.1", [2, 1, 0.5]),
    ],
)
def test_the_scaling_is_in_the_graph(build, scaling, expected):
    out = build(pointwise(np.eye(3), [0, 0, 0], image=(1, 3, "height", "width")), *stated(scaling)).out
    scores = CpuNetwork(out.read_bytes(), out).outputs(np.full((32, 32), 0.25, np.float32))[0][0]
    np.testing.assert_allclose(scores[:, 0, 0], expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("model", "options", "expected"),
    [
        (pointwise([40], [-32]), stated(classes="background,ship"), LABELS == 1),
        (
            pointwise([40], [-32], ("Sigmoid", ["linear"], "scores")),
            stated(output="probabilities", classes="ship,background"),
            LABELS != 1,
        ),
        (three_classes(("Softmax", ["linear"], "scores", {"axis": 1})), stated(output="probabilities"), LABELS),
        (pointwise([40, -40, 0], [-32, 8, 0]), stated(classes="ship, aircraft, __background__"), LABELS),
        (three_classes(), stated(classes="background,ship,Background"), LABELS == 1),
        (three_classes(image=(1, 1, 224, 224), opset=11), stated(), LABELS),
    ],
    ids=["one logit", "one probability", "softmax", "background last", "two backgrounds", "old and fixed"],
)
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_each_kind_of_output(build, model, options, expected, precision):
    np.testing.assert_array_equal(segment(build(model, *options, "--precision", precision).out)[1], expected)


def test_scores_at_a_lower_resolution_are_enlarged(build):
    model = three_classes(("AveragePool", ["linear"], "scores", {"kernel_shape": [4, 4], "strides": [4, 4]}))
    image = np.full((64, 64), 0.5, np.float32)
    image[16:32, 32:48] = 1
    assert cv2.boundingRect(segment(build(model, *stated()).out, image)[1]) == pytest.approx((32, 16, 16, 16), abs=1)


def with_context(pool):
    """As PyTorch exports an image-level branch at a fixed size."""
    nodes = [pool, ("Resize", ["pooled", "", "", "size_int"], "context"), ("Add", ["linear", "context"], "scores")]
    return pointwise([0, 40, -40], [0, -26, 14], *nodes, weights={"size_int": [1, 3, 64, 96]}, image=(1, 1, 64, 96))


def test_a_resize_to_the_exported_size_is_made_to_follow_the_frame(build):
    out = build(with_context(("GlobalAveragePool", ["linear"], "pooled")), *stated(), "--precision", "fp16").out
    counts, labels = speck_frame(99, (70, 200))
    np.testing.assert_array_equal(segment(out, prepare(counts))[1], labels)


def test_a_size_baked_into_a_pooling_window_is_kept_and_frames_are_stretched_to_it(build):
    model = with_context(("AveragePool", ["linear"], "pooled", {"kernel_shape": [64, 96], "strides": [64, 96]}))
    info, mask = segment(build(model, *stated(), "--precision", "fp16").out)
    assert info.size_wh == (96, 64)
    np.testing.assert_array_equal(mask, LABELS)
    result = build(model, *stated(), "--size", "640x512")
    assert "stretched to 96x64" in result.text
    enlarged = segment(result.out, np.kron(IMAGE, np.ones((3, 5), np.float32)))[1]
    np.testing.assert_array_equal(enlarged[1::3, 2::5], LABELS)


def custom_operator():
    model = three_classes(("Swirl", ["linear"], "swirl", {"domain": "org.example"}), ("Relu", ["swirl"], "scores"))
    model.opset_import.append(helper.make_opsetid("org.example", 1))
    return model


def ending_in_argmax():
    model = three_classes(("ArgMax", ["linear"], "scores", {"axis": 1}))
    model.graph.output[0].type.tensor_type.elem_type = TensorProto.INT64
    return model


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        (custom_operator(), stated(), ["'swirl'", "standard operators"]),
        (ending_in_argmax(), stated(), ["'scores'", "before any ArgMax"]),
        (three_classes(("Swirl", ["linear"], "scores")), stated(), ["'scores'", "Swirl"]),
        (three_classes(image=(1, 64, 96, 3)), stated(), ["'image'", "channels, height, width"]),
        (three_classes(), stated(output="probabilities"), ["--output logits"]),
        (three_classes(("Softmax", ["linear"], "scores", {"axis": 1})), stated(), ["--output probabilities"]),
        (three_classes(), stated(classes="background,ship"), ["2 names", "3 output channels"]),
        (three_classes(), stated(classes="sea,ship,aircraft"), ["'background'"]),
        (three_classes(), stated("imagenet"), ["3 channels", "takes 1"]),
        (three_classes(), stated("0.5/0"), ["MEAN/STD"]),
        (three_classes(), (*stated(), "--hull-classes", "boat"), ["boat", "ship, aircraft"]),
        (speck_finder(), stated(), ["states its own"]),
        (speck_finder(), ("--gate-classes", "boat"), ["ship, aircraft"]),
        (speck_finder(), ("--size", "640"), ["640x512"]),
        (speck_finder(), ("--size", "99999x512"), ["4096"]),
    ],
)
def test_a_refusal_names_cause_and_remedy(build, model, options, words):
    result = build(model, *options)
    assert (result.code, result.out.exists(), len(result.error.splitlines())) == (2, False, 1)
    assert all(word in result.error for word in words), result.error


def test_weights_in_a_second_file_are_taken_in(tmp_path, capsys):
    path = tmp_path / "model.onnx"
    onnx.save(three_classes(), path, save_as_external_data=True, location="weights", size_threshold=0)
    command = ["build-engine", str(path), *stated(), "--size", "64x64", "--out", str(tmp_path / "new/out.onnx")]
    assert main(command) == 0
    (tmp_path / "weights").unlink()
    np.testing.assert_array_equal(segment(tmp_path / "new/out.onnx")[1], LABELS)
    assert main(command) == 2
    assert "another file" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.onnx", b""),
        ("a.onnx", b"\x89PNG\r\n"),
        ("a.pth", b"PK"),
        ("a.onnx", speck_finder().SerializeToString()[:999]),
    ],
    ids=["empty", "picture", "pickle", "cut short"],
)
def test_a_file_that_is_no_model_gets_one_line(tmp_path, capsys, name, content):
    (tmp_path / name).write_bytes(content)
    assert main(["build-engine", str(tmp_path / name), "--out", str(tmp_path / "out.onnx")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert name in line


def test_the_model_itself_is_never_overwritten(build):
    result = build(speck_finder(), "--precision", "fp16", out="model.onnx")
    assert (result.code, result.out.read_bytes()) == (2, speck_finder().SerializeToString())


def test_an_8_bit_picture_reaches_the_model_unstretched(build):
    picture = np.random.default_rng(0).integers(30, 90, (70, 100), dtype=np.uint8)
    out = build(pointwise([0, 200], [0, -60]), *stated(classes="background,ship"), "--no-gate").out
    found = open_foreign(out, "cpu", refine=False).detect(Frame(picture), prepare(picture))
    np.testing.assert_array_equal(found.mask, picture / 255 > 0.3)


def test_a_free_export_is_letterboxed_to_the_size_stated(build):
    assert "--input-size" in build(three_classes(), *stated(), "--fit", "letterbox").error
    out = build(three_classes(), *stated(), "--fit", "letterbox", "--input-size", "192x192", "--padding", "255").out
    info, mask = segment(out)
    assert info.size_wh == (192, 192)
    assert np.mean(mask != LABELS) < 0.002  # the white bars would be ships


def test_every_fault_is_named_at_once_and_before_any_option_is_asked_for(build):
    model = custom_operator()
    model.graph.input[0].type.tensor_type.elem_type = TensorProto.UINT8
    del model.graph.output[0].type.tensor_type.shape.dim[2:]
    (line,) = build(model).error.splitlines()
    assert all(word in line for word in ("uint8", "classifier", "Swirl", "Ultralytics"))
