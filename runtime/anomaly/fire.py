"""Finding places that are too hot, anywhere in the frame, whatever the network made of them."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np

from ..cadence import Cadence
from ..frame import ZERO_CELSIUS_K, Frame, Radiometry
from ..targets import Box, Observation, Target
from ..tracking import Horizon, Motion, Tracker
from ..tracking.outline import middle_value
from . import limits
from .findings import Findings, Sign
from .innocent import body_around, fits_funnel, fits_reflection, fits_sun
from .memory import Memory
from .place import Place
from .scale import Scale
from .settings import AnomalySettings
from .spots import SpotFinder, square
from .subject import Subject, within


class FireDetector:
    """A place over the limit alarms, unless it is shown to be a glint, the sun or a funnel."""

    def __init__(self, settings: AnomalySettings, new_id: Callable[[Box], int], scale: Scale, cadence: Cadence) -> None:
        self._flame_k = settings.flame_c + ZERO_CELSIUS_K
        self._new_id, self._scale, self._cadence = new_id, scale, cadence
        self._finder, self._tracker, self._keys = SpotFinder(), Tracker(), itertools.count()
        self._places = Memory[int, Place](limits.PLACE_FORGET_S, cadence)
        self._tracked: dict[int, int] = {}  # a spot's track -> its place's key
        self._findings: dict[int, Findings] = {}  # by the track that they alarm under

    def update(
        self, frame: Frame, radiometry: Radiometry, subjects: Sequence[Subject], motion: Motion, horizon: Horizon | None
    ) -> list[Observation]:
        self._places.advance(frame)
        spots = self._finder.find(frame, radiometry, self._scale, motion)
        if not (spots or self._places.entries or self._findings):
            return []
        for place in self._places.entries.values():
            place.move(frame, motion)
        seen = self._match(frame, self._tracker.update(frame, spots, motion))
        hosts = {place.key: _host(spot.box, subjects) for place, spot in seen}
        loose_px = sum(int(spot.mask.sum()) for place, spot in seen if hosts[place.key] is None)

        signs = defaultdict(list)
        for place, spot in seen:
            kelvin, host = radiometry.kelvin(frame.counts[spot.box.slices]), hosts[place.key]
            area = int(np.count_nonzero(kelvin[spot.mask] >= self._scale.limit_k))
            peak_k = float(max(cv2.erode(kelvin, square(2)).max(), middle_value(kelvin[spot.mask])))
            place.see(frame, radiometry, spot.box, peak_k, host)
            if peak_k < self._scale.limit_k and area < limits.FIRE_MIN_PX:
                continue
            if frame.time_s - place.checked_s >= limits.LOOK_PERIOD_S or not place.innocent:
                place.innocent = self._fit(frame, radiometry, place, area, host, horizon, loose_px)
                place.checked_s = frame.time_s
            if self._burns(frame, place, area, peak_k, host):
                number = place.number or self._light(frame, radiometry, place, host)
                signs[number].append(self._sign(frame, place, area, max(peak_k, self._scale.limit_k)))

        for place in self._places.entries.values():
            if place.number in self._findings:
                self._places.keep(place.key)
                if place.key not in hosts:
                    place.follow(frame, radiometry, self._scale.share_of_limit_k(limits.SPOT_LEVELS[0]))
            if self._scale.fault:
                place.peak_k = None
        for number in self._findings.keys() | signs.keys():
            self._findings.setdefault(number, Findings(self._cadence)).update(frame, signs[number])
        self._findings = {number: findings for number, findings in self._findings.items() if findings}
        return [one for number, findings in self._findings.items() for one in findings.observations(number)]

    def _match(self, frame: Frame, spots: Sequence[Target]) -> list[tuple[Place, Target]]:
        """By the tracker's word, or else by lying where a place should be that it has lost."""
        places, tracked = self._places.entries, self._tracked
        keys = {spot.track: tracked[spot.track] for spot in spots if tracked.get(spot.track) in places}
        vacant = places.keys() - keys.values()
        for spot in spots:
            if spot.track not in keys:
                there = (key for key in sorted(vacant) if places[key].expected.grown(2, 2).overlap(spot.box))
                keys[spot.track] = next(there, next(self._keys))
                vacant.discard(keys[spot.track])
        self._tracked = {track: key for track, key in tracked.items() if key in vacant} | keys
        return [
            (self._places.keep(keys[spot.track], partial(Place, keys[spot.track], spot.box, frame.time_s)), spot)
            for spot in spots
        ]

    def _fit(
        self,
        frame: Frame,
        radiometry: Radiometry,
        place: Place,
        area: int,
        host: Subject | None,
        horizon: Horizon | None,
        loose_px: int,
    ) -> str | None:
        """What harmless thing has this shape and this place."""
        if host and fits_funnel(place.box, area, host.target, horizon):
            return "funnel"
        if any(_mirrors(place, other) for other in self._places.entries.values()):
            return "reflection"
        if place.funnel_k and (host is None or host.target.crossing):  # the network has missed its vessel this time
            return "funnel"
        on_something = host and host.target.box.length > limits.SUN_MAX_TARGET_TIMES * place.box.length
        if not on_something and fits_sun(frame, radiometry, place.box, horizon):
            return "sun"
        if host is None and loose_px <= limits.EXHAUSTS_PX:
            body = body_around(frame, radiometry, place.box, limits.BODY_K)
            if body and fits_funnel(place.box, area, body, horizon):
                return "funnel"
        return None

    def _burns(self, frame: Frame, place: Place, area: int, peak_k: float, host: Subject | None) -> bool:
        alone = frame.still or self._cadence.slow
        if area <= limits.GLINT_MAX_PX and not (alone or place.lasts):
            return False
        if not place.innocent:
            return True
        if place.innocent == "reflection":  # waves make it flicker
            return False
        samples = limits.FLICKER_SAMPLES if self._cadence.interval_s < 0.3 else limits.FLICKER_FEW_SAMPLES
        share = limits.FLICKER_SHARE if place.innocent == "funnel" else limits.SUN_FLICKER_SHARE
        if place.flickers(share if area >= limits.FLICKER_MIN_PX else limits.FLICKER_SMALL_SHARE, samples):
            return True
        if place.innocent == "sun":
            return False
        if peak_k >= self._flame_k or place.grows:
            return True
        if place.funnel_k is None and host:
            first_k = host.at_first_sight_k(place.box, roughly=True)
            if first_k is not None and first_k < max(self._scale.share_of_limit_k(0.5), peak_k - limits.FUNNEL_GAIN_K):
                return True
        if place.number not in self._findings:
            place.number, place.funnel_k = None, peak_k
        return False

    def _light(self, frame: Frame, radiometry: Radiometry, place: Place, host: Subject | None) -> int:
        """Note what a place that begins to alarm must return to, and give it a track: its vessel's or a neighbour's."""
        around = within(place.box.grown(place.box.length + 4, place.box.length + 4), frame)
        ground_k = middle_value(radiometry.kelvin(frame.counts[around.slices]))
        first_k = host.at_first_sight_k(place.box) if host else None
        known_k = [k for k in (first_k, ground_k) if k is not None and k < limits.FIRE_MAX_BEFORE_K]
        place.before_k = place.funnel_k or min(self._scale.ambient_k + 5, limits.FIRE_MAX_BEFORE_K)
        place.before_k = max([place.before_k, *known_k])

        reach = round(limits.FIRE_NEIGHBOUR_SHARE * frame.counts.shape[1])
        near = place.box.grown(reach, reach)
        neighbours = (one.number for one in self._places.entries.values() if not one.host and near.overlap(one.box))
        place.number = host.target.track if host else next(filter(None, neighbours), None) or self._new_id(place.box)
        return place.number

    def _sign(self, frame: Frame, place: Place, area: int, peak_k: float) -> Sign:
        at_least = self._scale.saturated(frame, place.box)
        detail = f"{peak_k - ZERO_CELSIUS_K:.0f}C{'+' * at_least}"
        size, excess_k = max(area, limits.FIRE_MIN_SIZE_PX), peak_k - self._scale.limit_k
        return Sign(
            "over_temperature",
            place.box,
            excess_k,
            size,
            place.gauge,
            limits.FIRE_SLACK_K,
            detail,
            at_least,
            key=place.key,
        )


def _mirrors(place: Place, other: Place) -> bool:
    """Water gives back only a part of the heat."""
    if other.funnel_k is None or other.number or (place.peak_k or 0) > other.funnel_k - limits.REFLECTION_LOSS_K:
        return False
    return fits_reflection(place.box, other.box, other.host.target.box if other.host else None)


def _host(spot: Box, subjects: Sequence[Subject]) -> Subject | None:
    """The target that it lies on. A mask may well leave out a funnel that stands on top."""
    reach = spot.grown(2, 3)
    host = max(subjects, key=lambda subject: subject.target.box.overlap(reach), default=None)
    return host if host and host.target.box.overlap(reach) else None
