"""Writing a network as the ONNX file that `run` and `build-engine` take."""

import io
import warnings
from pathlib import Path

import onnx
import torch

from .checkpoint import load_network
from .networks import Design

_OPSET = 17  # the newest that every supported TensorRT parses


def checkpoint_to_onnx(path: Path) -> bytes:
    return to_onnx(*load_network(path))


def to_onnx(design: Design, network: torch.nn.Module) -> bytes:
    buffer, free = io.BytesIO(), {2: "height", 3: "width"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, but its successor cannot write opset 17
        torch.onnx.export(
            network,
            (torch.zeros(1, 1, 64, 64),),
            buffer,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=["logits"],
            dynamic_axes={"image": free, "logits": free},
            opset_version=_OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    batch, classes, *_ = model.graph.output[0].type.tensor_type.shape.dim
    batch.dim_value, classes.dim_value = 1, len(design.classes)
    onnx.helper.set_model_props(model, design.info.to_metadata())
    return bytes(model.SerializeToString())
