"""What the vehicle's instruments last said, and for how long that may be believed."""

import logging
import time
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from math import hypot
from typing import NamedTuple

from ..frame import Frame
from ..targets import Target
from .geometry import Attitude, Position
from .magnetic import variation_deg
from .measurement import Clock, Instrument, Measurement
from .settings import Mounting
from .traffic import Traffic
from .view import Pose, View

__all__ = ["Altitude", "Clock", "Navigation", "turn_deg"]

log = logging.getLogger(__name__)

_ALTITUDE_ERROR_M = 5.0  # of an autopilot's height above sea level
_HOME_SHARE = 0.1  # of the altitude: up to here, it matters little whether the water is the sea or lies at home
_RATE_SPAN_S = 1.5  # readings further apart say nothing about how fast a deck rolls
_TIMING_ERROR_S = 0.05  # the delays of camera and instrument are not known better
# Receivers slip by 1024 weeks, nearly 20 years, when their week number rolls over. Before a fix, some count from 1970.
_EARLIEST = datetime(2026, 1, 1, tzinfo=timezone.utc)
_FURTHEST_AHEAD = timedelta(days=15 * 365)


class Altitude(NamedTuple):
    above_sea_m: float
    above_home_m: float  # home is where the aircraft took off


def turn_deg(start_deg: float, end_deg: float) -> float:
    """The shorter way round, clockwise positive."""
    return (end_deg - start_deg + 180) % 360 - 180


class Navigation:
    """Filled by the links, read by every camera."""

    def __init__(self, clock: Clock = time.monotonic) -> None:
        self.clock = clock
        self.position = Measurement[Position](clock, 5.0, "position")
        self.velocity = Measurement[tuple[float, float]](clock, 5.0)  # over the ground: north and east, in m/s
        self.altitude = Measurement[Altitude](clock, 2.0)
        self.heading_deg = Measurement[float](clock, 1.5, "heading")  # true
        self.variation_deg = Measurement[float](clock, 600.0)
        self.attitude = Measurement[Attitude](clock, 0.5, "attitude")  # pitch and roll; the yaw is in the heading
        self.gimbal = Measurement[Attitude](clock, 0.5, "gimbal's attitude")  # from north and the horizon
        self.satellite_time = Measurement[datetime](clock, 3600.0)
        self.traffic = Traffic(clock)
        self.system_id: int | None = None  # of the vehicle's autopilot, for links that do not pass through it
        self.wrong_date: str | None = None
        self.needs_variation = False  # a magnetic heading comes, and cannot be made true

    def utc(self) -> datetime | None:
        """The time by satellite, which a board with no network and no clock battery has no other way to know."""
        return next((utc + timedelta(seconds=since_s) for since_s, utc in self.satellite_time.nearest()), None)

    def set_time(self, utc: datetime, instrument: Instrument) -> None:
        if _EARLIEST <= utc <= max(_EARLIEST, datetime.now(timezone.utc)) + _FURTHEST_AHEAD:
            self.satellite_time.set(utc, instrument, lambda old, new, _: abs((new - old).total_seconds()) < 7200)
        elif not self.wrong_date:
            self.wrong_date = f"The date {utc:%Y-%m-%d} from {instrument.name} cannot be right, so it is not used."
            log.warning(self.wrong_date)

    def true_heading_deg(self, magnetic_deg: float, stated_deg: float | None = None) -> float | None:
        """Instruments that do not know the variation often state it as 0, so any other figure goes before that."""
        variation = stated_deg or self.variation_deg.get()
        if not variation and (position := self.position.latest):
            variation = variation_deg(position, self.utc() or max(_EARLIEST, datetime.now(timezone.utc)))
        variation = variation or stated_deg
        self.needs_variation = variation is None
        return None if variation is None else (magnetic_deg + variation) % 360

    def height(self, mounting: Mounting, age_s: float = 0.0) -> tuple[float, float] | None:
        """The camera's height above the water and its error, in metres."""
        if mounting.height_m is not None:
            return mounting.height_m, 0.0
        altitude = None if mounting.platform == "fixed" else self.altitude.get(age_s)
        if altitude is None:
            return None
        if mounting.water_level_m is not None:
            return altitude.above_sea_m - mounting.water_level_m, _ALTITUDE_ERROR_M
        # A start high above the sea is from a cliff or from the shore of a lake, and nothing tells the two apart.
        home_m = abs(altitude.above_sea_m - altitude.above_home_m)
        if home_m > _ALTITUDE_ERROR_M + _HOME_SHARE * altitude.above_sea_m:
            return None
        return altitude.above_sea_m, max(_ALTITUDE_ERROR_M, home_m)

    def view(self, mounting: Mounting | None, frame: Frame, targets: Sequence[Target], age_s: float = 0.0) -> View:
        """The geometry of a frame taken `age_s` ago."""
        position, velocity = self.position.get(age_s), self.velocity.get(age_s)
        if mounting and mounting.platform == "fixed":
            velocity = 0.0, 0.0
            if mounting.latitude is not None and mounting.longitude is not None:
                position = Position(mounting.latitude, mounting.longitude)
        pose = self._pose(mounting, age_s) if mounting else None
        return View(position, pose, frame.counts.shape, targets, velocity=velocity)

    def _pose(self, mounting: Mounting, age_s: float) -> Pose | None:
        height_m, height_error_m = self.height(mounting, age_s) or (None, 0.0)
        if mounting.platform == "fixed":
            return Pose(mounting, Attitude(0, 0, 0), mounting.pointing_error_deg, height_m)
        samples = (self.gimbal if mounting.platform == "gimbal" else self.attitude).nearest(age_s)
        if mounting.platform == "gimbal" and not samples:
            return None
        carrier = samples[0][1] if samples else Attitude(0, 0, 0)
        heading = carrier.yaw if mounting.platform == "gimbal" else self._heading_deg(age_s)

        error_deg = None
        if len(samples) > 1 and abs(samples[1][0]) <= _RATE_SPAN_S:
            # A rolling deck has moved on since the reading, about as fast as it moved between two readings.
            (since_s, one), (other_since_s, other) = samples[:2]
            rate = hypot(one.pitch - other.pitch, one.roll - other.roll) / abs(since_s - other_since_s)
            error_deg = mounting.pointing_error_deg + rate * (abs(since_s) + _TIMING_ERROR_S)
        carrier = carrier._replace(yaw=heading or 0.0)
        return Pose(mounting, carrier, error_deg, height_m, height_error_m, heading_known=heading is not None)

    def _heading_deg(self, age_s: float) -> float | None:
        """Between the readings on either side of that moment, if there are two."""
        samples = self.heading_deg.nearest(age_s)
        if not samples:
            return None
        since_s, heading = samples[0]
        for other_since_s, other in samples[1:3]:
            if since_s * other_since_s < 0 and abs(other_since_s) <= _RATE_SPAN_S:
                return (heading + turn_deg(heading, other) * since_s / (since_s - other_since_s)) % 360
        return heading
