"""From a class mask to separate targets."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import structs

from ..engines.classes import TargetClass
from ..engines.model_info import ModelInfo
from .arrays import Floats, Labels, Mask
from .places import weighed_by_place
from .targets import Box, Target
from .tracking.pieces import join_pieces

_OWN_TARGET_PX = 10  # fewer pixels of another class are taken as part of what they touch
_SMALLEST_BOAT_PX = 120  # beside a smaller one, a person would be a pixel or two: it is the engine
_SPECK_PX = 2  # the fewest that make even a weak target
_CORE_SHARE = 0.8  # of the highest confidence in a crowd
_JOIN = np.ones((3, 3), np.uint8)  # parts up to two pixels apart, such as a mast and its hull, are one target


class Detections(NamedTuple):
    targets: list[Target]  # in source pixels, weak ones included
    mask: Labels  # (H, W)
    stage_ms: dict[str, float]
    scene: Labels | None = None  # 255 × the probabilities of water, sky and land: (3, rows, columns) over the frame


def find_targets(
    mask: Labels,
    confidence: Labels,
    info: ModelInfo,
    slack: float = 0,
    classes: Mapping[str, TargetClass] | None = None,
    scene: Floats | None = None,
) -> list[Target]:
    """The candidates that are large and sure enough, each whole. `slack` lowers the score that one needs."""
    classes = classes or info.class_table()
    lowered = {name: structs.replace(row, min_score=row.min_score - slack) for name, row in classes.items()}
    return join_pieces([one for one in find_candidates(mask, confidence, info, lowered, scene) if not one.weak])


def find_candidates(
    mask: Labels, confidence: Labels, info: ModelInfo, classes: Mapping[str, TargetClass], scene: Floats | None
) -> list[Target]:
    """One per group of touching pixels, of the class that most of them have. It is weak if too small or doubtful.

    `confidence` is 255 × the probability of any target, and 0 where the network saw background, so refinement moves
    a target's outline but not its score.
    """
    separate = np.array([name in classes and classes[name].separate for name in info.classes])
    targets = []
    for around, inside in _groups(mask | confidence):
        for number, part in _parts(mask[around.slices], confidence[around.slices], inside, separate):
            name, own = info.classes[number], part & (mask[around.slices] > 0)
            tight = Box(*cv2.boundingRect(own.view(np.uint8)))
            box = tight._replace(x=around.x + tight.x, y=around.y + tight.y)
            large, score = _score(confidence[around.slices] * part, classes[name].min_pixels)
            if scene is not None:
                name, score = weighed_by_place(name, score, box, classes, scene)
            if score:
                targets.append(new_target(name, classes[name], box, score, own[tight.slices], large))
    return targets


def new_target(name: str, row: TargetClass, box: Box, score: float, mask: Mask, large: bool) -> Target:
    weak = not large or score < row.min_score
    return Target(name, box, score, mask, row.hull, afloat=row.afloat, alert=row.alert, weak=weak)


def _groups(claimed: Labels) -> Iterator[tuple[Box, Mask]]:
    """Tracing outlines costs a tenth of labelling a mostly empty frame."""
    x, y, w, h = cv2.boundingRect(claimed)
    if not w:
        return
    joined = np.minimum(cv2.dilate(claimed[y : y + h, x : x + w], _JOIN), 1)
    outlines, links = cv2.findContours(joined, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for outline, (*_, parent) in zip(outlines[::-1], links[0, ::-1].tolist(), strict=True):
        if parent < 0:  # the others are holes
            box = Box(*cv2.boundingRect(outline))
            group = joined[box.slices].copy()
            cv2.floodFill(group, None, (outline[0, 0] - box[:2]).tolist(), (2,), flags=8)
            yield box._replace(x=x + box.x, y=y + box.y), group == 2


def _parts(mask: Labels, confidence: Labels, inside: Mask, separate: Mask) -> Iterator[tuple[int, Mask]]:
    """The class and pixels of each target in a group. A person stays apart from a boat, and from other people."""
    votes = np.bincount(mask[inside], minlength=len(separate))
    votes[0] = 0
    apart, others = votes * separate, votes * ~separate
    apart_px, other_px = int(apart.sum()), int(others.sum())
    if apart_px >= _OWN_TARGET_PX and other_px >= max(4 * apart_px, _SMALLEST_BOAT_PX):
        people = inside & separate[mask]
        yield int(others.argmax()), inside & ~people
    elif apart_px > other_px:
        people = inside & (mask > 0)
    else:  # also a small thing of doubtful class
        yield from [(int(others.argmax()), inside)] * bool(other_px)
        return
    for person in _individuals(people, confidence):
        yield int(apart.argmax()), person


def _individuals(crowd: Mask, confidence: Labels) -> list[Mask]:
    """Each sure core, with the pixels nearest to it."""
    cores = crowd & (confidence >= _CORE_SHARE * confidence[crowd].max())
    _, nearest = cv2.distanceTransformWithLabels((~cores).view(np.uint8), cv2.DIST_L1, 3)
    return [crowd & (nearest == core) for core in range(1, int(nearest.max()) + 1)]


def _score(confidence: Labels, min_pixels: int) -> tuple[bool, float]:
    """Whether it is large enough, and the mean over its surer half, since every outline is doubtful.

    Of pieces that refinement has joined, the best counts.
    """
    count, pieces = cv2.connectedComponents(cv2.dilate(confidence, _JOIN))
    claimed, best = confidence > 0, (False, 0.0)
    for piece in range(1, count):
        sure = np.sort(confidence[claimed & (pieces == piece)])
        if sure.size >= min(min_pixels, _SPECK_PX):
            surer = sure[sure.size // 2 :]
            best = max(best, (sure.size >= min_pixels, int(surer.sum()) / surer.size / 255))
    return best


def paint_targets(targets: Iterable[Target], info: ModelInfo, shape: tuple[int, ...]) -> Labels:
    """A class mask of these targets alone."""
    mask = np.zeros(shape, np.uint8)
    for target in targets:
        mask[target.box.slices][target.mask] = info.classes.index(target.class_name)
    return mask
