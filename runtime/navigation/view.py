"""From a place in the picture to a bearing, a range and a position."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import atan2, degrees, hypot, radians, tan

from msgspec import Struct

from ..targets import Box, Target
from .geometry import Attitude, Position, destination, range_over_water_m, rotate
from .settings import Mounting

_RANGE_TOLERANCE = 0.25  # a range that could be wrong by more than this share is withheld
_NEAR_LEVEL_DEG = 10.0  # further from the horizon, an unknown roll spoils the bearing too


class Identity(Struct, frozen=True):
    """A vessel as its AIS names it."""

    mmsi: int
    name: str | None = None


class Sighting(Struct, frozen=True):
    """Where a target is and how it moves. Each value is None unless it is known."""

    bearing_deg: float | None = None  # true
    range_m: float | None = None  # along the surface
    position: Position | None = None
    relative_bearing_deg: float | None = None  # clockwise from the bow
    range_error_m: float | None = None  # the true range is within this, nine times in ten or more
    course_deg: float | None = None  # over the ground, true
    speed_m_s: float | None = None  # over the ground
    cpa_m: float | None = None  # the range at the closest point of approach
    tcpa_s: float | None = None  # the time to that point; negative once it is past
    ais: Identity | None = None
    no_ais: bool = False  # AIS is being received, and none of it fits this ship


@dataclass(frozen=True)
class Pose:
    """Where a camera was looking from, and how well that is known."""

    mounting: Mounting
    carrier: Attitude
    error_deg: float | None  # of pitch and roll; None if they are not known
    height_m: float | None
    height_error_m: float = 0.0
    heading_known: bool = True  # if not, the carrier's yaw is 0, and bearings are from the bow


@dataclass(frozen=True)
class View:
    """One frame's geometry."""

    position: Position | None
    pose: Pose | None
    size_hw: tuple[int, ...]
    targets: Sequence[Target]
    sightings: Mapping[int, Sighting] = field(default_factory=dict)  # by track
    velocity: tuple[float, float] | None = None  # our own over the ground: north and east, in m/s

    def sight(self, track: int | None, box: Box | None = None) -> Sighting | None:
        """Where that target is. `box` stands in for a place that belongs to no target, and gives a bearing at most."""
        if track is not None and track in self.sightings:
            return self.sightings[track]
        target = next((target for target in self.targets if target.track == track), None)
        box = target.box if target else box
        if self.pose is None or not self.pose.heading_known or box is None:
            return None
        pose, mounting, (rows, columns) = self.pose, self.pose.mounting, self.size_hw
        focal_px = columns / 2 / tan(radians(mounting.horizontal_fov_deg) / 2)
        camera = Attitude(mounting.yaw_deg, -mounting.tilt_deg, mounting.roll_deg)

        def direction(x: float, y: float) -> tuple[float, float]:
            north, east, down = rotate(rotate((focal_px, x - columns / 2, y - rows / 2), camera), pose.carrier)
            return degrees(atan2(east, north)), degrees(atan2(down, hypot(north, east)))

        middle_x, middle_y = box.x + box.w / 2, box.y + box.h / 2
        bearing, depression = direction(middle_x, middle_y)
        bearing = round(bearing % 360, 1) % 360
        if pose.error_deg is None:
            return Sighting(bearing) if abs(depression) <= _NEAR_LEVEL_DEG else None
        if target is None or not target.afloat or pose.height_m is None:
            return Sighting(bearing)

        # The waterline is the side of the box that faces down in the world, however the camera is rolled.
        steps = (0, 1), (0, -1), (1, 0), (-1, 0)
        right, below = max(steps, key=lambda step: direction(middle_x + step[0], middle_y + step[1])[1])
        x, y = middle_x + right * box.w / 2, middle_y + below * box.h / 2
        if not (0 < x < columns and 0 < y < rows):
            return Sighting(bearing)  # cut by the frame
        depression = direction(x, y)[1]
        error_deg = pose.error_deg + degrees(1 / focal_px)
        range_m = range_over_water_m(pose.height_m, depression)
        farthest_m = range_over_water_m(pose.height_m + pose.height_error_m, depression - error_deg)
        # Straight down the range is nearly zero, so there the height sets the scale.
        if (
            range_m is None
            or farthest_m is None
            or farthest_m - range_m > _RANGE_TOLERANCE * max(range_m, pose.height_m)
        ):
            return Sighting(bearing)
        return Sighting(
            bearing, round(range_m, 1), destination(self.position, bearing, range_m) if self.position else None
        )
