"""From a box detector's outputs to targets in source pixels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np

from ...common.errors import InputError, ThermwatchError
from ...engines.classes import TargetClass
from ...engines.model_info import BoxOutput, ModelInfo
from ..arrays import Array, Floats, Mask
from ..detection import new_target
from ..refinement import NOT_FINITE
from ..targets import Box, Target
from .fitting import Fitting
from .outlines import outline_in_box, refined_mask


def find_instances(
    outputs: Sequence[Floats],
    fitting: Fitting,
    info: ModelInfo,
    classes: Mapping[str, TargetClass],
    refine_on: Floats | None = None,
) -> list[Target]:
    """Best first. Outlines are refined on the prepared frame if it is given; if not, a plain box is filled."""
    assert info.boxes
    anchors, prototypes = outputs[0][0], outputs[1][0] if outputs[1:] else None
    numbers = info.boxes.score_classes
    values = 4 + len(numbers) + (0 if prototypes is None else len(prototypes))
    if anchors.ndim != 2 or len(anchors) != values:
        raise InputError(f"The model gives {outputs[0].shape}, not {values} values for each anchor. Export it again.")
    needed = np.array([classes[info.classes[number]].min_score if number else np.inf for number in numbers], np.float32)
    chosen, kinds, corners = _select(anchors, needed, info.boxes)
    corners = fitting.corners(corners)
    # A mask is cut to its box as Ultralytics cuts it; a plain box holds the pixels whose centres are inside.
    edges = (np.rint(corners) if prototypes is None else np.ceil(corners)).astype(int).tolist()

    targets = []
    for anchor, kind, (left, top, right, bottom) in zip(chosen, kinds, edges, strict=True):
        name, box = info.classes[numbers[kind]], Box(left, top, right - left, bottom - top)
        row, mask = classes[name], None
        if min(box.w, box.h) < 1:
            continue
        if prototypes is not None:
            mask = _mask(prototypes, anchors[-len(prototypes) :, anchor], fitting, box, refine_on)
        elif refine_on is not None:
            mask = outline_in_box(refine_on, box)
        reason = "no outline" if row.hull and mask is None else None  # the sea and sky in a filled box are no hull
        mask = np.ones((box.h, box.w), np.bool_) if mask is None else mask
        if np.count_nonzero(mask) >= row.min_pixels:
            target = new_target(name, row, box, float(anchors[4 + kind, anchor]), mask, large=True)
            targets.append(replace(target, instance=True, hull_reason=reason))
    return targets


def _select(anchors: Floats, needed: Floats, form: BoxOutput) -> tuple[Array, Array, Array]:
    """The anchor, the score's row and the corners of each box that is kept."""
    scores = anchors[4 : 4 + len(needed)]
    best = scores.max(axis=0)
    chosen = np.flatnonzero(best > needed.min())
    _check_finite(best, anchors[:, chosen])
    passing = scores[:, chosen] > needed[:, None]
    if form.max_overlap is not None or form.across_classes:  # an anchor then has one class only
        passing &= np.arange(len(needed))[:, None] == scores[:, chosen].argmax(axis=0)
    kinds, places = np.nonzero(passing)
    chosen = chosen[places]
    first, second = anchors[:2, chosen].T, anchors[2:4, chosen].T
    origins, sizes = (first, second - first) if form.corners else (first - second / 2, second)
    if form.max_overlap is None:
        kept = np.argsort(-scores[kinds, chosen], kind="stable")
    else:
        boxes, groups = np.hstack([origins, sizes]).tolist(), (kinds * (not form.across_classes)).tolist()
        kept = np.array(
            cv2.dnn.NMSBoxesBatched(boxes, scores[kinds, chosen].tolist(), groups, 0, form.max_overlap), int
        )
    kept = kept[: form.max_targets]
    return chosen[kept], kinds[kept], np.hstack([origins, origins + sizes])[kept]


def _mask(prototypes: Floats, coefficients: Floats, fitting: Fitting, box: Box, refine_on: Floats | None) -> Mask:
    logits = fitting.within(box, prototypes, coefficients)[0]
    _check_finite(logits)
    return logits > 0 if refine_on is None else refined_mask(refine_on, box, logits)


def _check_finite(*arrays: Floats) -> None:
    if not all(np.isfinite(values).all() for values in arrays):
        raise ThermwatchError(NOT_FINITE)
