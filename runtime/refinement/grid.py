"""What both back ends share: the grid of cells that seeds the superpixels, and each class's place in semantic space."""

import functools
import math

import numpy as np

from ..arrays import Array

DEFAULT_CELL_PX = 10
_MIN_CELL_PX = 2
_MAX_CELL_PX = 512  # keeps a cell's sums within 32 bits


def grid_shape(size_hw: tuple[int, int], count: int | None) -> tuple[int, int]:
    """(rows, columns) of nearly square cells, about `count` in all. Cell i of n starts at pixel ceil(i * side / n)."""
    height, width = size_hw
    cells = count or height * width / DEFAULT_CELL_PX**2

    def within_limits(wanted: float, side: int) -> int:
        return max(math.ceil(side / _MAX_CELL_PX), min(round(wanted), side // _MIN_CELL_PX))

    rows = within_limits(min(math.sqrt(cells * height / width), cells), height)
    return rows, within_limits(cells / rows, width)


def cell_edges(side: int, cells: int) -> Array:
    return -(-np.arange(cells + 1, dtype=np.int64) * side // cells)


@functools.cache
def class_points(classes: int) -> Array:
    """float32 (classes, 2): the background at the origin and the others on the unit circle around it.

    A pixel's semantic feature is its probabilities' mean of these points, so clustering costs the same for any number
    of classes. Up to three classes form an equilateral triangle, which keeps the paper's distance exactly.
    """
    angles = np.arange(classes - 1) * 2 * np.pi / max(6, classes - 1)
    return np.vstack([(0, 0), np.column_stack([np.cos(angles), np.sin(angles)])]).astype(np.float32)
