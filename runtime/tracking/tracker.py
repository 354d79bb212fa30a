"""Giving each target a number that lasts through roll, pans, gaps and crossings.

Places, sizes and velocities are complex numbers, x + iy, in pixels.
"""

import itertools
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..frame import Frame
from ..targets import Box, Target
from .motion import UNKNOWN, Motion
from .pieces import are_near, is_cut

_ESTABLISHED_HITS = 3
_COAST_S = 3.0  # an established track outlives a gap this long
_TENTATIVE_COAST_S = 0.3
_HIDDEN_S = 60.0  # and a crossing this long
_BREAK_S = 10.0  # nothing is followed across so long a pause between frames
_CROSSING_PX_PER_S = 1.5
_CAMERA_LAG_S, _OWN_LAG_S = 0.1, 1.5  # a deck changes its motion quickly, a ship slowly
_NO_MATCH = 1.5  # the cost from which a pair is refused
_STEADY_PX = 5
_SHRINK_PER_S = 0.01
_MIN_CROSSER_S, _MIN_CROSSER_PX = 1.0, 10  # anything briefer or smaller is a glint or a stray piece
_MAX_JERK = 0.25  # of the frame's width, between two frames


@dataclass
class _Track:
    number: int
    class_name: str
    centre: complex
    size: complex
    velocity: complex
    seen_s: float
    born_s: float
    whole_px: float = 0.0  # its greatest recent length in one piece
    hits: int = 1
    hidden_s: float = -np.inf  # when it was last inside another's outline

    @property
    def established(self) -> bool:
        return self.hits >= _ESTABLISHED_HITS

    @property
    def box(self) -> Box:
        corner = self.centre - self.size / 2
        return Box(round(corner.real), round(corner.imag), round(self.size.real), round(self.size.imag))

    def alive_at(self, time_s: float) -> bool:
        coast_s = _COAST_S if self.established else _TENTATIVE_COAST_S
        return time_s - max(self.seen_s, self.hidden_s) <= coast_s and time_s - self.seen_s <= _HIDDEN_S


class Tracker:
    """Matches boxes to constant-velocity predictions, after taking out the motion that all of them share."""

    def __init__(self, new_id: Callable[[], int] | None = None) -> None:
        self._next_id = new_id or itertools.count(1).__next__
        self._tracks: list[_Track] = []
        self._time_s = 0.0

    def new_id(self, box: Box | None = None) -> int:
        return self._next_id()

    @property
    def numbers(self) -> set[int]:
        """The tracks that may yet be seen again."""
        return {track.number for track in self._tracks}

    def update(self, frame: Frame, targets: Sequence[Target], motion: Motion = UNKNOWN) -> list[Target]:
        """The targets with their track numbers. Pieces of one hull come back as one target."""
        step_s, self._time_s = frame.time_s - self._time_s, frame.time_s
        if frame.still or not 0 <= step_s <= _BREAK_S:
            self._tracks = []
        for track in self._tracks:
            track.centre += track.velocity * step_s

        targets = [target for target in targets if not target.weak]
        jerk = self._find_jerk(frame, targets)
        for track in self._tracks:
            track.centre += jerk
        targets, mended = self._mend(targets)
        owners = self._assign(targets)
        self._follow(targets, owners, max(step_s, 1e-3))

        drift = _median([track.velocity for track in self._tracks if track.established])
        numbered = []
        for index, target in enumerate(targets):
            if index not in owners:
                size = _size(target.box)
                track = _Track(
                    self.new_id(), target.class_name, _centre(target.box), size, drift, frame.time_s, frame.time_s
                )
                self._tracks.append(track)
                owners[index] = [track]
            owner, *hidden = owners[index]
            if index not in mended and not hidden:
                owner.whole_px = max(target.box.length, owner.whole_px * (1 - _SHRINK_PER_S * step_s))
            numbered.append(replace(target, track=owner.number, crossing=bool(hidden)))
        self._tracks = [track for track in self._tracks if not frame.still and track.alive_at(frame.time_s)]
        return numbered

    def _costs(self, tracks: Sequence[_Track], targets: Sequence[Target], shifts: Array | complex = 0) -> Array:
        """(tracks, targets), or (shifts, tracks, targets) for shifts of shape (n, 1, 1)."""
        centre, size, unseen_s = np.array([(t.centre, t.size, self._time_s - t.seen_s) for t in tracks]).T[..., None]
        seen_centre, seen_size = np.array([(_centre(t.box), _size(t.box)) for t in targets]).T
        slack = 10 + 100 * np.minimum(unseen_s.real, 0.2) + 10 * np.minimum(unseen_s.real, _COAST_S)
        offset = seen_centre - centre - shifts
        distance = np.hypot(
            offset.real / (np.maximum(size.real, seen_size.real) / 2 + slack),
            offset.imag / (np.maximum(size.imag, seen_size.imag) / 2 + slack),
        )
        reshaping = np.abs(np.log((size.real + 4) / (seen_size.real + 4)))
        reshaping += np.abs(np.log((size.imag + 4) / (seen_size.imag + 4)))
        other_class = np.array([t.class_name for t in tracks])[:, None] != np.array([t.class_name for t in targets])
        doubtful = np.array([not t.established for t in tracks])[:, None]
        return np.asarray(np.minimum(distance + 0.5 * reshaping + 0.3 * other_class + 0.2 * doubtful, _NO_MATCH))

    def _find_jerk(self, frame: Frame, targets: Sequence[Target]) -> complex:
        """A sudden turn of the camera: the one shift that lays most tracks on targets, if it beats none."""
        height, width = frame.counts.shape
        in_view = (track for track in self._tracks if 0 < track.centre.real < width and 0 < track.centre.imag < height)
        tracks = [track for track in in_view if track.established]
        centres = [_centre(target.box) for target in targets]
        if not targets or all(any(abs(centre - track.centre) < _STEADY_PX for centre in centres) for track in tracks):
            return 0
        anchors = sorted(tracks, key=lambda track: (-track.seen_s, -abs(track.size)))[:3]
        shifts = [0j]
        for anchor in anchors:
            near = [t.box for t in targets if abs(_centre(t.box) - anchor.centre) < _MAX_JERK * width]
            alike = sorted((abs(_size(box) - anchor.size), box) for box in near)[:4]
            shifts += [_centre(box) - anchor.centre for unlike, box in alike if unlike < 0.2 * abs(anchor.size) + 3]
        misfit = self._costs(tracks, targets, np.reshape(shifts, (-1, 1, 1))).min(axis=2).sum(axis=1)
        misfit[1:] += 0.3 + 0.3 * len(tracks) + 0.5 * np.abs(shifts[1:]) / (_MAX_JERK * width)
        return shifts[int(misfit.argmin())]

    def _mend(self, targets: Sequence[Target]) -> tuple[list[Target], set[int]]:
        """Join neighbours that were one ship or look it, unless they came as two. Also says which."""
        known = [(track.box, track) for track in self._tracks if track.established]
        whole: list[Target] = []
        mended = set()
        for piece in sorted(targets, key=lambda target: -target.box.area):
            for index, other in enumerate(whole):
                if not (piece.has_hull and other.has_hull and are_near(piece.box, other.box)):
                    continue
                main, own = _track_at(other.box, known), _track_at(piece.box, known)
                length = other.box.union(piece.box).length
                # Two ships drawing apart were one outline too, but theirs grows.
                was_one = main and 1.03 * other.box.length < length < 1.03 * main.whole_px
                if own and own is not main and not (main and was_one and own.born_s > main.born_s):
                    continue
                joined = other.joined(piece)
                if was_one or is_cut(joined):
                    whole[index] = joined
                    mended.add(index)
                    break
            else:
                whole.append(piece)
        return whole, mended

    def _assign(self, targets: Sequence[Target]) -> dict[int, list[_Track]]:
        """Target index -> its track; during a crossing, all the tracks in its outline, the largest first."""
        if not self._tracks or not targets:
            return {}
        from scipy.optimize import linear_sum_assignment

        costs = self._costs(self._tracks, targets)
        pairs = [(t, i) for t, i in zip(*linear_sum_assignment(costs), strict=True) if costs[t, i] < _NO_MATCH]
        owners = {int(index): [self._tracks[track]] for track, index in pairs}
        matched = {track for track, _ in pairs}
        for place, track in enumerate(self._tracks):
            if place in matched or track.seen_s - track.born_s < _MIN_CROSSER_S or abs(track.size) < _MIN_CROSSER_PX:
                continue
            box = track.box
            for index, group in owners.items():
                passing = group[0].established and abs(track.velocity - group[0].velocity) > _CROSSING_PX_PER_S
                if passing and box.overlap(targets[index].box) > 0.6 * box.area:
                    group.append(track)
                    group.sort(key=lambda member: -abs(member.size))
                    break
        return owners

    def _follow(self, targets: Sequence[Target], owners: dict[int, list[_Track]], step_s: float) -> None:
        """Move every track by the shift and roll that the matched ones share, then each by its own remainder."""
        if not owners:
            return
        expected = {index: _expected_centre(group) for index, group in owners.items()}
        errors = {index: _centre(targets[index].box) - expected[index] for index in owners}
        steady = [
            i for i, group in owners.items() if group[0].established and self._time_s - group[0].seen_s < 1.5 * step_s
        ]
        shift = _median([errors[index] for index in steady])
        pivot = _median([expected[index] for index in steady])
        roll = 0.0
        if len(steady) >= 3:
            arms = np.array([expected[index] - pivot for index in steady])
            moves = np.array([errors[index] - shift for index in steady])
            roll = (arms.conj() * moves).imag.sum() / ((np.abs(arms) ** 2).sum() + 100**2)
        for track in self._tracks:
            shared = shift + 1j * roll * (track.centre - pivot)
            track.centre += shared
            track.velocity += shared / (step_s + _CAMERA_LAG_S)

        for index, group in owners.items():
            target = targets[index]
            error = _centre(target.box) - _expected_centre(group)
            for track in group:
                track.centre += error
            if len(group) > 1:
                group[0].seen_s = self._time_s
                for track in group[1:]:
                    track.hidden_s = self._time_s
                continue
            (track,) = group
            lag_s = min(_OWN_LAG_S, (track.hits - 1) * step_s)
            track.velocity += error / (self._time_s - track.seen_s + lag_s + 1e-3)
            track.size, track.class_name, track.seen_s = _size(target.box), target.class_name, self._time_s
            track.hits += 1


def _centre(box: Box) -> complex:
    return complex(box.x + box.w / 2, box.y + box.h / 2)


def _size(box: Box) -> complex:
    return complex(box.w, box.h)


def _expected_centre(group: Sequence[_Track]) -> complex:
    if len(group) == 1:
        return group[0].centre
    box = group[0].box
    for track in group[1:]:
        box = box.union(track.box)
    return _centre(box)


def _median(values: Sequence[complex]) -> complex:
    if not values:
        return 0
    return complex(statistics.median(v.real for v in values), statistics.median(v.imag for v in values))


def _track_at(box: Box, known: Sequence[tuple[Box, _Track]]) -> _Track | None:
    fits = [(box.iou(expected), track) for expected, track in known if box.overlap(expected)]
    iou, track = max(fits, key=lambda fit: fit[0], default=(0, None))
    return track if iou > 0.3 else None
