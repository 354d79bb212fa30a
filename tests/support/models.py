"""Tiny models with weights set by hand, and frames for them: a ship is a hot speck, an aircraft a cold one."""

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from thermwatch.engines.model_info import ModelInfo

INFO = ModelInfo(classes=("background", "ship", "aircraft"), hull_classes=("ship",), output="logits")
WIDTH = 16


def make_model(nodes, weights, info=INFO, image=(1, 1, "height", "width"), scores=None, opset=17):
    """A graph from `image` to `scores`. Each node is (operator, inputs, output) with any attributes after them."""
    graph = helper.make_graph(
        [helper.make_node(op, inputs, [out], out, **dict(*attributes)) for op, inputs, out, *attributes in nodes],
        "test",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, image)],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, scores or (1, "classes", "rows", "columns"))],
        [
            numpy_helper.from_array(np.asarray(value, np.int64 if name.endswith("_int") else np.float32), name)
            for name, value in weights.items()
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
    if info:
        helper.set_model_props(model, info.to_metadata())
    return model


def speck_finder(*, outlier=0.0, outlier_in=("b",), gain=1.0, offset=0.0, threshold=0.3, info=INFO):
    """Layers `first`, a, b, c (with a skip) and `last` pass on how hot and how cold each pixel is.

    `outlier` fills an unused channel in the input of some layers, which leaves INT8 no steps for the others.
    Between a and b the signal is multiplied by `gain` and raised by `offset`, which FP16 may be unable to hold.
    """
    weights = {"first_w": np.zeros((WIDTH, 1, 1, 1)), "first_b": np.zeros(WIDTH)}
    weights["first_w"][:2, 0, 0, 0], weights["first_b"][:2] = (1, -1), (-0.5, 0.5)
    for name, factor, shift in (("a", gain, offset), ("b", 1 / gain, -offset / gain), ("c", 1, 0)):
        weights[f"{name}_w"], weights[f"{name}_b"] = np.zeros((WIDTH, WIDTH, 3, 3)), np.zeros(WIDTH)
        weights[f"{name}_w"][[0, 1], [0, 1], 1, 1], weights[f"{name}_b"][:2] = factor, shift
    for name in outlier_in:
        weights[{"a": "first_b", "b": "a_b", "c": "b_b"}[name]][-1] = outlier
    weights["last_w"], weights["last_b"] = np.zeros((3, WIDTH, 1, 1)), [40 * threshold, 0, 0]
    weights["last_w"][[1, 2], [0, 1]] = 20
    padded = {"pads": [1, 1, 1, 1]}
    nodes = [
        ("Conv", ["image", "first_w", "first_b"], "first"),
        ("Relu", ["first"], "first_relu"),
        ("Conv", ["first_relu", "a_w", "a_b"], "a", padded),
        ("Relu", ["a"], "a_relu"),
        ("Conv", ["a_relu", "b_w", "b_b"], "b", padded),
        ("Relu", ["b"], "b_relu"),
        ("Conv", ["b_relu", "c_w", "c_b"], "c", padded),
        ("Add", ["c", "b_relu"], "sum"),
        ("Relu", ["sum"], "sum_relu"),
        ("Conv", ["sum_relu", "last_w", "last_b"], "scores"),
    ]
    return make_model(nodes, weights, info)


def saved(model, path):
    onnx.save(model, path)
    return path


def speck_frame(seed, size_hw=(64, 96), classes=(1, 2)):
    """16-bit counts of a noisy sea with a 3x3 target of each class, and their labels."""
    rng = np.random.default_rng(seed)
    counts, labels = rng.normal(29_000, 5, size_hw), np.zeros(size_hw, np.uint8)
    for index in classes:
        y, x = rng.integers(2, 24) + 30 * (index - 1), rng.integers(2, size_hw[1] - 5)
        counts[y : y + 3, x : x + 3] += rng.integers(300, 900) * (1 if index == 1 else -1)
        labels[y : y + 3, x : x + 3] = index
    return counts.astype(np.uint16), labels


def speck_folder(folder, seeds=range(8), **options):
    folder.mkdir(exist_ok=True)
    for seed in seeds:
        cv2.imwrite(str(folder / f"{seed}.png"), speck_frame(seed, **options)[0])
    return folder
