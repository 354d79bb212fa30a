"""From the network's scores and the image to classes, probabilities and the features that are clustered."""

import numpy as np
from numpy import float32, int32, uint8

from ..arrays import Array, Floats, Labels
from .grid import Grid
from .jit import compiled, flattened, scratch

_LOGIT_RANGE = (float32(-3.4e38), float32(3.4e38))
_PROBABILITY_RANGE = (float32(-0.01), float32(1.01))
_NEAR, _FAR = float32(0.75), float32(0.25)  # the weights of a bilinear doubling


class ScoresOutOfRangeError(Exception):
    """A logit is not finite, or a probability is not between 0 and 1."""


def classify(scores: Floats, logits: bool, grid: Grid, coarse: bool) -> tuple[Labels, Labels, Labels]:
    """The network's own mask, its confidence (see `refine_scores`), and a flag for each cell with a target."""
    mask, confidence = (np.zeros((grid.height, grid.width), uint8) for _ in range(2))
    flags, extents = np.zeros((grid.rows, grid.columns), uint8), np.empty((scores.shape[1], 2), int32)
    _classify(*_layout(scores, coarse), logits, *_lines(grid), extents, mask, confidence, flags)
    return mask, confidence, flags


def describe(
    image: Floats, scores: Floats, logits: bool, grid: Grid, boxes: Array, probabilities: Array, coarse: bool = False
) -> Array:
    """Packed features (H, W), set only inside the boxes. Unless empty, `probabilities` (C, H, W) gets 255 x each.

    From the low end a feature holds 11 bits of intensity, 7 of gradient, and 7 for each semantic coordinate.
    """
    features = scratch("features", (grid.height, grid.width), int32)
    pixels, (pitch,) = flattened(image)
    points = grid.class_points()
    _describe(pixels, pitch, *_layout(scores, coarse), logits, points, boxes, *_lines(grid), probabilities, features)
    return features


def _layout(scores: Floats, coarse: bool) -> tuple[Array, tuple[int, ...]]:
    """The memory, and then its strides, rows, columns and whether it is coarse."""
    memory, strides = flattened(scores)
    return memory, (*strides, *scores.shape[1:], int(coarse))


def _lines(grid: Grid) -> tuple[Array, Array, Array]:
    width = grid.width + 4
    return (
        np.empty((3, width), float32),
        np.empty(grid.classes * width, float32),
        np.empty(grid.classes * width, float32),
    )


@compiled
def _beside(at: int, length: int) -> int:
    """Of the two coarse places between which a fine one lies, the farther."""
    return min(max(at // 2 + (at & 1) * 2 - 1, 0), length - 1)


@compiled
def _span(
    scores: Array, layout: tuple[int, ...], y: int, left: int, length: int, lines: Array, enlarged: Array
) -> tuple[Array, int]:
    """The full-size scores of some pixels of a row, and the distance from one class to the next."""
    (plane, pitch, rows, columns, coarse), width = layout, lines.shape[1]
    if not coarse:
        return scores[y * pitch + left :], plane
    first, count, blend = left // 2, (left + length + 1) // 2 - left // 2, lines[0]
    before, after = max(first - 1, 0), min(first + count, columns - 1)
    for c in range(len(enlarged) // width):
        near, far = scores[c * plane + y // 2 * pitch :], scores[c * plane + _beside(y, rows) * pitch :]
        blend[0] = _NEAR * near[before] + _FAR * far[before]
        blend[count + 1] = _NEAR * near[after] + _FAR * far[after]
        near, far, out = near[first:], far[first:], enlarged[c * width :]
        for i in range(count):
            blend[i + 1] = _NEAR * near[i] + _FAR * far[i]
        for i in range(count):
            out[2 * i] = _NEAR * blend[i + 1] + _FAR * blend[i]
            out[2 * i + 1] = _NEAR * blend[i + 1] + _FAR * blend[i + 2]
    return enlarged[left & 1 :], width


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
    layout: tuple[int, ...],
    logits: bool,
    lines: Array,
    spare: Array,
    enlarged: Array,
    extents: Array,
    mask: Labels,
    confidence: Labels,
    flags: Labels,
) -> None:
    (height, width), (plane, pitch, rows, columns, coarse) = mask.shape, layout
    classes = len(spare) // lines.shape[1]
    for y in range(rows):
        background = scores[y * pitch :][:columns]
        left, right = int32(columns), int32(0)
        for c in range(classes):
            row = scores[c * plane + y * pitch :][:columns]
            _check(row, logits)
            for x in range(columns if c else 0):
                left = min(left, int32(x) if row[x] > background[x] else int32(columns))
                right = max(right, int32(x + 1) if row[x] > background[x] else int32(0))
        extents[y, 0], extents[y, 1] = left, right

    for y in range(height):
        near, far = extents[y >> coarse], extents[_beside(y, rows) if coarse else y]
        if not near[1] and not far[1]:
            continue
        left = int32(max(0, (min(near[0], far[0]) << coarse) - coarse))
        right = int32(min(width, (max(near[1], far[1]) << coarse) + coarse))
        labels, sure, best = mask[y, left:right], confidence[y, left:], lines[2]
        span, plane = _span(scores, layout, y, int(np.int64(left)), len(labels), lines, enlarged)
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
    layout: tuple[int, ...],
    logits: bool,
    points: Array,
    boxes: Array,
    lines: Array,
    spare: Array,
    enlarged: Array,
    probabilities: Array,
    features: Array,
) -> None:
    height, width = features.shape
    u, v, line = lines[0], lines[1], lines[2]
    for top, bottom, left, right in boxes:
        length = right - left
        for y in range(top, bottom):
            span, plane = _span(scores, layout, y, left, length, lines, enlarged)
            chances, step = _probabilities(span, plane, logits, length, lines, spare)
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
