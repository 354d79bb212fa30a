"""Following a small aircraft that the detector has lost before a cloud or in the distance.

A spot too faint to be believed anywhere in the frame is good evidence in the few pixels where a track should be.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Array
from ..frame import Frame
from ..targets import Box, Target

_LARGEST_PX = 32
_SEARCH_PX = 3
_LEAST_SHARE = 0.2  # of the contrast that it had when it was last detected
_LONGEST_S = 10.0  # with no detection, so that a track that has slipped onto a cloud ends


class _Seen(NamedTuple):
    target: Target
    time_s: float
    counts: Array  # around it


class Follower:
    def __init__(self) -> None:
        self._seen: dict[int, _Seen] = {}
        self._found: set[Box] = set()

    def note(self, frame: Frame, numbered: Iterable[Target]) -> None:
        """Remember how the detected ones look."""
        for target in numbered:
            if target.class_name == "aircraft" and target.box.length <= _LARGEST_PX and target.box not in self._found:
                self._seen[target.track] = _Seen(target, frame.time_s, _around(frame, target.box))
        self._seen = {
            number: seen for number, seen in self._seen.items() if 0 <= frame.time_s - seen.time_s < _LONGEST_S
        }

    def find(self, frame: Frame, tracks: Array, detected: Sequence[Target]) -> list[Target]:
        """A weak target for each track that was placed a moment ago, has no detection near, and shows as a spot."""
        found = []
        for track in tracks[tracks["confirmed"] & (tracks["placed_s"] < 1)] if self._seen else ():
            if (seen := self._seen.get(int(track["number"]))) is None:
                continue
            (x, y), (_, _, w, h) = track["expected"].tolist(), seen.target.box
            box = Box(round(x - w / 2), round(y - h / 2), w, h)
            reach = box.grown(_SEARCH_PX, _SEARCH_PX)
            if not reach.clear_of_edges(frame) or any(reach.overlap(target.box) for target in detected):
                continue
            before, now = (_contrasts(counts, box) for counts in (seen.counts, _around(frame, box)))
            sign = before.max((1, 2)).argmax()
            _, contrast, _, (to_x, to_y) = cv2.minMaxLoc(now[sign])
            if contrast > _LEAST_SHARE * before.max() > 0:
                box = box._replace(x=box.x + to_x - _SEARCH_PX, y=box.y + to_y - _SEARCH_PX)
                found.append(replace(seen.target, box=box, weak=True, track=0))
        self._found = {target.box for target in found}
        return found


def _spacing(box: Box) -> tuple[int, int]:
    """The side of the cells that are compared, and how far they lie from the middle one."""
    side = max(2, min(box.w, box.h) // 3)
    return side, box.length // 2 + side


def _around(frame: Frame, box: Box) -> Array:
    reach = sum(_spacing(box)) + _SEARCH_PX
    rows, columns = (
        np.arange(middle - reach, middle + reach + 1) for middle in (box.y + box.h // 2, box.x + box.w // 2)
    )
    return np.asarray(frame.counts.take(rows, 0, mode="clip").take(columns, 1, mode="clip"), np.float32)


def _contrasts(counts: Array, box: Box) -> Array:
    """How much each place near the middle is brighter than all four sides of it, and how much darker."""
    side, apart = _spacing(box)
    cells, first, count = cv2.blur(counts, (side, side)), side + apart, 2 * _SEARCH_PX + 1
    middle, *sides = (
        cells[first + down :, first + across :][:count, :count]
        for down, across in ((0, 0), (0, apart), (0, -apart), (apart, 0), (-apart, 0))
    )
    return np.stack([middle - np.max(sides, 0), np.min(sides, 0) - middle])
