"""What the frames themselves say about a camera and its engine."""

from math import inf

import cv2
import numpy as np

from ..arrays import Array
from ..frame import Frame
from ..targets import Observation

FAULT_AFTER_S = 7.0  # longer than any shutter, and soon enough for an alert within 10 s
_LOOK_EVERY_S = 0.95
_BLOCKS_WH = (16, 12)
_TEXT_SHARE = 0.15  # of the blocks: on-screen text changes no more of them
_X, _Y = (axis.ravel() for axis in np.meshgrid(*(np.linspace(-1, 1, count) for count in _BLOCKS_WH)))
_SHADING = np.c_[_X**0, _X, _Y, _X**2, _X * _Y, _Y**2, _X**4, (_X * _Y) ** 2, _Y**4]
_FIT_SHADING = np.linalg.pinv(_SHADING)


class _Spell:
    """How long something has been true without a break."""

    def __init__(self) -> None:
        self._since_s = inf

    def note(self, true: bool, now: float) -> None:
        self._since_s = min(self._since_s, now) if true else inf

    def too_long(self, now: float) -> bool:
        return now - self._since_s >= FAULT_AFTER_S


class PictureHealth:
    """Runs on the frames' own clock, so a recording shows the same faults as the camera did."""

    def __init__(self, contacts_only: bool) -> None:
        self._contacts_only = contacts_only
        self._looked_s = self._reference_s = -inf
        self._blank, self._spoilt, self._stuck = _Spell(), _Spell(), _Spell()
        self._reference: Array = np.empty((0, 0))
        self._changed = np.zeros(_BLOCKS_WH[::-1], np.bool_)  # the blocks that have differed from it

    def observe(self, frame: Frame, has_targets: bool, engine_fault: str | None) -> list[Observation]:
        now = frame.time_s
        self._spoilt.note(frame.ffc, now)
        if has_targets or frame.still:
            self._blank.note(False, now)
        if not frame.still and abs(now - self._looked_s) >= _LOOK_EVERY_S:
            self._looked_s = now
            self._blank.note(not has_targets and _is_blank(frame.counts), now)
            self._compare(frame)
        unmeasured = frame.radiometry is None and not self._contacts_only
        stuck = frame.frozen or self._stuck.too_long(now)
        cause = "the picture does not change" if stuck else "the shutter does not finish"
        return [
            Observation("engine_failed", engine_fault is not None, detail=engine_fault or ""),
            Observation("camera_frozen", stuck or self._spoilt.too_long(now), detail=cause),
            Observation("camera_blinded", self._blank.too_long(now), detail="no contrast: check the lens"),
            Observation("no_temperatures", unmeasured, detail="contacts only"),
        ]

    def _compare(self, frame: Frame) -> None:
        """A sensor's noise never stands still. If it does everywhere but in a few blocks, those are on-screen text."""
        counts = frame.counts
        if counts.shape == self._reference.shape:
            differs = (counts != self._reference).view(np.uint8) * np.uint8(255)
            self._changed |= cv2.resize(differs, _BLOCKS_WH, interpolation=cv2.INTER_AREA) > 8
            left, right = self._reference[::4, :-1:4], self._reference[::4, 1::4]
            grainy = cv2.resize((left != right).astype(np.float32), _BLOCKS_WH, interpolation=cv2.INTER_AREA) > 0.1
            if grainy.any() and self._changed[grainy].mean() <= _TEXT_SHARE:
                self._stuck.note(True, self._reference_s)
                return
        self._reference, self._reference_s = counts, frame.time_s
        self._changed[:] = False
        self._stuck.note(False, frame.time_s)


def _is_blank(counts: Array) -> bool:
    """Whether the picture holds nothing but noise and the lens's own shading: covered, iced or saturated."""
    values = counts.astype(np.float32)
    noise = float(np.median(np.abs(values[::4, :-1:4] - values[::4, 1::4]))) if min(values.shape) > 1 else 0.0
    noise = max(noise, 1e-4 if counts.dtype.kind == "f" else 1.0)
    blocks = cv2.resize(values, _BLOCKS_WH, interpolation=cv2.INTER_AREA).ravel()
    if _range(blocks) <= noise:
        return True
    shading = _SHADING @ (_FIT_SHADING @ blocks)
    if _range(blocks - shading) > max(noise, 0.08 * _range(shading)):
        return False
    # A clear sky or a calm sea changes from top to bottom. Shading is a bowl, or a faint slope across the picture.
    rows = shading.reshape(_BLOCKS_WH[::-1])
    across, down = rows.mean(axis=0), rows.mean(axis=1)
    bowl = abs(across[0] + across[-1] - 2 * across[len(across) // 2])
    return bool(4 * bowl >= np.ptp(down) or np.ptp(down) <= np.ptp(across) <= 40 * noise)


def _range(values: Array) -> float:
    low, high = np.percentile(values, (3, 97))
    return float(high - low)
