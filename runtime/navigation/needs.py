"""What a camera still lacks for a bearing, a range and a position."""

from typing import Literal, NamedTuple

from ..targets import Observation
from .settings import Mounting
from .state import Navigation

_PATIENCE_S = 15.0


class Lack(NamedTuple):
    what: str
    spoils: Literal["bearing", "range", "position"]
    remedy: str


YAW = Lack("yaw_deg", "bearing", "Set it under [mounting]: where the camera looks, in degrees clockwise from the bow.")
HEADING = Lack("heading", "bearing", "Connect a compass, such as one that sends HDT or HDG, or an autopilot.")
VARIATION = Lack("magnetic variation", "bearing", "The compass is magnetic. A GPS position gives the variation.")
GIMBAL = Lack("gimbal attitude", "bearing", 'The gimbal must report it over MAVLink, or set platform = "vehicle".')
HEIGHT = Lack("height", "range", "Set height_m under [mounting], or connect an autopilot that has a GPS fix.")
WATER = Lack("water level", "range", "Take-off was not at sea level. Set water_level_m under [mounting]; the sea is 0.")
LEVEL = Lack("horizon or attitude", "range", "Keep the open horizon in view, or connect a sensor of pitch and roll.")
FIX = Lack("own position", "position", "Connect a GPS receiver, or an autopilot that has a fix.")
PLACE = Lack("latitude and longitude", "position", "Set them under [mounting], or connect a GPS receiver.")
_LACKS = YAW, HEADING, VARIATION, GIMBAL, HEIGHT, WATER, LEVEL, FIX, PLACE


def lacking(navigation: Navigation, mounting: Mounting, *, horizon: bool) -> list[Lack]:
    """`horizon` is whether the camera sees it."""
    fixed, vehicle = mounting.platform == "fixed", mounting.platform == "vehicle"
    no_heading = vehicle and navigation.heading_deg.get() is None
    no_height = navigation.height(mounting) is None
    no_position = mounting.latitude is None and navigation.position.get() is None
    flying = not fixed and navigation.altitude.get() is not None
    missing = {
        YAW: mounting.yaw_deg is None,
        HEADING: no_heading and not navigation.needs_variation,
        VARIATION: no_heading and navigation.needs_variation,
        GIMBAL: mounting.platform == "gimbal" and navigation.gimbal.get() is None,
        HEIGHT: no_height and not flying,
        WATER: no_height and flying,
        LEVEL: vehicle and not horizon and navigation.attitude.get() is None,
        FIX: no_position and not fixed,
        PLACE: no_position and fixed,
    }
    return [lack for lack in _LACKS if missing[lack]]


class InputCheck:
    """For one live camera: an alert for each input that it has lacked for a while."""

    def __init__(self, navigation: Navigation, mounting: Mounting | None) -> None:
        self._navigation, self._mounting = navigation, mounting
        self._since_s: dict[Lack, float] = {}

    def observe(self, now: float, *, horizon: bool) -> list[Observation]:
        navigation, mounting = self._navigation, self._mounting
        if mounting is None:
            return []
        lacks = lacking(navigation, mounting, horizon=horizon)
        if YAW in lacks and HEADING in lacks and not navigation.position.ever:  # fitted for ranges alone
            lacks = [lack for lack in lacks if lack.spoils == "range"]
        self._since_s = {lack: self._since_s.get(lack, now) for lack in lacks}
        overdue = {lack for lack, since_s in self._since_s.items() if now - since_s >= _PATIENCE_S}
        if navigation.position.ever:  # then navigation_lost says it
            overdue.discard(FIX)
        return [
            Observation("input_missing", lack in overdue, number, detail=f"no {lack.what}, so no {lack.spoils}")
            for number, lack in enumerate(_LACKS, 1)
        ]
