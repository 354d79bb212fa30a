"""Reading a model to convert: one of ours, or anyone's, wrapped so that it behaves like ours."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import ModelProto, TensorProto, helper

from ..common.errors import InputError
from ..engines.cpu import explaining
from ..engines.model_info import MAX_CLASSES, METADATA_KEY, ModelInfo
from ..runtime.arrays import Array
from .free_size import SIZE_MULTIPLE, TRIAL_SIZES_HW, try_on_noise, with_free_size
from .graph import Rewrite, copy_of, replace_all, tidy

log = logging.getLogger(__name__)

BACKGROUND = "background"
_LOWERED_TYPES = (TensorProto.FLOAT16, TensorProto.BFLOAT16)


@dataclass(frozen=True)
class ModelSpec:
    """What a foreign file cannot tell us."""

    mean: tuple[float, ...]  # it was trained on (image in 0..1 - mean) / std; one value, or one per channel
    std: tuple[float, ...]
    output: Literal["logits", "probabilities"]
    classes: tuple[str, ...]  # one per output channel; channels with the same name are merged
    hull_classes: tuple[str, ...] = ()


def read_onnx(path: Path) -> ModelProto:
    """With its weights, even if they are in a file beside it."""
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


def check_convertible(model: ModelProto) -> None:
    local = {(function.domain, function.name) for function in model.functions}
    lowered = {tensor.name for tensor in model.graph.initializer if tensor.data_type in _LOWERED_TYPES}
    for node in model.graph.node:
        standard = node.domain in ("", "ai.onnx") and onnx.defs.has(node.op_type)
        if not standard and (node.domain, node.op_type) not in local:
            problem = "is not part of ONNX. Export with standard operators and no optimiser"
        elif any(attribute.HasField("g") for attribute in node.attribute):
            problem = "is control flow, which calibration cannot follow. Export the model with its branches fixed"
        elif "Quantize" in node.op_type or node.op_type.startswith("QLinear") or lowered.intersection(node.input):
            problem = "is already in reduced precision. Convert the FP32 model instead"
        else:
            continue
        raise InputError(f"Node '{node.name or node.output[0]}' ({node.op_type}) {problem}.")


def adopt(foreign: ModelProto, spec: ModelSpec) -> ModelProto:
    """Put the scaling and the class order in the graph, and the rest in its metadata."""
    classes = _distinct_classes(spec)
    check_convertible(foreign)
    foreign = copy_of(foreign)
    weights = {tensor.name for tensor in foreign.graph.initializer}
    replace_all(foreign.graph.input, (value for value in foreign.graph.input if value.name not in weights))
    channels, exported_hw = _check_ends(foreign)
    del foreign.graph.output[1:]

    with explaining(
        "The model does not run", f"Export it with free height and width, in multiples of {SIZE_MULTIPLE}."
    ):
        freed = with_free_size(foreign, channels, exported_hw)
        model, size_hw = (tidy(foreign), exported_hw) if freed is None else (tidy(freed), None)
        trial_hw = size_hw or TRIAL_SIZES_HW[0]
        scores = try_on_noise(model, channels, trial_hw)
        if freed is None and not size_hw:
            try_on_noise(model, channels, TRIAL_SIZES_HW[1])  # its own error says the most
    if size_hw:
        log.warning(
            "The export only takes %dx%d frames. Export with free height and width to lift that.", *size_hw[::-1]
        )
    _check_scores(
        scores,
        spec,
        trial_hw,
        next(node.name for node in model.graph.node if model.graph.output[0].name in node.output),
    )

    graph, rewrite = model.graph, Rewrite(model.graph)
    image = rewrite.name("image")
    _scale_input(rewrite, image, graph.input[0].name, channels, spec)
    rewrite.nodes += graph.node
    result, output = _order_classes(rewrite, graph.output[0].name, scores.shape[1], classes, spec)
    if scores.shape[2:] != trial_hw:
        scales = np.array([1, 1, trial_hw[0] / scores.shape[2], trial_hw[1] / scores.shape[3]], np.float32)
        result = rewrite.add("Resize", result, "", rewrite.constant("to_full_size", scales), mode="linear")
    sides = size_hw or ("height", "width")
    replace_all(graph.input, [helper.make_tensor_value_info(image, TensorProto.FLOAT, (1, 1, *sides))])
    replace_all(graph.output, [helper.make_tensor_value_info(result, TensorProto.FLOAT, (1, len(classes), *sides))])
    rewrite.finish()

    info = ModelInfo(
        classes=classes,
        hull_classes=spec.hull_classes,
        output=output,
        size_multiple=1 if size_hw else SIZE_MULTIPLE,
        size_wh=size_hw[::-1] if size_hw else None,
    )
    helper.set_model_props(model, metadata(model) | info.to_metadata())
    return model


def _distinct_classes(spec: ModelSpec) -> tuple[str, ...]:
    classes = tuple(dict.fromkeys((BACKGROUND, *spec.classes)))
    if BACKGROUND not in spec.classes or not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"--classes names each output channel in order: '{BACKGROUND}' for every one that is no target, and 1 to "
            f"{MAX_CLASSES - 1} target classes. For example: {BACKGROUND},ship."
        )
    if unknown := set(spec.hull_classes) - set(classes[1:]):
        raise InputError(
            f"--hull-classes has {', '.join(sorted(unknown))}, but the targets are {', '.join(classes[1:])}."
        )
    return classes


def _check_ends(model: ModelProto) -> tuple[int, tuple[int, int] | None]:
    """Gives the input's channels, and its size if the export fixed one."""
    inputs, outputs = model.graph.input, model.graph.output
    if len(inputs) != 1 or not outputs:
        raise InputError(f"The model has {len(inputs)} inputs and {len(outputs)} outputs. Export image in, scores out.")
    image = inputs[0].type.tensor_type
    shape = [dimension.dim_value for dimension in image.shape.dim]  # 0 where free
    if image.elem_type != TensorProto.FLOAT or len(shape) != 4 or shape[1] not in (1, 3):
        raise InputError(
            f"Input '{inputs[0].name}' is {helper.printable_type(inputs[0].type)} {[side or '?' for side in shape]}. "
            "Export with a float32 input of shape (batch, 1 or 3 channels, height, width)."
        )
    if len(outputs) > 1:
        log.info("Using the first of the model's %d outputs, '%s'.", len(outputs), outputs[0].name)
    return shape[1], (shape[2], shape[3]) if shape[2] and shape[3] else None


def _check_scores(scores: Array, spec: ModelSpec, size_hw: tuple[int, int], last_node: str) -> None:
    """Nothing is guessed, but a spec that the model contradicts is refused."""
    if scores.dtype != np.float32 or scores.ndim != 4 or np.any(np.mod(size_hw, scores.shape[2:])):
        raise InputError(
            f"Node '{last_node}' gives {scores.dtype} {scores.shape} for a {size_hw[1]}x{size_hw[0]} image. Export the "
            "float32 scores (batch, classes, height, width), before any ArgMax or threshold."
        )
    channels = scores.shape[1]
    if len(spec.classes) != max(channels, 2):
        raise InputError(
            f"--classes has {len(spec.classes)} names, but the model's {channels} output channels need "
            f"{max(channels, 2)}."
        )
    in_range = scores.min() >= 0 and scores.max() <= 1
    sums_to_one = channels > 1 and np.allclose(scores.sum(axis=1), 1, atol=1e-3)
    if spec.output == "logits" and in_range and (sums_to_one or last_node.endswith("Sigmoid")):
        raise InputError(f"Node '{last_node}' gives probabilities, not logits. Use --output probabilities.")
    if spec.output == "probabilities" and not (in_range and (sums_to_one or channels == 1)):
        raise InputError(f"Node '{last_node}' does not give probabilities that sum to 1. Use --output logits.")


def _scale_input(rewrite: Rewrite, image: str, network_input: str, channels: int, spec: ModelSpec) -> None:
    if not {len(spec.mean), len(spec.std)} <= {1, channels}:
        raise InputError(f"--scaling is for 3 channels, but the model takes {channels}. Give its one MEAN/STD.")
    mean, std = (np.resize(values, (1, channels, 1, 1)).astype(np.float32) for values in (spec.mean, spec.std))
    centred = rewrite.add("Sub", image, rewrite.constant("mean", mean))  # broadcasting also makes grey into RGB
    rewrite.add("Mul", centred, rewrite.constant("gain", 1 / std), output=network_input)


def _order_classes(
    rewrite: Rewrite, scores: str, channels: int, classes: tuple[str, ...], spec: ModelSpec
) -> tuple[str, Literal["logits", "probabilities"]]:
    """One channel per class, the background first."""
    logits = spec.output == "logits"
    if channels == 1:
        target = rewrite.add("Sigmoid", scores) if logits else scores
        rest = rewrite.add("Sub", rewrite.constant("one", np.ones((1, 1, 1, 1), np.float32)), target)
        scores, logits = rewrite.add("Concat", rest, target, axis=1), False
    if spec.classes == classes:
        return scores, "logits" if logits else "probabilities"
    if logits:
        scores = rewrite.add("Softmax", scores, axis=1)
    axis = rewrite.constant("class_axis", np.array([1]))
    merged = []
    for name in classes:
        members = rewrite.constant(f"{name}_channels", np.flatnonzero(np.array(spec.classes) == name))
        merged.append(rewrite.add("ReduceSum", rewrite.add("Gather", scores, members, axis=1), axis))
    return rewrite.add("Concat", *merged, axis=1), "probabilities"
