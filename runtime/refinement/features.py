"""From the network's scores and the image to classes, probabilities and the features that are clustered."""

import numpy as np
from numpy import float32, int32

from ..arrays import Array, Labels
from .jit import compiled

_LOGIT_RANGE = (float32(-3e38), float32(3e38))
_PROBABILITY_RANGE = (float32(-0.01), float32(1.01))


@compiled
def _all_valid(scores: Array, logits: bool) -> bool:
    low, high = _LOGIT_RANGE if logits else _PROBABILITY_RANGE
    valid = True
    for i in range(len(scores)):
        valid &= (scores[i] >= low) & (scores[i] <= high)
    return valid


@compiled
def _exp(x: float32) -> float32:
    """exp(x) for x <= 0, within 0.0001. Plain arithmetic vectorises and is the same on every processor."""
    t = max(x, float32(-16)) * float32(1 / 64)
    power = float32(1) + t + t * t * float32(0.5)
    for _ in range(6):
        power *= power
    return power


@compiled
def _quantise(scores: Array, plane: int, logits: bool, length: int, scratch: Array, out: Array) -> None:
    """Write 255 x the probabilities of the first `length` pixels of `scores` to out (C, W)."""
    top, total = scratch[0], scratch[1]
    if logits:
        for i in range(length):
            top[i], total[i] = scores[i], 0
        for c in range(1, len(out)):
            row = scores[c * plane :]
            for i in range(length):
                top[i] = max(top[i], row[i])
        for c in range(len(out)):
            row = scores[c * plane :]
            for i in range(length):
                total[i] += _exp(row[i] - top[i])
    for c in range(len(out)):
        row = scores[c * plane :]
        for i in range(length):
            probability = _exp(row[i] - top[i]) / total[i] if logits else row[i]
            out[c, i] = int32(min(max(probability, float32(0)), float32(1)) * float32(255) + float32(0.5))


@compiled
def classify(
    scores: Array, strides: tuple[int, ...], classes: int, logits: bool, mask: Labels, confidence: Array, flags: Array
) -> bool:
    """Fill the zeroed mask and confidence, and flag the cells that hold a target. False if a score is out of range."""
    (height, width), (plane, pitch) = mask.shape, strides
    scratch = np.empty((2, width), float32)
    probabilities = np.empty((classes, width), np.uint8)
    best = scratch[0]
    for y in range(height):
        background = scores[y * pitch : y * pitch + width]
        occupied = False
        for c in range(classes):
            row = scores[c * plane + y * pitch :][:width]
            if not _all_valid(row, logits):
                return False
            for x in range(width if c else 0):
                occupied |= row[x] > background[x]
        if not occupied:
            continue

        labels = mask[y]
        for x in range(width):
            best[x] = background[x]
        for c in range(1, classes):
            row = scores[c * plane + y * pitch :]
            for x in range(width):
                labels[x] = np.uint8(c) if row[x] > best[x] else labels[x]
                best[x] = max(best[x], row[x])
        _quantise(scores[y * pitch :], plane, logits, width, scratch, probabilities)
        for c in range(1, classes):
            for x in range(width):
                confidence[y, x] |= probabilities[c, x] * (labels[x] == c)
        cells, x = flags[y * len(flags) // height], 0
        while x < width:
            if labels[x]:
                column = x * len(cells) // width
                cells[column] = 1
                x = ((column + 1) * width - 1) // len(cells)
            x += 1
    return True


@compiled
def _level(value: float32, scale: int, top: int) -> int32:
    scaled = value * float32(scale) + float32(0.5)
    return int32(min(scaled, float32(top)) if scaled > 0 else float32(0))


@compiled
def describe(
    image: Array,
    image_pitch: int,
    scores: Array,
    strides: tuple[int, ...],
    logits: bool,
    points: Array,
    boxes: Array,
    probabilities: Array,
    features: Array,
) -> bool:
    """Inside the boxes (top, bottom, left, right), fill uint8 probabilities (C, H, W) and uint32 features (H, W).

    From the low end a feature holds 11 bits of intensity, 7 of gradient, and 7 for each semantic coordinate.
    False if a score is out of range.
    """
    (height, width), (plane, pitch) = features.shape, strides
    scratch = np.empty((2, width), float32)
    quantised = np.empty((len(points), width), np.uint8)
    line = np.empty(width + 2, float32)
    u, v = scratch[0], scratch[1]
    for top, bottom, left, right in boxes:
        length = right - left
        for y in range(top, bottom):
            _quantise(scores[y * pitch + left :], plane, logits, length, scratch, quantised)
            for i in range(length):
                u[i] = v[i] = 0
            for c in range(len(points)):
                if not _all_valid(scores[c * plane + y * pitch + left :][:length], logits):
                    return False
                stored, point_u, point_v = probabilities[c, y, left:], points[c, 0], points[c, 1]
                for i in range(length):
                    stored[i] = quantised[c, i]
                    u[i] += float32(quantised[c, i]) * point_u
                    v[i] += float32(quantised[c, i]) * point_v

            here, out = image[y * image_pitch + left :], features[y, left:]
            above = image[max(y - 1, 0) * image_pitch + left :]
            below = image[min(y + 1, height - 1) * image_pitch + left :]
            line[0] = image[y * image_pitch + max(left - 1, 0)]
            line[length + 1] = image[y * image_pitch + min(right, width - 1)]
            for i in range(length):
                line[i + 1] = here[i]
            for i in range(length):
                gradient = abs(line[i + 2] - line[i]) + abs(below[i] - above[i])
                out[i] = (
                    _level(line[i + 1], 2047, 2047)
                    | _level(gradient, 512, 127) << 11
                    | _level(u[i] * float32(0.25) + float32(64), 1, 127) << 18
                    | _level(v[i] * float32(0.25) + float32(64), 1, 127) << 25
                )
    return True
