"""Reading an Ultralytics export, from its metadata and its graph alone."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from ..common.errors import InputError
from .classes import VESSEL_NAMES, ClassSettings
from .model_info import BACKGROUND, MAX_CLASSES, METADATA_KEY, BoxOutput, ModelInfo, OwnInput

_MIN_SCORE, _PADDING = 0.25, 114  # what its own predict() uses
_WHAT_WORKS = "Export a YOLOv8, YOLO11 or YOLO26 detection or segmentation model: yolo export format=onnx"
_Side = Annotated[int, msgspec.Meta(ge=1, le=8192)]


class _Arguments(msgspec.Struct):
    nms: bool | None = None
    conf: float | None = None
    iou: float | None = None
    max_det: int | None = None
    agnostic_nms: bool | None = None


class _Export(msgspec.Struct):
    task: str
    names: dict[int, str | int]
    imgsz: tuple[_Side, _Side]  # height first
    stride: Annotated[int, msgspec.Meta(ge=1, le=256)] = 32
    head: str = ""
    end2end: bool = False
    args: _Arguments = msgspec.field(default_factory=_Arguments)


def is_yolo(metadata: Mapping[str, str]) -> bool:
    return METADATA_KEY not in metadata and {"names", "stride"} <= metadata.keys()


def adopt_yolo(model: ModelProto, name: str) -> ModelInfo:
    """Change the export in place, so that it takes a grey picture, gives every anchor's box, and states both.

    Selecting boxes is left to the host: TensorRT builds a graph's own NMS badly or not at all.
    """
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    export, graph = _read_export(metadata, name), model.graph
    if export.task not in ("detect", "segment") or "DETR" in export.head + metadata.get("description", "").upper():
        kind = "an RT-DETR" if export.task == "detect" else f"a '{export.task}'"
        raise InputError(f"{name} is {kind} export, whose output thermwatch cannot read. {_WHAT_WORKS}")
    if len(graph.output) != 1 + (export.task == "segment") or len(graph.input) != 1:
        raise InputError(f"{name} has other inputs or outputs than its task, '{export.task}', gives. {_WHAT_WORKS}")
    if any(end.type.tensor_type.elem_type != TensorProto.FLOAT for end in (*graph.input, *graph.output)):
        raise InputError(f"{name} was exported in half precision. Export it in FP32, and lower it with build-engine.")
    batch, channels, height, width = ([side.dim_value for side in graph.input[0].type.tensor_type.shape.dim] + [0] * 4)[
        :4
    ]
    if batch > 1 or channels not in (1, 3):
        raise InputError(f"{name} takes {batch or 1} pictures of {channels} channels. Export with batch=1, and 1 or 3.")

    names = [str(export.names.get(index, index)).strip() or str(index) for index in range(len(export.names))]
    classes = tuple(dict.fromkeys((BACKGROUND, *names)))
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(f"{name} has {len(classes) - 1} classes. Train a model with 1 to {MAX_CLASSES - 1}.")
    arguments = export.args if export.args.nms else _Arguments()
    selects = export.end2end or any(node.op_type in ("NonMaxSuppression", "TopK") for node in graph.node)
    boxes = BoxOutput(
        score_classes=tuple(map(classes.index, names)),
        corners=selects and _end_at_the_anchors(graph, name),
        max_overlap=None if selects and not arguments.nms else arguments.iou or 0.7,
        across_classes=bool(export.args.agnostic_nms),
        max_targets=export.args.max_det or 300,
    )
    _take_grey(graph, channels)
    info = ModelInfo(
        version=2,
        classes=classes,
        hull_classes=tuple(filter(_is_vessel, classes)),
        output="probabilities",
        size_multiple=export.stride,
        size_wh=(width, height) if width and height else None,
        class_settings=dict.fromkeys(classes[1:], ClassSettings(min_score=arguments.conf or _MIN_SCORE, min_pixels=1)),
        input=OwnInput(fit="letterbox", size_wh=export.imgsz[::-1], padding=_PADDING),
        boxes=boxes,
    )
    helper.set_model_props(model, metadata | info.to_metadata())
    return info


def _read_export(metadata: Mapping[str, str], name: str) -> _Export:
    """Its values are written as Python's literals, and its words as they are."""
    values: dict[str, Any] = dict(metadata)
    for key in metadata.keys() & _Export.__struct_fields__:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            values[key] = ast.literal_eval(metadata[key])
    try:
        return msgspec.convert(values, _Export)
    except msgspec.ValidationError as error:
        raise InputError(f"{name} is a YOLOv5 export, or its metadata is damaged: {error}. {_WHAT_WORKS}") from error


def _is_vessel(name: str) -> bool:
    """By its last word, so that a "cargo ship" is one and a "ship wake" is not."""
    words = name.lower().replace("_", " ").replace("-", " ").split()
    return any(word.removesuffix("s") in VESSEL_NAMES for word in words[-1:])


def _end_at_the_anchors(graph: GraphProto, name: str) -> bool:
    """Cut the graph where boxes and scores are joined. Gives whether the boxes there are corners."""
    makers = {output: node for node in graph.node for output in node.output}

    def made_by(node: NodeProto | None, place: int, operator: str) -> NodeProto | None:
        maker = makers.get(node.input[place]) if node and len(node.input) > place else None
        return maker if maker and maker.op_type == operator else None

    joins = [node for node in graph.node if node.op_type == "Concat"]
    join = next((node for node in reversed(joins) if made_by(node, 1, "Sigmoid")), None)
    halves = made_by(made_by(join, 0, "Mul"), 0, "Concat")  # times each anchor's stride
    if not join or not halves:
        raise InputError(f"{name} selects its boxes in a way that thermwatch does not know. Export it without nms=.")
    join = next((node for node in joins if node.input[0] == join.output[0]), join)  # with the masks' coefficients
    graph.output[0].CopyFrom(helper.make_tensor_value_info(join.output[0], TensorProto.FLOAT, (1, "values", "anchors")))
    needed = {output.name for output in graph.output}
    for index in reversed(range(len(graph.node))):
        if needed.intersection(graph.node[index].output):
            needed.update(graph.node[index].input)
        else:
            del graph.node[index]
    return bool(made_by(halves, 1, "Add"))  # the far corner is a sum, and a size a difference


def _take_grey(graph: GraphProto, channels: int) -> None:
    """Three equal channels through a convolution are one through the sum of its kernels, for a third of the work."""
    image, weights = graph.input[0], {tensor.name: tensor for tensor in graph.initializer}
    first, *others = [node for node in graph.node if image.name in node.input and node.op_type != "Shape"] or [
        NodeProto()
    ]
    if first.op_type == "Conv" and not others and (kernels := weights.get(first.input[1])) and kernels.dims[1] > 1:
        first.input[1] += "/grey"
        summed = numpy_helper.to_array(kernels).sum(axis=1, keepdims=True)
        graph.initializer.append(numpy_helper.from_array(summed, first.input[1]))
    elif channels > 1:
        graph.node.insert(0, helper.make_node("Concat", ["grey"] * channels, [image.name], "grey/Concat", axis=1))
        image.name = "grey"
    for side in image.type.tensor_type.shape.dim[:2]:
        side.dim_value = 1
