"""The temperature of a normal hull's side, from stern to bow."""

import numpy as np

from ...runtime.arrays import Array, Floats

SECTIONS = 100
_ALONG = (np.arange(SECTIONS) + 0.5) / SECTIONS


def hull_profile_k(rng: np.random.Generator, water_k: float, air_k: float) -> Floats:
    """Smooth shapes added to a base between water and air: engine room, cabins, sunshine and plating."""
    base = water_k + rng.uniform(0.3, 0.9) * (air_k - water_k) + rng.uniform(0.5, 3.5)
    engine_at = rng.uniform(0.08, 0.3) if rng.random() < 0.8 else rng.uniform(0.3, 0.55)
    engine = rng.uniform(1, 12) * _bell(engine_at, rng.uniform(0.06, 0.13))
    cabins = rng.uniform(0, 2.5) * _bell(rng.uniform(0.2, 0.8), rng.uniform(0.08, 0.2))
    sun = rng.uniform(1, 7) * (1 + rng.uniform(-0.6, 0.6) * (2 * _ALONG - 1)) if rng.random() < 0.4 else 0
    spray = -rng.uniform(0, 1.5) * _bell(1, 0.08)
    plating = np.interp(_ALONG, np.linspace(0, 1, 25), rng.normal(0, rng.uniform(0.05, 0.3), 25))
    return np.asarray(base + engine + cabins + sun + spray + plating, np.float32)


def _bell(centre: float, width: float) -> Array:
    return np.exp(-0.5 * ((_ALONG - centre) / width) ** 2)
