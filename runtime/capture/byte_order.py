"""Recognising 16-bit counts whose two bytes were swapped on the way. They would read as a fire."""

import logging
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..frame import Frame

_SAMPLED_ROWS = 6
_SMOOTHER = 8  # swapping makes noise 256 times as large, up to the whole range
_PADDING = (0, 0x80, 0xFF)  # the low byte of an 8-bit picture that was widened

_log = logging.getLogger(__name__)


class ByteOrder:
    """Puts one source's counts right, and says so once. A frame too flat to tell goes with those before it."""

    def __init__(self, name: str | None = None) -> None:
        self._name = name
        self._swapped = False

    def __call__(self, frame: Frame) -> Frame:
        if frame.counts.dtype != np.uint16 or frame.radiometry:
            return frame
        sample = frame.counts[:: max(1, len(frame.counts) // _SAMPLED_ROWS)]
        if roughness := _roughness(sample):
            self._swapped = roughness >= 256 and _is_swapped(sample, roughness)
        elif frame.still:
            self._swapped = False
        if not self._swapped:
            return frame
        if self._name:
            _log.warning("%s has its bytes swapped, and is read in the other byte order.", frame.file or self._name)
            self._name = None
        return replace(frame, counts=frame.counts.byteswap())


def _is_swapped(sample: Array, roughness: int) -> bool:
    widened = any(((sample & 0xFF) == padding).all() for padding in _PADDING)
    return not widened and _SMOOTHER * _roughness(sample.byteswap()) < roughness


def _roughness(sample: Array) -> int:
    """The step between neighbours that a quarter of all steps exceed."""
    steps = np.abs(np.subtract(sample[:, 1:], sample[:, :-1], dtype=np.int32)).ravel()
    return int(np.partition(steps, 3 * len(steps) // 4)[3 * len(steps) // 4])
