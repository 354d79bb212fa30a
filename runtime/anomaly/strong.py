"""A plain physical rule for zones too strong for any normal hull. It holds whatever the model was fitted on."""

import cv2
import numpy as np

from ..arrays import Array
from ..tracking.outline import middle_value
from . import limits
from .features import SECTIONS, Deviation, HullSample


def strong_zones(reading: HullSample, times: float = 1) -> list[Deviation]:
    """Stretches far from the hull's usual level or, if they are short, from the plating on both sides."""
    profile_k = cv2.blur(reading.profile_k[None], (3, 1))
    usual_k = _usual_k(reading)
    window = np.ones((1, limits.STRONG_SHORT_SECTIONS), np.uint8)
    floor_k = cv2.morphologyEx(profile_k, cv2.MORPH_OPEN, window)[0]
    profile_k = profile_k[0]
    zones: list[Deviation] = []
    left = np.ones(SECTIONS, np.bool_)
    while True:
        over_k, short_k = profile_k - usual_k, profile_k - np.maximum(floor_k, usual_k - limits.STRONG_DIP_K)
        strengths = np.maximum.reduce(
            [over_k / limits.STRONG_HOT_K, short_k / limits.STRONG_SHORT_K, -over_k / limits.STRONG_COLD_K]
        )
        peak = int((strengths * left).argmax())
        if not left[peak] or strengths[peak] < times:
            return zones
        short = over_k[peak] > 0 and short_k[peak] > over_k[peak] / 2 and over_k[peak] < 2 * limits.STRONG_HOT_K
        residual_k = short_k if short else over_k
        start, end = stretch_around(residual_k / residual_k[peak] >= 0.5, peak)
        if left[start:end].all():  # otherwise it is the skirt of a stronger one
            zones.append(Deviation(start, end, middle_value(residual_k[start:end]), strong=True))
        left[start:end] = False


def _usual_k(reading: HullSample) -> float:
    """Below the median, for the engine room. If heat has taken most of the hull, it is what is left near the sea's."""
    usual_k, coolest_k = middle_value(reading.profile_k, 0.35), middle_value(reading.profile_k, 0.08)
    overrun = usual_k - max(reading.water_k, reading.ambient_k) > limits.STRONG_OVERRUN_K
    if overrun and usual_k - coolest_k > limits.STRONG_COLD_K and coolest_k > reading.water_k - 2:
        return coolest_k
    # If much of the hull is colder than the sea, and much is as plating should be, the cold part is the zone.
    over_k = reading.profile_k - reading.water_k
    plain_k = reading.profile_k[(over_k > 0) & (over_k < limits.STRONG_OVERRUN_K)]
    if usual_k < reading.water_k and len(plain_k) >= 0.4 * SECTIONS:
        plating_k = middle_value(plain_k, 0.35)
        return plating_k if plating_k - reading.water_k < limits.STRONG_COLD_K else usual_k
    return usual_k


def stretch_around(inside: Array, peak: int) -> tuple[int, int]:
    """The run of true sections that holds `peak`, its end excluded."""
    outside = np.r_[-1, np.flatnonzero(~inside), SECTIONS]
    return int(outside[outside < peak][-1]) + 1, int(outside[outside > peak][0])
