"""Finding a part of a target that keeps heating against its own history."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from ..arrays import Array, Floats
from ..frame import Frame, Radiometry
from ..targets import Box, Observation, Target
from ..tracking.outline import middle_value
from . import limits


@dataclass
class _History:
    size: Array  # when the history began
    looked_s: float
    fitted_s: float  # when the target last had that size
    cells_k: deque[Floats] = field(default_factory=lambda: deque(maxlen=max(limits.RISE_WINDOWS)))
    peaks_k: deque[Floats] = field(default_factory=lambda: deque(maxlen=max(limits.RISE_WINDOWS)))
    surroundings_k: deque[float] = field(default_factory=lambda: deque(maxlen=max(limits.RISE_WINDOWS)))
    risen_from_k: float | None = None  # once rising: what the part and its neighbours were at most
    cell: tuple[int, int] = (0, 0)
    latest: Observation | None = None


class RiseDetector:
    def __init__(self, rising_k: float) -> None:
        self._rising_k = rising_k
        self._histories: dict[int, _History] = {}

    def update(self, frame: Frame, radiometry: Radiometry, targets: Sequence[Target]) -> list[Observation]:
        now_s = frame.time_s
        self._histories = {n: h for n, h in self._histories.items() if 0 <= now_s - h.looked_s <= limits.RISE_FORGET_S}
        observations = []
        for target in targets:
            if frame.still or target.crossing or not target.box.clear_of_edges(frame):
                continue
            history = self._histories.get(target.track)
            if not history or now_s - history.looked_s >= limits.RISE_PERIOD_S:
                if np.count_nonzero(target.mask) < limits.RISE_MIN_PIXELS:
                    continue
                history = self._look(frame, radiometry, target)
            if history.latest:
                observations.append(history.latest)
        return observations

    def _look(self, frame: Frame, radiometry: Radiometry, target: Target) -> _History:
        now_s = frame.time_s
        corner, size = _body(target)
        history = self._histories.setdefault(target.track, _History(size, now_s, now_s))
        history.looked_s = now_s
        if np.abs(np.log(size / history.size)).max() > limits.RISE_RESHAPED:
            if now_s - history.fitted_s < limits.RISE_RESTART_S:  # perhaps only a poor mask
                return history
            history.size = size
            history.cells_k.clear()
            history.peaks_k.clear()
            history.surroundings_k.clear()
        history.fitted_s = now_s

        cells_k, peaks_k, surroundings_k = _measure(frame, radiometry, target, corner, size)
        history.cells_k.append(cells_k)
        history.peaks_k.append(peaks_k)
        history.surroundings_k.append(surroundings_k)
        if history.risen_from_k is None:
            self._find_rise(history)
        history.latest = None
        if history.risen_from_k is None:
            if len(history.cells_k) >= min(limits.RISE_WINDOWS):
                history.latest = Observation("rising", False, target.track, target.box)
        elif np.isfinite(gain_k := float(_warmest_nearby(cells_k)[history.cell]) - history.risen_from_k):
            # A part that has stopped heating is not normal until it has cooled again.
            present = gain_k >= self._rising_k / 2
            step = size / (limits.RISE_COLUMNS, limits.RISE_ROWS)
            x, y = np.maximum(corner + target.box[:2] + step * history.cell[::-1], 0)
            box = Box(round(x), round(y), math.ceil(step[0]), math.ceil(step[1]))
            history.latest = Observation("rising", present, target.track, box, gain_k, target.class_name)
            history.risen_from_k = history.risen_from_k if present else None
        return history

    def _find_rise(self, history: _History) -> None:
        """Each quarter of a window must be warmer than the last: a step, such as the shutter's, is no rise."""
        cells_k, surroundings_k = np.array(history.cells_k), np.array(history.surroundings_k)
        for looks in (looks for looks in limits.RISE_WINDOWS if looks <= len(cells_k)):
            quarters_k = np.sort(cells_k[-looks:].reshape(4, -1, limits.RISE_ROWS, limits.RISE_COLUMNS), axis=1)[
                :, looks // 8
            ]
            drift_k = max(
                0, middle_value(surroundings_k[-looks // 4 :]) - middle_value(surroundings_k[-looks:][: looks // 4])
            )
            known = np.isfinite(quarters_k).all(axis=0)
            if not known.any():
                continue
            # Measured from the warmest point nearby, so a funnel that slides into a cell is no rise. What was already
            # hot, as a funnel is, must also gain as much again as it stood out.
            before_k = _warmest_nearby(np.sort(list(history.peaks_k)[-looks:][: looks // 4], axis=0)[looks // 8])
            stood_out_k = np.maximum(before_k - middle_value(quarters_k[0][known]) - self._rising_k, 0)
            quarters_k = np.where(known, quarters_k, 0)
            steady = (np.diff(quarters_k, axis=0) >= self._rising_k / 6).all(axis=0)
            gains_k = np.where(steady, quarters_k[-1] - before_k - stood_out_k - drift_k, 0)
            if gains_k.max() >= self._rising_k:
                history.cell = divmod(int(gains_k.argmax()), limits.RISE_COLUMNS)
                history.risen_from_k = float(before_k[history.cell]) + drift_k
                return


def _body(target: Target) -> tuple[Array, Array]:
    """The corner and size of the target's bulk within its box. Unlike the box, a flickering mast barely moves it."""
    moments = cv2.moments(np.ascontiguousarray(target.mask).view(np.uint8), binaryImage=True)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    size = 4.5 * np.sqrt(np.array([moments["mu20"], moments["mu02"]]) / moments["m00"] + 0.1)
    return centre - size / 2, size


def _measure(
    frame: Frame, radiometry: Radiometry, target: Target, corner: Array, size: Array
) -> tuple[Floats, Floats, float]:
    """Each part's upper quartile (-inf if mostly off the target) and peak, and the median around the target."""
    box, (height, width) = target.box, frame.counts.shape
    x = np.floor(
        corner[0]
        + size[0] * (np.arange(limits.RISE_COLUMNS * limits.RISE_CELL) + 0.5) / (limits.RISE_COLUMNS * limits.RISE_CELL)
    ).astype(int)
    y = np.floor(
        corner[1]
        + size[1] * (np.arange(limits.RISE_ROWS * limits.RISE_CELL) + 0.5) / (limits.RISE_ROWS * limits.RISE_CELL)
    ).astype(int)[:, None]
    kelvin = radiometry.kelvin(frame.counts[np.clip(y + box.y, 0, height - 1), np.clip(x + box.x, 0, width - 1)])
    inside = (
        target.mask[np.clip(y, 0, box.h - 1), np.clip(x, 0, box.w - 1)]
        & (x >= 0)
        & (x < box.w)
        & (y >= 0)
        & (y < box.h)
    )
    cells_k = np.sort(_by_cell(np.where(inside, kelvin, -np.inf)))[..., 3 * limits.RISE_CELL**2 // 4 - 1]
    return cells_k, _by_cell(kelvin).max(axis=-1), middle_value(kelvin if inside.all() else kelvin[~inside])


def _by_cell(samples: Array) -> Array:
    return (
        samples.reshape(limits.RISE_ROWS, limits.RISE_CELL, limits.RISE_COLUMNS, limits.RISE_CELL)
        .swapaxes(1, 2)
        .reshape(limits.RISE_ROWS, limits.RISE_COLUMNS, -1)
    )


def _warmest_nearby(cells_k: Array) -> Array:
    return np.asarray(cv2.dilate(cells_k, np.ones((3, 3), np.uint8), borderType=cv2.BORDER_REPLICATE))
