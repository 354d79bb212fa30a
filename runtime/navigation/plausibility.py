"""What a vessel cannot do between two readings. The limits grow with the time, so a true change is soon believed."""

from math import cos, hypot, radians

from .geometry import EARTH_RADIUS_M, Position
from .state import turn_deg


def could_move(old: Position, new: Position, elapsed_s: float) -> bool:
    east_deg = turn_deg(old.longitude, new.longitude) * cos(radians(old.latitude))
    return radians(hypot(new.latitude - old.latitude, east_deg)) * EARTH_RADIUS_M <= 200 + 150 * elapsed_s


def could_turn(old_deg: float, new_deg: float, elapsed_s: float) -> bool:
    return abs(turn_deg(old_deg, new_deg)) <= 5 + 60 * elapsed_s
