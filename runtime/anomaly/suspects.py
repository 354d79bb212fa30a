"""Picking the few spans of a profile that are worth asking the model about."""

import numpy as np

from ..arrays import Array, Floats
from ..jit import jit
from . import limits
from .features import SECTIONS, SUSPECT_GUARD

WIDTHS = (3, 5, 7, 9, 12, 15, 19, 23, 28, 34, 41, 48, 56)
# Widths and guards. The skirts of a soft zone would pass for its context, so its core is also judged from further off.
_SHARP = np.array([(width, SUSPECT_GUARD) for width in WIDTHS])
_SHARP_AND_SOFT = np.vstack([_SHARP, [(3, 5), (6, 5), (10, 5), (5, 9), (10, 9), (16, 8)]])


def find_suspects(profile_k: Floats, *, soft: bool = True) -> tuple[Array, Floats]:
    """Of each width, the spans (start, end, guard) that stand out most from their flanks, and their means.

    One lies at each end, where there is only one flank. Two are warmer than their flanks and two cooler, so that a
    ship's own pump room or tank does not hide a zone like it.
    """
    spans, means_k = _find_suspects(profile_k, _SHARP_AND_SOFT if soft else _SHARP)
    return spans, means_k


@jit
def _find_suspects(profile: Floats, shapes: Array) -> tuple[Array, Floats]:
    spans, means = np.zeros((6 * len(shapes), 3), np.int64), np.zeros(6 * len(shapes), np.float32)
    found, levels = 0, np.empty(SECTIONS)
    for width, guard in shapes:
        contrasts = np.zeros((4, SECTIONS))
        for start in range(SECTIONS - width + 1):
            mean = levels[start] = profile[start : start + width].sum() / width
            before, after = start - guard - 1, start + width + guard
            left = mean - profile[before] if before >= 0 else np.nan
            right = mean - profile[after] if after < SECTIONS else np.nan
            if np.isnan(left):
                kind, contrast = 0, abs(right)
            elif np.isnan(right):
                kind, contrast = 1, abs(left)
            elif left + right > 0:
                kind, contrast = 2, min(left, right) + (left + right) / 2
            else:
                kind, contrast = 3, -max(left, right) - (left + right) / 2
            contrasts[kind, start] = contrast if contrast > limits.ZONE_MIN_CONTRAST_K else 0
        for kind in (0, 1, 2, 2, 3, 3):
            start = int(contrasts[kind].argmax())
            if contrasts[kind, start]:
                spans[found, 0], spans[found, 1], spans[found, 2] = start, start + width, guard
                means[found] = levels[start]
                contrasts[kind, max(0, start - width) : start + width] = 0
                found += 1
    return spans[:found], means[:found]
