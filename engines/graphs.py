"""The little that building needs to know of an ONNX graph, without ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, numpy_helper

from ..common.errors import InputError
from .model_info import ModelInfo


def read_info(graph: bytes, path: Path) -> ModelInfo:
    try:
        model = onnx.load_model_from_string(graph)
    except DecodeError as error:
        raise InputError(f"{path} is not a usable ONNX model. Convert it with build-engine.") from error
    return ModelInfo.from_metadata({entry.key: entry.value for entry in model.metadata_props}, path)


def fix_size(graph: bytes, size_wh: tuple[int, int]) -> tuple[bytes, str, list[str]]:
    """The graph at the engine's size, and the names of its input and outputs."""
    model = onnx.load_model_from_string(graph)
    image = model.graph.input[0]
    for dimension, length in zip(image.type.tensor_type.shape.dim, (1, 1, *size_wh[::-1]), strict=True):
        dimension.dim_value = length
    return model.SerializeToString(), image.name, [output.name for output in model.graph.output]


def coarsened(graph: bytes) -> tuple[bytes, bool]:
    """The graph without any final bilinear doubling of its scores, which refinement does only near targets."""
    try:
        model = onnx.load_model_from_string(graph)
    except DecodeError:
        return graph, False
    makers = {name: node for node in model.graph.node for name in node.output}
    last = makers.get(model.graph.output[0].name) if model.graph.output else None
    while last and last.op_type in ("Cast", "Identity"):
        last = makers.get(last.input[0])
    if (
        not last
        or not _doubles(last, model.graph)
        or sum(last.output[0] in node.input for node in model.graph.node) > 1
    ):
        return graph, False
    last.op_type = "Identity"
    del last.input[1:], last.attribute[:], model.graph.value_info[:]
    for dimension in model.graph.output[0].type.tensor_type.shape.dim[2:]:
        dimension.Clear()
    return model.SerializeToString(), True


def _doubles(node: onnx.NodeProto, graph: onnx.GraphProto) -> bool:
    if node.op_type != "Resize" or len(node.input) < 3:
        return False
    stored = [tensor for tensor in graph.initializer if tensor.name == node.input[2]]
    stored += [one.attribute[0].t for one in graph.node if one.op_type == "Constant" and node.input[2] in one.output]
    settings = {attribute.name: attribute.s for attribute in node.attribute}
    centred = settings.get("coordinate_transformation_mode", b"half_pixel").endswith(b"half_pixel")
    scales = [numpy_helper.to_array(tensor).tolist() for tensor in stored]
    return settings.get("mode") == b"linear" and centred and scales == [[1, 1, 2, 2]]


def with_fp32_scales(graph: bytes) -> bytes | None:
    """The same INT8 layers with FP32 around them; None for a graph that has no FP16 scale.

    A scale has the type of the tensor that it quantises, and a cast beside each would keep the layers from fusing.
    """
    model = onnx.load_model_from_string(graph)
    halves = {tensor.name: tensor for tensor in model.graph.initializer if tensor.data_type == TensorProto.FLOAT16}
    if not any(node.op_type == "QuantizeLinear" and node.input[1] in halves for node in model.graph.node):
        return None
    for name, tensor in halves.items():
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), name))
    for node in model.graph.node:
        for attribute in node.attribute:
            if (node.op_type, attribute.name, attribute.i) == ("Cast", "to", TensorProto.FLOAT16):
                attribute.i = TensorProto.FLOAT
    del model.graph.value_info[:]
    return bytes(model.SerializeToString())
