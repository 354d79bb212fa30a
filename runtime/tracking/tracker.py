"""Giving each target a number that lasts through roll, sweeps, gaps and crossings."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import exp, hypot, inf

import numpy as np

from ..alerts.table import KINDS, Priority
from ..arrays import Array
from ..cadence import Cadence
from ..frame import Frame
from ..targets import Box, Target
from . import kalman, life
from .following import Follower
from .matching import assign, shared_area
from .motion import MEASURED_PX, UNKNOWN, Motion
from .pieces import SURE_SCORE, join_with_history

_BREAK_S = 10.0  # nothing is followed across so long a pause between frames
_LONGEST_COAST_S = 20.0
_SHOWN_AFLOAT_S, _SHOWN_S = 0.5, 1.0  # a missed track is still reported for this long
_UNNAMED = "object"  # the class of what stands out without being recognised
_RELEVELLED = 0.02  # radians
_NO_RAYS = np.zeros((3, 3))

# For how long a detection must last to be believed. What is faint on the water may be foam.
_SURE_S, _DOUBTFUL_S, _FOAM_S, _WEAK_S = 0.3, 1.0, 1.5, 3.0
_WAVE_HEIGHT, _WAVE_LENGTH = 1 / 25, 1 / 4  # of the frame's width: what is larger is no wave
_SEA_STATE_S = 120.0  # for about this long, the life of the longest wave is remembered
_MASK_SCORES, _INSTANCE_SCORES = (0.7, SURE_SCORE), (0.25, 0.5)  # doubtful and sure

_Kind = tuple[str, str, bool, bool]  # a class, its alert, and whether it has a hull and is afloat


class _SeaState:
    """How long waves have lately lasted. One or two things that come and go do not make a rough sea."""

    def __init__(self) -> None:
        self._longest_s = self._count = 0.0

    def wave_s(self, lives_s: list[float], step_s: float) -> float:
        kept = exp(-step_s / _SEA_STATE_S)
        self._longest_s, self._count = max([kept * self._longest_s, *lives_s]), kept * self._count + len(lives_s)
        return self._longest_s * min(max(self._count - 1, 0) / 2, 1)


class Tracker:
    """Matches boxes to Kalman predictions, after taking out the camera's motion.

    With `confirming`, it gives only targets that have lasted. Without, every detection is numbered at once.
    """

    def __init__(self, new_id: Callable[[], int] | None = None, *, confirming: bool = False) -> None:
        self._next_id = new_id or itertools.count(1).__next__
        self._confirming = confirming
        self._tracks = np.zeros(0, kalman.TRACK)
        self._latest: dict[int, Target] = {}
        self._codes: dict[_Kind, int] = {}
        self._cadence, self._time_s, self._sea = Cadence(), 0.0, _SeaState()
        self._follower = Follower()
        self._to_pixels: Array = _NO_RAYS
        self._size_hw: tuple[int, ...] = ()

    def new_id(self, box: Box | None = None) -> int:
        """A number that no other track has. A place on a target that is not yet confirmed shares that target's."""
        number = self._next_id()
        for at in np.flatnonzero(self._tracks["number"] == 0) if box else ():
            if shared_area(self._tracks[at], np.array(box, float)):
                self._tracks["number"][at] = number
                break
        return number

    @property
    def numbers(self) -> set[int]:
        """The tracks that may yet be seen again."""
        return set(self._tracks["number"].tolist()) - {0}

    @property
    def out_of_view(self) -> list[int]:
        """The tracks that the camera has turned away from."""
        return [number for number in self._tracks["number"][self._tracks["away"]].tolist() if number]

    def update(self, frame: Frame, targets: Sequence[Target], motion: Motion = UNKNOWN) -> list[Target]:
        """The targets that are seen in this frame, with their numbers. Pieces of one hull come back as one target."""
        height, width = frame.counts.shape
        step_s = frame.time_s - self._time_s
        self._cadence.tick(frame.time_s)
        watching = (height, width) == self._size_hw and 0 <= step_s <= self._cadence.span(_BREAK_S)
        if frame.still or not watching:
            self._tracks = self._tracks[:0]
        self._time_s, self._size_hw = frame.time_s, (height, width)
        if not targets and not len(self._tracks):
            return []

        rays, to_pixels = (_NO_RAYS, _NO_RAYS) if motion.rays is None else (motion.rays, np.linalg.inv(motion.rays))
        self._level_rays(motion, to_pixels)
        kalman.predict(self._tracks, motion.homography, motion.error_px, to_pixels, float(step_s), height, width)
        targets, joined = join_with_history([t for t in targets if not (frame.still and t.weak)], self._tracks)
        if frame.still:
            return [replace(target, track=self.new_id()) for target in targets]

        targets += self._follower.find(frame, self._tracks, targets)
        rows = [(*self._row(target, width), index in joined) for index, target in enumerate(targets)]
        detections = np.array(rows, float).reshape(-1, kalman.JOINED + 1)
        own, covering = assign(self._tracks, detections, motion.error_px <= MEASURED_PX, height, width)
        longest_coast_s = _LONGEST_COAST_S if self._confirming else 0.0
        wave_s = self._sea.wave_s(life.spent_waves(self._tracks, float(step_s)), step_s if watching else inf)
        self._tracks, report = life.advance(
            self._tracks, detections, own, covering, rays, float(step_s), longest_coast_s, wave_s, height, width
        )
        if watching:
            life.mark_sudden(self._tracks, motion.homography, height, width)
        numbered = self._numbered(targets, report.tolist())
        self._follower.note(frame, numbered)
        if len(self._latest) > 2 * len(self._tracks):
            self._latest = {number: self._latest[number] for number in self.numbers & self._latest.keys()}
        self._latest |= {target.track: target for target in numbered}
        return numbered

    def missed(self) -> list[Target]:
        """The targets that the latest frame lacked for a moment, each where it should be."""
        height, width = self._size_hw
        missed = []
        for number, x, y, since_s in life.coasting(self._tracks):
            last = self._latest[number]
            left, top = round(x - last.box.w / 2), round(y - last.box.h / 2)
            mask = last.mask[max(0, -top) : max(0, height - top), max(0, -left) : max(0, width - left)]
            if since_s <= (_SHOWN_AFLOAT_S if last.afloat else _SHOWN_S) and mask.any():
                box = Box(max(0, left), max(0, top), mask.shape[1], mask.shape[0])
                missed.append(replace(last, box=box, mask=mask, predicted=True, hull_reason="not seen"))
        return missed

    def _level_rays(self, motion: Motion, to_pixels: Array) -> None:
        """When a horizon corrects which way is down, the directions that were noted before it are corrected too."""
        turn = _NO_RAYS if motion.rays is None else motion.rays @ motion.homography @ self._to_pixels
        if motion.error_px <= MEASURED_PX and hypot(*turn[2, :2].tolist()) > _RELEVELLED:
            self._tracks["ray"] = self._tracks["ray"] @ turn.T
        self._to_pixels = to_pixels

    def _row(self, target: Target, width: int) -> tuple[float, ...]:
        code = self._codes.setdefault(
            (target.class_name, target.alert, target.has_hull, target.afloat), len(self._codes)
        )
        unnamed = target.class_name == _UNNAMED
        doubtful, sure = _INSTANCE_SCORES if target.instance else _MASK_SCORES
        doubt = min(max((sure - target.score) / (sure - doubtful), 0), 1)
        needed_s = _WEAK_S if target.weak else _SURE_S + doubt * (_DOUBTFUL_S - _SURE_S)
        if target.afloat and (target.weak or unnamed):
            needed_s += _FOAM_S
        elif target.afloat and target.box.area < life.SPECK_PX:
            needed_s += _FOAM_S / 2
        low = target.afloat and target.box.h < _WAVE_HEIGHT * width and target.box.w < _WAVE_LENGTH * width
        vote = (0.2 if unnamed else 1) * (life.WEAK_VOTE if target.weak else 1)
        return *target.box, code, vote, 1 / needed_s, target.weak, target.afloat, low, _is_alarm(target.alert)

    def _numbered(self, targets: Sequence[Target], report: list[list[float]]) -> list[Target]:
        numbers, confirmed, codes = (self._tracks[name] for name in ("number", "confirmed", "kind"))
        kinds, numbered = list(self._codes), []
        for target, (owner, crossing, speed_x, speed_y) in zip(targets, report, strict=True):
            at = int(owner)
            if self._cadence.sparse and not target.weak:  # it may be gone before the next frame
                confirmed[at] = True
            if not confirmed[at] and (self._confirming or target.weak):
                continue
            numbers[at] = numbers[at] or self.new_id()
            class_name, alert, has_hull, afloat = kinds[codes[at]]
            if _is_alarm(alert) and self._confirming and not (self._tracks["alarming"][at] or self._cadence.sparse):
                alert = "contact"
            numbered.append(
                replace(
                    target,
                    track=int(numbers[at]),
                    crossing=bool(crossing),
                    age_s=float(self._tracks["age_s"][at]),
                    velocity_px_s=(speed_x, speed_y),
                    class_name=class_name,
                    alert=alert,
                    has_hull=has_hull,
                    afloat=afloat,
                )
            )
        return numbered


def _is_alarm(alert: str) -> bool:
    return alert in KINDS and KINDS[alert].priority is Priority.ALARM
