"""A hull against its own past, which shows the zones that the model must put down to a transom or an engine room."""

from collections import deque

import cv2
import numpy as np

from ..arrays import Floats
from ..jit import jit
from . import limits
from .features import SECTIONS, Deviation, HullSample
from .strong import stretch_around


class History:
    """The profiles in which no zone was found, each confirmed by the look before it."""

    def __init__(self) -> None:
        self._confirmed: deque[tuple[float, HullSample]] = deque()
        self._latest: HullSample | None = None

    @property
    def oldest(self) -> HullSample | None:
        return self._confirmed[0][1] if self._confirmed else None

    def remember(self, time_s: float, reading: HullSample) -> None:
        if self._latest and _is_steady(reading, self._latest):
            self._confirmed.append((time_s, reading))
        self._latest = reading

    def forget_before(self, time_s: float) -> None:
        while self._confirmed and self._confirmed[0][0] < time_s:
            self._confirmed.popleft()

    def unchanged_since(self, time_s: float, reading: HullSample) -> bool:
        """Whether the hull still looks as it did at a normal look of that time."""
        return any(then_s == time_s and _is_steady(reading, then) for then_s, then in self._confirmed)

    def new_zone(self, reading: HullSample, min_zone_k: float) -> Deviation | None:
        """The newest profile shows a sudden zone, and the oldest a slow one."""
        for place in (-1, 0)[: len(self._confirmed)]:
            zone = _changed_stretch(reading.profile_k, self._confirmed[place][1].profile_k)
            if zone and abs(zone.delta_k) >= max(min_zone_k, limits.PAST_MIN_CHANGE_K):
                return zone
        return None


def change_k(now_k: Floats, then_k: Floats) -> Floats:
    """Of each section, after moving both ends of the old profile to fit."""
    return _local_change_k(now_k, then_k) + np.float32(np.median(now_k - then_k))


def _is_steady(now: HullSample, then: HullSample) -> bool:
    return bool(np.abs(_local_change_k(now.profile_k, then.profile_k)).max() < limits.PAST_STEADY_K)


def _changed_stretch(now_k: Floats, then_k: Floats) -> Deviation | None:
    """The one stretch that changed while the rest of the hull did not."""
    raw_k = _local_change_k(now_k, then_k)
    fitted_k, nearby = now_k - raw_k, np.ones((1, 2 * limits.PAST_PLAY + 1), np.uint8)
    # An edge that has moved a little with the mask is no change.
    change_k = now_k - now_k.clip(cv2.erode(fitted_k[None], nearby)[0], cv2.dilate(fitted_k[None], nearby)[0])
    peak = int(np.abs(change_k).argmax())
    if abs(change_k[peak]) < limits.PAST_MIN_CHANGE_K:
        return None
    start, end = stretch_around(change_k / change_k[peak] >= 0.5, peak)
    if not limits.PAST_MIN_SECTIONS <= end - start <= limits.PAST_MAX_SECTIONS:
        return None
    around = slice(max(0, start - limits.PAST_EDGE), end + limits.PAST_EDGE)
    delta_k, rest_k = float(np.median(raw_k[start:end])), np.abs(np.delete(change_k, around))
    # A change that levels a place with its flanks, or takes its edges away, is a tug or a plume that has left.
    flanks_k = [
        fitted_k[section] for section in (start - limits.PAST_EDGE, end + limits.PAST_EDGE) if 0 <= section < SECTIONS
    ]
    stood_out_k = np.median(fitted_k[start:end]) - np.mean(flanks_k)
    bends_now, bends_then = (np.abs(np.diff(k[around], 2)).sum() for k in (now_k, fitted_k))
    if stood_out_k / delta_k < -0.6 or bends_now < 0.85 * bends_then:
        return None
    if abs(delta_k) < max(limits.PAST_PROMINENCE * rest_k.mean(), 2 * rest_k.max()):
        return None
    return Deviation(start, end, delta_k)


@jit
def _local_change_k(now_k: Floats, then_k: Floats) -> Floats:
    """After moving both ends of the old profile to fit, and less the change that the whole hull shares.

    It is 0 for a section that the old profile did not reach.
    """
    level_k = np.median(now_k - then_k)
    best, least, change_k = np.zeros_like(now_k), np.inf, np.zeros_like(now_k)
    for first in range(-limits.PAST_MAX_SLIP, limits.PAST_MAX_SLIP + 1):
        for last in range(-limits.PAST_MAX_SLIP, limits.PAST_MAX_SLIP + 1):
            misfit = 1.0 * (abs(first) + abs(last))
            for section in range(SECTIONS):
                place = section + first + (last - first) * section / (SECTIONS - 1)
                change_k[section] = 0
                if 0 <= place <= SECTIONS - 1:
                    left = min(int(place), SECTIONS - 2)
                    old_k = then_k[left] + (place - left) * (then_k[left + 1] - then_k[left])
                    change_k[section] = now_k[section] - old_k - level_k
                misfit += min(abs(change_k[section]), limits.PAST_STEADY_K)
            if misfit < least:
                best[:], least = change_k, misfit
    return best
