"""Where we are, where the camera points, and so where a target is."""

from .geometry import Position
from .state import Navigation
from .view import Sighting, View

__all__ = ["Navigation", "Position", "Sighting", "View"]
