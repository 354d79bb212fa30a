"""Telling the sensor's stuck pixels from distant targets."""

from collections.abc import Sequence
from math import dist

import numpy as np

from ..arrays import Array
from ..frame import Frame
from ..targets import Box, Target
from .flow import project
from .motion import Motion

_TINY_PX = 8  # a network outlines one pixel generously
_SPILL = 0.2  # of a pixel's contrast: a lens spreads more than this of a point to its neighbours
_SLIP_PX = 3.0  # how far the scene must have moved

_Pixel = tuple[int, int]


class Blemishes:
    """A pixel is stuck if it stands out alone, with no blur around it, while the scene slides past.

    Staying in place is not enough, since a gimbal holds a real target there too. But that one has come through the
    lens, and it wavers.
    """

    def __init__(self) -> None:
        self._suspects: dict[_Pixel, tuple[float, float]] = {}  # and where the scene that was behind each is now
        self._stuck: set[_Pixel] = set()

    def without(self, frame: Frame, targets: Sequence[Target], motion: Motion) -> Sequence[Target]:
        """The targets that are no stuck pixels."""
        if frame.still:
            return targets
        counts = frame.counts
        peaks = {target.box: _peak(counts, target.box) for target in targets if target.box.length <= _TINY_PX}
        suspects = {peak: (float(peak[0]), float(peak[1])) for peak in peaks.values()} | {
            pixel: project(motion.homography, *place) for pixel, place in self._suspects.items()
        }
        self._suspects = {pixel: place for pixel, place in suspects.items() if _is_alone(counts, *pixel)}
        self._stuck = {
            pixel for pixel, place in self._suspects.items() if pixel in self._stuck or dist(pixel, place) > _SLIP_PX
        }
        return [target for target in targets if peaks.get(target.box) not in self._stuck]


def _peak(counts: Array, box: Box) -> _Pixel:
    """The pixel in or beside a box that differs most from the rest."""
    left, top = max(box.x - 1, 0), max(box.y - 1, 0)
    patch = counts[top : box.y + box.h + 1, left : box.x + box.w + 1]
    y, x = divmod(int(np.abs(patch - patch.mean()).argmax()), patch.shape[1]) if patch.size else (0, 0)
    return left + x, top + y


def _is_alone(counts: Array, x: int, y: int) -> bool:
    if y >= counts.shape[0] or x >= counts.shape[1]:  # the frame's size has changed
        return False
    own, around = counts[y, x].item(), counts[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3].ravel().tolist()
    around.remove(own)
    low, high = min(around, default=own), max(around, default=own)
    return bool(high - low < _SPILL * max(own - low, high - own))
