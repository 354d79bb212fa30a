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


def weathered_profile_k(rng: np.random.Generator, water_k: float, air_k: float) -> Floats:
    """What the bundled model is fitted on: smooth shapes, and on most hulls the marks of a working ship."""
    profile_k = hull_profile_k(rng, water_k, air_k).astype(float)
    along = np.arange(len(profile_k))
    if rng.random() < 0.4:  # conduction gives the engine room long skirts
        kernel = 1 / (1 + (np.arange(-30, 31) / rng.uniform(1, 4)) ** 2)
        profile_k = np.convolve(np.pad(profile_k, 30, "edge"), kernel / kernel.sum(), "valid")
    if rng.random() < 0.6:  # pictures have texture at every scale
        spectrum = np.fft.rfft(rng.normal(size=2 * len(along))) / np.maximum(
            np.arange(len(along) + 1), 4
        ) ** rng.uniform(0.6, 1.4)
        texture = np.fft.irfft(spectrum)[: len(along)]
        profile_k += rng.uniform(0.1, 0.7) * texture / texture.std()
    for _ in range(rng.poisson(0.7)):  # paint, rust and bulkheads
        start = rng.integers(0, len(along))
        profile_k[start : start + rng.integers(5, 50)] += rng.uniform(-1.3, 1.3)
    if rng.random() < 0.25:  # fenders, scuppers or portholes in a row
        spacing = rng.uniform(5, 20)
        profile_k += rng.uniform(-2, 2) * ((along + rng.uniform(0, spacing)) % spacing < rng.uniform(0.8, 2))
    return profile_k.astype(np.float32)


def with_zone(reading: HullSample, start: int, end: int, delta_k: float, softness: float = 1) -> HullSample:
    """Add a zone whose edges fade over about three times `softness` sections."""
    centres = np.arange(SECTIONS) + 0.5
    share = (np.tanh((centres - start) / softness) - np.tanh((centres - end) / softness)) / 2
    return replace(reading, profile_k=(reading.profile_k + delta_k * share).astype(np.float32))
