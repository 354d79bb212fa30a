"""ESSG's clustering. Every cell of the grid seeds one centre, and a pixel chooses among the nine nearest cells' centres.

A cell's pixels are copied into a dense buffer, so the search is one vectorised loop whatever the cell's width.
"""

import numpy as np
from numpy import float32, int32

from ..arrays import Array
from .jit import compiled

PASSES = 3  # each looks at every third row, which cannot miss a 3x3 target
X, Y, LEVEL, GRADIENT, U, V, COUNT = range(7)  # the sums kept for each centre
_OWN = 4  # a cell's own centre among its nine candidates


@compiled
def _gather(features: Array, top: int, bottom: int, left: int, right: int, row_step: int, pixels: Array) -> int:
    """Copy rows of a cell to pixels (feature, x, y). Whole vectors are copied, so `features` needs slack at its end."""
    count, width = np.uint64(0), np.uint64(right - left)
    for y in range(top, bottom, row_step):
        for i in range(width):
            pixels[0, count + i] = features[np.uint64(y), np.uint64(left) + i]
            pixels[1, count + i] = left + int32(i) | y << 16
        count += width
    return np.int64(count)


@compiled
def _add(sums: Array, row: int, feature: int, position: int) -> None:
    k = np.uint64(row)
    sums[k, X] += position & 0xFFFF
    sums[k, Y] += position >> 16
    sums[k, LEVEL] += feature & 2047
    sums[k, GRADIENT] += feature >> 11 & 127
    sums[k, U] += feature >> 18 & 127
    sums[k, V] += feature >> 25 & 127
    sums[k, COUNT] += 1


@compiled
def _candidates(centres: Array, active: Array, row: int, column: int, weights: Array, ids: Array, terms: Array) -> None:
    rows, columns = active.shape
    mean_gradient = float32(0)
    for j in range(9):
        r, c = row + j // 3 - 1, column + j % 3 - 1
        ids[j] = r * columns + c if 0 <= r < rows and 0 <= c < columns and active[r, c] else row * columns + column
        mean_gradient += centres[ids[j], GRADIENT]
    mean_gradient = mean_gradient / float32(9) + float32(1)
    for j in range(9):
        for f in range(6):
            terms[f, j] = centres[ids[j], f]
        ratio = (terms[GRADIENT, j] + float32(1)) / mean_gradient
        terms[GRADIENT, j] = weights[0] * min(max(ratio, weights[4]), float32(1) / weights[4])
    terms[6, 0] = weights[1]
    terms[6, 1] = weights[1] * weights[3] / mean_gradient
    terms[6, 2] = weights[2]


@compiled
def _choose(pixels: Array, count: int, terms: Array, choices: Array) -> None:
    for i in range((count + 7) & ~7):
        feature, position = pixels[0, i], pixels[1, i]
        x, y = float32(int32(position & 0xFFFF)), float32(int32(position >> 16))
        level = float32(int32(feature & 2047))
        u, v = float32(int32(feature >> 18 & 127)), float32(int32(feature >> 25 & 127))
        colour_weight = terms[6, 0] + terms[6, 1] * float32(int32(feature >> 11 & 127))
        best, choice = float32(np.inf), int32(0)
        for j in range(9):
            dx, dy, dl = x - terms[X, j], y - terms[Y, j], level - terms[LEVEL, j]
            du, dv = u - terms[U, j], v - terms[V, j]
            distance = (
                (dx * dx + dy * dy) * terms[GRADIENT, j] + dl * dl * colour_weight + (du * du + dv * dv) * terms[6, 2]
            )
            choice = int32(j) if distance < best else choice
            best = min(best, distance)
        choices[i] = choice


@compiled
def cluster(
    features: Array, row_edges: Array, column_edges: Array, active: Array, weights: Array, labels: Array
) -> Array:
    """Label the pixels of the active cells with their centre's cell number, and give the centres."""
    cells, columns = np.flatnonzero(active), active.shape[1]
    capacity = row_edges[1] * column_edges[1] + 8
    pixels, choices = np.zeros((2, capacity), np.uint32), np.empty(capacity, int32)
    sums, centres = np.empty((active.size, 7), np.int64), np.empty((active.size, 6), float32)
    ids, terms = np.empty(9, int32), np.empty((7, 9), float32)

    for stage in range(PASSES + 2):
        for cell in cells:
            for f in range(6 if stage else 0):
                centres[cell, f] = float32(sums[cell, f]) / float32(sums[cell, COUNT])
                sums[cell, f] = int32(centres[cell, f] + float32(0.5))
            if stage == 0:
                sums[cell] = 0
            sums[cell, COUNT] = stage > 0
        for cell in cells:
            row, column = divmod(cell, columns)
            top, bottom, left, right = (
                row_edges[row],
                row_edges[row + 1],
                column_edges[column],
                column_edges[column + 1],
            )
            if stage == 0:
                count = _gather(features, top, bottom, left, right, 3, pixels)
                any_target = False
                for i in range(count):
                    u, v = int32(pixels[0, i] >> 18 & 127) - 64, int32(pixels[0, i] >> 25) - 64
                    choices[i] = u * u + v * v > 32 * 32
                    any_target |= choices[i] > 0
                for i in range(count):
                    if choices[i] == any_target:
                        _add(sums, cell, pixels[0, i], pixels[1, i])
                continue
            last = stage > PASSES
            count = _gather(features, top if last else top + stage % 3, bottom, left, right, 1 if last else 3, pixels)
            _candidates(centres, active, row, column, weights, ids, terms)
            _choose(pixels, count, terms, choices)
            if last:
                n = np.uint64(0)
                for y in range(top, bottom):
                    for x in range(left, right):
                        labels[np.uint64(y), np.uint64(x)] = ids[np.uint32(choices[n])]
                        n += np.uint64(1)
            else:
                for i in range(count):
                    _add(sums, ids[np.uint32(choices[i])], pixels[0, i], pixels[1, i])
    return centres
