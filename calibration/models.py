"""Reading a model to convert, and refusing what cannot be."""

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from msgspec import structs
from onnx import ModelProto, TensorProto, helper

from ..common.errors import InputError
from ..engines.manifest import is_engine
from ..engines.model_info import METADATA_KEY, Counts, ModelInfo

_LOWERED_TYPES = (TensorProto.FLOAT16, TensorProto.BFLOAT16)
_FROM_TORCH = "Export it to ONNX: with yolo export format=onnx if it is from Ultralytics, or else torch.onnx.export."
_OTHER_FORMATS = {
    (".pt", ".pth", ".ckpt", ".pkl"): f"a pickle, and loading one runs its code. {_FROM_TORCH}",
    (".torchscript", ".pt2"): f"a PyTorch program. {_FROM_TORCH}",
    (".h5", ".keras", ".tflite"): "a TensorFlow model. Convert it with tf2onnx, with its channels first.",
    (".weights", ".cfg"): "a Darknet model, whose boxes thermwatch cannot read. Train a YOLOv8 or later.",
}


def read_onnx(path: Path) -> ModelProto:
    """With its weights, even if they are in a file beside it."""
    for suffixes, reason in _OTHER_FORMATS.items():
        if path.suffix.lower() in suffixes:
            raise InputError(f"{path} is {reason}")
    if is_engine(path):
        raise InputError(f"{path} is an engine, which cannot be converted again. Give the ONNX file it was built from.")
    try:
        model = onnx.load(path, format="protobuf")
    except DecodeError as error:
        raise InputError(f"{path} is not an ONNX file. Give an ONNX file, a checkpoint or 'default'.") from error
    except (onnx.checker.ValidationError, ValueError) as error:
        raise InputError(f"{path} keeps its weights in another file, which cannot be read: {error}") from error
    if not model.graph.node:
        raise InputError(f"{path} holds no ONNX graph. Export the model again.")
    return model


def metadata(model: ModelProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in model.metadata_props}


def is_ours(model: ModelProto) -> bool:
    return METADATA_KEY in metadata(model)


def restate(model: ModelProto, name: str, hull_classes: tuple[str, ...] | None, counts: Counts | None) -> None:
    """Put these two statements in a foreign model's metadata, where they are given."""
    info = ModelInfo.from_metadata(metadata(model), Path(name))
    assert info.input
    if unknown := set(hull_classes or ()) - set(info.classes[1:]):
        targets = ", ".join(info.classes[1:])
        raise InputError(f"--hull-classes has {', '.join(sorted(unknown))}, but the targets are {targets}.")
    own = structs.replace(info.input, counts=counts or info.input.counts)
    info = structs.replace(info, input=own, hull_classes=hull_classes or info.hull_classes)
    helper.set_model_props(model, metadata(model) | info.to_metadata())


def unconvertible_nodes(model: ModelProto) -> list[str]:
    """The first node with each kind of fault, in words."""
    local = {(function.domain, function.name) for function in model.functions}
    lowered = {tensor.name for tensor in model.graph.initializer if tensor.data_type in _LOWERED_TYPES}
    faults: dict[str, str] = {}
    for node in model.graph.node:
        standard = node.domain in ("", "ai.onnx") and onnx.defs.has(node.op_type)
        if not standard and (node.domain, node.op_type) not in local:
            fault = "is not part of ONNX (export with standard operators and no optimiser)"
        elif any(attribute.HasField("g") for attribute in node.attribute):
            fault = "is control flow, which calibration cannot follow (export with the branches fixed)"
        elif "Quantize" in node.op_type or node.op_type.startswith("QLinear") or lowered.intersection(node.input):
            fault = "is already in reduced precision (convert the FP32 model)"
        else:
            continue
        faults.setdefault(fault, f"node '{node.name or node.output[0]}' ({node.op_type}) {fault}")
    return list(faults.values())
