"""Small tools for reading and editing ONNX graphs."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from ..common.errors import InputError
from ..engines.cpu import open_session, session_options
from ..runtime.arrays import Array

OPSET = 19  # the first whose Q/DQ nodes take FP16
_IR_VERSION = 9
CONVOLUTIONS = ("Conv", "ConvTranspose")
SHAPE_READERS = ("Shape", "Size")


def copy_of(model: ModelProto) -> ModelProto:
    duplicate = ModelProto()
    duplicate.CopyFrom(model)
    return duplicate


def replace_all(field: Any, items: Iterable[Any]) -> None:
    """Assign to a repeated protobuf field. The items may come from the field itself."""
    kept = list(items)
    del field[:]
    field.extend(kept)


def constants(graph: GraphProto) -> dict[str, Array]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}


def readers(graph: GraphProto) -> dict[str, list[NodeProto]]:
    """The nodes that read each tensor's values."""
    found = defaultdict(list)
    for node in graph.node:
        if node.op_type not in SHAPE_READERS:
            for name in node.input:
                found[name].append(node)
    return found


def element_types(model: ModelProto) -> dict[str, int]:
    graph = onnx.shape_inference.infer_shapes(model).graph
    types = {value.name: value.type.tensor_type.elem_type for value in (*graph.input, *graph.value_info, *graph.output)}
    return types | {tensor.name: tensor.data_type for tensor in graph.initializer}


def activations(model: ModelProto) -> set[str]:
    """The float tensors computed from the image's values. Arithmetic on its size is not among them."""
    reached = {model.graph.input[0].name}
    for node in model.graph.node:
        if node.op_type not in SHAPE_READERS and reached.intersection(node.input):
            reached.update(node.output)
    types = element_types(model)
    return {name for name in reached if types.get(name) == TensorProto.FLOAT}


def box_head(model: ModelProto) -> tuple[set[str], set[str]]:
    """The nodes that decode a detector's boxes and scores, and the last layers, whose logits they read."""
    needed, decoding, layers = {model.graph.output[0].name}, set(), set()
    for node in reversed(model.graph.node):
        if not needed.intersection(node.output):
            continue
        if node.op_type == "Conv" and node.input[2:]:  # the one without a bias only takes a distribution's mean
            layers.add(node.name)
        elif node.op_type not in SHAPE_READERS:
            decoding.add(node.name)
            needed.update(node.input)
    return decoding, layers


def is_stored_conv(node: NodeProto, weights: dict[str, Array]) -> bool:
    """A two-dimensional convolution whose kernel and bias can be edited."""
    stored = node.op_type == "Conv" and all(name in weights for name in node.input[1:])
    return stored and weights[node.input[1]].ndim == 4


class Rewrite:
    """Builds a graph's list of nodes anew, in order."""

    def __init__(self, graph: GraphProto) -> None:
        self._graph = graph
        self._taken = {name for node in graph.node for name in (node.name, *node.input, *node.output)}
        self.nodes: list[NodeProto] = []

    def name(self, wanted: str) -> str:
        while wanted in self._taken:
            wanted += "_"
        self._taken.add(wanted)
        return wanted

    def constant(self, name: str, value: Array) -> str:
        name = self.name(name)
        self._graph.initializer.append(numpy_helper.from_array(value, name))
        return name

    def add(self, operator: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        """Append a node and give its output's name."""
        name = self.name(f"{inputs[0]}/{operator}")
        self.nodes.append(helper.make_node(operator, inputs, [output or name], name, **attributes))
        return output or name

    def finish(self) -> None:
        """Put the nodes in place, less those that no output needs."""
        needed = {value.name for value in self._graph.output}
        kept = []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed.update(filter(None, node.input))
                kept.append(node)
        replace_all(self._graph.node, reversed(kept))
        replace_all(self._graph.initializer, (tensor for tensor in self._graph.initializer if tensor.name in needed))
        del self._graph.value_info[:]


def tidy(model: ModelProto) -> ModelProto:
    """The same function with constants and batch norms folded, at opset 19 or later, every node named once."""
    options = session_options(1)
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC  # standard operators only
    with tempfile.TemporaryDirectory(prefix="thermwatch-") as folder:
        options.optimized_model_filepath = str(Path(folder) / "model.onnx")
        open_session(_at_opset(model).SerializeToString(), options)
        model = onnx.load(options.optimized_model_filepath)
    replace_all(model.opset_import, (opset for opset in model.opset_import if not opset.domain))
    del model.functions[:]

    rewrite = Rewrite(model.graph)
    seen = {""}
    for node in model.graph.node:
        if node.name in seen:
            node.name = rewrite.name(f"{node.output[0]}/{node.op_type}")
        seen.add(node.name)
        rewrite.nodes.append(node)
    rewrite.finish()
    return model


def _at_opset(model: ModelProto) -> ModelProto:
    version = max((opset.version for opset in model.opset_import if opset.domain in ("", "ai.onnx")), default=0)
    if version >= OPSET:
        return model
    try:
        model = onnx.version_converter.convert_version(model, OPSET)
    except (RuntimeError, onnx.version_converter.ConvertError, onnx.shape_inference.InferenceError) as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"The model's opset {version} cannot be raised: {reason}. Export at opset {OPSET}.") from error
    model.ir_version = max(model.ir_version, _IR_VERSION)
    return model
