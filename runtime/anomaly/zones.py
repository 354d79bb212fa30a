"""Finding the stretches of a profile that the model of a normal hull cannot explain."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats
from ..jit import jit
from . import limits
from .features import ENGINE_SECTIONS, SECTIONS, Deviation, HullSample, describe
from .model import HullModel
from .strong import stretch_around, strong_zones

SUSPECT_GUARD = 2  # sections between a suspect span and its context, for the zone's blurred edges
CURVE_GUARD = 4  # the same for the points of the expected curve, whose neighbours are not known to be normal
CURVE_SPANS = np.array([(start, start + 1) for start in np.linspace(0, SECTIONS - 1, 20).round().astype(int)])
WIDTHS = (3, 5, 7, 9, 12, 15, 19, 23, 28, 34, 41, 48, 56)
MIN_PROMINENCE = 8  # a zone's size over the model's mean error on the rest of the hull


class Survey(NamedTuple):
    extremes: tuple[Deviation, ...]  # the least expected of the cool, the short warm and the long warm spans
    predicted_k: Floats

    @property
    def score(self) -> float:
        return max((extreme.score for extreme in self.extremes), default=0)


class Verdict(NamedTuple):
    zones: tuple[Deviation, ...]
    predicted_k: Floats
    doubtful: bool = False  # something stood out, but so did the rest: cargo or a reflection, not plating


def judge_profiles(model: HullModel, readings: Sequence[HullSample], min_zone_k: float) -> list[Verdict]:
    """Take the strongest zone, hide it so that it misleads no other prediction, and look again."""
    verdicts, threshold = [], model.info.threshold
    strongs = [strong_zones(reading) for reading in readings]
    rests = [reduce(_hide_with_skirts, strong, reading) for strong, reading in zip(strongs, readings, strict=True)]
    for reading, strong, rest, found in zip(readings, strongs, rests, survey(model, rests), strict=True):
        zones: list[Deviation] = []
        while len(zones) < limits.ZONE_MAX_ZONES:
            rivals = [span for span in found.extremes if span.z_score >= threshold and abs(span.delta_k) >= min_zone_k]
            if not any(rival.score >= threshold for rival in rivals):
                break
            # Beside a hot zone the hull looks cold, and the reverse. The true one leaves less to explain.
            others = [hide(rest, rival) for rival in rivals]
            trials = zip(rivals, others, survey(model, others), strict=True)
            zone, rest, found = min(trials, key=lambda trial: trial[2].score - trial[0].score / 2)
            zones.append(_outline(zone, reading.profile_k - found.predicted_k))
        # Each zone hidden makes a patchwork look plainer, so several must stand out further than one.
        needed_k = MIN_PROMINENCE * len(zones) * _misfit_k(rest, found)
        clear = strong + [zone for zone in zones if abs(zone.delta_k) >= needed_k]
        clear = [zone for zone in clear if not any(_is_shadow(zone, other) for other in clear)]
        verdicts.append(Verdict(tuple(clear), found.predicted_k, bool(zones and not clear)))
    return verdicts


def _is_shadow(zone: Deviation, other: Deviation) -> bool:
    """Whether it lies so close to a stronger zone that it may be plain hull, misjudged from that zone's skirt."""
    gap = max(zone.start - other.end, other.start - zone.end)
    return not zone.strong and abs(other.delta_k) > abs(zone.delta_k) and gap < limits.ZONE_SHADOW_SECTIONS


def _hide_with_skirts(reading: HullSample, zone: Deviation) -> HullSample:
    share = 1 + (reading.profile_k - np.median(reading.profile_k[zone.start : zone.end])) / zone.delta_k
    inside = share > max(0.03, limits.ZONE_SKIRT_K / abs(zone.delta_k))
    inside[zone.start : zone.end] = True
    start, end = stretch_around(inside, zone.start)
    reach = limits.ZONE_SHADOW_SECTIONS
    return hide(reading, Deviation(max(start, zone.start - reach), min(end, zone.end + reach), zone.delta_k))


def survey(model: HullModel, readings: Sequence[HullSample]) -> list[Survey]:
    """Each hull's least expected spans and its expected curve, from one call of the model."""
    suspects = [find_suspects(reading.profile_k) for reading in readings]
    rows = []
    for reading, (spans, _) in zip(readings, suspects, strict=True):
        rows += [describe(reading, CURVE_SPANS, CURVE_GUARD), describe(reading, spans, SUSPECT_GUARD)]
    expected_k, spread_k = model.predict(*map(np.concatenate, zip(*rows, strict=True)))

    surveys, end = [], 0
    for spans, means_k in suspects:
        curve_k = np.interp(np.arange(SECTIONS), CURVE_SPANS[:, 0], expected_k[end : end + len(CURVE_SPANS)])
        start = end + len(CURVE_SPANS)
        end = start + len(spans)
        ranked = _extremes(spans, means_k - expected_k[start:end], spread_k[start:end]).tolist()
        extremes = tuple(Deviation(int(a), int(b), delta_k, z, score) for a, b, delta_k, z, score in ranked if b)
        surveys.append(Survey(extremes, curve_k.astype(np.float32)))
    return surveys


@jit
def _extremes(spans: Array, deltas_k: Floats, spreads_k: Floats) -> Array:
    """The fields of a Deviation for each of the three kinds of span; zeros where there is none."""
    best = np.zeros((3, 5))
    for index in range(len(spans)):
        start, end, delta_k, spread_k = spans[index, 0], spans[index, 1], deltas_k[index], spreads_k[index]
        kind, doubt_k = int(delta_k > 0), 0.0
        if end - start > ENGINE_SECTIONS:
            kind, doubt_k = (2, limits.ZONE_ENGINE_DOUBT_K) if delta_k > 0 else (0, limits.ZONE_TANK_DOUBT_K)
        elif min(end, SECTIONS - start) <= limits.ZONE_TRANSOM_SECTIONS:
            doubt_k = limits.ZONE_TRANSOM_DOUBT_K
        score = abs(delta_k) / np.hypot(spread_k, doubt_k)
        row = best[kind]
        if score > row[4]:
            row[0], row[1], row[2], row[3], row[4] = start, end, delta_k, abs(delta_k) / spread_k, score
    return best


def _misfit_k(reading: HullSample, found: Survey) -> float:
    errors_k = np.abs(reading.profile_k - found.predicted_k)
    return float(np.nansum(errors_k) / max(1, np.isfinite(errors_k).sum()))


def hide(reading: HullSample, zone: Deviation) -> HullSample:
    profile_k = reading.profile_k.copy()
    profile_k[max(0, zone.start - SUSPECT_GUARD) : zone.end + SUSPECT_GUARD] = np.nan
    return replace(reading, profile_k=profile_k)


def _outline(zone: Deviation, residual_k: Floats) -> Deviation:
    """Move the ends to where the deviation has fallen to half, and measure it between them."""
    start = max(0, zone.start - SUSPECT_GUARD)
    strong = start + np.flatnonzero(residual_k[start : zone.end + SUSPECT_GUARD] / zone.delta_k >= 0.5)
    if not len(strong):
        return zone
    return zone._replace(start=int(strong[0]), end=int(strong[-1]) + 1, delta_k=float(np.median(residual_k[strong])))


@jit
def find_suspects(profile: Floats) -> tuple[Array, Floats]:
    """Of each width, the spans (n, 2) that stand out most from their flanks, and their mean temperatures.

    One lies at each end, where there is only one flank. Two are warmer than their flanks and two cooler, so that a
    ship's own pump room or tank does not hide a zone like it.
    """
    spans, means = np.zeros((6 * len(WIDTHS), 2), np.int64), np.zeros(6 * len(WIDTHS), np.float32)
    found, levels = 0, np.empty(SECTIONS)
    for width in WIDTHS:
        contrasts = np.zeros((4, SECTIONS))
        for start in range(SECTIONS - width + 1):
            mean = levels[start] = profile[start : start + width].sum() / width
            before, after = start - SUSPECT_GUARD - 1, start + width + SUSPECT_GUARD
            left = mean - profile[before] if before >= 0 else np.nan
            right = mean - profile[after] if after < SECTIONS else np.nan
            if np.isnan(left):
                kind, contrast = 0, abs(right)
            elif np.isnan(right):
                kind, contrast = 1, abs(left)
            elif left + right > 0:
                kind, contrast = 2, min(left, right) + (left + right) / 2
            else:
                kind, contrast = 3, -max(left, right) - (left + right) / 2
            contrasts[kind, start] = contrast if contrast > limits.ZONE_MIN_CONTRAST_K else 0
        for kind in (0, 1, 2, 2, 3, 3):
            start = int(contrasts[kind].argmax())
            if contrasts[kind, start]:
                spans[found, 0], spans[found, 1], means[found] = start, start + width, levels[start]
                contrasts[kind, max(0, start - width) : start + width] = 0
                found += 1
    return spans[:found], means[:found]
