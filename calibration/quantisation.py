"""INT8 as TensorRT wants it: symmetric Q/DQ pairs, placed so that convolution, bias, skip and ReLU fuse."""

import math
from collections.abc import Collection

import numpy as np
from onnx import ModelProto, NodeProto

from ..runtime.arrays import Array
from .graph import CONVOLUTIONS, Rewrite, activations, constants, copy_of, is_stored_conv, readers
from .observation import Observations
from .ranges import LEVELS

_SMALLEST_SCALE = 2.0**-20  # FP16 still holds it
_NEGLIGIBLE_SHARE = 0.001  # of the multiply-adds: the change of format would cost more than INT8 saves
_SMALL_SHARE = 0.05
_OFFSET = LEVELS + 1
_ACTIVATIONS = ("Relu", "Clip")


def convolutions(model: ModelProto) -> list[NodeProto]:
    flowing = activations(model)
    return [node for node in model.graph.node if node.op_type in CONVOLUTIONS and node.input[0] in flowing]


def multiply_adds(model: ModelProto, seen: Observations) -> dict[str, int]:
    """Per convolution and matrix product."""
    shapes = {tensor.name: tuple(tensor.dims) for tensor in model.graph.initializer} | seen.shapes
    counts = {}
    for node in model.graph.node:
        if node.output[0] in seen.shapes and all(name in shapes for name in node.input[:2]):
            if node.op_type in CONVOLUTIONS:
                swept = node.output[0] if node.op_type == "Conv" else node.input[0]
                counts[node.name] = math.prod(shapes[swept][2:]) * math.prod(shapes[node.input[1]])
            elif node.op_type in ("MatMul", "Gemm"):
                counts[node.name] = math.prod(shapes[node.output[0]]) * shapes[node.input[0]][-1]
    return counts


def quantisable(model: ModelProto) -> list[NodeProto]:
    """The two-dimensional convolutions with stored weights."""
    ranks = {tensor.name: len(tensor.dims) for tensor in model.graph.initializer}
    return [node for node in convolutions(model) if ranks.get(node.input[1]) == 4 and not _is_grouped_transpose(node)]


def _is_grouped_transpose(node: NodeProto) -> bool:
    """No axis of its weights runs over the output channels."""
    return node.op_type == "ConvTranspose" and any(item.name == "group" and item.i > 1 for item in node.attribute)


def worth_quantising(model: ModelProto, work: dict[str, int]) -> set[str]:
    """The first layer sees faint contrast and the last gives the scores, so they stay in FP16 if that costs little."""
    layers, total = quantisable(model), sum(work.values())
    ends = [node.name for node in layers[:1] + layers[-1:]]
    large = {
        node.name
        for node in layers
        if work[node.name] >= total * (_SMALL_SHARE if node.name in ends else _NEGLIGIBLE_SHARE)
    }
    # A small layer between two INT8 ones would break their run with two changes of format.
    read_by = readers(model.graph)
    after = {node.name: _next_layers(node, read_by) for node in layers}
    fed = set().union(*(after[name] for name in large))
    return large | {name for name in fed.intersection(after).difference(ends) if after[name] and after[name] <= large}


def _next_layers(node: NodeProto, read_by: dict[str, list[NodeProto]]) -> set[str]:
    """What reads a node's result, past any activation."""
    after = read_by[node.output[0]]
    return {last.name for one in after for last in (read_by[one.output[0]] if one.op_type in _ACTIVATIONS else [one])}


def skips(model: ModelProto, layers: Collection[str]) -> dict[str, int]:
    """For each residual Add that follows one of these layers and feeds another, the place of its skip input."""
    flowing, read_by = activations(model), readers(model.graph)
    fusable = {node.output[0] for node in model.graph.node if node.name in layers and len(read_by[node.output[0]]) == 1}
    found = {}
    for node in model.graph.node:
        if node.op_type == "Add" and flowing.issuperset(node.input) and fusable.intersection(node.input):
            after = read_by[node.output[0]]
            if len(after) == 1 and after[0].op_type in _ACTIVATIONS:
                after = read_by[after[0].output[0]]
            # With a floating-point output the fused kernel wants a floating-point skip.
            if after and all(reader.name in layers or reader.op_type == "Add" for reader in after):
                found[node.name] = int(node.input[0] in fusable)
    return found


def quantised_tensors(model: ModelProto) -> list[str]:
    """Every activation that may need a range."""
    layers = quantisable(model)
    places = skips(model, {node.name for node in layers})
    residuals = [name for node in model.graph.node if node.name in places for name in node.input]
    return list(dict.fromkeys([node.input[0] for node in layers] + residuals))


def _centred(model: ModelProto, layers: Collection[str]) -> dict[str, str]:
    """For each convolution whose ReLU feeds only INT8 layers with no padding, its output's name and the ReLU's.

    What a ReLU gives would leave INT8's negative half unused. With the bias lowered until zero lies at -128, saturation
    does the ReLU's work and the steps are half as large. Padding would then no longer stand for zero.
    """
    weights, read_by, outputs = constants(model.graph), readers(model.graph), {one.name for one in model.graph.output}

    def takes_offset(node: NodeProto) -> bool:
        padded = any(item.name == "pads" and any(item.ints) for item in node.attribute)
        pointwise = is_stored_conv(node, weights) and weights[node.input[1]].shape[2:] == (1, 1)
        return node.name in layers and pointwise and not padded

    found = {}
    for name in (node.output[0] for node in model.graph.node if is_stored_conv(node, weights)):
        if [reader.op_type for reader in read_by[name]] == ["Relu"]:
            rectified = read_by[name][0].output[0]
            if outputs.isdisjoint((name, rectified)) and all(map(takes_offset, read_by[rectified])):
                found[name] = rectified
    return found


def quantise(model: ModelProto, layers: Collection[str], ranges: dict[str, float], seen: Observations) -> ModelProto:
    """The FP32 graph with Q/DQ on the inputs and weights of these layers. All readers of a tensor share one scale."""
    weights, places = constants(model.graph), skips(model, layers)
    model = copy_of(model)
    rewrite = Rewrite(model.graph)
    rounded: dict[str, str] = {}
    centred = _centred(model, layers)
    steps = {name: _scale(np.array(ranges[name] / 2)) for name in centred.values()}

    def pair(name: str, scale: Array, **axis: int) -> str:
        scale_name = rewrite.constant(f"{name}/scale", scale)
        zero = rewrite.constant(f"{name}/zero", np.zeros(scale.shape, np.int8))
        levels = rewrite.add("QuantizeLinear", name, scale_name, zero, **axis)  # type: ignore[arg-type]
        return rewrite.add("DequantizeLinear", levels, scale_name, zero, **axis)  # type: ignore[arg-type]

    def activation(name: str) -> str:
        if name not in rounded:
            rounded[name] = pair(name, _scale(np.array(ranges[name])))
        return rounded[name]

    for node in model.graph.node:
        if node.output[0] in steps:  # the ReLU
            rounded[node.output[0]] = pair(node.input[0], steps[node.output[0]])
            continue
        if node.output[0] in centred:
            bias = weights[node.input[2]] if node.input[2:] else np.zeros(len(weights[node.input[1]]), np.float32)
            lowered = bias - _OFFSET * steps[centred[node.output[0]]]
            node.input[2:] = [rewrite.constant(f"{node.name}/lowered", lowered)]
            weights[node.input[2]] = lowered
        if node.name in layers:
            axis = int(node.op_type == "ConvTranspose")
            exact = weights[node.input[1]]
            scale = _scale(np.abs(exact).max(axis=(1 - axis, 2, 3), keepdims=True))
            on_grid = np.round(exact / scale) * scale  # so that storing it as FP16 cannot round it a second time
            if is_stored_conv(node, weights):
                spread = seen.spreads[node.input[0]]
                bias = _mean_output(exact - on_grid, spread.channel_sums / spread.places)
                bias += weights[node.input[2]] if node.input[2:] else 0
                bias += _OFFSET * steps.get(node.input[0], 0) * on_grid.sum(axis=(1, 2, 3))
                node.input[2:] = [rewrite.constant(f"{node.name}/bias", bias)]
            node.input[0] = activation(node.input[0])
            node.input[1] = pair(rewrite.constant(f"{node.name}/weight", on_grid), scale.ravel(), axis=axis)
        elif node.name in places:
            node.input[places[node.name]] = activation(node.input[places[node.name]])
        rewrite.nodes.append(node)
    rewrite.finish()
    return model


def _scale(limit: Array) -> Array:
    """Exact in FP16, and rounded up so that the limit stays inside."""
    scale = np.maximum(limit / LEVELS, _SMALLEST_SCALE).astype(np.float16)
    return np.asarray(np.nextafter(scale, np.float16(np.inf)), np.float32)


def _mean_output(kernel: Array, channel_means: Array) -> Array:
    """Rounding a kernel shifts its mean output by this much, which the bias can put back."""
    outputs, inputs_per_group = kernel.shape[:2]
    means = channel_means.reshape(-1, 1, inputs_per_group)
    per_group = kernel.sum(axis=(2, 3)).reshape(len(means), -1, inputs_per_group)
    return np.asarray((per_group * means).sum(axis=2).reshape(outputs), np.float32)
