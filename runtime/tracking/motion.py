"""How the picture moved since the frame before, because the camera did."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array
from ..targets import Box


@dataclass(frozen=True)
class Motion:
    homography: Array = field(default_factory=lambda: np.eye(3))  # from the last frame's (x, y, 1) to this frame's

    def moved(self, box: Box) -> Box:
        """Where something that stood still in that box is now."""
        x, y, scale = self.homography @ (box.x + box.w / 2, box.y + box.h / 2, 1)
        return box._replace(x=round(x / scale - box.w / 2), y=round(y / scale - box.h / 2))


UNKNOWN = Motion()
