"""A zone may spoil the outline that the network draws, so an earlier one stands in while the picture bears it out."""

from dataclasses import replace

import cv2
import numpy as np

from ..frame import Frame, Radiometry
from ..targets import Target
from . import limits
from .subject import within


class HeldOutline:
    def __init__(self, frame: Frame, radiometry: Radiometry, target: Target) -> None:
        self.target, self.time_s = target, frame.time_s
        self._counts, self._radiometry = frame.counts[target.box.slices].copy(), radiometry

    def in_place_of(self, frame: Frame, radiometry: Radiometry, target: Target) -> Target | None:
        """This outline where the ship is now, if most of what it held is as it was."""
        then, now = self.target.box, target.box
        play = 2 + then.length // 30
        window = within(now.grown(max(then.w - now.w, 0) + play, max(then.h - now.h, 0) + play), frame)
        if window.w < then.w or window.h < then.h:
            return None
        then_k, now_k = self._radiometry.kelvin(self._counts), radiometry.kelvin(frame.counts[window.slices])
        # By the direction of the fine edges, so that a strong zone cannot pull the match.
        edges, pattern = (np.tanh(cv2.Laplacian(cv2.blur(kelvin, (3, 3)), cv2.CV_32F)) for kelvin in (now_k, then_k))
        x, y = cv2.minMaxLoc(cv2.matchTemplate(edges, pattern, cv2.TM_CCORR))[3]
        changes_k = (now_k[y : y + then.h, x : x + then.w] - then_k)[self.target.mask]
        if np.mean(np.abs(changes_k) < limits.OUTLINE_SAME_K) < limits.OUTLINE_SAME_SHARE:
            return None
        return replace(self.target, box=then._replace(x=window.x + x, y=window.y + y), crossing=target.crossing)
