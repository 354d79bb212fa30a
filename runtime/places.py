"""What a target's place says about it: how likely it is to be real, and which alert it needs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from numba import njit

from ..engines.classes import NO_ALERT, OBJECT, PLACES, TargetClass
from .arrays import Floats
from .segmentation.segmenter import SCENE_STRIDE
from .targets import Box, Target

_LIKELY = 0.4  # a class's places need no more probability than this
_LEAST_ODDS = 0.05  # the map can be wrong, so a sure target survives it
_SURE = 0.8
# Below these, a "swimmer" is about as often a bird or a buoy. It is still announced, with its class's usual alert.
_PLAIN_PX, _PLAIN_SCORE = 14, 0.95


def cells_of(box: Box, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The cells of a scene map that a box touches, or else the nearest."""
    (x, y, w, h), last_row, last_column = box, shape[0] - 1, shape[1] - 1
    top, bottom = min(max(y // SCENE_STRIDE, 0), last_row), min(max((y + h - 1) // SCENE_STRIDE, 0), last_row)
    left, right = min(max(x // SCENE_STRIDE, 0), last_column), min(max((x + w - 1) // SCENE_STRIDE, 0), last_column)
    return slice(top, bottom + 1), slice(left, right + 1)


def surfaces_behind(box: Box, scene: Floats) -> dict[str, float]:
    """The probability of each place. Under a target, the map shows what lies behind it."""
    rows, columns = cells_of(box, scene.shape[1:])
    return dict(zip(PLACES, _means(scene, rows.start, rows.stop, columns.start, columns.stop), strict=True))


@njit(cache=True, nogil=True)
def _means(scene: Floats, top: int, bottom: int, left: int, right: int) -> list[float]:
    return [float(plane[top:bottom, left:right].mean()) for plane in scene]


def weighed_by_place(
    name: str, score: float, box: Box, classes: Mapping[str, TargetClass], scene: Floats
) -> tuple[str, float]:
    """A target in an unlikely place loses odds. On the water it loses its name instead, and is an object."""
    row, around = classes[name], surfaces_behind(box, scene)
    # A ship on the horizon stands in the water and before the sky.
    below = surfaces_behind(Box(box.x, box.y + box.h + SCENE_STRIDE // 2, box.w, 1), scene)
    around["water"] = max(around["water"], below["water"])
    if "water" not in row.places and around["water"] > 1 - _LIKELY:
        return OBJECT, score
    likelihood = sum(around[place] for place in row.places) / _LIKELY
    return name, with_odds(score, min(max(likelihood, _LEAST_ODDS), 1))


def object_if_doubtful(target: Target, classes: Mapping[str, TargetClass], scene: Floats) -> Target:
    """A person needs a high score because of lamps and warm ground. On the water, that must not hide a plain target."""
    unnamed = classes[OBJECT]
    doubtful = target.weak and classes[target.class_name].alert_in_water
    plain = doubtful and target.score >= unnamed.min_score and target.mask.sum() >= unnamed.min_pixels
    if plain and surfaces_behind(target.box, scene)["water"] > 1 - _LIKELY:
        return replace(target, class_name=OBJECT, afloat=unnamed.afloat, alert=unnamed.alert, weak=False)
    return target


def with_odds(score: float, factor: float) -> float:
    return score * factor / (score * factor + 1 - score)


def with_alerts(targets: Sequence[Target], classes: Mapping[str, TargetClass], scene: Floats | None) -> list[Target]:
    """Give each the alert of its place, where its class has one. What is aboard also stays part of its ship."""
    placed, ships = list(targets), [at for at, target in enumerate(targets) if target.has_hull and not target.weak]
    for index, target in enumerate(targets):
        row, alert = classes[target.class_name], None
        if row.alert_on_land and (under := [at for at in ships if _aboard(target.box, targets[at])]):
            alert = row.alert_on_land
            if row.separate and scene is not None:  # it may be a funnel or a fire, which the hull check must see
                placed[under[0]] = placed[under[0]].joined(replace(target, score=0.0))
        elif scene is not None and (row.alert_in_water or row.alert_on_land):
            behind = surfaces_behind(target.box, scene)
            plain = target.box.length >= _PLAIN_PX and target.score >= _PLAIN_SCORE
            by_place = {"water": row.alert_in_water if plain else None, "land": row.alert_on_land}
            alert = next((kind for place, kind in by_place.items() if behind[place] > _SURE), None)
        if target.weak and NO_ALERT not in (alert, target.alert):  # time alone must not raise an alarm
            alert = "contact"
        if alert:
            placed[index] = replace(target, alert=alert)
    return placed


def _aboard(box: Box, ship: Target) -> bool:
    """It stands on the hull. A swimmer alongside has water below."""
    x, y = box.x + box.w // 2 - ship.box.x, box.y + box.h - ship.box.y
    below = ship.mask[max(y, 0) : max(y + 2 + box.h // 2, 0), max(x, 0) : max(x + 1, 0)]
    return box != ship.box and bool(below.any())
