"""What the frames themselves say about a camera and its engine."""

from math import inf

import cv2
import numpy as np

from ..arrays import Array
from ..frame import Frame
from ..targets import Observation

BLINDED_AFTER_S = 10.0
_LOOK_EVERY_S = 1.0
_BLOCKS_WH = (16, 12)


class PictureHealth:
    """Runs on the frames' own clock, so a recording shows the same faults as the camera did."""

    def __init__(self, contacts_only: bool) -> None:
        self._contacts_only = contacts_only
        self._looked_s = -inf
        self._blank_since_s = inf

    def observe(self, frame: Frame, has_targets: bool, engine_fault: str | None) -> list[Observation]:
        if has_targets or frame.still:
            self._blank_since_s = inf
        elif abs(frame.time_s - self._looked_s) >= _LOOK_EVERY_S:
            self._looked_s = frame.time_s
            self._blank_since_s = min(self._blank_since_s, frame.time_s) if _is_blank(frame.counts) else inf
        blinded = frame.time_s - self._blank_since_s >= BLINDED_AFTER_S
        unmeasured = frame.radiometry is None and not self._contacts_only
        return [
            Observation("engine_failed", engine_fault is not None, detail=engine_fault or ""),
            Observation("camera_frozen", frame.frozen, detail="the picture does not change"),
            Observation("camera_blinded", blinded, detail="no contrast: check the lens"),
            Observation("no_temperatures", unmeasured, detail="contacts only"),
        ]


def _is_blank(counts: Array) -> bool:
    """Whether the parts of the picture differ by no more than neighbouring pixels do: covered, iced or saturated."""
    values = counts.astype(np.float32)
    noise = float(np.median(np.abs(values[::4, :-1:4] - values[::4, 1::4])))
    low, high = np.percentile(cv2.resize(values, _BLOCKS_WH, interpolation=cv2.INTER_AREA), (3, 97))
    return bool(high - low <= max(noise, 1e-4 if counts.dtype.kind == "f" else 1.0))
