"""Scaling raw counts for a network: the one path for training, calibration, evaluation and the live run."""

import math

import cv2
import numpy as np
from numba import njit

from .arrays import Array, Floats

_SAMPLES = 5000
_OUTLIER_SHARE = 0.005  # dead pixels and lines, glints and funnels must not set the range
_HEADROOM = 1.5  # so that targets beyond the range keep some detail
_MIN_SPAN_IN_NOISE = 64  # a flat sea stays flat instead of being stretched into noise


def prepare(counts: Array) -> Floats:
    """Counts (H, W) of any depth -> a new float32 image in 0..1. An inverted frame gives the inverted image."""
    flat, step = counts.ravel(), max(1, counts.size // _SAMPLES)
    while math.gcd(step, counts.shape[1]) > 1:  # visit every column alike, so that a dead one stays rare
        step += 1
    sample, beside = flat[:-1:step].astype(np.float32), flat[1::step].astype(np.float32)
    noise = float(np.sort(np.abs(sample - beside))[sample.size // 2])
    sample.sort()
    outliers = int(sample.size * max(_OUTLIER_SHARE, 1.5 / max(min(counts.shape), 16)))
    low, high = float(sample[outliers]), float(sample[-1 - outliers])
    resolution = 1e-4 if counts.dtype.kind == "f" else 1.0
    span = max(_HEADROOM * (high - low), _MIN_SPAN_IN_NOISE * max(noise, resolution))

    image = np.empty(counts.shape, np.float32)
    _rescale(flat, np.float32((low + high - span) / 2), np.float32(1 / span), image.ravel())
    return image


@njit(cache=True, nogil=True)
def _rescale(counts: Array, origin: np.float32, gain: np.float32, image: Floats) -> None:
    """One pass over memory, where NumPy would make four."""
    for at in range(counts.size):
        image[at] = min(max((np.float32(counts[at]) - origin) * gain, np.float32(0)), np.float32(1))


def pad_to_multiple(image: Floats, multiple: int) -> Floats:
    """Repeat the last row and column, so that every pixel keeps its coordinates."""
    below, right = (-side % multiple for side in image.shape)
    if not below and not right:
        return image
    return np.asarray(cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE))
