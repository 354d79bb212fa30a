"""ESSG's clustering. Every cell of the grid seeds one centre, and a pixel chooses among those of nine cells."""

from typing import Any

import numpy as np
from numpy import float32, int32, uint64

from ..arrays import Array
from .grid import UPDATES, Grid, Weights
from .jit import compiled
from .simd import LANES, as_floats, load, spread, store, where

X, Y, LEVEL, GRADIENT, U, V, COUNT = range(7)  # a centre's sums, and in the same order its means
_RADIUS, _BIAS = 6, 7  # further columns of a candidate's terms
_MAX_WINDOW_RATIO = float32(3)  # in area, either way
OFFSETS = np.arange(LANES, dtype=int32)
_SHIFTS = np.array([0, 0, 0, 11, 18, 25, 0, 0], int32)  # with the masks, they unpack a feature into a row of sums
_MASKS = np.array([0, 0, 2047, 127, 127, 127, 0, 0], int32)
_UNITS = np.eye(LANES, dtype=int32)


def cluster(features: Array, labels: Array, grid: Grid, active: Array) -> Array:
    """Write each pixel's centre, as its cell's number, and give the centres (cells, 8), for active cells only."""
    edges, cells = grid.edges(), np.flatnonzero(active)
    sums, centres = np.empty((active.size, LANES), int32), np.empty((active.size, LANES), float32)
    scratch = np.empty(9, int32), *np.empty((2, 9, LANES), float32), np.empty(9 * (edges[0][1] + LANES), float32)
    _seed(features, edges, cells, sums)
    for update in range(UPDATES + 1):
        _average(cells, sums, centres)
        rows = ((update + 1) % 3, 3) if update < UPDATES else (0, 1)
        _assign(features, edges, active, cells, *rows, grid.weights, centres, scratch, sums, labels)
    return centres


@compiled
def _unit(field: int) -> Any:
    return load(_UNITS, field * LANES)


@compiled
def _as_sums(x: int, y: int, feature: int) -> Any:
    place = _unit(X) * x + (_unit(Y) * y + _unit(COUNT))
    return place + (spread(feature) >> load(_SHIFTS, 0) & load(_MASKS, 0))


@compiled
def _seed(features: Array, edges: tuple[Array, Array], cells: Array, sums: Array) -> None:
    """A centre starts at the mean of its cell or, so that even a small target has one, of the target in the cell."""
    row_edges, column_edges = edges
    for cell in cells:
        row, column = divmod(cell, len(column_edges) - 1)
        whole, target, found = spread(0), spread(0), False
        for y in range(row_edges[row], row_edges[row + 1], 3):
            for x in range(column_edges[column], column_edges[column + 1], 3):
                feature = features[uint64(y), uint64(x)]
                u, v = (feature >> 18 & 127) - 64, (feature >> 25 & 127) - 64
                whole = whole + _as_sums(x, y, feature)
                if u * u + v * v > 32 * 32:
                    target, found = target + _as_sums(x, y, feature), True
        store(sums, cell * LANES, target if found else whole)


@compiled
def _average(cells: Array, sums: Array, centres: Array) -> None:
    """Each centre then counts as one pixel of its next sums, so that none is ever empty."""
    for cell in cells:
        store(centres, cell * LANES, as_floats(load(sums, cell * LANES)) / sums[cell, COUNT])
        for f in range(LANES):
            sums[cell, f] = int32(centres[cell, f] + float32(0.5))


@compiled
def neighbours(active: Array, cell: int, ids: Array) -> None:
    """The nine cells around one, which itself stands in for any that is outside the frame or not active."""
    rows, columns = active.shape
    row, column = divmod(cell, columns)
    for j in range(9):
        r, c = row + j // 3 - 1, column + j % 3 - 1
        ids[j] = r * columns + c if 0 <= r < rows and 0 <= c < columns and active[uint64(r), uint64(c)] else cell


@compiled
def _candidates(centres: Array, ids: Array, left: int, top: int, weights: Weights, terms: Array) -> bool:
    """Expand half of each centre's squared distance into terms linear in the pixel, less what is common to all.

    Where the gradient is high a centre's window is small: space counts for more. It does so for all nine where even
    the calmest has a gradient, which is then noise. True if any centre is not background.
    """
    total_gradient, calmest, semantic = float32(0), float32(127), False
    for j in range(9):
        total_gradient += centres[uint64(ids[j]), GRADIENT] + float32(1)
        calmest = min(calmest, centres[uint64(ids[j]), GRADIENT])
    stiffness = weights.space * (float32(1) + calmest * calmest * weights.noise)
    per_gradient = float32(9) / total_gradient
    for j in range(9):
        centre = centres[uint64(ids[j])]
        x, y = centre[X] - float32(left), centre[Y] - float32(top)
        level, gradient, u, v = centre[LEVEL], centre[GRADIENT], centre[U] - float32(64), centre[V] - float32(64)
        ratio = (gradient + float32(1)) * per_gradient
        space = stiffness * min(max(ratio, float32(1) / _MAX_WINDOW_RATIO), _MAX_WINDOW_RATIO)
        terms[j, _RADIUS], terms[j, X], terms[j, Y] = space * float32(0.5), space * x, space * y
        terms[j, LEVEL], terms[j, GRADIENT] = weights.level * level, weights.gradient * gradient
        terms[j, U], terms[j, V] = weights.semantic * u, weights.semantic * v
        bias = terms[j, X] * x + terms[j, Y] * y + terms[j, LEVEL] * level + terms[j, GRADIENT] * gradient
        terms[j, _BIAS] = (bias + terms[j, U] * u + terms[j, V] * v) * float32(0.5)
        semantic |= (u != 0) | (v != 0)
    return semantic


@compiled
def _along(terms: Array, j: int, axis: int, offsets: Any) -> Any:
    return (terms[j, _RADIUS] * offsets - terms[j, axis]) * offsets


@compiled
def _nearest(feature: Any, row: int, semantic: bool, ids: Array, terms: Array, across: Array, down: Array) -> Any:
    level, gradient = as_floats(feature & 2047), as_floats(feature >> 11 & 127)
    u, v = as_floats((feature >> 18 & 127) - 64), as_floats((feature >> 25) - 64)
    best, nearest = spread(np.inf), spread(0)
    for j in range(9):
        colour = terms[j, LEVEL] * level + terms[j, GRADIENT] * gradient
        distance = (
            load(across, j * LANES) + down[uint64(row // LANES * 9 * LANES + row % LANES) + uint64(j * LANES)] - colour
        )
        if semantic:
            distance = distance - (terms[j, U] * u + terms[j, V] * v)
        nearest, best = where(distance < best, ids[j], nearest), where(distance < best, distance, best)
    return nearest


@compiled
def _assign(
    features: Array,
    edges: tuple[Array, Array],
    active: Array,
    cells: Array,
    first_row: int,
    row_step: int,
    weights: Weights,
    centres: Array,
    scratch: tuple[Array, ...],
    sums: Array,
    labels: Array,
) -> None:
    """Label the pixels of the given rows of each cell. Unless that is every row, add them to their centres' sums."""
    (row_edges, column_edges), (ids, terms, across, down), width = edges, scratch, features.shape[1]
    for cell in cells:
        row, column = divmod(cell, active.shape[1])
        top, bottom, left, right = row_edges[row], row_edges[row + 1], column_edges[column], column_edges[column + 1]
        neighbours(active, cell, ids)
        semantic = _candidates(centres, ids, left, top, weights, terms)
        for y in range(0, bottom - top, LANES):
            for j in range(9):
                store(down, y * 9 + j * LANES, _along(terms, j, Y, as_floats(load(OFFSETS, 0) + y)))
        for start in range(left, right, LANES):
            offsets = load(OFFSETS, 0) + (start - left)
            for j in range(9):
                store(across, j * LANES, terms[j, _BIAS] + _along(terms, j, X, as_floats(offsets)))
            for y in range(first_row, bottom - top, row_step):
                at = (top + y) * width + start
                if semantic:
                    nearest = _nearest(load(features, at), y, True, ids, terms, across, down)
                else:
                    nearest = _nearest(load(features, at), y, False, ids, terms, across, down)
                # Excess lanes belong to the next cell, which overwrites them, unless they wrap to the next row.
                store(
                    labels,
                    at,
                    nearest if start + LANES <= width else where(offsets < right - left, nearest, load(labels, at)),
                )
        for y in range(top + first_row, bottom if row_step > 1 else top, row_step):
            for x in range(left + (y & 1), right, 2):
                at = labels[uint64(y), uint64(x)] * LANES
                store(sums, at, load(sums, at) + _as_sums(x, y, features[uint64(y), uint64(x)]))
