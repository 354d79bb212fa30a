"""Recognising the frames that a camera's flat-field correction (FFC), its shutter, spoils."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..frame import Frame

FROZEN_AFTER_S = 7.0
_SHORTEST_FREEZE_S = 0.3  # a 9 Hz camera repeats each frame for 0.11 s; the quickest shutters take 0.4 s
_SETTLE_S = 1.0
_STEP_SHARE = 0.9  # of pixels moving the same way: the scene does not do that
_LONGEST_SPELL_S, _SHORTEST_REST_S = 4.0, 5.0


class FfcDetector:
    """Marks repeated frames, and the second after a freeze, as `ffc`. It must see every frame in order.

    No shutter is busy for long or without a rest, so whatever the signs, new pictures are never withheld for long.
    """

    def __init__(self) -> None:
        self._fresh: Frame | None = None  # the last frame that was not a repeat
        self._intervals_s: deque[float] = deque(maxlen=3)
        self._repeats = 0
        self._spell_s = self._settled_at_s = -math.inf

    def __call__(self, frame: Frame) -> Frame:
        if frame.ffc:  # the camera said so itself
            self._unsettle(frame.time_s)
        if self._fresh is not None and self._fresh.counts.shape == frame.counts.shape:
            before, waited_s = self._fresh.counts, frame.time_s - self._fresh.time_s
            if np.array_equal(before[::32], frame.counts[::32]) and np.array_equal(before, frame.counts):
                self._repeats += 1
                return replace(frame, ffc=True, frozen=waited_s >= FROZEN_AFTER_S)
            # Some cameras repeat a frame meanwhile and some send nothing. Compressed video of a calm scene repeats
            # too, and a busy computer pauses, so those count as a shutter only when the level steps.
            paused = waited_s >= max(_SHORTEST_FREEZE_S, 2 * max(self._intervals_s, default=math.inf))
            sensor_froze = self._repeats > 1 and frame.counts.dtype != np.uint8
            if paused and (sensor_froze or _stepped(before, frame.counts)):
                self._unsettle(frame.time_s)
            self._intervals_s.append(waited_s)
        self._fresh, self._repeats = frame, 0
        unsettled = frame.time_s < self._settled_at_s
        return frame if frame.ffc == unsettled else replace(frame, ffc=unsettled)

    def _unsettle(self, now: float) -> None:
        if now >= self._settled_at_s + _SHORTEST_REST_S:
            self._spell_s = now
        self._settled_at_s = max(self._settled_at_s, min(now + _SETTLE_S, self._spell_s + _LONGEST_SPELL_S))


def _stepped(before: Array, after: Array) -> bool:
    before, after = before[::8, ::8], after[::8, ::8]
    return bool(max(np.count_nonzero(after > before), np.count_nonzero(after < before)) > _STEP_SHARE * after.size)
