"""Counts to kelvin through a Planck curve, allowing for the surface, the air and a window."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Array, Floats
from ...frame import ZERO_CELSIUS_K, LinearScale

# The air model is an empirical fit that turns negative in warm, humid air, and noise grows as 1 / transmission.
MIN_AIR_TRANSMISSION = 0.5
_COLDEST_K, _HOTTEST_K = 50.0, 5000.0


@dataclass(frozen=True)
class PlanckCurve:
    """A camera's signal from a black body, in FLIR's constants."""

    r1: float
    r2: float
    b: float
    f: float
    o: float

    def signal(self, kelvin: Array | float) -> Array:
        within = np.clip(np.asarray(kelvin, np.float64), _COLDEST_K, self._hottest_k)
        return np.asarray(self.r1 / (self.r2 * (np.exp(self.b / within) - self.f)) - self.o)

    def kelvin(self, signal: Array) -> Floats:
        """A signal that no temperature gives, such as a dead pixel's, reads as the nearer end of the curve."""
        growth = self.r1 / (self.r2 * np.maximum(signal + self.o, 1e-100)) + self.f
        within = np.clip(growth, math.exp(self.b / self._hottest_k), math.exp(self.b / _COLDEST_K))
        return np.asarray(self.b / np.log(within), np.float32)

    @property
    def plausible(self) -> bool:
        scaled = self.r2 > 1e-9 and 1e3 < self.r1 / self.r2 < 1e12
        return scaled and 500 < self.b < 1e4 and 0 < self.f < 3 and abs(self.o) < 1e7

    @property
    def _hottest_k(self) -> float:
        return min(_HOTTEST_K, 0.99 * self.b / math.log(self.f)) if self.f > 1 else _HOTTEST_K  # short of its pole


# Planck's law at 10 micrometres, for cameras that report apparent temperature and keep their own curve to themselves.
LONG_WAVE = PlanckCurve(r1=1e6, r2=1.0, b=1438.8, f=1.0, o=0.0)


@dataclass(frozen=True)
class Conditions:
    """What lies between a surface and the sensor. The defaults change nothing."""

    emissivity: float = 1.0
    reflected_c: float = 20.0
    distance_m: float = 0.0
    air_c: float = 20.0
    humidity_percent: float = 50.0
    window_transmission: float = 1.0
    window_c: float = 20.0
    air_model: tuple[float, float, float, float, float] = (1.9, 0.006569, 0.01262, -0.002276, -0.00667)

    @property
    def air_transmission(self) -> float:
        x, alpha1, alpha2, beta1, beta2 = self.air_model
        t = self.air_c
        water = self.humidity_percent / 100 * math.exp(1.5587 + 0.06939 * t - 0.00027816 * t**2 + 0.00000068455 * t**3)
        first, second = (
            math.exp(min(50.0, -math.sqrt(self.distance_m) * (alpha + beta * math.sqrt(water))))
            for alpha, beta in ((alpha1, beta1), (alpha2, beta2))
        )
        return x * first + (1 - x) * second

    @property
    def objection(self) -> str | None:
        """Why a correction for these conditions cannot be trusted."""
        limits = {
            "emissivity": (0.01, 1),
            "reflected_c": (-ZERO_CELSIUS_K, 3000),
            "distance_m": (0, 20_000),
            "air_c": (-100, 100),
            "humidity_percent": (0, 100),
            "window_transmission": (0.01, 1),
            "window_c": (-ZERO_CELSIUS_K, 3000),
        }
        for name, (low, high) in limits.items():
            if not low <= getattr(self, name) <= high:
                return f"{name} is {getattr(self, name):g}, which is impossible; give --{name.replace('_', '-')}"
        if not MIN_AIR_TRANSMISSION <= self.air_transmission <= 1.01:
            return (
                f"the air model gives a transmission of {self.air_transmission:.2f} over {self.distance_m:g} m at "
                f"{self.air_c:.0f} °C and {self.humidity_percent:.0f} % humidity, and holds only from "
                f"{MIN_AIR_TRANSMISSION} to 1; give --distance-m 0 for apparent temperatures"
            )
        return None


@dataclass(frozen=True)
class PlanckRadiometry:
    """A `Radiometry` for counts that are a curve's signal or, with a scale, apparent temperatures."""

    curve: PlanckCurve
    conditions: Conditions = Conditions()
    scale: LinearScale | None = None

    def kelvin(self, counts: Array) -> Floats:
        signal = self.curve.signal(self.scale.kelvin(counts)) if self.scale else np.asarray(counts, np.float64)
        share, stray = self._path
        return self.curve.kelvin((signal - stray) / share)

    def counts(self, kelvin: float) -> float:
        share, stray = self._path
        signal = share * self.curve.signal(kelvin) + stray
        return self.scale.counts(float(self.curve.kelvin(signal))) if self.scale else float(signal)

    @cached_property
    def _path(self) -> tuple[float, float]:
        """The share of the surface's own signal that arrives, and the signal that everything else adds."""
        given = self.conditions
        air, window = given.air_transmission, given.window_transmission
        from_reflection, from_air, from_window = self.curve.signal(
            np.array([given.reflected_c, given.air_c, given.window_c]) + ZERO_CELSIUS_K
        )
        outside = (1 - given.emissivity) * air * from_reflection + (1 - air) * from_air
        return given.emissivity * air * window, window * outside + (1 - window) * from_window
