"""Making a sensor correction from recordings of flat scenes."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from ....common.errors import InputError
from ...arrays import Array, Mask
from ...frame import Frame
from .nuc import MAX_BAD_SHARE, Correction

_MIN_FRAMES, _MAX_FRAMES = 8, 256
_OUTLIER_SIGMAS = 8
_NOISY = 4  # times the usual pixel's noise
_GAIN_RANGE = (0.5, 2.0)
_MIN_STEP_IN_NOISE = 20  # closer levels would give a gain table of noise
_SHADING_DEGREE = 6
_MAX_STRUCTURE_SIGMAS = 5


@dataclass(frozen=True)
class Flat:
    """Each pixel's mean and noise over a recording of one even surface."""

    mean: Array
    noise: Array
    depth: str
    frames: int

    @property
    def level(self) -> float:
        return float(np.median(self.mean))

    @property
    def usual_noise(self) -> float:
        return max(float(np.median(self.noise)), 1e-4 if self.depth == "float32" else 0.3)  # at least its rounding


def measure_flat(name: str, frames: Iterable[Frame]) -> Flat:
    count, total, squares, previous = 0, np.zeros(()), np.zeros(()), np.zeros(())
    for frame in itertools.islice((frame for frame in _usable(name, frames) if not frame.ffc), _MAX_FRAMES):
        counts, depth = frame.raw_counts.astype(np.float64), frame.counts.dtype.name
        if count and counts.shape != previous.shape:
            raise InputError(f"{name} holds frames of different sizes. Give one camera's recording.")
        if count:  # from one frame to the next, so that slow drift is not taken for noise
            squares = squares + (counts - previous) ** 2
        count, total, previous = count + 1, total + counts, counts
    if count < _MIN_FRAMES:
        raise InputError(f"{name} has {count} usable frames, and {_MIN_FRAMES} are needed. Record a few seconds.")
    flat = Flat(total / count, np.sqrt(squares / (2 * (count - 1))), depth, count)
    if _shows_scene(flat):
        raise InputError(
            f"{name} is not a flat scene, and its shapes would be printed on every later frame. "
            "Record an even surface that fills the view, close to the lens."
        )
    return flat


def make_correction(first: Flat, second: Flat | None = None) -> Correction:
    """Every pixel is brought to the sensor's median response, so the temperature scale stays as it was."""
    gain, bad = np.ones_like(first.mean), _bad_pixels(first)
    if second:
        if (second.mean.shape, second.depth) != (first.mean.shape, first.depth):
            raise InputError("The two recordings differ in size or depth. Make both with the same camera.")
        step = second.level - first.level
        if abs(step) < _MIN_STEP_IN_NOISE * max(first.usual_noise, second.usual_noise):
            raise InputError("The two scenes are too close in temperature. Make them 10 °C or more apart, or give one.")
        response = (second.mean - first.mean) / step
        bad |= _bad_pixels(second) | (response < _GAIN_RANGE[0]) | (response > _GAIN_RANGE[1])
        gain = 1 / np.where(bad, 1, response)
    if bad.mean() > MAX_BAD_SHARE:
        raise InputError(
            f"{bad.mean():.0%} of the pixels look bad, over the limit of {MAX_BAD_SHARE:.0%}. "
            "Check that the scene is even and still, and that the recording is not compressed."
        )
    offset = first.level - gain * first.mean
    return Correction(gain.astype(np.float32), offset.astype(np.float32), bad, first.depth)


def _usable(name: str, frames: Iterable[Frame]) -> Iterable[Frame]:
    for frame in frames:
        if frame.frozen:
            raise InputError(f"{name} is frozen: its frames do not change. Check the camera.")
        if frame.counts.dtype == np.uint8 and not frame.radiometry:
            raise InputError(
                f"{name} is 8-bit video, whose automatic gain would void a correction. "
                "Record 16-bit counts, or lock the gain and give --span-c."
            )
        yield frame


def _fixed_pattern(flat: Flat) -> tuple[Array, float]:
    """The mean without its column stripes, and the usual pixel's distance from its neighbours."""
    plain = (flat.mean - np.median(flat.mean, axis=0)).astype(np.float32)
    spread = 1.4826 * float(np.median(np.abs(plain - cv2.medianBlur(plain, 5))))
    return plain, max(spread, flat.usual_noise)


def _bad_pixels(flat: Flat) -> Mask:
    plain, spread = _fixed_pattern(flat)
    outlying = np.abs(plain - cv2.medianBlur(plain, 5)) > _OUTLIER_SIGMAS * spread
    stuck = (flat.noise == 0) & (np.median(flat.noise) > 1)
    return np.asarray(outlying | stuck | (flat.noise > _NOISY * flat.usual_noise))


def _shows_scene(flat: Flat) -> bool:
    """A lens shades smoothly and a sensor's pattern is fine-grained; anything in between is the scene."""
    plain, spread = _fixed_pattern(flat)
    coarse = cv2.medianBlur(plain, 5).astype(np.float64)
    down, across = (
        np.linalg.qr(np.polynomial.legendre.legvander(np.linspace(-1, 1, side), _SHADING_DEGREE))[0]
        for side in coarse.shape
    )
    shading = down @ (down.T @ coarse @ across) @ across.T
    return bool(np.quantile(np.abs(coarse - shading), 0.999) > _MAX_STRUCTURE_SIGMAS * spread)
