"""Hull profiles as a camera would measure them, without rendering the picture."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from ...runtime.anomaly.features import SECTIONS, HullSample
from ...runtime.arrays import Floats
from .heat import hull_profile_k

HeatModel = Callable[[np.random.Generator, float, float], Floats]


def simulate_reading(seed: int, heat: HeatModel = hull_profile_k) -> HullSample:
    """A normal hull, 50 to 500 pixels long, heading either way, with up to 4 % of each end lost to its outline."""
    rng = np.random.default_rng(seed)
    water_k = rng.uniform(275, 303)
    air_k = water_k + rng.uniform(-4, 8)
    true_k = heat(rng, water_k, air_k)
    if rng.random() < 0.3:  # the sun falls differently on the transom, and on each plate of the bow
        true_k[: rng.integers(1, 8)] += rng.normal(0, 2)
        for _ in range(2):
            true_k[-rng.integers(4, 20) :] += rng.normal(0, 0.9)
    true_k = true_k[:: rng.choice((1, -1))]

    pixels = int(50 * 10 ** rng.random())
    along = np.linspace(rng.uniform(0, 0.04), rng.uniform(0.96, 1), pixels)
    seen_k = np.interp(along, np.linspace(0, 1, len(true_k)), true_k) + rng.normal(0, rng.uniform(0.02, 0.15), pixels)
    profile_k = cv2.resize(seen_k[None].astype(np.float32), (SECTIONS, 1), interpolation=cv2.INTER_AREA)[0]
    return HullSample(profile_k, water_k - rng.uniform(0, 4), air_k - rng.uniform(0, 15))


def with_zone(reading: HullSample, start: int, end: int, delta_k: float) -> HullSample:
    """Add a zone whose edges fade over about three sections."""
    centres = np.arange(SECTIONS) + 0.5
    share = (np.tanh(centres - start) - np.tanh(centres - end)) / 2
    return replace(reading, profile_k=(reading.profile_k + delta_k * share).astype(np.float32))
