"""Tiny graphs in the form of Ultralytics' exports. A boat is a bright 8x8 cell, and a bird a dark one."""

import numpy as np
from onnx import TensorProto, helper

from tests.support.models import make_model

SIDE, CELLS = 64, 8


def yolo(selection=None, *, masks=False, reach=1.0, **stated):
    """`selection` is None, "nms" or "end2end". Each box reaches so many cells from its anchor."""
    across, down = np.meshgrid(*[np.arange(CELLS) + 0.5] * 2)
    weights = {
        "stem_w": np.full((8, 3, 1, 1), 1 / 3),
        "mix_w": np.full((8, 8, 1, 1), 1 / 8),
        "cells_w": np.full((8, 8, 8, 8), 1 / 512),
        "box_w": np.zeros((4, 8, 1, 1)),
        "box_b": np.full(4, reach),
        "class_w": np.repeat([[5.0], [-5.0]], 8, axis=1)[..., None, None],
        "class_b": [-30, 6],
        "anchors": [[across.ravel(), down.ravel()]],
        "stride": 8,
        "two": 2,
        "by_anchor_int": [1, -1, CELLS**2],
        "near_int": [0, 1],
        "far_int": [2, 3],
    }
    nodes = [
        ("Conv", ["image", "stem_w"], "stem"),
        ("Conv", ["stem", "mix_w"], "mix"),
        ("Conv", ["mix", "cells_w"], "cells", {"strides": [8, 8]}),
        ("Conv", ["cells", "box_w", "box_b"], "box"),
        ("Conv", ["cells", "class_w", "class_b"], "class"),
        ("Reshape", ["box", "by_anchor_int"], "distances"),
        ("Reshape", ["class", "by_anchor_int"], "logits"),
        ("Gather", ["distances", "near_int"], "near", {"axis": 1}),
        ("Gather", ["distances", "far_int"], "far", {"axis": 1}),
        ("Sub", ["anchors", "near"], "first"),
        ("Add", ["anchors", "far"], "second"),
        ("Add", ["first", "second"], "sum"),
        ("Div", ["sum", "two"], "centre"),
        ("Sub", ["second", "first"], "size"),
        ("Concat", ["first", "second"] if selection else ["centre", "size"], "in_cells", {"axis": 1}),
        ("Mul", ["in_cells", "stride"], "boxes"),
        ("Sigmoid", ["logits"], "chances"),
        ("Concat", ["boxes", "chances"], "joined", {"axis": 1}),
    ]
    if masks:  # the one prototype is how bright each 4x4 patch is
        weights |= {"proto_w": np.full((1, 8, 4, 4), 40 / 128), "proto_b": [-28]}
        weights |= {"share_w": np.zeros((1, 8, 1, 1)), "share_b": [1]}
        nodes += [
            ("Conv", ["mix", "proto_w", "proto_b"], "prototypes", {"strides": [4, 4]}),
            ("Conv", ["cells", "share_w", "share_b"], "share"),
            ("Reshape", ["share", "by_anchor_int"], "coefficients"),
            ("Concat", ["joined", "coefficients"], "whole", {"axis": 1}),
        ]
    last = nodes[-1][2]
    if selection:  # what follows is cut off unread, so only its operators matter
        nodes.append(("NonMaxSuppression" if selection == "nms" else "TopK", [last, last], "kept"))
    nodes.append(("Identity", [nodes[-1][2]], "scores"))
    model = make_model(nodes, weights, None, (1, 3, SIDE, SIDE), (1, "values", "anchors"))
    if masks:
        model.graph.output.append(helper.make_tensor_value_info("prototypes", TensorProto.FLOAT, (1, 1, 16, 16)))
    metadata = {
        "author": "Ultralytics",
        "stride": 32,
        "task": "segment" if masks else "detect",
        "imgsz": [SIDE, SIDE],
        "names": {0: "Fishing boat", 1: "bird"},
        "args": {"nms": selection == "nms"},
        "end2end": selection == "end2end",
    }
    helper.set_model_props(model, {key: str(value) for key, value in (metadata | stated).items() if value is not None})
    return model


def sea(*cells, size_hw=(48, 64), zoom=1, seed=0):
    """An 8-bit picture with (column, row, grey) cells. At 48x64 its letterbox has one cell above and one below."""
    picture = np.random.default_rng(seed).integers(108, 118, size_hw, dtype=np.uint8)
    for column, row, grey in cells:
        picture[8 * row : 8 * row + 8, 8 * column : 8 * column + 8] = grey
    return np.kron(picture, np.ones((zoom, zoom), np.uint8))
