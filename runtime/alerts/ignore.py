"""The parts of one camera's picture that raise nothing."""

from collections.abc import Iterable

import cv2
import numpy as np

from ...common.errors import InputError
from ..arrays import Array
from ..frame import Frame
from ..targets import Box, Observation
from .settings import IgnoreZone


class _Zone:
    def __init__(self, number: int, settings: IgnoreZone) -> None:
        self.number, self.kinds = number, settings.kinds
        self.corners = np.array(settings.corners, np.int32)
        self._bounds = Box(*cv2.boundingRect(self.corners))

    def pixels_in(self, box: Box) -> int:
        if not self._bounds.overlap(box):
            return 0
        inside = np.zeros((box.h, box.w), np.uint8)
        cv2.fillPoly(inside, [self.corners], (1,), offset=(-int(box.x), -int(box.y)))
        return cv2.countNonZero(inside)


class IgnoreZones:
    """They are drawn for the size of the first frame, and apply to no other size in a sequence."""

    def __init__(self, zones: Iterable[IgnoreZone], camera: str) -> None:
        self._zones = [_Zone(number, zone) for number, zone in enumerate(zones, 1) if zone.camera in (None, camera)]
        self._applied = self._zones
        self._size_wh: tuple[int, ...] | None = None
        self._outside = ""

    @property
    def outlines(self) -> list[Array]:
        """The corners (n, 2) of each zone that applies now."""
        return [zone.corners for zone in self._applied]

    def covers(self, kind: str, box: Box | None) -> bool:
        """Mostly inside, and not merely centred there: a fire that spreads out of a zone must still be raised."""
        return box is not None and any(
            kind in zone.kinds and 2 * zone.pixels_in(box) > box.area for zone in self._applied
        )

    def fit(self, frame: Frame, live: bool) -> list[Observation]:
        """Check the zones against a frame. A live watch goes on with a wrong zone, and says so."""
        if not self._zones:
            return []
        size_wh = width, height = frame.counts.shape[::-1]
        if self._size_wh is None:
            outside = [zone.number for zone in self._zones if not zone.pixels_in(Box(0, 0, width, height))]
            self._outside = f"ignore zone {outside[0]} lies outside the {width}x{height} frame" if outside else ""
            if outside and not live:
                raise InputError(
                    f"In [[alerts.ignore]], {self._outside}. Give it in pixels from the frame's top left corner, "
                    "or name the camera that it is for."
                )
            self._size_wh = size_wh
        resized = size_wh != self._size_wh and not frame.still
        self._applied = [] if resized else self._zones
        fault = "frame size changed from {}x{} to {}x{}".format(*self._size_wh, *size_wh) if resized else self._outside
        return [Observation("ignore_zones_off", bool(fault), detail=fault)]
