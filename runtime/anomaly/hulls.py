"""Judging each tracked hull a few times a second, and remembering its zones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..arrays import Floats
from ..frame import Frame, Radiometry
from ..targets import Box, HullProfile, Observation, Target, Zone
from ..tracking.outline import middle_value
from . import limits
from .features import SECTIONS, HullSample
from .history import History
from .model import HullModel
from .profile import Strip, measure_hull
from .settings import AnomalySettings
from .zones import Deviation, Verdict, judge_profiles


def _kind(delta_k: float) -> str:
    return limits.HULL_KINDS[delta_k < 0]


@dataclass
class _Memory:
    """A zone that has lasted is held until its place returns to normal, even if it spreads beyond recognition."""

    zone: Deviation
    looks: int  # that found it, in a row
    normal_k: float  # what the place should be, above the hull's reference
    length_px: float  # of the strip: when that jumps, the same sections are another place

    @property
    def held(self) -> bool:
        return self.looks >= limits.HULL_HOLD_AFTER_LOOKS


@dataclass
class _Hull:
    looked_s: float
    target: Target  # as it was then, with the verdict
    judged_s: float = -np.inf
    judged_px: float = np.inf  # the strip's length then
    modelled_s: float = -np.inf
    profile: HullProfile | None = None  # as it was then
    history: History = field(default_factory=History)
    memories: dict[str, _Memory] = field(default_factory=dict)

    @property
    def period_s(self) -> float:
        """Finding a zone is urgent; following one that is held is less so."""
        return limits.HULL_PERIOD_S * (1 + any(memory.held for memory in self.memories.values()))


class HullMonitor:
    def __init__(self, settings: AnomalySettings) -> None:
        self._min_zone_k = settings.min_zone_k
        self._hulls: dict[int, _Hull] = {}
        if settings.hull_model:  # a user's file is checked at once, the bundled one loaded when first needed
            self.model = HullModel.load(Path(settings.hull_model).expanduser())

    @cached_property
    def model(self) -> HullModel:
        return HullModel.load()

    def warm_up(self) -> None:
        flat_k, history = np.zeros(SECTIONS, np.float32), History()
        judge_profiles(self.model, [HullSample(flat_k, 0.0, 0.0)], self._min_zone_k)
        for time_s in (0, 1):
            history.remember(time_s, flat_k)

    def look(self, frame: Frame, radiometry: Radiometry, targets: Sequence[Target]) -> None:
        """Judge those hulls that are due."""
        now_s = frame.time_s
        self._hulls = {
            n: h for n, h in self._hulls.items() if not frame.still and 0 <= now_s - h.looked_s <= limits.HULL_FORGET_S
        }
        strips: dict[int, Strip] = {}
        for target in targets:
            hull = self._hulls.get(target.track)
            if not target.has_hull or (hull and now_s - hull.looked_s < hull.period_s):
                continue
            hull = self._hulls.setdefault(target.track, _Hull(now_s, target))
            hull.looked_s, hull.target = now_s, target
            mirrored = any(_may_mirror(target.box, other.box) for other in targets)
            if mirrored or not (strip := measure_hull(frame, radiometry, target)):
                continue
            profile_k = strip.reading.profile_k
            if now_s - hull.modelled_s < limits.HULL_MODEL_PERIOD_S and hull.history.unchanged_since(
                hull.modelled_s, profile_k
            ):
                hull.judged_s, hull.target = now_s, replace(target, hull="normal", profile=hull.profile)
            else:
                strips[target.track] = strip
        if strips:
            verdicts = judge_profiles(self.model, [strip.reading for strip in strips.values()], self._min_zone_k)
            for (track, strip), verdict in zip(strips.items(), verdicts, strict=True):
                self._take(self._hulls[track], strip, verdict)

    def annotate(self, target: Target, max_c: float) -> Target:
        """The target with its latest verdict, whose boxes move along with it."""
        then = self._hulls[target.track].target if target.has_hull and target.track in self._hulls else target
        zones = tuple(replace(zone, box=_carry(zone.box, then.box, target.box)) for zone in then.zones)
        return replace(target, max_c=max_c, hull=then.hull, zones=zones, profile=then.profile)

    def _take(self, hull: _Hull, strip: Strip, verdict: Verdict) -> None:
        measured_k, now_s = strip.reading.profile_k, hull.looked_s
        if now_s - hull.judged_s > limits.HULL_FORGET_S:  # it may have turned since
            hull.memories.clear()
        held = [memory for memory in hull.memories.values() if memory.held]
        hull.modelled_s, hull.profile = now_s, HullProfile(measured_k, verdict.predicted_k)
        if not verdict.zones and (new := hull.history.new_zone(now_s, measured_k, self._min_zone_k)):
            verdict = verdict._replace(zones=(new,))
        found = [zone for zone in verdict.zones if not strip.has_other_cause(zone.start, zone.end, zone.delta_k)]
        if (
            now_s - hull.judged_s < limits.HULL_SETTLE_S
            and (growth := strip.length_px / hull.judged_px - 1) > limits.HULL_MAX_STRETCH
        ):
            # The mask may have reached out to foam or a glint, and taken in the water between.
            found = [z for z in found if z.delta_k > 0 or min(z.start, SECTIONS - z.end) > growth * SECTIONS]
        # A mask that has suddenly changed its length may have lost the very place.
        moved = any(abs(strip.length_px / memory.length_px - 1) > limits.HULL_MAX_STRETCH for memory in held)
        if not found and (moved if held else verdict.zones or verdict.doubtful):
            return  # neither anomalous nor normal
        hull.judged_s, hull.judged_px = now_s, strip.length_px

        for kind in limits.HULL_KINDS:
            zone = max((z for z in found if _kind(z.delta_k) == kind), key=lambda z: abs(z.delta_k), default=None)
            memory = hull.memories.pop(kind, None)
            if zone:
                normal_k = _excess_k(measured_k, zone) - zone.delta_k
                hull.memories[kind] = _Memory(zone, memory.looks + 1 if memory else 1, normal_k, strip.length_px)
            elif memory and memory.held:
                delta_k = _excess_k(measured_k, memory.zone) - memory.normal_k
                if delta_k * np.sign(memory.zone.delta_k) >= max(self._min_zone_k / 2, 1):
                    hull.memories[kind] = replace(memory, length_px=strip.length_px)
                    found.append(memory.zone._replace(delta_k=delta_k))

        zones = tuple(Zone(strip.box(z.start, z.end), z.delta_k, (z.start / SECTIONS, z.end / SECTIONS)) for z in found)
        if not zones:
            hull.history.remember(now_s, measured_k)
        hull.target = replace(hull.target, hull="anomalous" if zones else "normal", zones=zones, profile=hull.profile)


def _excess_k(profile_k: Floats, zone: Deviation) -> float:
    """Above the rest of the hull, so that a shutter step cancels."""
    rest = np.concatenate([profile_k[: zone.start], profile_k[zone.end :]])
    return float(profile_k[zone.start : zone.end].mean()) - middle_value(rest, 0.25 if zone.delta_k > 0 else 0.5)


def _may_mirror(box: Box, above: Box) -> bool:
    """Whether a target lies where another's reflection would."""
    within = above.x - 0.05 * above.w <= box.x and box.x + box.w <= above.x + 1.05 * above.w
    return within and above.y + above.h / 2 < box.y < above.y + 1.5 * above.h


def _carry(part: Box, before: Box, after: Box) -> Box:
    """Move with the middle of the target's lower edge: masts come and go."""
    x = part.x + after.x - before.x + (after.w - before.w) // 2
    return part._replace(x=max(0, x), y=max(0, part.y + after.y + after.h - before.y - before.h))


def zone_observations(target: Target) -> list[Observation]:
    if target.hull == "not_judged":
        return []
    observations = []
    for kind in limits.HULL_KINDS:
        zones = [zone for zone in target.zones if _kind(zone.delta_k) == kind]
        zone = max(zones, key=lambda zone: abs(zone.delta_k), default=None)
        box, delta_k = (zone.box, zone.delta_k) if zone else (target.box, None)
        observations.append(Observation(kind, bool(zone), target.track, box, delta_k, target.class_name))
    return observations
