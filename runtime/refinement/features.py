"""From the network's scores and the image to classes, probabilities and the features that are clustered."""

import numpy as np
from numpy import float32, int32, uint8

from ..arrays import Array, Floats, Labels
from .grid import Grid
from .jit import compiled, flattened, with_slack

_LOGIT_RANGE = (float32(-3.4e38), float32(3.4e38))
_PROBABILITY_RANGE = (float32(-0.01), float32(1.01))


class ScoresOutOfRangeError(Exception):
    """A logit is not finite, or a probability is not between 0 and 1."""


def classify(scores: Floats, logits: bool, grid: Grid) -> tuple[Labels, Labels, Labels]:
    """The network's own mask, its confidence (see `refine_scores`), and a flag for each cell with a target."""
    mask, confidence = (np.zeros((grid.height, grid.width), uint8) for _ in range(2))
    flags = np.zeros((grid.rows, grid.columns), uint8)
    _classify(*flattened(scores), logits, *_scratch(grid), mask, confidence, flags)
    return mask, confidence, flags


def describe(image: Floats, scores: Floats, logits: bool, grid: Grid, boxes: Array, probabilities: Array) -> Array:
    """Packed features (H, W), set only inside the boxes. Unless empty, `probabilities` (C, H, W) gets 255 x each.

    From the low end a feature holds 11 bits of intensity, 7 of gradient, and 7 for each semantic coordinate.
    """
    features = with_slack((grid.height, grid.width), int32)
    pixels, (pitch,) = flattened(image)
    points = grid.class_points()
    _describe(pixels, pitch, *flattened(scores), logits, points, boxes, *_scratch(grid), probabilities, features)
    return features


def _scratch(grid: Grid) -> tuple[Array, Array]:
    return np.empty((3, grid.width + 2), float32), np.empty(grid.classes * (grid.width + 2), float32)


@compiled
def _check(scores: Array, logits: bool) -> None:
    low, high = _LOGIT_RANGE if logits else _PROBABILITY_RANGE
    wrong = int32(0)
    for i in range(len(scores)):
        wrong = int32(wrong + ((scores[i] < low) | ~(scores[i] <= high)))
    if wrong:
        raise ScoresOutOfRangeError


@compiled
def _exp(x: float32) -> float32:
    """exp(x) for x <= 0, within 0.0001. Plain arithmetic vectorises, and is the same on every processor."""
    t = max(x, float32(-16)) * float32(1 / 64)
    power = float32(1) + t + t * t * float32(0.5)
    for _ in range(6):
        power *= power
    return power


@compiled
def _level(value: float32, scale: int, top: int) -> int32:
    scaled = value * float32(scale) + float32(0.5)
    return int32(min(scaled if scaled > float32(0) else float32(0), float32(top)))


@compiled
def _probabilities(
    scores: Array, plane: int, logits: bool, length: int, lines: Array, spare: Array
) -> tuple[Array, int]:
    """The probabilities of the first `length` pixels of `scores`, and the distance from one class to the next."""
    if not logits:
        return scores, plane
    top, total, width = lines[0], lines[1], lines.shape[1]
    for i in range(length):
        top[i], total[i] = scores[i], 0
    for c in range(1, len(spare) // width):
        row = scores[c * plane :]
        for i in range(length):
            top[i] = max(top[i], row[i])
    for c in range(len(spare) // width):
        row, out = scores[c * plane :], spare[c * width :]
        for i in range(length):
            out[i] = _exp(row[i] - top[i])
            total[i] += out[i]
    for c in range(len(spare) // width):
        out = spare[c * width :]
        for i in range(length):
            out[i] /= total[i]
    return spare, width


@compiled
def _classify(
    scores: Array,
    strides: tuple[int, ...],
    logits: bool,
    lines: Array,
    spare: Array,
    mask: Labels,
    confidence: Labels,
    flags: Labels,
) -> None:
    (height, width), (plane, pitch), classes = mask.shape, strides, len(spare) // lines.shape[1]
    for y in range(height):
        background = scores[y * pitch :][:width]
        left, right = int32(width), int32(0)
        for c in range(classes):
            row = scores[c * plane + y * pitch :][:width]
            _check(row, logits)
            for x in range(width if c else 0):
                left = min(left, int32(x) if row[x] > background[x] else int32(width))
                right = max(right, int32(x + 1) if row[x] > background[x] else int32(0))
        if left >= right:
            continue

        span, labels, sure, best = scores[y * pitch + left :], mask[y, left:right], confidence[y, left:], lines[2]
        chances, _ = _probabilities(span, plane, logits, len(labels), lines, spare)
        for i in range(len(labels)):
            best[i] = span[i]
        for c in range(1, classes):
            row = span[c * plane :]
            for i in range(len(labels)):
                labels[i] ^= (labels[i] ^ c) & -int32(row[i] > best[i])
                best[i] = max(best[i], row[i])
        for i in range(len(labels)):
            sure[i] = _level(float32(1) - chances[i], 255, 255) & -int32(labels[i] > 0)
        cells, x = flags[y * len(flags) // height], int(np.int64(left))
        while x < right:
            if mask[y, x]:
                column = x * len(cells) // width
                cells[column] = 1
                x = ((column + 1) * width - 1) // len(cells)
            x += 1


@compiled
def _describe(
    image: Array,
    image_pitch: int,
    scores: Array,
    strides: tuple[int, ...],
    logits: bool,
    points: Array,
    boxes: Array,
    lines: Array,
    spare: Array,
    probabilities: Array,
    features: Array,
) -> None:
    (height, width), (plane, pitch) = features.shape, strides
    u, v, line = lines[0], lines[1], lines[2]
    for top, bottom, left, right in boxes:
        length = right - left
        for y in range(top, bottom):
            chances, step = _probabilities(scores[y * pitch + left :], plane, logits, length, lines, spare)
            for i in range(length):
                u[i] = v[i] = 64
            for c in range(len(points)):
                chance, point_u, point_v = chances[c * step :][:length], points[c, 0], points[c, 1]
                _check(chance, False)
                for i in range(length if c else 0):
                    u[i] += chance[i] * point_u
                    v[i] += chance[i] * point_v
                if len(probabilities):
                    stored = probabilities[c, y, left:]
                    for i in range(length):
                        stored[i] = _level(chance[i], 255, 255)

            here, out = image[y * image_pitch + left :], features[y, left:]
            above = image[max(y - 1, 0) * image_pitch + left :]
            below = image[min(y + 1, height - 1) * image_pitch + left :]
            line[0] = image[y * image_pitch + max(left - 1, 0)]
            line[length + 1] = image[y * image_pitch + min(right, width - 1)]
            for i in range(length):
                line[i + 1] = here[i]
            for i in range(length):
                out[i] = (
                    _level(line[i + 1], 2047, 2047)
                    | _level(abs(line[i + 2] - line[i]) + abs(below[i] - above[i]), 512, 127) << 11
                    | _level(u[i], 1, 127) << 18
                    | _level(v[i], 1, 127) << 25
                )
