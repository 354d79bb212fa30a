"""Finding the stretches of a profile that the model of a normal hull cannot explain."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats
from . import limits
from .features import ENGINE_SECTIONS, SECTIONS, SUSPECT_GUARD, Deviation, HullSample, describe, shapes
from .model import HullModel
from .strong import strong_zones
from .suspects import find_suspects

CURVE_GUARD = 4  # for the points of the expected curve, whose neighbours are not known to be normal
_CURVE = np.array([(start, start + 1, CURVE_GUARD) for start in np.linspace(0, SECTIONS - 1, 20).round().astype(int)])


_NO_SCORE = -8.0  # of a hull on which nothing is off


class Suspects(NamedTuple):
    spans: Array  # (n, 3): start, end and guard
    deltas_k: Floats
    spreads_k: Floats
    evidence: Floats  # a row for the classifier
    predicted_k: Floats  # (SECTIONS,)


class Survey(NamedTuple):
    extremes: tuple[Deviation, ...]  # the least expected of the cool, the short warm and the long warm spans
    predicted_k: Floats

    @property
    def score(self) -> float:
        return max((extreme.score for extreme in self.extremes), default=_NO_SCORE)


class Verdict(NamedTuple):
    zones: tuple[Deviation, ...]
    predicted_k: Floats
    doubtful: bool = False  # something stood out, but so did the rest: cargo or a reflection, not plating


def judge_profiles(model: HullModel, readings: Sequence[HullSample], min_zone_k: float) -> list[Verdict]:
    """Take the strongest zone, hide it so that it misleads no other prediction, and look again."""
    verdicts, threshold, sure = [], model.info.threshold, model.info.threshold + limits.ZONE_SURE_MARGIN
    strongs = [strong_zones(reading) for reading in readings]
    rests = [
        reduce(hide, (_with_skirts(reading.profile_k, zone) for zone in strong), reading)
        for strong, reading in zip(strongs, readings, strict=True)
    ]
    for reading, strong, rest, found in zip(readings, strongs, rests, survey(model, rests), strict=True):
        zones: list[Deviation] = []
        while len(zones) < limits.ZONE_MAX_ZONES:
            rivals = [span for span in found.extremes if span.best_score >= threshold]
            if not any(rival.score >= threshold for rival in rivals):
                break
            # Beside a hot zone the hull looks cold, and the reverse. The true one leaves less to explain.
            rivals = [_with_skirts(reading.profile_k, rival) for rival in rivals]
            others = [hide(rest, rival) for rival in rivals]
            trials = zip(rivals, others, survey(model, others), strict=True)
            zone, rest, found = min(trials, key=lambda trial: trial[2].score - trial[0].score / 2)
            zone = _outline(zone, reading.profile_k - found.predicted_k)
            zones.append(_outline(zone, reading.profile_k - _expected_k(zone, rest, found)))
        zones = [zone for zone in zones if abs(zone.delta_k) >= min_zone_k]
        # Each zone hidden makes a patchwork look plainer, so several must stand out further than one.
        needed_k = limits.ZONE_PROMINENCE * len(zones) * _misfit_k(rest, found)
        clear = strong + [zone for zone in zones if abs(zone.delta_k) >= needed_k or zone.score >= sure]
        clear = [zone for zone in clear if not any(_is_shadow(zone, other, needed_k) for other in clear)]
        verdicts.append(Verdict(tuple(clear), found.predicted_k, bool(zones and not clear)))
    return verdicts


def _is_shadow(zone: Deviation, other: Deviation, needed_k: float) -> bool:
    """Whether it may be plain hull, misjudged from a stronger zone's skirt, or the other side of an uneven one."""
    near = max(zone.start - other.end, other.start - zone.end) < limits.ZONE_SHADOW_SECTIONS
    contrary = zone.delta_k * other.delta_k < 0 and abs(zone.delta_k) < 2 * needed_k
    return not zone.strong and (other.strong or other.score > zone.score) and (near or contrary)


def _with_skirts(profile_k: Floats, zone: Deviation) -> Deviation:
    """With a guard that reaches as far as the profile keeps falling away from the zone."""
    sign, steep_k = np.sign(zone.delta_k), limits.ZONE_SKIRT_K_PER_SECTION
    reaches = []
    for outwards_k in (profile_k[: zone.start + 1][::-1], profile_k[zone.end - 1 :]):
        falls_k = sign * (outwards_k[SUSPECT_GUARD:-2] - outwards_k[SUSPECT_GUARD + 2 :]) / 2
        if len(falls_k):
            reaches.append(SUSPECT_GUARD + int(np.r_[falls_k >= steep_k, False].argmin()))
    # On the flank of a hump one side falls on and on, so the shorter side decides.
    return zone._replace(guard=max(zone.guard, min([*reaches, limits.ZONE_MAX_SKIRT])) if reaches else zone.guard)


def suspects_of(model: HullModel, readings: Sequence[HullSample]) -> list[Suspects]:
    """Each hull's spans that are off, and its expected curve, from one call of the model."""
    found = [find_suspects(reading.profile_k, soft=model.info.version > 1) for reading in readings]
    every = [np.vstack([_CURVE, spans]) for spans, _ in found]
    rows = [describe(reading, spans, spans[:, 2]) for reading, spans in zip(readings, every, strict=True)]
    expected_k, spread_k = model.predict(*map(np.concatenate, zip(*rows, strict=True)))

    suspects, end = [], 0
    for reading, (spans, means_k), (features, _) in zip(readings, found, rows, strict=True):
        start = end + len(_CURVE)
        curve_k = np.interp(np.arange(SECTIONS), _CURVE[:, 0], expected_k[end:start]).astype(np.float32)
        end = start + len(spans)
        deltas_k = means_k - expected_k[start:end]
        off = np.abs(deltas_k) >= limits.ZONE_MIN_DELTA_K
        spans, deltas_k, spreads_k = spans[off], deltas_k[off], spread_k[start:end][off]
        evidence = np.hstack([features[len(_CURVE) :][off], shapes(reading.profile_k, spans, deltas_k, spreads_k)])
        suspects.append(Suspects(spans, deltas_k, spreads_k, evidence, curve_k))
    return suspects


def survey(model: HullModel, readings: Sequence[HullSample]) -> list[Survey]:
    """Each hull's least expected spans."""
    suspects, surveys, end = suspects_of(model, readings), [], 0
    odds = model.log_odds(np.concatenate([one.evidence for one in suspects]))
    for spans, deltas_k, spreads_k, _, curve_k in suspects:
        start, end = end, end + len(spans)
        kinds = (deltas_k > 0) * (1 + (spans[:, 1] - spans[:, 0] > ENGINE_SECTIONS))
        best = odds[start:end].astype(float)
        scores = best
        if model.classifier is None:
            best, scores = np.abs(deltas_k) / spreads_k, np.abs(deltas_k) / np.hypot(spreads_k, _doubts_k(spans, kinds))
        extremes = []
        for kind in sorted(set(kinds.tolist())):
            top = np.where(kinds == kind, scores, -np.inf).argmax()
            first, last, guard = spans[top].tolist()
            extremes.append(Deviation(first, last, float(deltas_k[top]), float(scores[top]), float(best[top]), guard))
        surveys.append(Survey(tuple(extremes), curve_k))
    return surveys


def _doubts_k(spans: Array, kinds: Array) -> Array:
    """For a model with no classifier: what a span may hide entirely, leaving no trace in its context."""
    long = spans[:, 1] - spans[:, 0] > ENGINE_SECTIONS
    at_end = np.minimum(spans[:, 1], SECTIONS - spans[:, 0]) <= limits.ZONE_TRANSOM_SECTIONS
    doubts_k = limits.ZONE_ENGINE_DOUBT_K, limits.ZONE_TANK_DOUBT_K, limits.ZONE_TRANSOM_DOUBT_K
    return np.select([kinds == 2, long, at_end], doubts_k)


def _misfit_k(reading: HullSample, found: Survey) -> float:
    errors_k = np.abs(reading.profile_k - found.predicted_k)
    return float(np.nansum(errors_k) / max(1, np.isfinite(errors_k).sum()))


def hide(reading: HullSample, zone: Deviation) -> HullSample:
    profile_k = reading.profile_k.copy()
    profile_k[max(0, zone.start - zone.guard) : zone.end + zone.guard] = np.nan
    return replace(reading, profile_k=profile_k)


def _expected_k(zone: Deviation, rest: HullSample, found: Survey) -> Array:
    """Across a short gap the straight line is the best guess. In a long one, or at an end, the model knows more."""
    known = np.flatnonzero(np.isfinite(rest.profile_k))
    if zone.end - zone.start >= limits.STRONG_SHORT_SECTIONS or not (len(known) and known[0] < zone.start < known[-1]):
        return found.predicted_k
    return np.asarray(np.interp(np.arange(SECTIONS), known, rest.profile_k[known]))


def _outline(zone: Deviation, residual_k: Floats) -> Deviation:
    """Move the ends to where the deviation has fallen to half, and measure it between them."""
    start = max(0, zone.start - zone.guard)
    strong = start + np.flatnonzero(residual_k[start : zone.end + zone.guard] / zone.delta_k >= 0.5)
    if not len(strong):
        return zone
    return zone._replace(start=int(strong[0]), end=int(strong[-1]) + 1, delta_k=float(np.median(residual_k[strong])))
