"""Points that can be found again in the next frame: corners of the background, and the targets themselves.

Pairs of points are rows of x and y before, x and y now, and their error, all in source pixels.
"""

import numpy as np

from ..arrays import Array, Floats
from .kernel import kernel, put

_SMALL_PX = 160  # the longer side of the picture in which corners are followed
_BLOCK, _WINDOW = 4, 8
_CELLS = 7  # one corner is taken from each cell of a grid with this many a side
_MIN_CONTRAST = 0.005**2 * _WINDOW**2  # above the sensor's own fixed pattern
_MIN_ROUNDNESS = 0.03  # of the contrast across it: along a mere edge, such as the horizon, a window slides
_MIN_LIKENESS = 0.8
_CORNER_ERROR = 0.12  # of a pixel of the small picture
_MAX_BOXES, _ANCHORS = 24, 3
_MAX_JERK = 0.25  # of the frame's width, between two frames

Pyramid = tuple[Floats, Floats, Floats]


def shrinkage(size_hw: tuple[int, ...]) -> int:
    return max(1, round(max(size_hw) / _SMALL_PX))


def pyramid(image: Floats, factor: int) -> Pyramid:
    small = _shrink(image, factor)
    half = _shrink(small, 2)
    return small, half, _shrink(half, 2)


@kernel
def _shrink(image: Floats, factor: int) -> Floats:
    small = np.empty((image.shape[0] // factor, image.shape[1] // factor), np.float32)
    sums, share = np.empty(image.shape[1], np.float32), np.float32(1 / factor**2)
    for y in range(len(small)):
        sums[:] = 0
        for row in range(factor):
            line = image[y * factor + row]
            for x in range(len(sums)):
                sums[x] += line[x]
        means = small[y]
        means[:] = 0
        for column in range(factor):
            for x in range(len(means)):
                means[x] += sums[np.uint32(x * factor + column)] * share
    return small


@kernel
def corner_pairs(before: Pyramid, now: Pyramid, factor: int, guess: Array, avoided: Array) -> Array:
    """Lucas-Kanade flow from where the homography `guess` expects each corner. None is taken from `avoided` boxes."""
    corners = _corners(before[0], avoided, factor)
    pairs, count = np.empty((len(corners), 5)), 0
    patches = np.empty((4, _WINDOW + 2, _WINDOW + 2), np.float32)
    for cell in range(len(corners)):
        x, y = corners[cell, 0], corners[cell, 1]
        if not x:
            continue
        guess_x, guess_y = project(guess, x * factor, y * factor)
        u, v, likeness = guess_x / factor - x, guess_y / factor - y, 0.0
        for level in (2, 1, 0):
            scale = 2.0**level
            du, dv, likeness = _align(before[level], now[level], x / scale, y / scale, u / scale, v / scale, patches)
            if likeness >= _MIN_LIKENESS:  # a corner may be too small to show at a coarse level
                u, v = du * scale, dv * scale
        if likeness >= _MIN_LIKENESS:
            put(pairs[count], (x * factor, y * factor, (x + u) * factor, (y + v) * factor, _CORNER_ERROR * factor))
            count += 1
    return pairs[:count]


@kernel
def project(homography: Array, x: float, y: float) -> tuple[float, float]:
    h = homography
    scale = max(h[2, 0] * x + h[2, 1] * y + h[2, 2], 0.01)
    return (h[0, 0] * x + h[0, 1] * y + h[0, 2]) / scale, (h[1, 0] * x + h[1, 1] * y + h[1, 2]) / scale


@kernel
def _corners(small: Floats, avoided: Array, factor: int) -> Array:
    """The middle of each cell's best window, by Shi and Tomasi's measure; zeros where it has none."""
    height, width = small.shape
    rows, columns = max(0, height - 2) // _BLOCK, max(0, width - 2) // _BLOCK
    tensor, sums = np.zeros((3, rows, columns), np.float32), np.empty((3, columns * _BLOCK), np.float32)
    for row in range(rows):
        sums[:] = 0
        xx, xy, yy = sums[0], sums[1], sums[2]
        for y in range(1 + row * _BLOCK, 1 + (row + 1) * _BLOCK):
            left, right, above, below = small[y], small[y, 2:], small[y - 1, 1:], small[y + 1, 1:]
            for x in range(len(xx)):
                dx, dy = right[x] - left[x], below[x] - above[x]
                xx[x] += dx * dx
                xy[x] += dx * dy
                yy[x] += dy * dy
        for part in range(3):
            for x in range(columns):
                tensor[part, row, x] = (
                    sums[part, 4 * x] + sums[part, 4 * x + 1] + sums[part, 4 * x + 2] + sums[part, 4 * x + 3]
                )
    for box in avoided:
        x0, y0, w, h = box[0] / factor, box[1] / factor, box[2] / factor, box[3] / factor
        for row in range(max(0, int((y0 - 2) / _BLOCK)), min(rows, int((y0 + h) / _BLOCK) + 1)):
            for column in range(max(0, int((x0 - 2) / _BLOCK)), min(columns, int((x0 + w) / _BLOCK) + 1)):
                tensor[0, row, column] = np.nan

    best, corners = np.zeros(_CELLS**2), np.zeros((_CELLS**2, 2))
    for y in range(1, rows - 2):
        for x in range(1, columns - 2):
            a = tensor[0, y, x] + tensor[0, y, x + 1] + tensor[0, y + 1, x] + tensor[0, y + 1, x + 1]
            b = tensor[1, y, x] + tensor[1, y, x + 1] + tensor[1, y + 1, x] + tensor[1, y + 1, x + 1]
            c = tensor[2, y, x] + tensor[2, y, x + 1] + tensor[2, y + 1, x] + tensor[2, y + 1, x + 1]
            contrast = (a + c - np.sqrt((a - c) * (a - c) + 4 * b * b)) / 8
            if contrast > _MIN_CONTRAST + _MIN_ROUNDNESS * (a + c) / 4:
                cell = y * _CELLS // rows * _CELLS + x * _CELLS // columns
                if contrast > best[cell]:
                    best[cell], corners[cell, 0], corners[cell, 1] = (
                        contrast,
                        1 + (x + 1) * _BLOCK,
                        1 + (y + 1) * _BLOCK,
                    )
    return corners


@kernel
def _align(
    before: Floats, now: Floats, x: float, y: float, u: float, v: float, patches: Floats
) -> tuple[float, float, float]:
    """The shift that lays the window about (x, y) on the new picture, and how alike the two then are."""
    old, new, across, down = patches[0], patches[1], patches[2], patches[3]
    if not _sample(before, x, y, old):
        return u, v, 0.0
    inner = range(1, _WINDOW + 1)
    sum_x = sum_y = sum_old = xx = xy = yy = old_old = 0.0
    for row in inner:
        for column in inner:
            dx = across[row, column] = (old[row, column + 1] - old[row, column - 1]) / 2
            dy = down[row, column] = (old[row + 1, column] - old[row - 1, column]) / 2
            sum_x, sum_y, xx, xy, yy = sum_x + dx, sum_y + dy, xx + dx * dx, xy + dx * dy, yy + dy * dy
            sum_old, old_old = sum_old + old[row, column], old_old + old[row, column] ** 2
    # Means are taken off, since the picture's level changes from frame to frame.
    n, damping = _WINDOW**2, 0.1 * _MIN_CONTRAST + 0.01 * (xx + yy)
    xx, xy, yy = xx - sum_x**2 / n + damping, xy - sum_x * sum_y / n, yy - sum_y**2 / n + damping
    likeness = 0.0
    for _ in range(5):
        if not _sample(now, x + u, y + v, new):
            return u, v, 0.0
        pull_x = pull_y = sum_new = new_new = old_new = 0.0
        for row in inner:
            for column in inner:
                value, gap = new[row, column], old[row, column] - new[row, column]
                pull_x, pull_y = pull_x + gap * across[row, column], pull_y + gap * down[row, column]
                sum_new, new_new, old_new = sum_new + value, new_new + value * value, old_new + value * old[row, column]
        pull_x, pull_y = pull_x - (sum_old - sum_new) * sum_x / n, pull_y - (sum_old - sum_new) * sum_y / n
        du, dv = (yy * pull_x - xy * pull_y) / (xx * yy - xy**2), (xx * pull_y - xy * pull_x) / (xx * yy - xy**2)
        u, v = u + du, v + dv
        spreads = (old_old - sum_old**2 / n) * (new_new - sum_new**2 / n)
        likeness = (old_new - sum_old * sum_new / n) / np.sqrt(max(spreads, 1e-12))
        if du**2 + dv**2 < 0.05**2:
            break
    return u, v, likeness


@kernel
def _sample(image: Floats, x: float, y: float, patch: Floats) -> bool:
    """Fill the patch about (x, y), unless it reaches beyond the picture."""
    side = _WINDOW + 2
    left, top = x - side / 2, y - side / 2
    if not (0 <= left < image.shape[1] - side and 0 <= top < image.shape[0] - side):
        return False
    column, row = int(left), int(top)
    right, below = np.float32(left - column), np.float32(top - row)
    for down in range(side):
        upper, lower, out = image[row + down, column:], image[row + down + 1, column:], patch[down]
        for at in range(side):
            high = upper[at] + right * (upper[at + 1] - upper[at])
            out[at] = high + below * (lower[at] + right * (lower[at + 1] - lower[at]) - high)
    return True


def box_pairs(before: Array, now: Array, guess: Array, width: int) -> Array:
    """Pair like boxes (x, y, w, h) under whichever shift from `guess` pairs them best."""
    before = np.ascontiguousarray(before[:: len(before) // _MAX_BOXES + 1])
    best, best_misfit = _pair(before, now, guess, 0.0, 0.0)
    if best_misfit < 0.3 * len(before):
        return best
    for x, y, w, h in before[:: len(before) // _ANCHORS + 1]:
        middle_x, middle_y = project(guess, x + w / 2, y + h / 2)
        u, v = now[:, 0] + now[:, 2] / 2 - middle_x, now[:, 1] + now[:, 3] / 2 - middle_y
        jerks = np.hypot(u, v) / (_MAX_JERK * width) + (np.abs(now[:, 2] - w) + np.abs(now[:, 3] - h) > 0.3 * (w + h))
        for at in jerks.argsort()[:4]:
            if jerks[at] < 1:
                pairs, misfit = _pair(before, now, guess, u[at], v[at])
                misfit += 0.5 + 0.4 * len(before) * jerks[at]  # a row of like boats fits at every multiple of its pitch
                if misfit < best_misfit:
                    best, best_misfit = pairs, misfit
    return best


@kernel
def _pair(before: Array, now: Array, guess: Array, u: float, v: float) -> tuple[Array, float]:
    pairs, count, misfit = np.empty((len(before), 5)), 0, 0.0
    for box in before:
        x, y, w, h = box[0], box[1], box[2], box[3]
        middle_x, middle_y = project(guess, x + w / 2, y + h / 2)
        least, reach = 1.0, 12 + 0.1 * (w + h)
        for at in range(len(now)):
            new_x, new_y = now[at, 0] + now[at, 2] / 2, now[at, 1] + now[at, 3] / 2
            reshaping = abs(now[at, 2] - w) + abs(now[at, 3] - h)
            cost = (abs(new_x - middle_x - u) + abs(new_y - middle_y - v) + reshaping) / reach
            if cost < least:
                least = cost
                put(pairs[count], (x + w / 2, y + h / 2, new_x, new_y, 0.7 + reshaping / 2))
        count, misfit = count + (least < 1), misfit + least
    return pairs[:count], misfit
