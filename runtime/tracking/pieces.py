"""Mending a hull that the network has cut in two, as it may at a zone as cold as the water."""

import numpy as np

from ..targets import Box, Target
from .outline import level, middle_value

_MAX_GAP = 0.2  # of the whole length
_MIN_LENGTH_PX = 40


def are_near(first: Box, second: Box) -> bool:
    gap_x = max(first.x - second.x - second.w, second.x - first.x - first.w)
    gap_y = max(first.y - second.y - second.h, second.y - first.y - first.h)
    length = max(first.w + second.w + gap_x, first.h + second.h + gap_y)
    return length >= _MIN_LENGTH_PX and max(gap_x, gap_y) <= _MAX_GAP * length


def is_cut(joined: Target) -> bool:
    """Whether the pieces face each other with square ends, equally deep and in line. Bows and sterns do not."""
    outline = level(joined.box, joined.mask)
    thickness, bottom = outline.thickness, outline.bottom
    columns = np.flatnonzero(thickness)
    if len(columns) < 2:
        return False
    at = int(np.diff(columns).argmax()) + 1
    before, after = columns[:at][::-1], columns[at:]  # both run away from the gap
    if not 1 < after[0] - before[0] <= _MAX_GAP * (columns[-1] - columns[0]):
        return False

    depth = middle_value(thickness[columns], 0.3)
    inset = round(depth / 5)  # the network rounds corners
    if min(len(before), len(after)) <= 2 * inset or len(columns) < 4 * depth:
        return False
    waterline = middle_value(bottom[columns])
    ends = [before[inset], after[inset]]
    in_line = np.abs(bottom[ends] - waterline).max() <= max(1, 0.15 * depth)
    return bool(in_line and thickness[ends].min() >= max(0.85 * depth, 0.75 * thickness[ends].max()))
