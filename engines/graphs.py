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


def fix_size(graph: bytes, size_wh: tuple[int, int]) -> tuple[bytes, str, str]:
    """The graph at the engine's size, and the names of its input and output."""
    model = onnx.load_model_from_string(graph)
    image, scores = model.graph.input[0], model.graph.output[0]
    for dimension, length in zip(image.type.tensor_type.shape.dim, (1, 1, *size_wh[::-1]), strict=True):
        dimension.dim_value = length
    return model.SerializeToString(), image.name, scores.name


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
