"""Choosing the magnitude that INT8's 127 stands for.

A small hot target is a rounding error in a histogram of the whole frame, and exactly what the usual methods clip.
So each method sees the targets with as much weight as everything else together.
"""

import numpy as np

from ..runtime.arrays import Array
from .observation import BIN_TOPS, Spread
from .settings import Method

LEVELS = 127
_PERCENTILE = 99.99
_OCTAVES_SEARCHED = 6
_ENTROPY_BINS = 2048


def choose_range(spread: Spread, method: Method) -> float:
    # Bin 0 is the zeros, which any range keeps exactly.
    parts = (spread.everywhere[1 : len(BIN_TOPS)], spread.on_targets[1 : len(BIN_TOPS)])
    if not parts[0].any():
        return 1.0
    used = parts[0] > 0
    values = BIN_TOPS[1:][used].astype(np.float64)
    shares = [part[used] / part.sum() for part in parts if part.any()]
    weights = np.mean(shares, axis=0)
    if method == "max":
        return float(values[-1])
    if method == "percentile":
        return _percentile(values, weights)
    limits = values[values >= values[-1] / 2**_OCTAVES_SEARCHED]
    if method == "error":
        return float(limits[np.argmin([_squared_error(values, weights, limit) for limit in limits])])
    # Divergence counts how many values are clipped, not by how much, so it needs a floor.
    best = limits[::4][np.argmin([_divergence(values, weights, limit) for limit in limits[::4]])]
    return max(float(best), _percentile(values, shares[-1], 99))


def _percentile(values: Array, weights: Array, percent: float = _PERCENTILE) -> float:
    return float(values[np.searchsorted(np.cumsum(weights), percent / 100)])


def _squared_error(values: Array, weights: Array, limit: float) -> float:
    rounding = np.minimum(np.square(values), (limit / LEVELS) ** 2 / 12)
    return float(weights @ np.where(values > limit, np.square(values - limit), rounding))


def _divergence(values: Array, weights: Array, limit: float) -> float:
    """Kullback-Leibler, from the clipped distribution to its version at 128 levels."""
    below = np.cumsum(weights)
    inside = np.diff(np.interp(np.linspace(0, limit, _ENTROPY_BINS + 1), values, below, left=0))
    clipped = inside.copy()
    clipped[-1] += below[-1] - inside.sum()
    levels = inside.reshape(LEVELS + 1, -1)
    coarse = np.repeat(levels.mean(axis=1), levels.shape[1]) / max(inside.sum(), 1e-12)
    held = clipped > 0
    return float(clipped[held] @ np.log(clipped[held] / np.maximum(coarse[held], 1e-12)))
