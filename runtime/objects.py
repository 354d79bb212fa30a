"""Adding what stands out to what the network has named. The network's mask is never changed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np

from ..engines.classes import OBJECT, TargetClass
from .arrays import Floats, Labels
from .contrast import Peaks
from .detection import new_target
from .places import cells_of, surfaces_behind, with_odds
from .segmentation.segmenter import SCENE_STRIDE
from .targets import Box, Target

_SKIPPED, _WATER, _SKY, _UNKNOWN = range(4)
# The strength that scores 0.7, by zone. Clouds make stronger spots than waves do, and with no scene map it may be land.
_PLAIN = np.array([np.inf, 3.3, 9.0, 4.2])
_WEAKEST = 0.82 * _PLAIN
_CLOUD_ASPECT = 1.4  # a wider spot in the sky is more often a lone cloud
_MARGIN_PX = 6
_WHITECAP_PX, _WHITECAP_ODDS = 30, 0.1


def with_objects(
    targets: Sequence[Target], image: Floats, classes: Mapping[str, TargetClass], scene: Floats | None = None
) -> list[Target]:
    """A spot on a weak target raises its score. A spot on no target is an object, which may be weak itself.

    With a scene map, a small target on the water that looks like the waves around it loses odds.
    """
    targets, zones = list(targets), _zones(image, scene)
    named = np.zeros(zones.shape, bool)
    for box in (target.box for target in targets if not target.weak):
        named[cells_of(box.grown(_MARGIN_PX + box.w // 10, _MARGIN_PX + box.h // 4), named.shape)] = True
    peaks = Peaks(image, zones, named)
    for index, target in enumerate(targets):
        if scene is not None and _may_be_whitecap(target, scene) and peaks.is_one_of_many(target.box):
            score = with_odds(target.score, _WHITECAP_ODDS)
            targets[index] = replace(target, score=score, weak=score < classes[target.class_name].min_score)
    for spot in peaks.spots(_WEAKEST):
        if spot.zone == _SKY and spot.box.w > _CLOUD_ASPECT * spot.box.h:
            continue
        odds = (spot.strength / float(_PLAIN[spot.zone])) ** 3 * 0.7 / 0.3
        owners = [index for index, target in enumerate(targets) if _touch(target.box, spot.box)]
        if not owners:
            name = "aircraft" if spot.zone == _SKY and "aircraft" in classes else OBJECT
            large = int(spot.mask.sum()) >= classes[name].min_pixels
            found = new_target(name, classes[name], spot.box, odds / (1 + odds), spot.mask, large)
            targets.append(replace(found, afloat=found.afloat and spot.zone != _SKY))
        elif all(targets[index].weak for index in owners):
            index = max(owners, key=lambda index: targets[index].box.area)
            row, whole = classes[targets[index].class_name], targets[index]
            whole = whole.joined(replace(whole, box=spot.box, mask=spot.mask))
            score = max(with_odds(whole.score, 1 + 2 * odds), odds / (1 + odds))
            targets[index] = new_target(
                whole.class_name, row, whole.box, score, whole.mask, int(whole.mask.sum()) >= row.min_pixels
            )
    return targets


def _may_be_whitecap(target: Target, scene: Floats) -> bool:
    small = not target.weak and target.box.length <= _WHITECAP_PX
    return small and surfaces_behind(target.box.grown(0, 2 * SCENE_STRIDE), scene)["water"] > 0.7


def _touch(first: Box, second: Box) -> bool:
    return first.grown(_MARGIN_PX, _MARGIN_PX).overlap(second) > 0


def _zones(image: Floats, scene: Floats | None) -> Labels:
    if scene is None:
        return np.full([-(-side // SCENE_STRIDE) for side in image.shape], _UNKNOWN, np.uint8)
    water, sky, _ = scene
    afloat = cv2.dilate(water, np.ones((2, 1), np.uint8), anchor=(0, 0))  # a boat rises above the horizon or the shore
    return np.where(afloat > 0.4, np.uint8(_WATER), (sky > 0.7) * np.uint8(_SKY))
