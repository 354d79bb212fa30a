"""What the vehicle's instruments last said, and for how long that may be believed."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from math import hypot
from typing import Generic, TypeVar

from ..frame import Frame
from ..targets import Target
from .geometry import Attitude, Position
from .settings import Mounting
from .view import Pose, View

T = TypeVar("T")
Clock = Callable[[], float]

_HISTORY = 32  # enough to reach back to the moment a frame was taken
_ALTITUDE_ERROR_M = 5.0  # of an autopilot's height above sea level
_RATE_SPAN_S = 1.5  # readings further apart say nothing about how fast a deck rolls
_TIMING_ERROR_S = 0.05  # the delays of camera and instrument are not known better


class Measurement(Generic[T]):
    """One quantity's recent values. One thread writes; any may read."""

    def __init__(self, clock: Clock, fresh_s: float) -> None:
        self._clock, self._fresh_s = clock, fresh_s
        self._history: tuple[tuple[float, T], ...] = ()

    def set(self, value: T) -> None:
        now = self._clock()
        # Values that arrive in one read cannot be told apart in time, so the last stands for them all.
        self._history = (*(old for old in self._history[-_HISTORY:] if now - old[0] > 0.005), (now, value))

    @property
    def ever(self) -> bool:
        return bool(self._history)

    def nearest(self, age_s: float = 0.0) -> list[tuple[float, T]]:
        """(Seconds since it came, value) around the moment `age_s` ago, nearest first; empty if none is fresh."""
        moment = self._clock() - age_s
        samples = sorted(((moment - at, value) for at, value in self._history), key=lambda sample: abs(sample[0]))
        return samples if samples and abs(samples[0][0]) <= self._fresh_s else []

    def get(self, age_s: float = 0.0) -> T | None:
        return next((value for _, value in self.nearest(age_s)), None)


class Navigation:
    """Filled by the links, read by every camera."""

    def __init__(self, clock: Clock = time.monotonic) -> None:
        self.position = Measurement[Position](clock, fresh_s=5.0)
        self.altitude_m = Measurement[float](clock, fresh_s=2.0)
        self.heading_deg = Measurement[float](clock, fresh_s=1.5)  # true
        self.gyro_deg = Measurement[float](clock, fresh_s=1.5)  # the heading again, if it owes nothing to a magnet
        self.variation_deg = Measurement[float](clock, fresh_s=600.0)
        self.attitude = Measurement[Attitude](clock, fresh_s=0.5)  # pitch and roll; the yaw is in the heading
        self.gimbal = Measurement[Attitude](clock, fresh_s=0.5)  # from north and the horizon
        self.satellite_time = Measurement[datetime](clock, fresh_s=3600.0)

    def utc(self) -> datetime | None:
        """The time by satellite, which a board with no network and no clock battery has no other way to know."""
        return next((utc + timedelta(seconds=since_s) for since_s, utc in self.satellite_time.nearest()), None)

    def view(self, mounting: Mounting | None, frame: Frame, targets: Sequence[Target], age_s: float = 0.0) -> View:
        """The geometry of a frame taken `age_s` ago."""
        position = self.position.get(age_s)
        if mounting and mounting.latitude is not None and mounting.longitude is not None:
            position = Position(mounting.latitude, mounting.longitude)
        return View(position, self._pose(mounting, age_s) if mounting else None, frame.counts.shape, targets)

    def _pose(self, mounting: Mounting, age_s: float) -> Pose | None:
        if mounting.platform == "fixed":
            return Pose(mounting, Attitude(0, 0, 0), mounting.pointing_error_deg, mounting.height_m)
        samples = (self.gimbal if mounting.platform == "gimbal" else self.attitude).nearest(age_s)
        carrier = samples[0][1] if samples else Attitude(0, 0, 0)
        if mounting.platform == "vehicle":
            heading = self.heading_deg.get(age_s)
            if heading is None:
                return None
            carrier = carrier._replace(yaw=heading)
        elif not samples:
            return None

        error_deg = None
        if len(samples) > 1 and abs(samples[1][0]) <= _RATE_SPAN_S:
            # A rolling deck has moved on since the reading, about as fast as it moved between two readings.
            (since_s, one), (other_since_s, other) = samples[:2]
            rate = hypot(one.pitch - other.pitch, one.roll - other.roll) / abs(since_s - other_since_s)
            error_deg = mounting.pointing_error_deg + rate * (abs(since_s) + _TIMING_ERROR_S)
        altitude_m = self.altitude_m.get(age_s)
        if mounting.height_m is None and altitude_m is not None:
            return Pose(mounting, carrier, error_deg, altitude_m - mounting.water_level_m, _ALTITUDE_ERROR_M)
        return Pose(mounting, carrier, error_deg, mounting.height_m)
