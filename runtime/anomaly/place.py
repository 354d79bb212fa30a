"""One hot place through time: how it behaves while it is hot, and what becomes of it afterwards."""

from collections import deque
from math import inf

import cv2
import numpy as np

from ..frame import Frame, Radiometry
from ..targets import Box
from ..tracking import Motion
from . import limits
from .findings import Reading, carried
from .spots import square
from .subject import Subject, within


class Place:
    def __init__(self, key: int, box: Box, now: float) -> None:
        self.key, self.box, self.born_s, self.seen_s = key, box, now, now
        self.peak_k: float | None = None  # None when it cannot be measured
        self.number: int | None = None  # the track that it alarms under, from the first time it does
        self.before_k = 0.0  # what it must return to, from then on
        self.host: Subject | None = None  # the target that it lies on
        self.funnel_k: float | None = None  # its peak, when it last passed for a funnel
        self.innocent: str | None = None  # what its shape and place fit, at the latest check
        self.checked_s = -inf
        self._anchor = box
        self._view = self._host_view = 0
        self._heats: deque[float] = deque(maxlen=limits.FLICKER_SAMPLES)
        self._sampled_s, self._usual_heat = -inf, 0.0
        self._expected, self._step = box, (0, 0)
        self._unbroken_s = self._settled_s = now  # since when it has been in every frame; and where it was expected
        self._missed = True

    def move(self, frame: Frame, motion: Motion) -> None:
        """To where it should be in this frame."""
        if self.host and self.host.frame is frame:
            self._expected = carried(self.box, self._anchor, self.host.target.box)
        else:
            self._expected = motion.moved(self.box)

    @property
    def expected(self) -> Box:
        return self._expected

    def see(self, frame: Frame, radiometry: Radiometry, box: Box, peak_k: float, host: Subject | None) -> None:
        now, step = frame.time_s, (box.x - self._expected.x, box.y - self._expected.y)
        swerve = max(abs(step[0] - self._step[0]), abs(step[1] - self._step[1]))
        if self._missed:
            self._unbroken_s = now
        if self._missed or not (box.overlap(self._expected) or swerve <= 2 + box.length / 2):
            self._settled_s = now
        self.host, self._step, self._missed, self.seen_s = host or self.host, step, False, now
        self._arrive(frame, box, peak_k, steady=False)

        heat = _heat(frame, radiometry, box)
        emerging = host is not None and now - host.first_sight_s < limits.PLACE_EMERGING_S
        if not box.grown(3, 3).clear_of_edges(frame):  # only a part of it counts
            self._heats.clear()
            self._usual_heat = heat
        elif now - self._sampled_s >= limits.FLICKER_SAMPLE_S:
            elapsed_s, self._sampled_s = now - self._sampled_s, now
            self._heats.append(heat)
            follow = (
                1.0 if emerging or now - self.born_s < limits.PLACE_EMERGING_S else elapsed_s / limits.PLACE_USUAL_S
            )
            self._usual_heat += (heat - self._usual_heat) * (min(1.0, follow) if self._usual_heat else 1)

    def follow(self, frame: Frame, radiometry: Radiometry, cool_k: float) -> None:
        """Measure it where it should be, now that it is no longer hot enough to be found."""
        box, self._missed = self._expected, True
        hosted = self.host is not None and self.host.frame is frame
        reach = 2 if hosted else 4 + box.length // 2
        window = box.grown(reach, reach)
        if within(window, frame) != window:
            self._arrive(frame, box, None, steady=False)
            return
        _, peak_k, _, (x, y) = cv2.minMaxLoc(cv2.erode(radiometry.kelvin(frame.counts[window.slices]), square(2)))
        x, y = x + window.x, y + window.y
        if not hosted and peak_k > self.before_k + limits.FIRE_SLACK_K:
            box = box._replace(x=min(max(box.x, x - box.w), x), y=min(max(box.y, y - box.h), y))
        # What vanishes while hot, or while the camera turns, has more likely gone out of sight than gone out.
        faded = self.host is None and self.peak_k is not None and self.peak_k < cool_k
        self._arrive(frame, box, peak_k, steady=faded and box.iou(self.box) > limits.VIEW_MIN_IOU)

    def gauge(self) -> Reading | None:
        return None if self.peak_k is None else Reading(self.peak_k - self.before_k, self._view)

    def flickers(self, share: float, samples: int) -> bool:
        return len(self._heats) >= samples and bool(np.median(np.abs(np.diff(np.log(self._heats)))) >= share)

    @property
    def grows(self) -> bool:
        return bool(self._heats) and self._heats[-1] > limits.PLACE_GROWTH * self._usual_heat

    @property
    def lasts(self) -> bool:
        """A glint is gone, or somewhere else, a moment later."""
        settled_s, unbroken_s = self.seen_s - self._settled_s, self.seen_s - self._unbroken_s
        return settled_s >= limits.PLACE_SETTLED_S or unbroken_s >= limits.PLACE_UNBROKEN_S

    def _arrive(self, frame: Frame, box: Box, peak_k: float | None, steady: bool) -> None:
        if self.host and self.host.frame is frame:
            steady, self._host_view = self.host.view == self._host_view, self.host.view
            self._anchor = self.host.target.box
        self.box, self.peak_k = box, peak_k
        self._view += not steady


def _heat(frame: Frame, radiometry: Radiometry, box: Box) -> float:
    """Summed over the place and its blurred rim. Unlike its area, this holds steady as it slides across the pixels."""
    kelvin = radiometry.kelvin(frame.counts[within(box.grown(3, 3), frame).slices])
    return 1 + float(np.maximum(kelvin - limits.FIRE_WARM_K, 0).sum())
