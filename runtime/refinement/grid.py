"""What both back ends share: the grid of cells that seed the superpixels, and the weights of the distance."""

import math
from typing import NamedTuple

import numpy as np

from ...common.errors import InputError
from ..arrays import Array
from .settings import EssgSettings

UPDATES = 2  # of the centres; each looks at every third row, which cannot miss a 3x3 target
RANKS = 256  # of a piece's worth; the highest marks a kept piece
_DEFAULT_CELL_PX = 16
_MIN_CELL_PX = 2
_MAX_CELL_PX = 256  # keeps a centre's sums within 32 bits
_MAX_SIDE_PX = 8192
_MAX_CLASSES = 256
_SEEDED_SHARE = 0.8  # of the superpixels; the others go to distinct pieces, such as masts, that hold no centre
_SEMANTIC_RADIUS = 63

# One step of each packed feature, on the paper's scales: intensity 0..100 and probability 0..1.
_LEVEL_STEP = 100 / 2047
_GRADIENT_STEP = 100 / 1024
_SEMANTIC_STEP = math.sqrt(2) / _SEMANTIC_RADIUS


class Weights(NamedTuple):
    """What a squared step of one pixel, or of one unit of a feature, adds to the distance; then the vote's limits."""

    space: np.float32
    level: np.float32
    gradient: np.float32
    semantic: np.float32
    noise: np.float32  # the share by which a squared unit of noise raises the weight of space
    ambiguity: np.float32
    tolerance: np.float32  # the squared step in intensity that is still alike where there is no contrast


class Grid:
    """Nearly square cells. Cell i of n along a side begins at pixel ceil(i * side / n)."""

    def __init__(self, shape_chw: tuple[int, ...], settings: EssgSettings) -> None:
        self.classes, self.height, self.width = shape_chw
        if self.classes > _MAX_CLASSES or max(self.height, self.width) > _MAX_SIDE_PX:
            raise InputError(
                f"Refinement takes at most {_MAX_CLASSES} classes and {_MAX_SIDE_PX} pixels a side, "
                f"not {self.classes} classes at {self.width}x{self.height}."
            )
        pixels = self.height * self.width
        self.count = min(settings.count or math.ceil(pixels / _DEFAULT_CELL_PX**2 / _SEEDED_SHARE), pixels)
        cells = self.count * _SEEDED_SHARE
        self.rows = _cells_along(self.height, min(math.sqrt(cells * self.height / self.width), cells))
        self.columns = _cells_along(self.width, cells / self.rows)
        colour = settings.compactness**-2
        self.weights = Weights(
            np.float32(self.rows * self.columns / pixels),
            np.float32(colour * _LEVEL_STEP**2),
            np.float32(colour * settings.gradient_weight * _GRADIENT_STEP**2),
            np.float32(settings.semantic_weight * _SEMANTIC_STEP**2),
            np.float32(colour * settings.noise_weight * _GRADIENT_STEP**2),
            np.float32(settings.ambiguity),
            np.float32((settings.colour_threshold / _LEVEL_STEP) ** 2),
        )

    def edges(self) -> tuple[Array, Array]:
        """Where each row and each column of cells begins, and where the last ends."""
        return (
            -(-np.arange(self.rows + 1) * self.height // self.rows),
            -(-np.arange(self.columns + 1) * self.width // self.columns),
        )

    def class_points(self) -> Array:
        """float32 (classes, 2): the background at the origin, and the others on a circle.

        A pixel's semantic feature is the mean of these under its probabilities, so clustering costs the same for any
        number of classes. Up to three classes form an equilateral triangle, which keeps the paper's distance exactly.
        """
        points = np.zeros(self.classes, np.complex64)
        points[1:] = _SEMANTIC_RADIUS * np.exp(2j * np.pi * np.arange(self.classes - 1) / max(6, self.classes - 1))
        return points.view(np.float32).reshape(-1, 2)


def _cells_along(side: int, wanted: float) -> int:
    return max(math.ceil(side / _MAX_CELL_PX), min(round(wanted), side // _MIN_CELL_PX))
