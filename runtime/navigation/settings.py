"""How a camera is mounted."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class Mounting(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The angles are from true north and the horizon ("fixed"), the bow and deck ("vehicle"), or the gimbal's head."""

    platform: Literal["fixed", "vehicle", "gimbal"] = "vehicle"
    horizontal_fov_deg: Annotated[float, Meta(ge=0.5, le=150)]
    yaw_deg: Annotated[float, Meta(ge=-360, le=360)] | None = (
        None  # clockwise; without it there are ranges, but no bearings
    )
    tilt_deg: Annotated[float, Meta(ge=-90, le=90)] = 0.0  # downwards
    roll_deg: Annotated[float, Meta(ge=-180, le=180)] = 0.0  # right side down
    pointing_error_deg: Annotated[float, Meta(gt=0, le=10)] = 0.5
    height_m: Annotated[float, Meta(gt=0, le=20_000)] | None = None  # above the water; None takes it from an autopilot
    water_level_m: Annotated[float, Meta(ge=-500, le=6000)] | None = None  # above sea level, for flying over a lake
    latitude: Annotated[float, Meta(ge=-90, le=90)] | None = None  # of a fixed camera
    longitude: Annotated[float, Meta(ge=-180, le=180)] | None = None

    def __post_init__(self) -> None:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("give both latitude and longitude, or neither")
        if self.latitude is not None and self.platform != "fixed":
            raise ValueError(
                'latitude and longitude are for platform = "fixed"; a moving camera reads them from a port'
            )

    @property
    def inverted(self) -> bool:
        return abs(self.roll_deg) > 90
