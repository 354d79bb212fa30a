"""Following targets from frame to frame."""

from .horizon import Horizon
from .motion import UNKNOWN, Motion
from .tracker import Tracker

__all__ = ["UNKNOWN", "Horizon", "Motion", "Tracker"]
