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


class _Deployed(torch.nn.Module):
    """The scene map leaves as probabilities."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        logits, *scene = self.network(image)
        return logits, *(surfaces.softmax(1) for surfaces in scene)


def to_onnx(design: Design, network: torch.nn.Module) -> bytes:
    buffer, free = io.BytesIO(), {2: "height", 3: "width"}
    outputs = {"logits": free} | ({"scene": {2: "rows", 3: "columns"}} if design.scene_map else {})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, but its successor cannot write opset 17
        torch.onnx.export(
            _Deployed(network).eval(),
            (torch.zeros(1, 1, 64, 64),),
            buffer,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=list(outputs),
            dynamic_axes={"image": free, **outputs},
            opset_version=_OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    for output, count in zip(model.graph.output, (len(design.classes), 3), strict=False):
        batch, channels, *_ = output.type.tensor_type.shape.dim
        batch.dim_value, channels.dim_value = 1, count
    onnx.helper.set_model_props(model, design.info.to_metadata())
    return bytes(model.SerializeToString())
