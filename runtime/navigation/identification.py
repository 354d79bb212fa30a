"""Giving tracks their AIS names, and noticing the ships that have none."""

from collections import deque
from dataclasses import dataclass, replace
from math import cos, inf, nan, radians
from typing import NamedTuple

import numpy as np
from msgspec import structs

from ..frame import Frame
from .association import Doubles, Reported, Seen, marginals, pair_odds, wrapped
from .geometry import EARTH_RADIUS_M, Position
from .state import Navigation
from .traffic import UNDER_WAY_M_S, Vessel
from .view import Identity, Sighting, View

NO_AIS_AFTER_S = 40.0  # a class B transponder under way reports every 30 s
_EVERY_S, _NEW_TRACK_S = 1.0, 0.25
_WINDOW_S = 25.0
_FORGET_S = 120.0
_COMPASS_MEMORY_S = 60.0
_COMPASS_ERROR_DEG = 3.0
_TO_NAME, _TO_KEEP, _TO_MARK, _TO_UNMARK = 0.85, 0.5, 0.45, 0.1  # probabilities
_MAX_RANGE_M = 25_000.0
_MAX_TRACKS, _MAX_VESSELS = 60, 100  # the largest and the nearest


class _Sample(NamedTuple):
    time_s: float
    position: Position
    sightings: dict[int, Sighting]


@dataclass
class _Verdict:
    seen_s: float
    identity: Identity | None = None
    unmatched_s: float = 0.0  # of the time that it was in sight
    no_ais: bool = False


class AisMatcher:
    """For one camera. All its bearings share the error of the compass and the mounting, which is found as well."""

    def __init__(self, navigation: Navigation, compass_error_deg: float = _COMPASS_ERROR_DEG) -> None:
        self.offset_deg: tuple[float, float] | None = None  # by which bearings are too high, and its deviation
        self._navigation = navigation
        self._offsets_deg = np.arange(-3 * compass_error_deg, 3 * compass_error_deg + 0.1, 0.3)
        self._prior = -0.5 * (self._offsets_deg / compass_error_deg) ** 2
        self._remembered = np.zeros_like(self._prior)
        self._samples: deque[_Sample] = deque()
        self._verdicts: dict[int, _Verdict] = {}

    def identify(self, frame: Frame, view: View) -> View:
        """The view with `ais` and `no_ais` in its sightings. The matching itself runs once a second."""
        traffic = self._navigation.traffic
        if not traffic.ever or view.pose is None:
            return view
        if frame.still:  # its track numbers mean nothing in the next picture
            self._samples.clear()
            self._verdicts.clear()
        now = self._navigation.clock()
        ships = [one for one in view.targets if one.has_hull or one.class_name == "ship"]
        sightings = {one.track: seen for one in ships if (seen := view.sight(one.track))}
        elapsed_s = now - self._samples[-1].time_s if self._samples else inf
        if elapsed_s >= (_EVERY_S if sightings.keys() <= self._verdicts.keys() else _NEW_TRACK_S):
            self._verdicts = {track: one for track, one in self._verdicts.items() if now - one.seen_s < _FORGET_S}
            for track in sightings:
                self._verdicts.setdefault(track, _Verdict(now)).seen_s = now
            deg_per_px = view.pose.mounting.horizontal_fov_deg / view.size_hw[1]
            located = [one for one in ships if sightings.get(one.track, Sighting()).bearing_deg is not None]
            largest = sorted(located, key=lambda one: -one.box.area)[:_MAX_TRACKS]
            if view.position and largest:
                self._samples.append(_Sample(now, view.position, {one.track: sightings[one.track] for one in largest}))
                widths_deg = np.array([one.box.w * deg_per_px for one in largest])
                self._match(widths_deg, view.pose.mounting.horizontal_fov_deg, min(elapsed_s, 2 * _EVERY_S))

        named = dict(view.sightings)
        for track, seen in sightings.items():
            if (verdict := self._verdicts.get(track)) and (verdict.identity or verdict.no_ais):
                fresh = traffic.fresh and view.position is not None and seen.bearing_deg is not None
                named[track] = structs.replace(seen, ais=verdict.identity, no_ais=verdict.no_ais and fresh)
        return replace(view, sightings=named)

    def _match(self, widths_deg: Doubles, fov_deg: float, elapsed_s: float) -> None:
        latest = self._samples[-1]
        while latest.time_s - self._samples[0].time_s > _WINDOW_S:
            self._samples.popleft()
        seen = self._seen(widths_deg)
        vessels, reported = self._reported(seen)
        chances = np.zeros((len(widths_deg), 0))
        if vessels:
            chances = self._chances(pair_odds(seen, reported, self._offsets_deg, fov_deg), elapsed_s)
        fresh, filling = self._navigation.traffic.fresh, self._navigation.traffic.filling
        for track, row in zip(latest.sightings, chances, strict=True):
            verdict, unmatched = self._verdicts[track], 1 - row.sum()
            best = vessels[int(row.argmax())] if vessels else None
            kept = best and verdict.identity and verdict.identity.mmsi == best.mmsi
            if best and row.max() >= (_TO_KEEP if kept else _TO_NAME):
                verdict.identity = Identity(best.mmsi, best.name)
            elif fresh:  # with AIS lost, a ship keeps its name
                verdict.identity = None
            if verdict.identity or not fresh or unmatched < _TO_UNMARK:
                verdict.unmatched_s = 0.0
            elif unmatched >= _TO_MARK:
                verdict.unmatched_s += elapsed_s
            may_yet_report = filling and not verdict.no_ais and (latest.sightings[track].speed_m_s or 0) < UNDER_WAY_M_S
            verdict.no_ais = verdict.unmatched_s >= NO_AIS_AFTER_S and not may_yet_report

    def _chances(self, odds: Doubles, elapsed_s: float) -> Doubles:
        """(tracks, vessels), averaged over the offsets as far as the whole picture bears each out."""
        evidence = np.log1p(odds.sum(2)).sum(1)
        evidence = np.maximum(evidence - evidence.max(), -30)
        self._remembered += (evidence - self._remembered) * elapsed_s / _COMPASS_MEMORY_S
        belief = self._prior + evidence + self._remembered / 2
        weights = np.exp(belief - belief.max())
        weights /= weights.sum()
        mean = float(weights @ self._offsets_deg)
        self.offset_deg = mean, float(np.sqrt(weights @ (self._offsets_deg - mean) ** 2))
        likely = weights > 1e-3
        return np.asarray(np.average(marginals(odds[likely]), axis=0, weights=weights[likely]))

    def _seen(self, widths_deg: Doubles) -> Seen:
        latest, unseen = self._samples[-1], Sighting()
        rows = [[sample.sightings.get(track, unseen) for track in latest.sightings] for sample in self._samples]
        errors = np.array([[(one.range_error_m or 0) / (one.range_m or 1) for one in row] for row in rows])
        return Seen(
            np.array([sample.time_s - latest.time_s for sample in self._samples]),
            np.array([[one.bearing_deg for one in row] for row in rows], float),
            np.array([[one.range_m or nan for one in row] for row in rows], float),
            np.hypot(0.1, errors.max(0) / 1.6),
            widths_deg,
        )

    def _reported(self, seen: Seen) -> tuple[list[Vessel], Reported]:
        """The vessels near any track's bearing, each carried along its course to the time of every sample."""
        latest, vessels = self._samples[-1], self._navigation.traffic.vessels()
        ages_s = np.array([latest.time_s - one.reported_s for one in vessels])
        velocities = np.array([complex(*(one.velocity or (0, 0))) for one in vessels])
        places = _offsets_m(latest.position, [one.position or latest.position for one in vessels]) + ages_s * velocities
        lengths_m = np.array([one.length_m or nan for one in vessels])
        # The antenna is seldom amidships, and the vessel may have turned since its report.
        doubts_m_s = np.where([one.velocity is None for one in vessels], 3.0, 0.05 + 0.1 * np.abs(velocities))
        errors_m = np.hypot(10 + np.nan_to_num(lengths_m, nan=40) / 5, ages_s * doubts_m_s)

        ranges_m = np.abs(places) + 1
        apart_deg = np.abs(wrapped(np.angle(places, deg=True) - seen.bearing_deg[-1][:, None])).min(0)
        near = (apart_deg < self._offsets_deg[-1] + 2 + np.degrees(3 * errors_m / ranges_m)) & (ranges_m < _MAX_RANGE_M)
        chosen = np.flatnonzero(near)[np.argsort(ranges_m[near])][:_MAX_VESSELS]
        own = _offsets_m(latest.position, [sample.position for sample in self._samples])
        paths = places[chosen] + seen.times_s[:, None] * velocities[chosen] - own[:, None]
        reported = Reported(np.angle(paths, deg=True), np.abs(paths) + 1, errors_m[chosen], lengths_m[chosen])
        return [vessels[index] for index in chosen], reported


def _offsets_m(origin: Position, places: list[Position]) -> "np.typing.NDArray[np.complex128]":
    """North as the real part and east as the imaginary one, so that the angle is the bearing."""
    north = np.array([place.latitude - origin.latitude for place in places])
    east = wrapped(np.array([place.longitude - origin.longitude for place in places])) * cos(radians(origin.latitude))
    return np.asarray((north + 1j * east) * radians(EARTH_RADIUS_M))
