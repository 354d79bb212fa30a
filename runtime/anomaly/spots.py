"""Finding the patches that are near or over the limit, without dead pixels and the sun's glitter."""

from math import inf

import cv2
import numpy as np

from ..arrays import Array
from ..frame import Frame, Radiometry
from ..targets import Box, Target
from ..tracking import UNKNOWN, Motion
from . import limits
from .scale import Scale
from .subject import within


def square(side: int) -> Array:
    return np.ones((side, side), np.uint8)


def _solid(mask: Array, side: int) -> Array:
    """The pixels that lie in a filled square of that side."""
    cores = cv2.erode(mask, square(side), anchor=(0, 0), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return np.asarray(cv2.dilate(cores, square(side), anchor=(side - 1, side - 1)))


class SpotFinder:
    def __init__(self) -> None:
        self._glitter = _Glitter()

    def find(self, frame: Frame, radiometry: Radiometry, scale: Scale, motion: Motion) -> list[Target]:
        """A spot holds the tongues of one fire. There is no cap: too many spots are joined into fewer."""
        near, warm, limit = (radiometry.counts(scale.share_of_limit_k(share)) for share in limits.SPOT_LEVELS)
        if scale.top < near:
            return []
        window = within(Box(*cv2.boundingRect((frame.counts >= near).view(np.uint8))).grown(8, 8), frame)
        counts = frame.counts[window.slices]
        hot, over = (counts >= near).view(np.uint8), (counts >= limit).view(np.uint8)
        # A dead pixel or column is thin and stands alone. Embers as small as that lie on warm ground.
        hot = _solid(hot, 2) | (over & _solid((counts >= warm).view(np.uint8), 3))
        if not hot.any():
            return []
        ground = radiometry.counts(scale.share_of_limit_k(limits.GLITTER_WARM_SHARE))
        hot = self._glitter.remove(frame, window, hot, ground, motion)
        cores = _solid(hot, 3)
        scattered = cv2.countNonZero(hot & over) >= limits.SPOT_SCATTERED_PX

        reach = limits.SPOT_JOIN_PX
        while (joined := cv2.connectedComponentsWithStats(cv2.dilate(hot, square(reach))))[0] > limits.SPOT_MANY:
            reach = 2 * reach + 1
        count, groups, stats, _ = joined
        spots = []
        for group in range(1, count):
            around = Box(*stats[group, :4].tolist())
            own = (groups[around.slices] == group) & (hot[around.slices] > 0)
            if scattered or cores[around.slices][own].any():
                tight = Box(*cv2.boundingRect(own.view(np.uint8)))
                box = tight._replace(x=window.x + around.x + tight.x, y=window.y + around.y + tight.y)
                spots.append(Target("hot place", box, 1.0, own[tight.slices]))
        return spots


class _Glitter:
    """Glitter is a crowd of small patches on cold water that are somewhere else a moment later. Embers stay put."""

    def __init__(self) -> None:
        self._ages: Array = np.zeros((0, 0), np.uint8)  # in how many samples running each pixel was hot
        self._sampled_s, self._twinkles = -inf, True

    def remove(self, frame: Frame, window: Box, hot: Array, ground: float, motion: Motion) -> Array:
        count, labels, stats, _ = cv2.connectedComponentsWithStats(hot)
        patches = np.asarray(labels, np.int32)
        if frame.still or count <= limits.GLITTER_MIN_PATCHES:
            return hot
        crowds = cv2.connectedComponents(cv2.dilate(hot, square(limits.GLITTER_REACH_PX)))[1]
        crowd_of = np.zeros(count, np.int32)
        crowd_of[patches[hot > 0]] = crowds[hot > 0]
        suspect = (np.bincount(crowd_of)[crowd_of] >= limits.GLITTER_MIN_PATCHES) & (crowd_of > 0)
        if not suspect.any():
            return hot
        self._sample(frame, window, suspect[patches].view(np.uint8), motion)
        if not self._twinkles:
            return hot
        # A fire among the glitter is thicker than any glint, or has warmed what is around it, or lasts.
        side = max(7, 3 * round(float(np.median(stats[suspect, cv2.CC_STAT_AREA])) ** 0.5))
        thick = _solid((frame.counts[window.slices] >= ground).view(np.uint8), side)
        suspect[patches[(thick > 0) | (self._ages[window.slices] >= limits.GLITTER_LASTING_SAMPLES)]] = False
        return np.asarray(hot & ~suspect[patches])

    def _sample(self, frame: Frame, window: Box, crowd: Array, motion: Motion) -> None:
        if self._ages.shape != frame.counts.shape or frame.time_s < self._sampled_s:
            self._ages, self._sampled_s = np.zeros(frame.counts.shape, np.uint8), -inf
        elif motion is not UNKNOWN:
            self._ages = cv2.warpPerspective(
                self._ages, motion.homography, self._ages.shape[::-1], flags=cv2.INTER_NEAREST
            )
        if frame.time_s - self._sampled_s < limits.GLITTER_SAMPLE_S:
            return
        # Any shift will do, since the camera's motion may be unknown.
        before = np.pad((self._ages > 0).view(np.uint8), 16)
        self._twinkles = cv2.matchTemplate(before, crowd, cv2.TM_CCORR).max() < limits.GLITTER_KEPT_SHARE * crowd.sum()
        ages = np.zeros_like(self._ages)
        ages[window.slices] = crowd * (np.minimum(self._ages[window.slices], limits.GLITTER_LASTING_SAMPLES) + 1)
        self._ages, self._sampled_s = ages, frame.time_s
