"""The temperature of a normal hull's side, from stern to bow, by two unrelated models.

The bundled hull model is fitted on the first and measured on the second.
"""

import numpy as np

from ...runtime.arrays import Array, Floats

SECTIONS = 100
_ALONG = (np.arange(SECTIONS) + 0.5) / SECTIONS


def hull_profile_k(rng: np.random.Generator, water_k: float, air_k: float) -> Floats:
    """Shapes added to a base between water and air: engine room, cabins, tanks, sunshine, spray and plating."""
    base = water_k + rng.uniform(0.3, 0.9) * (air_k - water_k) + rng.uniform(0.5, 3.5)
    engine_at = rng.uniform(0.06, 0.3) if rng.random() < 0.8 else rng.uniform(0.3, 0.55)
    engine = rng.uniform(1, 12) * _hump(rng, engine_at, rng.uniform(0.08, 0.17))
    cabins = rng.uniform(0, 2.5) * _hump(rng, rng.uniform(0.2, 0.8), rng.uniform(0.08, 0.25))
    tanks = rng.uniform(-1.5, 1) * _hump(rng, rng.uniform(0.3, 1), rng.uniform(0.06, 0.2))
    sun = rng.uniform(1, 7) * (1 + rng.uniform(-0.6, 0.6) * (2 * _ALONG - 1)) if rng.random() < 0.4 else 0
    spray = -rng.uniform(0, 1.5) * _hump(rng, 1, 0.1)
    plating = np.interp(_ALONG, np.linspace(0, 1, 25), rng.normal(0, rng.uniform(0.05, 0.3), 25))
    return np.asarray(base + engine + cabins + tanks + sun + spray + plating, np.float32)


def conducted_profile_k(rng: np.random.Generator, water_k: float, air_k: float) -> Floats:
    """The steady heat balance of a plate with compartments behind it, and air, water and sun before it."""
    lengths = rng.uniform(0.1, 0.22, 10)
    engine_room = rng.choice(3, p=(0.3, 0.55, 0.15))
    lengths[0] = rng.uniform(0.04, 0.1)  # the steering gear
    lengths[engine_room] = rng.uniform(0.14, 0.24)
    inside_k = water_k + rng.uniform(0, 1, 10) * (air_k - water_k) + rng.uniform(-1, 4, 10)
    inside_k[engine_room] = air_k + rng.uniform(10, 30)
    inside_k[engine_room + 1] += rng.uniform(0, 6)  # cabins and day tanks
    behind_k = inside_k[np.searchsorted(lengths.cumsum(), _ALONG)]

    # The plating turns away at both ends, so the sun meets it at another angle there.
    facing = rng.uniform(-0.7, 0.7) + 0.6 * _ALONG**6 - 0.3 * (1 - _ALONG) ** 8
    sun_k = rng.uniform(2, 9) * np.cos(facing) * (rng.random() < 0.4)
    wetted, coupling = rng.uniform(0.1, 0.6), rng.uniform(0.15, 0.4)
    driven_k = coupling * behind_k + (1 - coupling) * (wetted * water_k + (1 - wetted) * air_k + sun_k)

    slopes = np.diff(np.eye(SECTIONS), axis=0)
    spread = rng.uniform(0.02, 0.05) * SECTIONS
    plate_k = np.linalg.solve(np.eye(SECTIONS) + spread**2 * slopes.T @ slopes, driven_k)
    frames_k = rng.uniform(0, 0.2) * np.sin(2 * np.pi * _ALONG * rng.uniform(12, 30))
    return np.asarray(plate_k + frames_k + rng.normal(0, 0.1, SECTIONS), np.float32)


def _hump(rng: np.random.Generator, centre: float, half_width: float) -> Array:
    """Anything from a peak to a plateau, and lopsided."""
    skew = rng.uniform(-0.25, 0.25) * np.sign(_ALONG - centre)
    return np.asarray(0.5 ** (np.abs(_ALONG - centre) / (half_width * (1 + skew))) ** rng.uniform(1.5, 5))
