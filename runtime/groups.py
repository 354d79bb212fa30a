"""Groups of nearby pixels in a mostly empty frame. Compiled, since a frame may hold dozens of tiny ones."""

import numpy as np
from numba import njit

from .arrays import Array, Labels, Mask

_REACH = 3  # parts up to two pixels apart, such as a mast and its hull, are one target
_SPECK_PX = 2  # the fewest that make even a weak target


@njit(cache=True, nogil=True)
def groups(claimed: Labels) -> list[tuple[int, int, Mask]]:
    """The left, the top and the pixels of each group that is not zero, from the top down."""
    runs = _runs(claimed)
    leaders, latest = np.arange(len(runs)), np.full(claimed.shape[1], -1)  # the last run so far in each column
    for index, (y, left, right) in enumerate(runs):
        joined = -1
        for other in latest[max(left - _REACH, 0) : right + _REACH]:
            if other != joined and other >= 0 and runs[other][0] >= y - _REACH:
                mine, theirs, joined = _leader(leaders, index), _leader(leaders, other), other
                leaders[max(mine, theirs)] = min(mine, theirs)
        latest[left:right] = index

    bounds = [(left, y, right, y) for y, left, right in runs]
    for index, (y, left, right) in enumerate(runs):
        leader = leaders[index] = _leader(leaders, index)
        bounds[leader] = min(left, bounds[leader][0]), bounds[leader][1], max(right, bounds[leader][2]), y

    found, numbers = [(0, 0, np.zeros((0, 0), np.bool_)) for _ in range(0)], np.empty_like(leaders)
    for index, (y, left, right) in enumerate(runs):
        x, top, end, bottom = bounds[leaders[index]]
        if leaders[index] == index:
            numbers[index] = len(found)
            found.append((x, top, np.zeros((bottom + 1 - top, end - x), np.bool_)))
        found[numbers[leaders[index]]][2][y - top, left - x : right - x] = True
    return found


@njit(cache=True, nogil=True)
def class_votes(mask: Labels, x: int, y: int, inside: Mask, classes: int) -> Array:
    """How many of a group's pixels each class has, with none for the background."""
    votes = np.zeros(classes, np.int64)
    for j in range(len(inside)):
        for i in range(inside.shape[1]):
            votes[mask[y + j, x + i]] += inside[j, i]
    votes[0] = 0
    return votes


@njit(cache=True, nogil=True)
def own_pixels(mask: Labels, x: int, y: int, part: Mask) -> tuple[int, int, Mask]:
    """Those of a part that have a class, cut to their box. There must be one."""
    own, left, top, right, bottom = part.copy(), part.shape[1], len(part), 0, 0
    for j in range(len(part)):
        for i in range(part.shape[1]):
            own[j, i] &= mask[y + j, x + i] > 0
            if own[j, i]:
                left, top, right, bottom = min(left, i), min(top, j), max(right, i + 1), j + 1
    return x + left, y + top, own[top:bottom, left:right].copy()


@njit(cache=True, nogil=True)
def score_of(confidence: Labels, x: int, y: int, part: Mask, min_pixels: int) -> tuple[bool, float]:
    """Whether it is large enough, and the mean over its surer half, since every outline is doubtful.

    Of pieces that refinement has joined, the best counts.
    """
    sure, best = np.empty(part.shape, np.uint8), (False, 0.0)
    for j in range(len(part)):
        for i in range(part.shape[1]):
            sure[j, i] = confidence[y + j, x + i] * part[j, i]
    for left, top, piece in groups(sure):
        counts = class_votes(sure, left, top, piece, 256)
        size = counts.sum()
        wanted = surer = size - size // 2
        total = 0
        for level in range(255, 0, -1):
            total += level * min(counts[level], wanted)
            wanted -= min(counts[level], wanted)
        if size >= min(min_pixels, _SPECK_PX) and (size >= min_pixels, total / surer / 255) > best:
            best = size >= min_pixels, total / surer / 255
    return best


@njit(cache=True, nogil=True)
def _runs(claimed: Labels) -> list[tuple[int, int, int]]:
    """The row, start and end of each stretch that is not zero."""
    runs, width = [(0, 0, 0) for _ in range(0)], claimed.shape[1]
    for y in range(len(claimed)):
        row, start, end = claimed[y], np.int32(width), np.int32(0)
        for i in range(width):  # this loop vectorises
            start = min(start, np.int32(i) if row[i] else np.int32(width))
            end = max(end, np.int32(i + 1) if row[i] else np.int32(0))
        x = int(np.int64(start))
        while x < end:
            left = x
            while x < end and row[x]:
                x += 1
            if x > left:
                runs.append((y, left, x))
            x += 1
    return runs


@njit(cache=True, nogil=True)
def _leader(leaders: Array, index: int) -> int:
    while leaders[index] != index:
        leaders[index] = leaders[leaders[index]]
        index = leaders[index]
    return index
