"""ESSG on one target's box: refining a detector's mask, or finding an outline where it gives none."""

import cv2
import numpy as np

from ..arrays import Floats, Mask
from ..refinement import refine_scores
from ..targets import Box

_MARGIN_PX = 8
_OUTSIDE_LOGIT = -10.0
_SURE_LOGIT = 3.0
_NOISE_FACTOR, _CONTRAST_SHARE = 3.0, 0.35  # a target's pixel must exceed both
_LEAST_FILL = 0.15  # of the box; less is a part of the target, not its outline
_CLOSING = np.ones((3, 3), np.uint8)


def refined_mask(image: Floats, box: Box, logits: Floats) -> Mask:
    """The mask within the box, from its pixels' logits."""
    around, inside = _surroundings(image, box)
    scores = np.zeros((2, *around.shape), np.float32)
    scores[1] = _OUTSIDE_LOGIT
    scores[1][inside.slices] = logits
    return refine_scores(np.ascontiguousarray(around), scores, logits=True)[0][inside.slices] > 0


def outline_in_box(image: Floats, box: Box) -> Mask | None:
    """What differs from the sea or sky beside it in the same rows, refined. None if too little does."""
    around, inside = _surroundings(image, box)
    rows = around[inside.slices[0]]
    sides = [side for side in (rows[:, : inside.x], rows[:, inside.x + box.w :]) if side.size]
    if not sides:
        return None
    levels = [np.sort(side)[:, side.shape[1] // 2, None] for side in sides]
    noise = min(float(np.abs(side - level).mean()) for side, level in zip(sides, levels, strict=True))
    # The two sides differ where the horizon tilts, and whatever lies between their levels may be background.
    pixels, low, high = around[inside.slices], np.minimum(levels[0], levels[-1]), np.maximum(levels[0], levels[-1])
    contrast = np.maximum(pixels - high, low - pixels).clip(0)
    strong = float(np.partition(contrast, contrast.size * 3 // 4, axis=None)[contrast.size * 3 // 4])
    evidence = contrast / np.float32(max(_NOISE_FACTOR * noise, _CONTRAST_SHARE * strong, 1e-3)) - 1
    evidence = np.asarray(cv2.morphologyEx(evidence.clip(max=1), cv2.MORPH_CLOSE, _CLOSING))
    mask = refined_mask(image, box, evidence * np.float32(_SURE_LOGIT))
    return _filled(mask) if mask.mean() >= _LEAST_FILL else None


def _surroundings(image: Floats, box: Box) -> tuple[Floats, Box]:
    """The box with a margin, and its place there."""
    x, y = min(box.x, _MARGIN_PX), min(box.y, _MARGIN_PX)
    around = Box(box.x - x, box.y - y, x + box.w + _MARGIN_PX, y + box.h + _MARGIN_PX)
    return image[around.slices], box._replace(x=x, y=y)


def _filled(mask: Mask) -> Mask:
    """The large pieces, without holes: a stretch of hull may be as warm as the sea."""
    outlines = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [cv2.contourArea(outline) for outline in outlines]
    large = [outline for outline, area in zip(outlines, areas, strict=True) if area >= 0.1 * max(areas)]
    return np.asarray(cv2.drawContours(np.zeros(mask.shape, np.uint8), large, -1, [1], cv2.FILLED)).view(np.bool_)
