"""From a class mask to separate targets."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import cv2
import numpy as np

from ..engines.classes import TargetClass
from ..engines.model_info import ModelInfo
from .arrays import Labels
from .targets import Box, Target

_OWN_SHIP_SCORE = 0.9
_JOIN = np.ones((3, 3), np.uint8)  # parts up to two pixels apart, such as a mast and its hull, are one target


class Detections(NamedTuple):
    targets: list[Target]  # in source pixels
    mask: Labels  # (H, W)
    stage_ms: dict[str, float]


def find_targets(
    mask: Labels,
    confidence: Labels,
    info: ModelInfo,
    slack: float = 0,
    classes: Mapping[str, TargetClass] | None = None,
) -> list[Target]:
    """One target per group of touching pixels, of the class that most of them have.

    `confidence` is 255 × the probability of any target, and 0 where the network saw background, so refinement moves
    a target's outline but not its score. `slack` lowers the score that a target needs.
    """
    classes = classes or info.class_table()
    either = mask | confidence
    x, y, w, h = cv2.boundingRect(either)
    if not w:
        return []
    window = Box(x, y, w, h).slices
    mask, confidence = mask[window], confidence[window]
    count, groups, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(either[window], _JOIN))
    targets = []
    for group in range(1, count):
        grown = Box(*stats[group, :4].tolist())
        inside = groups[grown.slices] == group
        own = inside & (mask[grown.slices] > 0)
        if not own.any():
            continue
        name = info.classes[int(np.bincount(mask[grown.slices][own]).argmax())]
        row = classes[name]
        score = _score(confidence[grown.slices] * inside, row.min_pixels)
        if score and score + slack >= row.min_score:
            tight = Box(*cv2.boundingRect(own.view(np.uint8)))
            box = Box(x + grown.x + tight.x, y + grown.y + tight.y, tight.w, tight.h)
            targets.append(Target(name, box, score, own[tight.slices], row.hull, afloat=row.afloat, alert=row.alert))
    return _without_fragments(targets)


def _score(confidence: Labels, min_pixels: int) -> float:
    """The mean over the surer half, since every outline is doubtful. Of pieces that refinement has joined, the best."""
    count, pieces = cv2.connectedComponents(cv2.dilate(confidence, _JOIN))
    claimed, best = confidence > 0, 0.0
    for piece in range(1, count):
        sure = confidence[claimed & (pieces == piece)]
        if sure.size >= min_pixels:
            best = max(best, float(np.partition(sure, sure.size // 2)[sure.size // 2 :].mean()) / 255)
    return best


def _without_fragments(targets: list[Target]) -> list[Target]:
    """A doubtful piece of hull in or just beside larger ones is a part of the ship whose box it enlarges least.

    It may lie further above than beside, since what is above is mostly a mast, and what is beside often foam.
    """
    whole: list[Target] = []
    for piece in sorted(targets, key=lambda target: -target.box.area):
        owners = [
            (ship.box.union(piece.box).area - ship.box.area, index)
            for index, ship in enumerate(whole if piece.has_hull and piece.score < _OWN_SHIP_SCORE else ())
            if ship.class_name == piece.class_name
            and 2 * ship.box.grown(ship.box.length // 10, ship.box.length // 5).overlap(piece.box) >= piece.box.area
        ]
        if owners:
            index = min(owners)[1]
            whole[index] = whole[index].joined(piece)
        else:
            whole.append(piece)
    return whole


def paint_targets(targets: Iterable[Target], info: ModelInfo, shape: tuple[int, ...]) -> Labels:
    """A class mask of these targets alone."""
    mask = np.zeros(shape, np.uint8)
    for target in targets:
        mask[target.box.slices][target.mask] = info.classes.index(target.class_name)
    return mask
