"""Wrapping anyone's segmentation network, so that its file says how to feed and read it."""

import logging
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from msgspec import structs
from onnx import ModelProto, TensorProto, helper

from ..common.errors import InputError
from ..engines.cpu import explaining
from ..engines.model_info import BACKGROUND, MAX_CLASSES, Fit, ModelInfo, OwnInput
from ..runtime.arrays import Array
from .free_size import SIZE_MULTIPLE, TRIAL_SIZES_HW, try_on_noise, with_free_size
from .graph import Rewrite, copy_of, replace_all, tidy
from .models import metadata, unconvertible_nodes

log = logging.getLogger(__name__)

_WHAT_WORKS = (
    "Export, with standard operators, a float32 image (batch, 1 or 3 channels, height, width) in and float32 scores "
    "(batch, classes, height, width) out, before any ArgMax or threshold; or give an Ultralytics ONNX export as it is."
)


@dataclass(frozen=True)
class ModelSpec:
    """What a foreign file cannot tell us."""

    mean: tuple[float, ...]  # it was trained on (image in 0..1 - mean) / std; one value, or one per channel
    std: tuple[float, ...]
    output: Literal["logits", "probabilities"]
    classes: tuple[str, ...]  # one per output channel; channels with the same name are merged
    fit: Fit | None  # None pads where the layers take any size, and stretches where they do not
    own: OwnInput  # the rest of how its input was made


class Examined(NamedTuple):
    """A segmentation network that can be converted."""

    model: ModelProto
    channels: int
    exported_wh: tuple[int, int] | None
    is_free: bool  # it now takes any size
    scores: Array  # on noise
    last_node: str


def examine(foreign: ModelProto, name: str) -> Examined:
    """Refuses what no option could mend, with all its faults at once."""
    foreign = copy_of(foreign)
    weights = {tensor.name for tensor in foreign.graph.initializer}
    replace_all(foreign.graph.input, (value for value in foreign.graph.input if value.name not in weights))
    if faults := _faults_at_the_ends(foreign) + unconvertible_nodes(foreign):
        raise InputError(f"{name} cannot be converted: {'; '.join(faults)}. {_WHAT_WORKS}")
    if foreign.graph.output[1:]:
        log.info("Using the first of the model's %d outputs.", len(foreign.graph.output))
    del foreign.graph.output[1:]
    _, channels, height, width = (side.dim_value for side in foreign.graph.input[0].type.tensor_type.shape.dim)
    exported_hw = (height, width) if height and width else None

    with explaining(f"{name} does not run", f"Export it with one size, or any multiple of {SIZE_MULTIPLE}."):
        freed = with_free_size(foreign, channels, exported_hw)
        model = tidy(freed or foreign)
        trial_hw = (freed is None and exported_hw) or TRIAL_SIZES_HW[0]
        scores = try_on_noise(model, channels, trial_hw)
        if freed is None and not exported_hw:
            try_on_noise(model, channels, TRIAL_SIZES_HW[1])  # its own error says the most
    last_node = next(node.name for node in model.graph.node if model.graph.output[0].name in node.output)
    if scores.ndim != 4 or np.any(np.mod(trial_hw, scores.shape[2:])) or scores.shape[2:] == (1, 1):
        gives = f"node '{last_node}' gives {scores.shape} for a {trial_hw[1]}x{trial_hw[0]} image"
        raise InputError(f"{name} cannot be converted: {gives}{_likeness(scores.ndim)}. {_WHAT_WORKS}")
    is_free = freed is not None or not exported_hw
    return Examined(model, channels, exported_hw and (width, height), is_free, scores, last_node)


def adopt(found: Examined, spec: ModelSpec) -> ModelProto:
    """Put the scaling and the class order in the graph, and the rest in its metadata."""
    classes, (own, size_wh) = _distinct_classes(spec), _fit(found, spec)
    _check_scores(found.scores, spec, found.last_node)
    model = copy_of(found.model)
    graph, rewrite = model.graph, Rewrite(model.graph)
    image = rewrite.name("image")
    _scale_input(rewrite, image, graph.input[0].name, found.channels, spec)
    rewrite.nodes += graph.node
    result = _order_classes(rewrite, graph.output[0].name, found.scores.shape[1], classes, spec)
    sides = size_wh[::-1] if size_wh else ("height", "width")
    replace_all(graph.input, [helper.make_tensor_value_info(image, TensorProto.FLOAT, (1, 1, *sides))])
    shape = (1, len(classes), "rows", "columns")
    replace_all(graph.output, [helper.make_tensor_value_info(result, TensorProto.FLOAT, shape)])
    rewrite.finish()
    multiple = 1 if size_wh else SIZE_MULTIPLE
    info = ModelInfo(version=2, classes=classes, output=spec.output, size_multiple=multiple, size_wh=size_wh, input=own)
    helper.set_model_props(model, metadata(model) | info.to_metadata())
    return model


def _faults_at_the_ends(model: ModelProto) -> list[str]:
    inputs, outputs = model.graph.input, model.graph.output
    if len(inputs) != 1 or not outputs:
        return [f"it has {len(inputs)} inputs and {len(outputs)} outputs"]
    faults = []
    for kind, end in (("input", inputs[0]), ("output", outputs[0])):
        tensor = end.type.tensor_type
        shape = [side.dim_value or "?" for side in tensor.shape.dim]
        fits = len(shape) == 4 and shape[1] in (1, 3) if kind == "input" else len(shape) in (0, 4)
        if tensor.elem_type != TensorProto.FLOAT or not fits:
            number_type = TensorProto.DataType.Name(tensor.elem_type).lower()
            likeness = _likeness(len(shape)) if kind == "output" and tensor.elem_type == TensorProto.FLOAT else ""
            faults.append(f"its {kind} '{end.name}' is {number_type} ({', '.join(map(str, shape))}){likeness}")
    return faults


def _likeness(rank: int) -> str:
    return {2: ", like a classifier's", 3: ", like a box detector's, but it has no Ultralytics metadata"}.get(rank, "")


def _fit(found: Examined, spec: ModelSpec) -> tuple[OwnInput, tuple[int, int] | None]:
    """How frames are fitted, and the one size that the graph then takes, if there is one."""
    size_wh = spec.own.size_wh or found.exported_wh
    fit = spec.fit or ("pad" if found.is_free and not spec.own.size_wh else "stretch")
    if size_wh and size_wh != found.exported_wh:
        if not found.is_free:
            raise InputError("The model only takes {}x{}. Leave --input-size out.".format(*found.exported_wh or ()))
        with explaining("The model does not run at that --input-size", f"Try multiples of {SIZE_MULTIPLE}."):
            try_on_noise(found.model, found.channels, size_wh[::-1])
    if fit == "pad":
        return structs.replace(spec.own, size_wh=None), spec.own.size_wh if found.is_free else size_wh
    if not size_wh:
        raise InputError(f"The export has no size of its own, so --fit {fit} needs --input-size WxH.")
    return structs.replace(spec.own, fit=fit, size_wh=size_wh), size_wh


def _distinct_classes(spec: ModelSpec) -> tuple[str, ...]:
    classes = tuple(dict.fromkeys((BACKGROUND, *spec.classes)))
    if BACKGROUND not in spec.classes or not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"--classes names each output channel in order: '{BACKGROUND}' for every one that is no target, and 1 to "
            f"{MAX_CLASSES - 1} target classes. For example: {BACKGROUND},ship."
        )
    return classes


def _check_scores(scores: Array, spec: ModelSpec, last_node: str) -> None:
    """Nothing is guessed, but a spec that the model contradicts is refused."""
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


def _order_classes(rewrite: Rewrite, scores: str, channels: int, classes: tuple[str, ...], spec: ModelSpec) -> str:
    """One channel per class, the background first. Each pixel keeps the class that its framework gives it."""
    logits = spec.output == "logits"
    if channels == 1:
        number = rewrite.constant("number", np.full((1, 1, 1, 1), not logits, np.float32))
        scores = rewrite.add("Concat", rewrite.add("Mul" if logits else "Sub", number, scores), scores, axis=1)
    if spec.classes == classes:
        return scores
    axis = rewrite.constant("class_axis", np.array([1]))
    merged = []
    for name in classes:
        members = rewrite.constant(f"{name}_channels", np.flatnonzero(np.array(spec.classes) == name))
        merged.append(rewrite.add("ReduceMax", rewrite.add("Gather", scores, members, axis=1), axis))
    scores = rewrite.add("Concat", *merged, axis=1)
    return scores if logits else rewrite.add("Div", scores, rewrite.add("ReduceSum", scores, axis))
