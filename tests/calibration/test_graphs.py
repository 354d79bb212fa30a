"""The converted graphs themselves."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from tests.support.models import INFO, make_model, speck_finder, speck_frame
from thermwatch.calibration.calibrator import Calibrator, on_cpu
from thermwatch.calibration.examples import store
from thermwatch.calibration.graph import constants, tidy
from thermwatch.calibration.half import to_half
from thermwatch.runtime.preparation import prepare

IMAGE = prepare(speck_frame(50)[0])


def lowering_of(model, folder):
    frames = list(store(map(speck_frame, range(4)), on_cpu(model), INFO, None, folder / "store"))
    return Calibrator(model, frames, "max")


def test_quantisers_are_symmetric_and_placed_for_fusion(tmp_path):
    model = lowering_of(speck_finder(), tmp_path).graph({"a", "b", "c", "scores"})
    onnx.checker.check_model(model, full_check=True)
    nodes, values = {node.name: node for node in model.graph.node}, constants(model.graph)
    maker = {node.output[0]: node for node in model.graph.node}

    for name in "abc":
        data, weights, bias = nodes[name].input
        assert (maker[data].op_type, maker[weights].op_type) == ("DequantizeLinear",) * 2
        assert (values[maker[data].input[1]].shape, values[maker[weights].input[1]].shape) == ((), (16,))
        assert values[bias].dtype == np.float16
    for node in model.graph.node:
        if node.op_type == "QuantizeLinear":
            assert values[node.input[2]].dtype == np.int8
            assert not values[node.input[2]].any()
            assert node.input[0] in values or maker[node.input[0]].op_type == "Relu"
    assert list(nodes["sum"].input) == [nodes["c"].output[0], nodes["c"].input[0]]  # only the skip, at the same scale
    assert [value.type.tensor_type.elem_type for value in (*model.graph.input, *model.graph.output)] == [
        TensorProto.FLOAT
    ] * 2


def test_the_emulation_overflows_as_a_gpu_would():
    unguarded = to_half(tidy(speck_finder(gain=6e4, offset=6e4)), set())
    assert not np.isfinite(on_cpu(unguarded)(IMAGE)).all()


def test_preparation_a_mean_whose_sum_overflows_and_a_tiny_epsilon_stay_in_fp32(tmp_path):
    nodes = [
        ("Sqrt", ["image"], "root"),
        ("Mul", ["root", "root"], "prepared"),
        ("Conv", ["prepared", "gains"], "raised"),
        ("GlobalAveragePool", ["raised"], "mean"),
        ("Sub", ["raised", "raised"], "nothing"),
        ("Add", ["nothing", "epsilon"], "guarded"),
        ("Div", ["nothing", "guarded"], "ratio"),
        ("Add", ["ratio", "mean"], "scores"),
    ]
    model = make_model(nodes, {"gains": np.full((3, 1, 1, 1), 100), "epsilon": 1e-12})
    half = lowering_of(model, tmp_path).graph()
    assert {node.name for node in half.graph.node if "half" in node.output[0]} == {"raised", "nothing", "scores"}
    np.testing.assert_allclose(on_cpu(half)(IMAGE), on_cpu(model)(IMAGE), rtol=2e-3)


def decoder():
    """Grouped and transposed convolutions, and a size computed in floating point."""
    rng = np.random.default_rng(0)
    nodes = [
        ("Conv", ["image", "down_w"], "down", {"strides": [4, 4]}),
        ("Conv", ["down", "grouped_w"], "grouped", {"group": 2, "pads": [1, 1, 1, 1]}),
        ("ConvTranspose", ["grouped", "up_w"], "up", {"strides": [2, 2]}),
        ("Shape", ["up"], "shape"),
        ("Cast", ["shape"], "real", {"to": TensorProto.FLOAT}),
        ("Mul", ["real", "factors"], "doubled"),
        ("Cast", ["doubled"], "sizes", {"to": TensorProto.INT64}),
        ("Resize", ["up", "", "", "sizes"], "scores", {"mode": "linear"}),
    ]
    shapes = {"down_w": (8, 1, 4, 4), "grouped_w": (6, 4, 3, 3), "up_w": (6, 3, 2, 2)}
    return make_model(
        nodes, {name: rng.normal(size=shape) for name, shape in shapes.items()} | {"factors": [1, 1, 2, 2]}
    )


def test_other_kinds_of_convolution_and_size_arithmetic_survive(tmp_path):
    calibrator = lowering_of(decoder(), tmp_path)
    assert calibrator.work == {"down": 16 * 24 * 128, "grouped": 16 * 24 * 216, "up": 16 * 24 * 72}
    model, exact = calibrator.graph({"grouped", "up"}), on_cpu(decoder())(IMAGE)
    onnx.checker.check_model(model, full_check=True)
    assert "half" not in next(node for node in model.graph.node if node.name == "doubled").output[0]
    assert 0 < (on_cpu(model)(IMAGE) - exact).std() < 0.03 * exact.std()


def test_the_bias_puts_back_what_rounding_the_weights_takes(tmp_path):
    weights = np.full((3, 1, 5, 5), 0.4 / 127)  # each rounds to zero beside the one large weight
    weights[:, :, 2, 2] = 1
    model = make_model([("Conv", ["image", "w"], "scores", {"pads": [2] * 4})], {"w": weights})
    error = on_cpu(lowering_of(model, tmp_path).graph({"scores"}))(IMAGE) - on_cpu(model)(IMAGE)
    assert error.mean() == pytest.approx(0, abs=0.005)  # 0.037 without


@pytest.mark.parametrize(("pad", "levels"), [(0, 255), (1, 127)])
def test_what_a_relu_gives_has_twice_the_steps_unless_it_is_padded(tmp_path, pad, levels):
    nodes = [
        ("Conv", ["image", "first_w", "first_b"], "first"),
        ("Relu", ["first"], "features"),
        ("Conv", ["features", "last_w"], "scores", {"pads": [pad] * 4}),
    ]
    last = np.pad(np.ones((3, 1, 1, 1)), [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    model = make_model(nodes, {"first_w": np.ones((1, 1, 1, 1)), "first_b": [-0.25], "last_w": last})
    ramp = np.linspace(0, 1, 64 * 64, dtype=np.float32).reshape(64, 64)
    scores = on_cpu(lowering_of(model, tmp_path).quantised({"scores"}))(ramp)[0]
    assert len(np.unique(scores)) == pytest.approx(levels + 1, rel=0.02)  # the range is rounded up
    np.testing.assert_allclose(scores, np.maximum(ramp - 0.25, 0), atol=0.75 / levels)  # one step


def test_equalising_raises_weak_channels_and_changes_no_score(tmp_path):
    rng, padded = np.random.default_rng(0), {"pads": [1, 1, 1, 1]}
    nodes = [
        ("Conv", ["image", "stem_w", "stem_b"], "stem"),
        ("Relu", ["stem"], "features"),
        ("Conv", ["features", "depthwise_w"], "depthwise", {"group": 4} | padded),
        ("Add", ["depthwise", "features"], "sum"),
        ("GlobalAveragePool", ["sum"], "summary"),
        ("Sigmoid", ["summary"], "gate"),
        ("Mul", ["gate", "sum"], "gated"),
        ("Conv", ["gated", "mix_w"], "mix"),
        ("Tanh", ["mix"], "bent"),  # no gain passes through this
        ("Conv", ["bent", "last_w"], "scores"),
    ]
    shapes = {"depthwise_w": (4, 1, 3, 3), "mix_w": (4, 4, 1, 1), "last_w": (3, 4, 1, 1)}
    weights = {"stem_w": np.reshape([1, 0.5, 0.25, 0.001], (4, 1, 1, 1)), "stem_b": [0.1, 0.05, 0, 0]}
    model = make_model(nodes, weights | {name: rng.normal(0, 0.1, shape) for name, shape in shapes.items()})

    equalised = lowering_of(model, tmp_path).model

    np.testing.assert_allclose(on_cpu(equalised)(IMAGE), on_cpu(model)(IMAGE), atol=1e-6)
    stem = constants(equalised.graph)[equalised.graph.node[0].input[1]].ravel()
    assert stem[:3].min() > 0.6
    assert stem[3] == pytest.approx(0.008)
