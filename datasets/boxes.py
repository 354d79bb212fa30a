"""Weak supervision: from a loose box to the pixels that are surely target, surely not, or unknown."""

import cv2
import numpy as np

from ..runtime.arrays import Array, Labels
from .sample import IGNORE

_MARGIN_PX = 4
_SURE, _UNSURE = 0.45, 0.25  # shares of the target's contrast


def paint_box(labels: Labels, counts: Array, box: tuple[slice, slice], number: int) -> None:
    """The target is what stands out from the box's surroundings without running on into them."""
    around = tuple(slice(max(0, side.start - _MARGIN_PX), side.stop + _MARGIN_PX) for side in box)
    patch, window = counts[around].astype(np.float32), labels[around]
    inside = np.zeros(patch.shape, bool)
    inside[tuple(slice(b.start - a.start, b.stop - a.start) for b, a in zip(box, around, strict=True))] = True
    if inside.all() or not inside.any():
        window[inside] = IGNORE
        return
    contrast = patch - np.median(patch[~inside])
    if contrast[inside].max() < -contrast[inside].min():
        contrast = -contrast
    peak = np.sort(contrast[inside])[-1 - np.count_nonzero(inside) // 100]

    count, parts = cv2.connectedComponents((contrast > _SURE * peak).view(np.uint8))
    contained = np.bincount(parts[inside], minlength=count) > 4 * np.bincount(parts[~inside], minlength=count)
    target = inside & (parts > 0) & contained[parts]
    near = cv2.dilate(target.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    unknown = (contrast > _UNSURE * peak) | (near & (contrast > 0.1 * peak)) if target.any() else inside
    window[inside & unknown & (window == 0)] = IGNORE
    window[target] = number
