"""What the hull model may know when it predicts a span of hull: only what lies beyond a guard gap around it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats
from ..jit import jit

SECTIONS = 100
SUSPECT_GUARD = 2  # sections between a suspect span and its context, for the zone's blurred edges
_REACH = (1, 3, 6, 10, 16)  # sections beyond the gap
ENGINE_SECTIONS = 11  # an engine room is warm for at least this long, so a narrow fire is never taken for it

FEATURES = (
    "span",
    *(f"{side}_{name}" for side in ("warm", "cool") for name in ("gap", "end_distance", "end_k", *map(str, _REACH))),
    "trend_k",
    "engine_k",
    "engine_distance",
    "engine_per_distance",
    "mean_k",
    "roughness_k",
    "water_k",
    "ambient_k",
)
_PER_SIDE = 3 + len(_REACH)
_COUNT = len(FEATURES)


@dataclass(frozen=True)
class HullSample:
    """One look at one hull."""

    profile_k: Floats  # (SECTIONS,), NaN where not measured
    water_k: float
    ambient_k: float


class Deviation(NamedTuple):
    start: int
    end: int  # excluded
    delta_k: float
    score: float = 0  # what the threshold applies to
    best_score: float = 0  # the same with no allowance for doubt
    guard: int = SUSPECT_GUARD  # sections on each side that its skirts may cover
    strong: bool = False  # found by the plain rule, so it needs no model and admits no other cause


def describe(reading: HullSample, spans: Array, guard: int | Array) -> tuple[Floats, Floats]:
    """Spans (n, 2) of sections, end excluded, with one guard or one each ->
    features (n, len(FEATURES)) and each span's baseline in kelvin.

    The baseline is the straight line across the gap, and all temperatures are relative to it, so the model carries
    over between seas and seasons. Bow and stern are not told apart: a mirrored hull gives the same rows.
    """
    guarded = np.empty((len(spans), 3), np.int64)
    guarded[:, :2], guarded[:, 2] = spans[:, :2], guard
    features, baseline_k = _describe(reading.profile_k, reading.water_k, reading.ambient_k, guarded)
    return features, baseline_k


@jit
def _describe(profile: Floats, water: float, ambient: float, spans: Array) -> tuple[Floats, Floats]:
    features = np.full((len(spans), _COUNT), np.nan, np.float32)
    baselines = np.full(len(spans), np.nan, np.float32)
    floor = np.full(SECTIONS, np.nan, np.float32)  # the lowest temperature of the stretch that starts here
    for start in range(SECTIONS - ENGINE_SECTIONS + 1):
        floor[start] = profile[start : start + ENGINE_SECTIONS].min()
    sides = np.empty((2, SECTIONS), np.int64)  # the measured sections on each side, outwards from the gap

    for index in range(len(spans)):
        low, high = spans[index, 0] - spans[index, 2], spans[index, 1] + spans[index, 2]
        centre = (low + high - 1) / 2
        before = after = 0
        for section in range(low - 1, -1, -1):
            sides[0, before] = section
            before += not np.isnan(profile[section])
        for section in range(high, SECTIONS):
            sides[1, after] = section
            after += not np.isnan(profile[section])
        if before + after < 2:
            continue

        warm = 0 if before and (not after or profile[sides[0, 0]] >= profile[sides[1, 0]]) else 1
        first = sides[warm, 0]
        baseline = profile[first]
        if before and after:
            other = sides[1 - warm, 0]
            baseline += (profile[other] - baseline) * np.float32((centre - first) / (other - first))
        baselines[index] = baseline

        row = features[index]
        row[0] = spans[index, 1] - spans[index, 0]
        total = bends = trend = 0.0
        for rank in range(2):
            side = warm ^ rank
            count = after if side else before
            if not count:
                continue
            sections, column = sides[side], 1 + rank * _PER_SIDE
            gap = abs(sections[0] - centre)
            row[column] = gap
            row[column + 1] = abs(sections[count - 1] - centre)
            row[column + 2] = profile[sections[count - 1]] - baseline
            row[column + 3] = profile[sections[0]] - baseline
            for place in range(1, len(_REACH)):
                if _REACH[place] <= count:
                    row[column + 3 + place] = profile[sections[_REACH[place] - 1]] - profile[sections[0]]
            if count > 3:
                trend += (profile[sections[0]] - profile[sections[3]]) / 3 * gap
            for place in range(count):
                total += profile[sections[place]]
                if place >= 2:
                    bends += abs(
                        profile[sections[place]] - 2 * profile[sections[place - 1]] + profile[sections[place - 2]]
                    )

        engine, engine_at = -np.inf, np.nan
        for start in range(SECTIONS):
            if (start + ENGINE_SECTIONS <= low or start >= high) and floor[start] > engine:
                engine, engine_at = floor[start], start + (ENGINE_SECTIONS - 1) / 2
        column = 1 + 2 * _PER_SIDE
        row[column] = trend
        if engine > 0:
            distance = abs(engine_at - centre)
            row[column + 1], row[column + 2], row[column + 3] = (
                engine - baseline,
                distance,
                (engine - baseline) / distance,
            )
        row[column + 4] = total / (before + after) - baseline
        row[column + 5] = bends / (before + after)
        row[column + 6] = water - baseline
        row[column + 7] = ambient - baseline
    return features, baselines


@jit
def shapes(profile: Floats, spans: Array, deltas_k: Floats, spreads_k: Floats) -> Floats:
    """What the classifier knows beside the features: how far each span (n, 3) is off, and the shape of that."""
    rows = np.full((len(spans), 14), np.nan, np.float32)
    ranked = np.sort(profile[~np.isnan(profile)])
    for index in range(len(spans)):
        start, end, delta = spans[index, 0], spans[index, 1], deltas_k[index]
        inside, row = profile[start:end], rows[index]
        level, sign = inside.mean(), np.sign(delta)
        row[0], row[1] = delta, abs(delta) / spreads_k[index]
        row[2], row[3] = spans[index, 2], inside.std() / abs(delta)
        row[4], row[5] = level - ranked[len(ranked) // 3], level - ranked[-1]
        for step in range(3):  # its breadth at three heights
            edge, low, high = level - delta * (0.15 + 0.3 * step), (start + end) // 2, (start + end) // 2
            while low >= 0 and (profile[low] - edge) * sign > 0:
                low -= 1
            while high < SECTIONS and (profile[high] - edge) * sign > 0:
                high += 1
            row[6 + step] = high - low
            if step == 1:  # and how steep its sides are there
                left = abs(profile[low + 2] - profile[low - 1]) if 0 < low < SECTIONS - 2 else np.nan
                right = abs(profile[high - 2] - profile[high + 1]) if 1 < high < SECTIONS - 1 else np.nan
                row[9], row[10] = np.fmin(left, right), np.fmax(left, right)
        row[11], row[12], row[13] = row[8] - row[6], min(start, SECTIONS - end), spreads_k[index]
    return rows
