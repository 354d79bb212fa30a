"""Seeded randomness: draws for building a scene, and noise fields for its textures."""

import math
from collections.abc import Sequence
from functools import cache
from typing import TypeVar

import cv2
import numpy as np
from numba import njit

from ...runtime.arrays import Array, Floats

T = TypeVar("T")
SMOOTH, FRACTAL, GRAIN = range(3)
_TILE = 256


class Chance:
    """A generator with the draws that scene descriptions keep asking for."""

    def __init__(self, *seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def __call__(self, probability: float) -> bool:
        return self.rng.random() < probability

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def around(self, spread: float) -> float:
        return self.between(-spread, spread)

    def scale(self, low: float, high: float) -> float:
        """Every order of magnitude between the limits is equally likely."""
        return math.exp(self.between(math.log(low), math.log(high)))

    def count(self, low: int, high: int) -> int:
        return int(self.between(low, high + 1))

    def one_of(self, choices: Sequence[T]) -> T:
        return choices[self.count(0, len(choices) - 1)]


@cache
def noise_tiles() -> Floats:
    """Seamless fields of unit variance: SMOOTH has features about 8 cells wide, FRACTAL has all sizes.

    GRAIN has blotches with sharp edges, and stands in where no real texture is given.
    """
    frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(_TILE), np.fft.fftfreq(_TILE)))
    white = np.fft.rfft2(np.random.default_rng(0).standard_normal((2, _TILE, _TILE)))
    spectra = np.stack([frequency * np.exp(-((frequency / 0.09) ** 2)), frequency / (frequency + 0.004) ** 2.7])
    tiles = np.fft.irfft2(white * spectra)
    tiles /= tiles.std(axis=(1, 2), keepdims=True)
    return np.asarray([*tiles, np.round(tiles[FRACTAL].T)], np.float32)


def tiles_with_grain_of(picture: Array, chance: Chance) -> Floats:
    """The noise fields, with GRAIN cut from a detailed part of a real picture."""
    patch = cv2.resize(picture.astype(np.float32), (_TILE, _TILE), interpolation=cv2.INTER_AREA)
    side = _TILE // 4
    corners = chance.rng.integers(0, _TILE - side, (8, 2))
    patch = max((patch[y : y + side, x : x + side] for y, x in corners), key=lambda part: np.abs(np.diff(part)).mean())
    patch = patch - cv2.blur(patch, (31, 31))
    tiles = noise_tiles().copy()
    tiles[GRAIN] = np.pad(np.clip(patch / (patch.std() + 1e-6), -3, 3), (0, _TILE - side), "symmetric")
    return tiles


@njit(cache=True, fastmath=True, inline="always")
def noise(tiles: Floats, kind: int, u: float, v: float) -> float:
    column, row = math.floor(u), math.floor(v)
    across, down = u - column, v - row
    x0, x1, y0, y1 = column & (_TILE - 1), (column + 1) & (_TILE - 1), row & (_TILE - 1), (row + 1) & (_TILE - 1)
    top = tiles[kind, y0, x0] + across * (tiles[kind, y0, x1] - tiles[kind, y0, x0])
    bottom = tiles[kind, y1, x0] + across * (tiles[kind, y1, x1] - tiles[kind, y1, x0])
    return float(top + down * (bottom - top))
