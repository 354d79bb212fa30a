"""Equal forms of the layers that ONNX Runtime is slow at on a CPU."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import NodeProto, helper, numpy_helper

_OPSETS = range(13, 18)  # the forms below are written for these
_BLOCK = 16  # it keeps a convolution's channels in blocks of up to this many


def rewritten_for_cpu(graph: bytes) -> bytes:
    """The graph must take one image at a time. One that cannot be read is left for ONNX Runtime to report."""
    try:
        model = onnx.load_model_from_string(graph)
        types = {one.name: one.type.tensor_type for one in onnx.shape_inference.infer_shapes(model).graph.value_info}
    except (DecodeError, onnx.shape_inference.InferenceError):
        return graph
    if not any(not one.domain and one.version in _OPSETS for one in model.opset_import):
        return graph
    makers = {name: node.op_type for node in model.graph.node for name in node.output}
    nodes: list[NodeProto] = []
    for node in model.graph.node:
        source = node.input[0] if node.input else ""
        kind = types.get(source)
        is_map = kind is not None and kind.elem_type == onnx.TensorProto.FLOAT and len(kind.shape.dim) == 4
        _, channels, height, _ = (one.dim_value for one in kind.shape.dim) if kind and is_map else (0, 0, 0, 0)
        settings = {one.name: helper.get_attribute_value(one) for one in node.attribute} if channels else {}
        if node.op_type == "DepthToSpace" and settings.get("mode") == b"CRD":
            nodes += _shuffle(node, channels, settings["blocksize"])
        elif node.op_type == "Softmax" and settings.get("axis") == 1 and height != 1:
            nodes += _softmax(node)
        elif node.op_type == "Resize" and channels and not channels % _BLOCK and makers[source] == "Add":
            nodes += _blocked(node, channels)
        else:
            nodes.append(node)
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    return bytes(model.SerializeToString())


def _shuffle(node: NodeProto, channels: int, side: int) -> Iterator[NodeProto]:
    """It has fast code only for a transpose that moves a single axis."""
    step = _Steps(node)
    cells = step("Reshape", step("Unsqueeze", node.input[0], [0]), [-1, side, side, 0, 0])
    rows = step("Reshape", step("Transpose", cells, perm=[0, 1, 3, 4, 2]), [0, 0, 0, -1])
    step("Reshape", step("Transpose", rows, perm=[0, 2, 1, 3]), [1, channels // side**2, -1, 0])
    return step.finished()


def _softmax(node: NodeProto) -> Iterator[NodeProto]:
    """Its own goes pixel by pixel, and this goes plane by plane."""
    step = _Steps(node)
    powers = step("Exp", step("Sub", node.input[0], step("ReduceMax", node.input[0], axes=[1])))
    step("Div", powers, step("ReduceSum", powers, [1]))
    return step.finished()


def _blocked(node: NodeProto, channels: int) -> Iterator[NodeProto]:
    """It resizes with vectors only what comes from a convolution, so this adds one that changes nothing."""
    step = _Steps(node)
    same = step("Conv", node.input[0], np.ones((channels, 1, 1, 1), np.float32), group=channels)
    step("Resize", same, *node.input[1:])
    step.nodes[-1].attribute.extend(node.attribute)
    return step.finished()


class _Steps:
    """The nodes that replace one. An input is a tensor's name, or else a constant."""

    def __init__(self, replaced: NodeProto) -> None:
        self.nodes: list[NodeProto] = []
        self._output = replaced.output[0]

    def __call__(self, kind: str, *inputs: Any, **settings: Any) -> str:
        names = [
            one if isinstance(one, str) else self("Constant", value=numpy_helper.from_array(np.asarray(one)))
            for one in inputs
        ]
        name = f"{self._output}/step{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name], **settings))
        return name

    def finished(self) -> Iterator[NodeProto]:
        self.nodes[-1].output[0] = self._output
        return iter(self.nodes)
