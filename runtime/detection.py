"""From a class mask to separate targets."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import structs

from ..engines.classes import TargetClass
from ..engines.model_info import ModelInfo
from .arrays import Floats, Labels, Mask
from .groups import class_votes, groups, own_pixels, score_of
from .places import object_if_doubtful, weighed_by_place
from .targets import Box, Target
from .tracking.pieces import join_pieces

_OWN_TARGET_PX = 10  # fewer pixels of another class are taken as part of what they touch
_SMALLEST_BOAT_PX = 120  # beside a smaller one, a person would be a pixel or two: it is the engine
_CORE_SHARE = 0.8  # of the highest confidence in a crowd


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
    mask, confidence, targets = np.ascontiguousarray(mask), np.ascontiguousarray(confidence), []
    for x, y, inside in groups(mask | confidence):
        for number, part in _parts(mask, confidence, x, y, inside, separate):
            name, (left, top, own) = info.classes[number], own_pixels(mask, x, y, part)
            box = Box(left, top, own.shape[1], len(own))
            large, score = score_of(confidence, x, y, part, classes[name].min_pixels)
            if scene is not None:
                name, score = weighed_by_place(name, score, box, classes, scene)
            if score:
                targets.append(new_target(name, classes[name], box, score, own, large))
    return targets if scene is None else [object_if_doubtful(target, classes, scene) for target in targets]


def warm_up() -> None:
    """Compile or load now what the first target would otherwise have to wait for."""
    info, speck = ModelInfo(classes=("background", "ship"), output="logits"), np.ones((2, 2), np.uint8)
    find_candidates(speck, speck, info, info.class_table(), np.zeros((3, 1, 1), np.float32))


def new_target(name: str, row: TargetClass, box: Box, score: float, mask: Mask, large: bool) -> Target:
    weak = not large or score < row.min_score
    return Target(name, box, score, mask, row.hull, afloat=row.afloat, alert=row.alert, weak=weak)


def _parts(
    mask: Labels, confidence: Labels, x: int, y: int, inside: Mask, separate: Mask
) -> Iterator[tuple[int, Mask]]:
    """The class and pixels of each target in a group. A person stays apart from a boat, and from other people."""
    votes = class_votes(mask, x, y, inside, len(separate))
    apart, others = (votes * separate).tolist(), (votes * ~separate).tolist()
    apart_px, other_px, around = sum(apart), sum(others), Box(x, y, inside.shape[1], len(inside)).slices
    if apart_px >= _OWN_TARGET_PX and other_px >= max(4 * apart_px, _SMALLEST_BOAT_PX):
        people = inside & separate[mask[around]]
        yield others.index(max(others)), inside & ~people
    elif apart_px > other_px:
        people = inside & (mask[around] > 0)
    else:  # also a small thing of doubtful class
        yield from [(others.index(max(others)), inside)] * bool(other_px)
        return
    for person in _individuals(people, confidence[around]):
        yield apart.index(max(apart)), person


def _individuals(crowd: Mask, confidence: Labels) -> list[Mask]:
    """Each sure core, with the pixels nearest to it."""
    cores = crowd & (confidence >= _CORE_SHARE * confidence[crowd].max())
    _, nearest = cv2.distanceTransformWithLabels((~cores).view(np.uint8), cv2.DIST_L1, 3)
    return [crowd & (nearest == core) for core in range(1, int(nearest.max()) + 1)]


def paint_targets(targets: Iterable[Target], info: ModelInfo, shape: tuple[int, ...]) -> Labels:
    """A class mask of these targets alone."""
    mask = np.zeros(shape, np.uint8)
    for target in targets:
        mask[target.box.slices][target.mask] = info.classes.index(target.class_name)
    return mask
