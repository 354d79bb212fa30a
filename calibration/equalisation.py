"""Raising weak channels, so that each uses most of INT8's steps. The model's function does not change.

A tensor has one scale for all its channels. But a gain that a convolution puts on a channel passes unchanged through
ReLU, pooling and resizing, and the next convolution can take it off again, so it costs nothing at run time.
"""

from collections.abc import Iterable

import numpy as np
from onnx import ModelProto, NodeProto

from ..runtime.arrays import Array
from .graph import Rewrite, constants, copy_of, is_stored_conv, readers
from .observation import Observations

_MOST_GAIN = 8  # a channel that was quiet on the calibration frames may not stay so
_PASSING = ("Relu", "LeakyRelu", "MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool", "Resize")


def equalise(model: ModelProto, seen: Observations) -> ModelProto:
    """For the tensors whose spread was observed, wherever the gain can be put on and taken off."""
    weights, gains = constants(model.graph), _gains(model, seen)
    model = copy_of(model)
    rewrite = Rewrite(model.graph)
    for node in model.graph.node:
        if is_stored_conv(node, weights):
            before, after = gains.get(node.input[0]), gains.get(node.output[0])
            kernel = weights[node.input[1]]
            if before is not None:
                per_group = before.reshape(-1, kernel.shape[1])
                kernel = kernel / np.repeat(per_group, len(kernel) // len(per_group), axis=0)[..., None, None]
            if after is not None:
                kernel = kernel * after[:, None, None, None]
                node.input[2:] = [rewrite.constant(f"{name}/raised", weights[name] * after) for name in node.input[2:]]
            node.input[1] = rewrite.constant(f"{node.input[1]}/equalised", kernel)
        else:
            for place, name in enumerate(node.input):
                if name in gains and name not in _carried(node, seen) and _is_pooled(name, seen):
                    inverse = rewrite.constant(f"{name}/inverse", 1 / gains[name].reshape(1, -1, 1, 1))
                    node.input[place] = rewrite.add("Mul", name, inverse)
        rewrite.nodes.append(node)
    rewrite.finish()
    return model


def _gains(model: ModelProto, seen: Observations) -> dict[str, Array]:
    weights, read_by = constants(model.graph), readers(model.graph)
    made_by = {name: node for node in model.graph.node for name in node.output}
    outputs = {output.name for output in model.graph.output}
    groups = {name: {name} for name in seen.shapes}  # tensors that must share their gains
    for node in model.graph.node:
        if carried := _carried(node, seen):
            joined = set().union(*(groups[name] for name in (*carried, node.output[0])))
            groups.update(dict.fromkeys(joined, joined))

    def is_free(name: str) -> bool:
        maker = made_by.get(name)
        if not maker or name in outputs or not (is_stored_conv(maker, weights) or _carried(maker, seen)):
            return False
        passed_on = (is_stored_conv(reader, weights) or name in _carried(reader, seen) for reader in read_by[name])
        return all(passed_on) or _is_pooled(name, seen)

    gains: dict[str, Array] = {}
    for name in seen.spreads:
        if name not in gains and all(map(is_free, groups[name])):
            peaks = (seen.spreads[member].channel_peaks for member in groups[name] if member in seen.spreads)
            gains |= dict.fromkeys(groups[name], _gain(peaks))
    return gains


def _gain(channel_peaks: Iterable[Array]) -> Array:
    fullness = np.max([peaks / max(peaks.max(), 1e-30) for peaks in channel_peaks], axis=0)
    return np.asarray(1 / np.maximum(fullness, 1 / _MOST_GAIN), np.float32)


def _carried(node: NodeProto, seen: Observations) -> list[str]:
    """The inputs whose gains reach the node's output."""
    channels = seen.shapes.get(node.output[0], ())[:2]
    alike = [name for name in node.input if len(seen.shapes.get(name, ())) == 4 and seen.shapes[name][:2] == channels]
    if node.op_type in _PASSING or (node.op_type == "Add" and len(alike) == 2):
        return alike
    if node.op_type == "Mul" and node.input[0] != node.input[1]:  # features, and a gate on them
        return sorted(alike, key=lambda name: _is_pooled(name, seen))[:1]
    return []


def _is_pooled(name: str, seen: Observations) -> bool:
    """Small enough that a node of its own can take the gain off."""
    return seen.shapes[name][2:] == (1, 1)
