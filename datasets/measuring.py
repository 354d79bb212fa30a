"""Real footage to measure on, and how targets are matched with its boxes. Nothing here may be trained on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ..runtime.arrays import Array
from ..runtime.capture import list_images, read_image
from ..runtime.targets import Box, Target
from .massmind import harbour_frames
from .public_sets import Boxes, campus_frames, halmstad_frames, read_rows, sea_frames

_VESSEL_SETS = {"InfraredShip": "infrared-ship.csv", "Ship-Detection": "ship-detection.csv"}
_SHORTEST_VESSEL_PX = 25  # MassMIND's smaller obstacles may be buoys


class Labelled(NamedTuple):
    group: str
    counts: Array
    sure: list[Box]
    doubtful: list[Box]  # these count neither way

    def enlarged(self, factor: float) -> "Labelled":
        counts = cv2.resize(self.counts, None, fx=factor, fy=factor)
        sure, doubtful = ([Box(*(round(side * factor) for side in box)) for box in part] for part in self[2:])
        return Labelled(self.group, counts, sure, doubtful)

    def match(self, targets: Sequence[Target], names: Sequence[str]) -> tuple[list[Target], list[Target]]:
        """The true targets and the false. A box takes one target of these classes, so a second piece is false."""
        found, rest = [], list(targets)
        for box in self.sure:
            fits = {t.box.iou(box): at for at, t in enumerate(rest) if t.class_name in names and _lies_on(t.box, box)}
            if fits:
                found.append(rest.pop(fits[max(fits)]))
        return found, [target for target in rest if not any(_lies_on(target.box, box) for box in self.doubtful)]


def _lies_on(own: Box, label: Box) -> bool:
    """Some labels are loose, so it is enough that one holds the target's centre."""
    across, down = 2 * (own.x - label.x) + own.w, 2 * (own.y - label.y) + own.h
    return (0 <= across <= 2 * label.w and 0 <= down <= 2 * label.h) or own.iou(label) > 0.3


def vessel_frames(data: Path) -> Iterator[Labelled]:
    for group, table in _VESSEL_SETS.items():
        rows = defaultdict(list)
        for row in read_rows(data / "measuring" / table):
            rows[row["file"]].append(row)
        for file, things in rows.items():
            frame = Labelled(group, read_image(data / group / file).counts, [], [])
            for thing in things:
                corners = np.array([float(thing[key]) for key in ("left", "top", "right", "bottom")])
                x, y, right, bottom = np.round(corners * np.tile(frame.counts.shape[::-1], 2)).astype(int).tolist()
                (frame.sure if thing["sure"] == "1" else frame.doubtful).append(Box(x, y, right - x, bottom - y))
            yield frame
    for harbour in harbour_frames(data):
        frame = Labelled("MassMIND", harbour.counts, [], [])
        for stats in cv2.connectedComponentsWithStats(harbour.obstacles.view(np.uint8))[2][1:]:
            box = Box(*stats[:4].tolist())
            (frame.sure if box.length >= _SHORTEST_VESSEL_PX else frame.doubtful).append(box)
        yield frame


def clutter_frames(data: Path, every: int) -> Iterator[Labelled]:
    """Towns, bridges, rivers and clouds. Each frame has one point target, which is doubtful."""
    for sequence in (f"seq{number}" for number in range(1, 6)):
        points = (data / "ISTD" / "data" / "groundturth" / f"{sequence}.txt").read_text(encoding="utf-8").split()
        for path in sorted(list_images(data / "ISTD" / "data" / sequence), key=lambda path: int(path.stem))[::every]:
            row, column = map(int, points[int(path.stem) - 1].split(","))
            yield Labelled("ISTD", read_image(path).counts, [], [Box(column - 8, row - 8, 16, 16)])


def empty_sea_frames(data: Path) -> Iterator[Labelled]:
    return (Labelled("InfML-HDD", pixels, [], []) for pixels, _ in sea_frames(data, validation=True))


def people_frames(data: Path) -> Iterator[Labelled]:
    """A bicycle may have a rider, so it is doubtful."""
    for _, pixels, boxes in campus_frames(data, validation=True):
        yield Labelled("HIT-UAV", pixels, _of_kind(boxes, "person"), _of_kind(boxes, "bicycle", "dont_care"))


def aircraft_frames(data: Path, every: int) -> Iterator[Labelled]:
    for scene, _, pixels, boxes in halmstad_frames(data, validation=True, every=every):
        yield Labelled(scene, pixels, _of_kind(boxes, "airplane", "helicopter", "drone"), _of_kind(boxes, "bird"))


def _of_kind(boxes: Boxes, *kinds: str) -> list[Box]:
    return [Box(*map(round, sides)) for kind, *sides in boxes if kind in kinds]
