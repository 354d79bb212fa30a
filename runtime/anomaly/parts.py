"""Judging a target part by part, against the sea and its own past. This needs no profile, so it fits any view."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Array, Floats, Mask
from ..targets import Box
from ..tracking.outline import middle_value
from . import limits
from .findings import Reading, Sign
from .scale import Scale
from .subject import Subject, within

_ROWS, _COLUMNS, _CELL = 5, 12, 4  # the grid of parts, and the samples along a side of each
_LOW = np.arange(_ROWS)[:, None] >= _ROWS // 2  # from the side, the hull rather than the upper works


class _Look(NamedTuple):
    time_s: float
    cells_k: Floats  # each part's upper quartile; -inf if it is mostly off the target
    peaks_k: Floats
    around_k: float  # the sea, or the air if that is warmer


class PartsCheck:
    def __init__(self, subject: Subject, rising_k: float) -> None:
        self._subject, self._rising_k = subject, rising_k
        self._looks: deque[_Look] = deque(maxlen=max(limits.RISE_WINDOWS))
        self._corner = self._size = self._first_size = np.zeros(2)
        self._edges = np.zeros((2, 2))
        self._fitted_s, self._grids = -math.inf, 0
        self._adrift = False  # the grid may slide over the target

    def look(self, scale: Scale, from_above: bool) -> list[Sign]:
        if not self._place_grid():
            return []
        now = self._measure()
        self._looks.append(now)
        known = np.isfinite(now.cells_k)
        if not known.any():
            return []
        self._subject.note_level(middle_value(now.cells_k[known], 0.3) - now.around_k)
        signs = list(self._rises())
        if self._subject.has_hull:
            # The fire check answers for what is over the limit, which may be a funnel or the sun.
            free = known & (_warmest_nearby(now.peaks_k) < scale.limit_k)
            steps = list(self._steps(free))
            signs += steps or self._too_hot(free, known, from_above)
        return signs

    def _place_grid(self) -> bool:
        """On the target's bulk, which a flickering mast barely moves. False while its outline is out of shape."""
        target, now_s = self._subject.target, self._subject.frame.time_s
        moments = cv2.moments(np.ascontiguousarray(target.mask).view(np.uint8), binaryImage=True)
        if moments["m00"] < limits.PARTS_MIN_PIXELS:
            return False
        size = 4.5 * np.sqrt(np.array([moments["mu20"], moments["mu02"]]) / moments["m00"] + 0.1)
        edges = np.array([target.box[:2], np.add(target.box[:2], target.box[2:])])
        corner = edges[0] + np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5 - size / 2
        cut = np.array([edges[0] <= 0, edges[1] >= self._subject.frame.counts.shape[::-1]])
        self._adrift = target.crossing or bool(cut.all(axis=0).any())

        # Where the frame cuts the target, its bulk says nothing: the grid moves with the end that is in view.
        kept = cut.any(axis=0) & (size < 1.5 * self._size)
        moved = np.where(cut[0], np.where(cut[1], 0, (edges - self._edges)[1]), (edges - self._edges)[0])
        held_size = np.where(kept, self._size, size)
        if self._looks and np.abs(np.log(held_size / self._first_size)).max() <= limits.PARTS_RESHAPED:
            corner, size = np.where(kept, self._corner + moved, corner), held_size
        elif now_s - self._fitted_s < limits.PARTS_RESTART_S:  # perhaps only a poor mask
            return False
        else:
            self._looks.clear()
            self._first_size, self._grids = size, self._grids + 1
        self._corner, self._size, self._edges, self._fitted_s = corner, size, edges, now_s
        return True

    def _measure(self) -> _Look:
        frame, target = self._subject.frame, self._subject.target
        box, (height, width) = target.box, frame.counts.shape
        x, y = (
            np.floor(corner + size * (np.arange(count * _CELL) + 0.5) / (count * _CELL)).astype(int)
            for corner, size, count in zip(self._corner, self._size, (_COLUMNS, _ROWS), strict=True)
        )
        kelvin = self._subject.radiometry.kelvin(frame.counts[y.clip(0, height - 1)[:, None], x.clip(0, width - 1)])
        x, y = x - box.x, y[:, None] - box.y
        inside = target.mask[y.clip(0, box.h - 1), x.clip(0, box.w - 1)]
        inside &= (x >= 0) & (x < box.w) & (y >= 0) & (y < box.h)
        cells_k = np.sort(_by_cell(np.where(inside, kelvin, -np.inf)))[..., 3 * _CELL**2 // 4 - 1]
        halves = [kelvin[rows][~inside[rows]] for rows in (np.s_[: len(y) // 2], np.s_[len(y) // 2 :])]
        around_k = max((middle_value(half, 0.3) for half in halves if half.size), default=float(kelvin.min()))
        return _Look(frame.time_s, cells_k, _by_cell(kelvin).max(axis=-1), around_k)

    def _rises(self) -> Iterator[Sign]:
        """Each quarter of a window must be warmer than the last: a step, such as the shutter's, is no rise."""
        looks, needed_k = self._looks, self._rising_k * (1 + self._adrift)
        for count in limits.RISE_WINDOWS:
            if count > len(looks) or looks[-1].time_s - looks[-count].time_s < limits.RISE_MIN_S:
                continue
            picked = [looks[index - count] for index in range(0, count, max(1, count // 20))]
            quarter = len(picked) // 4
            quarters_k = np.array([look.cells_k for look in picked]).reshape(4, quarter, _ROWS, _COLUMNS)
            quarters_k = np.sort(quarters_k, axis=1)[:, quarter // 2]
            known = np.isfinite(quarters_k).all(axis=0)
            quarters_k = np.where(known, quarters_k, 0)
            steady = (np.diff(quarters_k, axis=0) >= self._rising_k / 6).all(axis=0)
            if steady.any():
                gains_k, before_k = self._gains_k(quarters_k[-1], picked[:quarter], known, quarter // 2)
                if (risen := steady & (gains_k >= needed_k)).any():
                    yield self._sign("rising", risen, before_k, picked[0].around_k, self._rising_k / 2)
                    return

    def _steps(self, free: Mask) -> Iterator[Sign]:
        """What has suddenly become much warmer than it was a few looks ago."""
        earlier = [self._looks[index] for index in range(max(0, len(self._looks) - 7), max(1, len(self._looks) - 4))]
        known = free & np.isfinite(earlier[0].cells_k)
        if len(self._looks) < 2 or not (self._looks[-1].cells_k - earlier[0].peaks_k)[known].max(initial=0) > 0:
            return
        gains_k, before_k = self._gains_k(self._looks[-1].cells_k, earlier, known, -1)
        stepped = known & (gains_k >= np.where(_LOW, limits.STEP_K, limits.STEP_HIGH_UP_K) * (1 + self._adrift))
        if stepped.any():
            count, groups = cv2.connectedComponents(stepped.view(np.uint8))
            for group in range(1, count):
                yield self._sign("hot_zone", groups == group, before_k, earlier[0].around_k, limits.STEP_SLACK_K)

    def _gains_k(self, now_k: Floats, earlier: list[_Look], known: Mask, rank: int) -> tuple[Array, Array]:
        """Each part's gain, and what it is measured from: the warmest point nearby, since a funnel may slide in.

        What was already hot, as a funnel is, must also gain as much again as it stood out.
        """
        before_k = _warmest_nearby(np.sort([look.peaks_k for look in earlier], axis=0)[rank])
        drift_k = max(0, self._looks[-1].around_k - max(look.around_k for look in earlier))
        usual_k = middle_value(np.where(np.isfinite(earlier[0].cells_k), earlier[0].cells_k, before_k)[known])
        stood_out_k = np.maximum(before_k - usual_k - self._rising_k, 0)
        return now_k - before_k - stood_out_k - drift_k, before_k

    def _too_hot(self, free: Mask, known: Mask, from_above: bool) -> list[Sign]:
        """More of the hull than an exhaust is far warmer than sun and engines make it."""
        now, first = self._looks[-1], self._looks[0]
        above_k, least_k = limits.HOT_FROM_ABOVE_K if from_above else limits.HOT_FROM_THE_SIDE_K
        hot = free & (now.cells_k >= max(now.around_k + above_k, least_k))
        small = np.count_nonzero(self._subject.target.mask) < limits.HOT_SMALL_PIXELS
        share = limits.HOT_SMALL_SHARE if small else limits.HOT_SHARE
        if np.count_nonzero(hot & (_LOW | from_above)) < max(3 + 2 * from_above, share * np.count_nonzero(known)):
            return []
        usual_k = now.around_k + limits.HOT_USUAL_K
        before_k = np.minimum(_warmest_nearby(first.peaks_k) + now.around_k - first.around_k, usual_k)
        return [self._sign("hot_zone", hot, before_k, now.around_k, limits.HOT_SLACK_K)]

    def _sign(self, kind: str, cells: Mask, before_k: Array, around_k: float, slack_k: float) -> Sign:
        subject, grid = self._subject, self._grids

        def gauge() -> Reading | None:
            now = self._looks[-1]
            if grid != self._grids or now.time_s != subject.frame.time_s or not np.isfinite(now.cells_k[cells]).any():
                return None
            excess_k = (now.cells_k - before_k)[cells].max() - (now.around_k - around_k)
            return Reading(float(excess_k), subject.view)

        x, y, w, h = cv2.boundingRect(cells.view(np.uint8))
        step = self._size / (_COLUMNS, _ROWS)
        box = within(Box(*map(round, self._corner + step * (x, y)), *map(math.ceil, step * (w, h))), subject.frame)
        along = np.clip((np.array([box.x, box.x + box.w]) - subject.target.box.x) / subject.target.box.w, 0, 1)
        delta_k = float((self._looks[-1].cells_k - before_k)[cells].max())
        size = max(limits.PARTS_MIN_SIZE, float(along[1] - along[0]))
        return Sign(kind, box, delta_k, size, gauge, slack_k, extent=(float(along[0]), float(along[1])))


def _by_cell(samples: Array) -> Array:
    return samples.reshape(_ROWS, _CELL, _COLUMNS, _CELL).swapaxes(1, 2).reshape(_ROWS, _COLUMNS, -1)


def _warmest_nearby(cells_k: Array) -> Array:
    return np.asarray(cv2.dilate(cells_k, np.ones((3, 3), np.uint8), borderType=cv2.BORDER_REPLICATE))
