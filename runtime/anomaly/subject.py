"""One tracked target, as the temperature checks know it."""

from math import inf

import numpy as np

from ..arrays import Array
from ..cadence import Cadence
from ..frame import Frame, Radiometry
from ..targets import Box, Target
from . import limits


def within(box: Box, frame: Frame) -> Box:
    """The part of a box that lies in the frame. It may be empty."""
    height, width = frame.counts.shape
    x, y = min(max(0, box.x), width), min(max(0, box.y), height)
    return Box(x, y, max(0, min(width, box.x + box.w) - x), max(0, min(height, box.y + box.h) - y))


class Subject:
    """A track number does not prove that it is the same object, so each doubt about that starts a new `view`."""

    def __init__(self, frame: Frame, radiometry: Radiometry, target: Target, cadence: Cadence) -> None:
        self.frame, self.radiometry, self.target = frame, radiometry, target
        self.view = 0
        self.first_sight_s = frame.time_s  # of its present size and side
        self._cadence, self._count = cadence, -1
        self._area, self._level_k = 0, inf
        self._first, self._first_window = target, target.box
        self._first_k: Array = np.empty((0, 0))

    @property
    def has_hull(self) -> bool:
        """One that can be judged: a detector that gives only a box says so in `hull_reason`."""
        return self.target.has_hull and not self.target.hull_reason

    def see(self, frame: Frame, radiometry: Radiometry, target: Target, count: int) -> bool:
        """`count` numbers the judged frames. False if it has turned up so far off that its past may be another's."""
        before, area = self.target, int(np.count_nonzero(target.mask))
        missed = count != self._count + 1 or frame.time_s - self.frame.time_s > max(0.5, 2 * self._cadence.interval_s)
        overlap = before.box.iou(target.box)
        if missed or overlap < limits.VIEW_MIN_IOU or abs(area - self._area) > limits.VIEW_MAX_AREA_CHANGE * area:
            self.view += 1
        self.frame, self.radiometry, self.target, self._count, self._area = frame, radiometry, target, count, area

        resized = abs(target.box.length / self._first.box.length - 1) > limits.FIRST_SIGHT_RESIZED
        if resized or target.crossing != self._first.crossing or not self._first_k.size:
            margin = 2 + target.box.length // 6
            self._first, self._first_window = target, within(target.box.grown(margin, margin), frame)
            self._first_k, self.first_sight_s = radiometry.kelvin(frame.counts[self._first_window.slices]), frame.time_s
        return not missed or overlap >= limits.VIEW_OTHER_IOU

    def note_level(self, level_k: float) -> None:
        """Most of a ship does not change its temperature between two looks."""
        self.view += abs(level_k - self._level_k) > limits.VIEW_MAX_STEP_K
        self._level_k = level_k

    def at_first_sight_k(self, box: Box, *, roughly: bool = False) -> float | None:
        """The hottest that this place was, or None if it was out of the picture. `roughly` allows for a roll."""
        now, then, window = self.target.box, self._first.box, self._first_window
        slack = 1 + now.length // (20 if roughly else 60)
        across = now.length // 5 if roughly else slack
        y = box.y + then.y + then.h - now.y - now.h - window.y
        hottest_k = []
        for shift in {then.x - now.x, then.x + then.w - now.x - now.w}:  # either end may be cut, or badly outlined
            x = box.x + shift - window.x
            if not (0 <= x + box.w // 2 < window.w and 0 <= y + box.h // 2 < window.h):
                return None
            wide, high = (slack, across) if now.w >= now.h else (across, slack)
            hottest_k.append(
                self._first_k[max(0, y - high) : y + box.h + high, max(0, x - wide) : x + box.w + wide].max()
            )
        return float(max(hottest_k))
