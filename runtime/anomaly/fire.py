"""Finding places that are too hot, anywhere in the frame, whatever the network made of them."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from ..frame import ZERO_CELSIUS_K, Frame, Radiometry
from ..targets import Box, Observation, Target
from ..tracking import Tracker
from . import limits
from .settings import AnomalySettings

_SOLID = np.ones((3, 3), np.uint8)  # dead pixels, dead columns and glints are thinner than this
_JOIN = np.ones((9, 9), np.uint8)  # tongues of one fire


@dataclass
class _Place:
    box: Box
    seen_s: float = 0.0
    heats: deque[float] = field(default_factory=lambda: deque(maxlen=limits.FIRE_FLICKER_FRAMES))
    number: int | None = None  # the track that it alarms under, from the first time it does
    burning_since_s: float = math.inf
    fading: bool = False

    @property
    def flickers(self) -> bool:
        if len(self.heats) < limits.FIRE_FLICKER_FRAMES:
            return False
        return bool(np.median(np.abs(np.diff(np.log(self.heats)))) >= limits.FIRE_FLICKER_SHARE)


class FireDetector:
    """A place above the limit alarms if it is as hot as flame, or flickers, or is larger than an exhaust."""

    def __init__(self, settings: AnomalySettings, new_id: Callable[[], int]) -> None:
        self._limit_k = settings.over_temperature_c + ZERO_CELSIUS_K
        self._flame_k = settings.flame_c + ZERO_CELSIUS_K
        self._new_id = new_id
        self._tracker = Tracker()
        self._places: dict[int, _Place] = {}

    def update(self, frame: Frame, radiometry: Radiometry, targets: Sequence[Target]) -> list[Observation]:
        now_s, followed = frame.time_s, self._tracker.numbers
        self._places = {
            key: place
            for key, place in self._places.items()
            if not frame.still
            and (key in followed or (place.number and 0 <= now_s - place.seen_s <= limits.FIRE_REMEMBER_S))
        }
        spots = self._tracker.update(frame, _find_spots(frame, radiometry, self._limit_k - limits.FIRE_HYSTERESIS_K))
        if not spots and not self._places:
            return []
        observations = []
        for spot in spots:
            place = self._places.setdefault(spot.track, _Place(spot.box))
            place.box, place.seen_s = spot.box, now_s
            kelvin = radiometry.kelvin(frame.counts[spot.box.slices])
            peak_k = float(cv2.erode(kelvin, _SOLID)[spot.mask].max())
            area = int(np.count_nonzero(kelvin[spot.mask] >= self._limit_k))
            place.heats.append(_heat(frame, radiometry, spot.box))
            place.fading = peak_k < self._limit_k

            vessel = max(targets, key=lambda target: target.box.overlap(spot.box), default=None)
            vessel = vessel if vessel and vessel.box.overlap(spot.box) else None
            large = area > limits.FIRE_EXHAUST_PX and not (vessel and _is_funnel(spot.box, area, vessel))
            flaming = peak_k >= self._flame_k or (area >= limits.FIRE_MIN_FLAME_PX and place.flickers)
            burning = not place.fading and (large or flaming)
            if burning or now_s - place.burning_since_s > limits.FIRE_HOLD_AFTER_S:
                burning, place.burning_since_s = True, min(place.burning_since_s, now_s)
                place.number = place.number or (vessel.track if vessel else self._new_id())
            else:
                place.burning_since_s = math.inf
            if place.number:
                detail = f"{peak_k - ZERO_CELSIUS_K:.0f}C"
                excess_k = peak_k - self._limit_k
                observations.append(Observation("over_temperature", burning, place.number, spot.box, excess_k, detail))

        # What vanishes while hot has more likely gone out of sight than gone out.
        seen = {spot.track for spot in spots}
        whole = {target.track for target in targets if not target.crossing and target.box.clear_of_edges(frame)}
        for key, place in self._places.items():
            cooled = place.number in whole or (place.fading and place.box.clear_of_edges(frame))
            if place.number and key not in seen and cooled:
                observations.append(Observation("over_temperature", False, place.number, place.box))
        return observations


def _find_spots(frame: Frame, radiometry: Radiometry, from_k: float) -> list[Target]:
    threshold = radiometry.counts(from_k)
    rows = frame.counts[::3]  # anything solid has two hot neighbours in one of these
    if np.minimum(rows[:, 1:], rows[:, :-1]).max(initial=0) < threshold:
        return []
    hot = cv2.morphologyEx((frame.counts >= threshold).view(np.uint8), cv2.MORPH_OPEN, _SOLID, borderValue=0)
    if not cv2.countNonZero(hot):
        return []
    groups, _ = cv2.findContours(cv2.dilate(hot, _JOIN), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    spots = []
    for group in groups:
        around = Box(*cv2.boundingRect(group))
        x, y, w, h = cv2.boundingRect(hot[around.slices])
        box = Box(around.x + x, around.y + y, w, h)
        excess = float((frame.counts[box.slices][hot[box.slices] > 0] - threshold).sum())
        spots.append(Target("hot place", box, excess, hot[box.slices] > 0))
    return sorted(spots, key=lambda spot: -spot.score)[: limits.FIRE_MAX_PLACES]


def _heat(frame: Frame, radiometry: Radiometry, box: Box) -> float:
    """Summed over the place and its blurred rim. Unlike its area, this holds steady as it slides across the pixels."""
    around = Box(max(0, box.x - 3), max(0, box.y - 3), box.w + 6, box.h + 6)
    return float(np.maximum(radiometry.kelvin(frame.counts[around.slices]) - limits.FIRE_WARM_K, 0).sum())


def _is_funnel(spot: Box, area: int, vessel: Target) -> bool:
    """Small beside its vessel, and not low in it."""
    own_columns = vessel.mask[:, max(0, spot.x - vessel.box.x) : spot.x + spot.w - vessel.box.x]
    middle = max(0, spot.y + spot.h // 2 - vessel.box.y)
    high_up = own_columns[middle:].sum() > 2 * own_columns[:middle].sum()
    return area <= int(np.count_nonzero(vessel.mask)) * limits.FIRE_FUNNEL_SHARE * (1 if high_up else 0.3)
