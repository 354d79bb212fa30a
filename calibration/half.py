"""FP16: putting it in the graph, and reproducing its rounding and overflow on a CPU."""

import math

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, numpy_helper

from ..runtime.arrays import Array
from .graph import CONVOLUTIONS, SHAPE_READERS, Rewrite, activations, constants, copy_of, element_types
from .observation import Observations

_LIMIT = float(np.finfo(np.float16).max) / 4  # later frames may peak higher than the calibration frames
_TINY = float(np.finfo(np.float16).smallest_normal)

# These only pick or move values, so they round nothing.
_EXACT = frozenset(
    "Abs Clip Concat DepthToSpace Expand Flatten Gather GlobalMaxPool Identity Max MaxPool Min Neg Pad ReduceMax "  # noqa: SIM905
    "Relu Reshape Slice SpaceToDepth Split Squeeze Tile Transpose Unsqueeze".split()
)
_MEANS = ("GlobalAveragePool", "ReduceMean")
# Division, powers, sums and softmax are left out, as in mixed-precision training.
_SAFE = _EXACT.union(
    _MEANS,
    "Add AveragePool BatchNormalization Conv ConvTranspose DequantizeLinear Elu Erf Gelu Gemm HardSigmoid HardSwish "  # noqa: SIM905
    "LayerNormalization LeakyRelu MatMul Mul PRelu QuantizeLinear Resize Sigmoid Sub Tanh".split(),
)


def beyond_half(model: ModelProto, seen: Observations) -> set[str]:
    """The nodes whose numbers FP16 cannot hold, and those before the first layer, which work on faint contrast."""
    weights = constants(model.graph)
    features: set[str] = set()
    for node in model.graph.node:
        if node.op_type in (*CONVOLUTIONS, "MatMul") or features.intersection(node.input):
            features.update(node.output)
    return {
        node.name
        for node in model.graph.node
        if node.op_type in _SAFE
        and node.output[0] in seen.peaks
        and (node.output[0] not in features or _is_beyond(node, weights, seen))
    }


def _is_beyond(node: NodeProto, weights: dict[str, Array], seen: Observations) -> bool:
    peaks = [seen.peaks[name] for name in (*node.input, *node.output) if name in seen.peaks]
    # A bias may vanish harmlessly; a gain, a kernel or an epsilon may not.
    scaling = [name for name in node.input[:2] if name in weights and weights[name].dtype == np.float32]
    peaks += [float(np.abs(weights[name]).max(initial=0)) for name in scaling]
    if any(0 < peak < _TINY for peak in peaks):
        return True
    peaks += [float(np.abs(weights[name]).max(initial=0)) for name in node.input[2:] if _is_float(weights.get(name))]
    if node.op_type in _MEANS:  # the sum on the way
        count = math.prod(seen.shapes[node.input[0]]) / math.prod(seen.shapes[node.output[0]])
        peaks.append(seen.peaks[node.output[0]] * count)
    return not max(peaks) < _LIMIT


def _is_float(value: Array | None) -> bool:
    return value is not None and value.dtype == np.float32


def to_half(model: ModelProto, keep_single: set[str]) -> ModelProto:
    """The graph in FP16, but for the nodes named. Its input and outputs stay FP32."""
    types, flowing, weights = element_types(model), activations(model), constants(model.graph)
    model = copy_of(model)
    graph, rewrite = model.graph, Rewrite(model.graph)
    # Each float tensor's name in the types that it has so far been made in.
    versions = {name: {TensorProto.FLOAT: name} for name, kind in types.items() if kind == TensorProto.FLOAT}

    def version(name: str, kind: TensorProto.DataType) -> str:
        made = versions[name]
        if kind not in made:
            if name in weights:
                made[kind] = rewrite.constant(f"{name}/half", weights[name].astype(np.float16))
            else:
                restored = name if kind == TensorProto.FLOAT else None
                made[kind] = rewrite.add("Cast", next(iter(made.values())), output=restored, to=kind)
        return made[kind]

    for node in graph.node:
        is_quantiser = node.op_type.endswith("uantizeLinear")
        half = node.op_type in _SAFE and node.name not in keep_single and (is_quantiser or node.output[0] in flowing)
        for place, name in enumerate(node.input):
            if name in versions and node.op_type in SHAPE_READERS:
                node.input[place] = next(iter(versions[name].values()))
            elif name in versions:
                is_geometry = node.op_type == "Resize" and place > 0
                node.input[place] = version(
                    name, TensorProto.FLOAT16 if half and not is_geometry else TensorProto.FLOAT
                )
        for place, name in enumerate(node.output):
            if half and name in versions:
                node.output[place] = rewrite.name(f"{name}/half")
                versions[name] = {TensorProto.FLOAT16: node.output[place]}
        rewrite.nodes.append(node)
    for output in graph.output:
        version(output.name, TensorProto.FLOAT)
    rewrite.finish()
    return model


def emulation(model: ModelProto) -> ModelProto:
    """An FP32 graph that rounds wherever this one holds FP16.

    Given the graph itself, ONNX Runtime computes in FP32 from end to end, and would hide every overflow.
    """
    halves = {name for name, kind in element_types(model).items() if kind == TensorProto.FLOAT16}
    model = copy_of(model)
    graph, rewrite = model.graph, Rewrite(model.graph)
    for tensor in graph.initializer:
        if tensor.name in halves:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name))
    for node in graph.node:
        name = node.output[0]
        if node.op_type == "Cast" and halves.intersection((name, node.input[0])):
            node.op_type = "Identity"
            del node.attribute[:]
        elif node.op_type in _EXACT or node.op_type == "DequantizeLinear":  # INT8 kernels never form that product
            name = ""
        rewrite.nodes.append(node)
        if name in halves:
            node.output[0] = rewrite.name(f"{name}/exact")
            rounded = rewrite.add("Cast", node.output[0], to=TensorProto.FLOAT16)
            rewrite.add("Cast", rounded, output=name, to=TensorProto.FLOAT)
    rewrite.finish()
    return model
