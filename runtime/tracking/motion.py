"""How the picture moved since the frame before, because the camera did."""

from dataclasses import dataclass, field
from math import inf

import numpy as np

from ..arrays import Array
from ..targets import Box

MEASURED_PX = 3.0  # with a larger error, the motion is a guess


@dataclass(frozen=True)
class Motion:
    homography: Array = field(default_factory=lambda: np.eye(3))  # from the last frame's (x, y, 1) to this frame's
    error_px: float = inf
    rays: Array | None = None  # from this frame's (x, y, 1) to north, east and down, if the heading is known
    zoom: float = 1.0  # the picture's growth

    def moved(self, box: Box) -> Box:
        """Where something that stood still in that box is now."""
        x, y, scale = (self.homography @ (box.x + box.w / 2, box.y + box.h / 2, 1)).tolist()
        scale = max(scale, 0.01)  # what has turned behind the camera stays far outside the frame
        return box._replace(x=round(x / scale - box.w / 2), y=round(y / scale - box.h / 2))


UNKNOWN = Motion()
