"""Long straight edges across a picture, each weighed against the roughness just above it."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array, Floats
from .kernel import kernel

STRIPS, _STRIP_PX = 32, 12  # the picture is read in upright strips
GAP, _RAMP, _ABOVE = 4, 6, 24  # rows: an edge's own blur, the sky's slope above it, and the sky's roughness
FIRST_ROW = 2 + GAP + _RAMP + 4
_MAX_SLOPE = 0.6
_TURN_PX = 3.0  # between the slopes that are tried, over the whole width
_QUIETEST = 3e-4  # of the picture's range
_FULL = 64  # the evidence of a strip that leaves no doubt
_MIN_EVIDENCE = 0.27 * _FULL * STRIPS
_RIVAL = 0.62  # a line counts if it has this share of the best one's evidence
_MAX_LINES = 4


@kernel
def read_strips(image: Floats, rows: int) -> Floats:
    """(rows, strips): the mean across each strip."""
    height, width = image.shape
    profiles = np.zeros((height // rows, STRIPS), np.float32)
    starts = np.empty(STRIPS, np.uint32)
    for strip in range(STRIPS):
        starts[strip] = min(max(round((strip + 0.5) * width / STRIPS - _STRIP_PX / 2), 0), width - _STRIP_PX)
    share = np.float32(1 / (_STRIP_PX * rows))
    for y in range(len(profiles) * rows):
        line, means = image[y], profiles[y // rows]
        for strip in range(STRIPS):
            total = np.float32(0)
            for x in range(_STRIP_PX):
                total += line[starts[strip] + np.uint32(x)]
            means[strip] += total * share
    return profiles


@kernel
def find_steps(profiles: Floats) -> tuple[Floats, Floats, Array]:
    """At the top of each row: the step beyond the slope above it, the roughness above, and the two as evidence."""
    height = len(profiles)
    steps, roughness = np.zeros((height, STRIPS), np.float32), np.zeros((height, STRIPS), np.float32)
    evidence = np.zeros((height, STRIPS), np.int16)
    rough = np.zeros(STRIPS, np.float32)
    for y in range(2 + GAP + _RAMP, height - 1):
        a, b, c, d = profiles[y - 2], profiles[y - 1], profiles[y], profiles[y + 1]
        near, far, step = profiles[y - GAP], profiles[y - GAP - _RAMP], steps[y]
        for s in range(STRIPS):
            step[s] = (c[s] + d[s] - a[s] - b[s]) * np.float32(0.5) - (near[s] - far[s]) * np.float32(2 / _RAMP)
    for y in range(FIRST_ROW, height - 1):
        entering, step, floor, weight = steps[y - GAP], steps[y], roughness[y], evidence[y]
        count = min(y - FIRST_ROW + 1, _ABOVE)
        leaving, share = steps[max(0, y - GAP - _ABOVE)], np.float32(1 / count)
        quietest = np.float32(_QUIETEST if count > 3 else 1)
        for s in range(STRIPS):
            rough[s] += abs(entering[s]) - abs(leaving[s])
            floor[s] = rough[s] * share + quietest
            weight[s] = np.int16(np.float32(_FULL) * step[s] / (abs(step[s]) + np.float32(3) * floor[s]))
    return steps, roughness, evidence


def straight_lines(evidence: Array, width: float) -> Iterator[tuple[float, float, float]]:
    """The clearest lines, highest first. Each has its middle row, its fall over the width, and its step's sign."""
    strength, turns = _radon(np.ascontiguousarray(evidence.T), int(_MAX_SLOPE * width / _TURN_PX))
    clear = np.flatnonzero(strength.max(axis=0) >= max(_MIN_EVIDENCE, _RIVAL * strength.max()))
    for _ in range(_MAX_LINES):
        if not len(clear):
            return
        y = int(clear[0])
        side = int(strength[1, y] > strength[0, y])
        y += int(strength[side, y : y + 2 * GAP].argmax())
        # A step is followed by an echo of the other sign, as it enters the slope that is taken off.
        start = max(0, y - GAP - _RAMP)
        source = start + int(strength[1 - side, start : y + 1].argmax())
        if strength[1 - side, source] >= max(_MIN_EVIDENCE, 0.45 * strength[side, y]):
            yield float(source), float(turns[1 - side, source] * _TURN_PX), 1 - 2.0 * side
        yield float(y), float(turns[side, y] * _TURN_PX), 2.0 * side - 1
        clear = clear[clear > y + GAP + _RAMP]


@kernel
def _radon(evidence: Array, max_turn: int) -> tuple[Array, Array]:
    """For falling and for rising steps, and each middle row: the most evidence along any line, and that line's turn."""
    height = evidence.shape[1]
    strength, turns = np.zeros((2, height), np.int16), np.zeros((2, height), np.int16)
    sums = np.empty(height, np.int16)
    for turn in range(-max_turn, max_turn + 1):
        sums[:] = 0
        for strip in range(STRIPS):
            drop = round(turn * _TURN_PX * ((strip + 0.5) / STRIPS - 0.5))
            source, total = evidence[strip, max(0, drop) :], sums[max(0, -drop) :]
            for y in range(height - abs(drop)):
                total[y] += source[y]
        for side in range(2):
            best, best_turn, sign = strength[side], turns[side], np.int16(2 * side - 1)
            for y in range(height):
                signed = np.int16(sign * sums[y])
                best_turn[y] = np.int16(turn) if signed > best[y] else best_turn[y]
                best[y] = max(signed, best[y])
    return strength, turns
