"""The one door to the temperature checks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from math import inf
from pathlib import Path

import numpy as np

from ..cadence import Cadence
from ..frame import ZERO_CELSIUS_K, Frame, Radiometry
from ..targets import Box, Observation, Target, Zone
from ..tracking import UNKNOWN, Horizon, Motion
from ..tracking.outline import level
from . import limits
from .features import SECTIONS, HullSample
from .findings import Findings, Sign
from .fire import FireDetector
from .history import change_k
from .hulls import HullCheck
from .memory import Memory
from .model import HullModel
from .parts import PartsCheck
from .scale import Scale
from .settings import AnomalySettings
from .subject import Subject
from .zones import Verdict, judge_profiles


class _Watched:
    """One track, with its checks and what they have found."""

    def __init__(self, subject: Subject, settings: AnomalySettings, cadence: Cadence) -> None:
        self.subject, self.findings, self._settings = subject, Findings(cadence), settings
        self.forget_its_past()

    def forget_its_past(self) -> None:
        self.hull = HullCheck(self.subject, self._settings.min_zone_k)
        self.parts = PartsCheck(self.subject, self._settings.rising_k)
        self.looked_s = -inf

    def conclude(self, verdict: Verdict | None, scale: Scale, horizon: Horizon | None) -> None:
        frame, target, strip = self.subject.frame, self.subject.target, self.hull.strip
        parts = self.parts.look(scale, from_above=bool(strip and strip.from_above and horizon is None))
        zones = self.hull.signs(verdict, troubled=bool(self.findings.present()) or self.findings.unsettled)
        # The profile measures a zone better than the coarse grid of parts does.
        signs = zones + [part for part in parts if not any(_explains(zone, part) for zone in zones)]
        signs = [
            replace(sign, detail=target.class_name, at_least=sign.delta_k > 0 and scale.saturated(frame, sign.box))
            for sign in signs
        ]
        self.findings.update(frame, signs, target.box)
        self.looked_s = frame.time_s


class TemperatureJudge:
    """Takes one camera's frames in order. `new_id` numbers a hot place that belongs to no target."""

    def __init__(self, settings: AnomalySettings, new_id: Callable[[Box], int]) -> None:
        self.health: list[Observation] = []  # whether the checks could work on the latest frame
        self._settings, self._cadence, self._count = settings, Cadence(), 0
        self._scale = Scale(settings.over_temperature_c + ZERO_CELSIUS_K)
        self._fires = FireDetector(settings, new_id, self._scale, self._cadence)
        self._watched = Memory[int, _Watched](limits.FORGET_S, self._cadence)
        self._burning: set[int | None] = set()
        self._motion = UNKNOWN  # since the last frame that was judged
        if settings.hull_model:  # a user's file is checked at once, the bundled one loaded when first needed
            self._model = HullModel.load(Path(settings.hull_model).expanduser())

    @cached_property
    def _model(self) -> HullModel:
        return HullModel.load()

    def warm_up(self) -> None:
        """Load now what the first hull would otherwise have to wait for."""
        flat_k = np.zeros(SECTIONS, np.float32)
        judge_profiles(self._model, [HullSample(flat_k, 0.0, 0.0)], self._settings.min_zone_k)
        change_k(flat_k, flat_k)
        hull = np.ones((12, 40), np.bool_)
        hull[:8, 10:] = False
        level(Box(0, 0, 40, 12), hull)

    def update(
        self, frame: Frame, targets: Sequence[Target], motion: Motion = UNKNOWN, horizon: Horizon | None = None
    ) -> tuple[list[Target], list[Observation]]:
        """The tracked targets with their temperatures and verdicts, and this frame's evidence for alerts."""
        radiometry = frame.radiometry
        observations: list[Observation] = []
        self._motion = motion if self._motion is UNKNOWN else Motion(motion.homography @ self._motion.homography)
        self.health = []
        if radiometry is None:
            return [replace(target, hull_reason="no temperatures") for target in targets], []
        if not frame.ffc:
            self._cadence.tick(frame.time_s)
            self._count += 1
            self._scale.update(frame, radiometry)
            self.health = self._scale.health()
            self._watched.advance(frame)
            watched = [] if self._scale.fault else self._look(frame, radiometry, targets, horizon)
            fires = self._fires.update(frame, radiometry, [one.subject for one in watched], self._motion, horizon)
            self._burning, self._motion = {fire.track for fire in fires if fire.present}, UNKNOWN
            for one in watched:
                observations += one.findings.observations(one.subject.target.track, one.subject.target.box)
            observations += fires
        return [self._annotate(frame, radiometry, target) for target in targets], observations

    def _look(
        self, frame: Frame, radiometry: Radiometry, targets: Sequence[Target], horizon: Horizon | None
    ) -> list[_Watched]:
        """Check those targets that are due, with one call of the model for all."""
        watched = [self._watched.keep(one.track, partial(self._begin, frame, radiometry, one)) for one in targets]
        for one, target in zip(watched, targets, strict=True):
            if not one.subject.see(frame, radiometry, target, self._count):
                one.hull.strip = None  # the gauges of its findings read this
                one.forget_its_past()
        due = [one for one in watched if frame.time_s - one.looked_s >= limits.LOOK_PERIOD_S]
        readings = {}
        for one in due:
            target = one.subject.target
            mirrored = target.box.length >= limits.STRIP_MIN_LENGTH_PX and _may_mirror(target.box, targets)
            if one.subject.has_hull and (reading := one.hull.measure(mirrored, bool(one.findings.present()))):
                readings[one] = reading
        verdicts = judge_profiles(self._model, list(readings.values()), self._settings.min_zone_k) if readings else []
        by_subject = dict(zip(readings, verdicts, strict=True))
        for one in due:
            one.conclude(by_subject.get(one), self._scale, horizon)
        return watched

    def _begin(self, frame: Frame, radiometry: Radiometry, target: Target) -> _Watched:
        return _Watched(Subject(frame, radiometry, target, self._cadence), self._settings, self._cadence)

    def _annotate(self, frame: Frame, radiometry: Radiometry, target: Target) -> Target:
        """The target with its latest verdict, whose boxes move along with it."""
        watched = self._watched.entries.get(target.track)
        if self._scale.fault:
            return replace(target, hull_reason="impossible temperatures")
        hottest = frame.counts[target.box.slices][target.mask].max()
        max_c = float(radiometry.kelvin(np.array([hottest]))[0]) - ZERO_CELSIUS_K
        if not (watched and target.has_hull):
            return replace(target, max_c=max_c, hull_reason="shutter" if target.has_hull else "not a vessel")
        signs, profile = watched.findings.present(target.box), watched.hull.profile
        if signs or target.track in self._burning:
            zones = tuple(Zone(sign.box, sign.delta_k, sign.extent) for sign in signs if sign.kind != "rising")
            return replace(target, max_c=max_c, hull="anomalous", zones=zones, profile=profile)
        reason = target.hull_reason or watched.hull.reason
        reason = reason or ("an earlier zone cannot be measured" if watched.findings.unsettled else None)
        if reason or not profile:
            return replace(target, max_c=max_c, hull_reason=reason or "not measured yet")
        return replace(target, max_c=max_c, hull="normal", profile=profile)


def _explains(zone: Sign, part: Sign) -> bool:
    overlapping = zone.box.grown(2, zone.box.h).overlap(part.box)
    return part.kind == "hot_zone" and zone.delta_k > 0 and bool(overlapping) and part.size < 0.6


def _may_mirror(box: Box, targets: Sequence[Target]) -> bool:
    """Whether a target lies where another's reflection would."""
    return any(
        above.y + above.h / 2 < box.y < above.y + 1.5 * above.h
        and above.x - 0.05 * above.w <= box.x
        and box.x + box.w <= above.x + 1.05 * above.w
        for above in (target.box for target in targets)
    )
