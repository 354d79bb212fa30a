"""Angles and distances on a round earth."""

from math import acos, asin, atan2, cos, degrees, radians, sin, sqrt
from typing import NamedTuple

from msgspec import Struct

EARTH_RADIUS_M = 6_371_000.0
METRES_PER_MILE = 1852.0
_REFRACTED_RADIUS_M = EARTH_RADIUS_M / (1 - 0.13)  # ordinary air bends light along the sea, which flattens it

Vector = tuple[float, float, float]  # forward (or north), right (or east), down


class Position(Struct, frozen=True):
    """In degrees, north and east positive."""

    latitude: float
    longitude: float


class Attitude(NamedTuple):
    """In degrees: clockwise, nose up, right side down."""

    yaw: float
    pitch: float
    roll: float


class Horizon(NamedTuple):
    """In source pixels. Rows count from the top edge of the frame, as those of boxes do."""

    left: float  # its row at the first column
    right: float  # and at the last
    width: int
    confidence: float = 1.0  # the share of its length along which it is seen
    error_px: float = 0.5

    @property
    def slope(self) -> float:
        return (self.right - self.left) / (self.width - 1)

    def row(self, x: float) -> float:
        return self.left + self.slope * (x - 0.5)


def rotation(attitude: Attitude) -> tuple[Vector, Vector, Vector]:
    """The rows of the matrix from the axes of a body with this attitude to the axes that it is measured in."""
    yaw, pitch, roll = map(radians, attitude)
    cy, sy, cp, sp, cr, sr = cos(yaw), sin(yaw), cos(pitch), sin(pitch), cos(roll), sin(roll)
    return (
        (cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr),
        (sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr),
        (-sp, cp * sr, cp * cr),
    )


def dip_deg(height_m: float) -> float:
    """How far the horizon lies below level."""
    return degrees(acos(_REFRACTED_RADIUS_M / (_REFRACTED_RADIUS_M + max(0.0, height_m))))


def range_over_water_m(height_m: float, depression_deg: float) -> float | None:
    """How far along the surface a line of sight meets the water; None if it passes over the horizon."""
    radius, depression = _REFRACTED_RADIUS_M, radians(depression_deg)
    if height_m <= 0 or depression_deg <= dip_deg(height_m):
        return None
    reach = (radius + height_m) * sin(depression)
    slant = reach - sqrt(max(0.0, reach**2 - height_m * (2 * radius + height_m)))
    return radius * asin(slant * cos(depression) / radius)


def destination(start: Position, bearing_deg: float, range_m: float) -> Position:
    """The end of a great-circle leg."""
    latitude, bearing, arc = radians(start.latitude), radians(bearing_deg), range_m / EARTH_RADIUS_M
    rise = max(-1.0, min(1.0, sin(latitude) * cos(arc) + cos(latitude) * sin(arc) * cos(bearing)))
    east = atan2(sin(bearing) * sin(arc) * cos(latitude), cos(arc) - sin(latitude) * rise)
    return Position(round(degrees(asin(rise)), 6), round((start.longitude + degrees(east) + 180) % 360 - 180, 6))
