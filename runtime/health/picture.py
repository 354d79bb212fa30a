"""What the frames themselves say about a camera and its engine."""

from collections import deque
from collections.abc import Sequence
from math import inf

import cv2
import numpy as np

from ..arrays import Array
from ..frame import Frame
from ..targets import Box, Observation, Target

FAULT_AFTER_S = 7.0  # longer than any shutter, and soon enough for an alert within 10 s
_LOOK_EVERY_S = 0.95
_BLOCKS_WH = (16, 12)
_TEXT_SHARE = 0.15  # of the blocks: on-screen text changes no more of them
_REDRAWN_LEVELS = 1.5
_SPECK_PX = 12
_X, _Y = (axis.ravel() for axis in np.meshgrid(*(np.linspace(-1, 1, count) for count in _BLOCKS_WH)))
_SHADING = np.c_[_X**0, _X, _Y, _X**2, _X * _Y, _Y**2, _X**4, (_X * _Y) ** 2, _Y**4]
_FIT_SHADING = np.linalg.pinv(_SHADING)


class _Spell:
    """How long something has been true without a break."""

    def __init__(self) -> None:
        self._since_s = inf

    def note(self, true: bool, now: float) -> None:
        self._since_s = min(self._since_s, now) if true else inf

    @property
    def running(self) -> bool:
        return self._since_s < inf

    def too_long(self, now: float) -> bool:
        return now - self._since_s >= FAULT_AFTER_S


class PictureHealth:
    """Runs on the frames' own clock, so a recording shows the same faults as the camera did."""

    def __init__(self, contacts_only: bool) -> None:
        self._contacts_only = contacts_only
        self._looked_s = -inf
        self._blank, self._spoilt = _Spell(), _Spell()
        self._specks: list[Box] = []  # where targets were when the picture went blank
        self._still: _Stillness | None = None
        self._pictures: deque[Array] = deque(maxlen=2)  # the latest that are no repeats

    def observe(self, frame: Frame, targets: Sequence[Target], engine_fault: str | None) -> list[Observation]:
        now = frame.time_s
        self._spoilt.note(frame.ffc, now)
        alive = self._alive(targets)
        if alive or frame.still:
            self._blank.note(False, now)
        if not frame.ffc or not self._pictures:
            self._pictures.append(frame.counts)
        if not frame.still and abs(now - self._looked_s) >= _LOOK_EVERY_S:
            self._looked_s = now
            self._blank.note(not alive and _is_blank(frame.counts), now)
            if not (self._still and now > self._still.since_s and self._still.holds(frame.counts, self._pictures[0])):
                self._still = _Stillness(frame)
        unmeasured = frame.radiometry is None and not self._contacts_only
        stuck = frame.frozen or bool(self._still and self._looked_s - self._still.since_s >= FAULT_AFTER_S)
        cause = "the picture does not change" if stuck else "the shutter does not finish"
        return [
            Observation("engine_failed", engine_fault is not None, detail=engine_fault or ""),
            Observation("camera_frozen", stuck or self._spoilt.too_long(now), detail=cause),
            Observation("camera_blinded", self._blank.too_long(now), detail="no contrast: check the lens"),
            Observation("no_temperatures", unmeasured, detail="contacts only"),
        ]

    def _alive(self, targets: Sequence[Target]) -> bool:
        """Whether a target proves that the camera sees. A speck that never moves may be a drop, or bad pixels."""
        boxes = [target.box for target in targets if not target.weak]
        self._specks = self._specks if self._blank.running else boxes
        return any(box.length >= _SPECK_PX or not any(box.overlap(one) for one in self._specks) for box in boxes)


class _Stillness:
    """A sensor's noise never stands still. If it does in all but a few blocks, those hold on-screen text."""

    def __init__(self, first: Frame) -> None:
        self.since_s, self._first = first.time_s, first.counts
        self._changed = np.zeros(_BLOCKS_WH[::-1], np.bool_)
        self._lead = 2  # of looks at which it stood still, over twice those at which it did not

    def holds(self, counts: Array, before: Array) -> bool:
        """`before` is the picture just before. Compression redraws a frozen one now and then, a little differently."""
        first = self._first
        if not counts.shape == before.shape == first.shape or min(counts.shape) < 4:
            return False
        redrawn = _blocks(counts != before) > 0.03
        self._lead += 1 if redrawn.mean() <= _TEXT_SHARE else -2
        if self._lead < 0 or (counts.dtype != np.uint8 and redrawn.mean() > _TEXT_SHARE):
            return False
        change = cv2.blur(counts.astype(np.float32) - first, (4, 4))
        self._changed |= _blocks(np.abs(change) > (_REDRAWN_LEVELS if counts.dtype == np.uint8 else 0)) > 0.03
        grainy = _blocks(first[:, 1:] != first[:, :-1]) > 0.1  # black bars and drawn pictures have no noise to lose
        return bool(grainy.any() and self._changed[grainy].mean() <= _TEXT_SHARE)


def _blocks(flags: Array) -> Array:
    """The share that is true, in each block."""
    return np.asarray(cv2.resize(flags.view(np.uint8) * np.uint8(255), _BLOCKS_WH, interpolation=cv2.INTER_AREA) / 255)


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
