"""Whether a frame's temperatures can be believed, and where they end."""

from math import inf

import numpy as np

from ..arrays import Array
from ..frame import ZERO_CELSIUS_K, Frame, Radiometry
from ..targets import Box, Observation
from . import limits


class Scale:
    """It describes the latest frame that it was shown."""

    def __init__(self, limit_k: float) -> None:
        self.limit_k = self._set_limit_k = limit_k  # the one in force: lower, if the camera saturates just below it
        self.ambient_k = 0.0  # of the warmer parts of the scene, which is the sea if there is any
        self.top = 0.0  # the highest count
        self.fault = ""  # why the temperatures are not believed
        self._ceiling_k = self._raw_ceiling = inf
        self._sample_k: Array = np.empty(0)
        self._step_k, self._stepped_s = 0.0, -inf

    def update(self, frame: Frame, radiometry: Radiometry) -> None:
        height, width = frame.counts.shape
        sample_k = radiometry.kelvin(frame.counts[:: 1 + height // 24, :: 1 + width // 32]).ravel()
        ranked_k = np.sort(sample_k)
        self.ambient_k, coolest_k = float(ranked_k[3 * len(ranked_k) // 4]), float(ranked_k[len(ranked_k) // 50])
        self._find_step(frame, sample_k)
        self.fault = ""
        if not self.ambient_k > limits.SCENE_MIN_K or coolest_k > limits.SCENE_MAX_K:
            self.fault = f"scene at {self.ambient_k - ZERO_CELSIUS_K:.0f}C: check the camera's gain, scale and offset"
        elif 0 <= frame.time_s - self._stepped_s < limits.SCENE_DISTRUST_S:
            self.fault = f"scene jumped {self._step_k:+.0f}K: check the camera's gain"

        self.top = float(frame.counts.max())
        self._find_ceiling(frame, radiometry)
        # What saturates a camera at such a temperature may well be over the limit.
        lowered = limits.SATURATED_IS_HOT_FROM_K <= self._ceiling_k < self._set_limit_k + 1
        self.limit_k = self._ceiling_k - 1 if lowered else self._set_limit_k

    def saturated(self, frame: Frame, box: Box) -> bool:
        """Whether a reading there is only a lower bound. A few stuck pixels do not make it one."""
        return bool(np.count_nonzero(frame.raw_counts[box.slices] >= self._raw_ceiling) >= limits.SATURATED_MIN_PX)

    def share_of_limit_k(self, share: float) -> float:
        """The temperature that is this share of the way from the scene's to the limit."""
        return self.limit_k - (1 - share) * (self.limit_k - min(self.ambient_k, self.limit_k - 10))

    def health(self) -> list[Observation]:
        reach = f"reads up to {self._ceiling_k - ZERO_CELSIUS_K:.0f}C: lower over_temperature_c or widen the range"
        return [
            Observation("temperatures_wrong", bool(self.fault), detail=self.fault),
            Observation("limit_unreachable", not self.fault and self._ceiling_k < self._set_limit_k, detail=reach),
        ]

    def _find_step(self, frame: Frame, sample_k: Array) -> None:
        """The same picture, all at once at other temperatures, is a change of gain."""
        before_k, self._sample_k = self._sample_k, sample_k
        if frame.still or before_k.shape != sample_k.shape:
            self._stepped_s = -inf
            return
        changes_k = sample_k - before_k
        step_k = float(changes_k.mean())
        if not abs(step_k) > limits.SCENE_STEP_K or np.mean(changes_k / step_k > 0.5) < 0.9:
            return
        if self.fault:  # the step back
            self._stepped_s = -inf
        elif min(np.ptp(sample_k), np.ptp(before_k)) > 0 and np.corrcoef(sample_k, before_k)[0, 1] > 0.9:
            self._step_k, self._stepped_s = step_k, frame.time_s

    def _find_ceiling(self, frame: Frame, radiometry: Radiometry) -> None:
        """The top of the data type, or a flat top in a noisy picture, as a sensor that saturates earlier gives."""
        raw = frame.raw_counts
        whole = raw.dtype.kind != "f"
        self._raw_ceiling = float(np.iinfo(raw.dtype).max) if whole else inf
        top_k, ceiling_k = radiometry.kelvin(np.array([self.top, self._raw_ceiling if whole else self.top])).tolist()
        self._ceiling_k = ceiling_k if whole else inf
        if top_k < limits.SATURATED_FROM_K or raw.dtype == np.uint8:
            return
        raw_top = float(raw.max())
        band = max(float(whole), self.top - radiometry.counts(top_k - limits.SATURATED_BAND_K))
        flat = np.count_nonzero(raw >= raw_top)
        if flat >= limits.SATURATED_FLAT_PX and 3 * flat > 2 * np.count_nonzero(raw >= raw_top - band):
            left, right = raw[::8, :-1:8], raw[::8, 1::8]
            if np.count_nonzero(left != right) > 0.4 * np.count_nonzero(left < raw_top):
                self._raw_ceiling, self._ceiling_k = raw_top, top_k
