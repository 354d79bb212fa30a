"""From a place in the picture to a bearing, a range and a position."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import asin, atan2, degrees, hypot, radians, tan
from typing import Any

import numpy as np
from msgspec import Struct

from ..arrays import Array
from ..targets import Box, Target
from .geometry import Attitude, Horizon, Position, destination, dip_deg, range_over_water_m, rotation
from .settings import Mounting

USUAL_FOV_DEG = 30.0  # assumed where no mounting is given, for what does not depend much on it
_RANGE_TOLERANCE = 0.4  # a range that could be wrong by more than this share is withheld
_NEAR_LEVEL_DEG = 10.0  # further from the horizon, an unknown roll spoils the bearing too
_WATERLINE_PX = 1.0  # the error of a mask's lower edge
_HEAVE = 0.04  # of the camera's height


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

    @property
    def true_bearings(self) -> bool:
        return self.heading_known and self.mounting.yaw_deg is not None

    def axes(self, carrier: Attitude) -> Array:
        """The matrix from the camera's forward, right and down to north, east and down."""
        mounted = Attitude(self.mounting.yaw_deg or 0, -self.mounting.tilt_deg, self.mounting.roll_deg)
        return np.asarray(np.array(rotation(carrier)) @ rotation(mounted))


def focal_px(fov_deg: float, width: int) -> float:
    return width / 2 / tan(radians(fov_deg) / 2)


def camera_level(
    horizon: Horizon, size_hw: tuple[int, ...], fov_deg: float, height_m: float | None = None, inverted: bool = False
) -> tuple[float, float]:
    """The camera's tilt (downwards) and roll (right side down) in degrees, from the horizon alone."""
    rows, columns = size_hw
    sign = -1 if inverted else 1
    ahead, right = sign * (rows / 2 - horizon.row(columns / 2)) / focal_px(fov_deg, columns), -sign * horizon.slope
    return degrees(asin(ahead / hypot(ahead, right, 1))) + dip_deg(height_m or 0), degrees(atan2(right, sign))


def camera_rays(pose: Pose, size_hw: tuple[int, ...], level: tuple[float, float] | None = None) -> Array:
    """The matrix from a pixel's (x, y, 1) to north, east and down. `level` is a tilt and roll that beat the pose's."""
    rows, columns = size_hw
    axes, focal = pose.axes(pose.carrier), focal_px(pose.mounting.horizontal_fov_deg, columns)
    if level:
        axes = np.array(rotation(Attitude(degrees(atan2(axes[1, 0], axes[0, 0])), -level[0], level[1])))
    return np.asarray(axes @ ((0, 0, 1), (1 / focal, 0, -columns / 2 / focal), (0, 1 / focal, -rows / 2 / focal)))


@dataclass(frozen=True)
class View:
    """One frame's geometry."""

    position: Position | None
    pose: Pose | None
    size_hw: tuple[int, ...]
    targets: Sequence[Target]
    sightings: Mapping[int, Sighting] = field(default_factory=dict)  # by track
    velocity: tuple[float, float] | None = None  # our own over the ground: north and east, in m/s
    horizon: Horizon | None = None

    def sight(self, track: int | None, box: Box | None = None) -> Sighting | None:
        """Where that target is. `box` stands in for a place that belongs to no target, and gives a bearing at most."""
        if self.pose is None or track in self.sightings:
            return self.sightings.get(track or 0)
        target = next((target for target in self.targets if target.track == track), None)
        if target is None:
            return self.sighting(box) if box else None
        return self.sighting(target.box, self.range_m(target.box) if target.has_waterline else None)

    def sighting(self, box: Box, ranged: tuple[float, float] | None = None, **motion: Any) -> Sighting | None:
        """Of a box, with its range and that range's error if they are known. None if nothing is known."""
        if (pose := self.pose) is None:
            return None
        azimuth, depression = self.direction(box.x + box.w / 2, box.y + box.h / 2)
        levelled = self.horizon or pose.error_deg is not None or abs(depression) <= _NEAR_LEVEL_DEG
        aimed = levelled and pose.mounting.yaw_deg is not None
        bearing = round(azimuth % 360, 1) % 360 if aimed and pose.heading_known else None
        from_bow = aimed and pose.mounting.platform == "vehicle"
        relative = round((azimuth - pose.carrier.yaw) % 360, 1) % 360 if from_bow else None
        if ranged is None:
            return None if bearing is relative is None else Sighting(bearing, relative_bearing_deg=relative)
        position = destination(self.position, bearing, ranged[0]) if self.position and bearing is not None else None
        return Sighting(bearing, round(ranged[0], 1), position, relative, round(ranged[1], 1), **motion)

    def direction(self, x: float, y: float) -> tuple[float, float]:
        """A pixel's azimuth and its angle below level, in degrees. There must be a pose."""
        north, east, down = [across * x + below * y + rest for across, below, rest in self._rays]
        return degrees(atan2(east, north)), degrees(atan2(down, hypot(north, east)))

    @cached_property
    def down(self) -> tuple[float, float]:
        """Which way the world's down runs in the picture, however the camera is rolled. There must be a pose."""
        x, y, _ = self._rays[2]
        length = hypot(x, y)
        return (x / length, y / length) if length > 1e-9 else (0.0, 1.0)

    def range_m(self, box: Box, depth_px: float | None = None) -> tuple[float, float] | None:
        """The range of a waterline, and its error. It lies `depth_px` down from the box's middle, or on its side."""
        pose, (rows, columns) = self.pose, self.size_hw
        if pose is None or pose.height_m is None:
            return None
        right, below = self.down
        middle_x, middle_y = box.x + box.w / 2, box.y + box.h / 2
        side_px, middle, extent = (
            (box.h / 2, middle_y, rows) if abs(below) >= abs(right) else (box.w / 2, middle_x, columns)
        )
        if not 0 < middle + (side_px if max(right, below, key=abs) > 0 else -side_px) < extent:
            return None  # cut by the frame
        pixel_deg = degrees(1 / focal_px(pose.mounting.horizontal_fov_deg, columns))
        level_error_deg = self.horizon.error_px * pixel_deg if self.horizon else pose.error_deg
        if level_error_deg is None:
            return None
        depth_px = side_px if depth_px is None else depth_px
        depression = self.direction(middle_x + right * depth_px, middle_y + below * depth_px)[1]
        range_m = range_over_water_m(pose.height_m, depression)
        highest_m = pose.height_m + max(pose.height_error_m, _HEAVE * pose.height_m)
        farthest_m = range_over_water_m(highest_m, depression - level_error_deg - _WATERLINE_PX * pixel_deg)
        if range_m is None or farthest_m is None:
            return None
        # Straight down the range is nearly zero, so there the height sets the scale.
        return (
            (range_m, farthest_m - range_m)
            if farthest_m - range_m <= _RANGE_TOLERANCE * max(range_m, pose.height_m)
            else None
        )

    @cached_property
    def rays(self) -> Array:
        """See `camera_rays`. There must be a pose."""
        pose = self.pose
        assert pose
        fov_deg, inverted = pose.mounting.horizontal_fov_deg, pose.mounting.inverted
        level = self.horizon and camera_level(self.horizon, self.size_hw, fov_deg, pose.height_m, inverted)
        return camera_rays(pose, self.size_hw, level)

    @cached_property
    def _rays(self) -> list[list[float]]:
        rows: list[list[float]] = self.rays.tolist()
        return rows
