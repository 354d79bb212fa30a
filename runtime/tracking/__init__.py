"""Following targets from frame to frame."""

from .horizon import Horizon, find_horizon
from .motion import UNKNOWN, Motion
from .tracker import Tracker

__all__ = ["UNKNOWN", "Horizon", "Motion", "Tracker", "find_horizon"]
