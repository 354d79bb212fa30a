"""What the hull model may know when it predicts a span of hull: only what lies beyond a guard gap around it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats
from ..jit import jit

SECTIONS = 100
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
    z_score: float = 0  # in the model's spreads
    score: float = 0  # the same with the doubts added, which is what the threshold applies to
    strong: bool = False  # found by the plain rule, so it needs no model and admits no other cause


def describe(reading: HullSample, spans: Array, guard: int) -> tuple[Floats, Floats]:
    """Spans (n, 2) of sections, end excluded -> features (n, len(FEATURES)) and each span's baseline in kelvin.

    The baseline is the straight line across the gap, and all temperatures are relative to it, so the model carries
    over between seas and seasons. Bow and stern are not told apart: a mirrored hull gives the same rows.
    """
    features, baseline_k = _describe(reading.profile_k, reading.water_k, reading.ambient_k, spans, guard)
    return features, baseline_k


@jit
def _describe(profile: Floats, water: float, ambient: float, spans: Array, guard: int) -> tuple[Floats, Floats]:
    features = np.full((len(spans), _COUNT), np.nan, np.float32)
    baselines = np.full(len(spans), np.nan, np.float32)
    floor = np.full(SECTIONS, np.nan, np.float32)  # the lowest temperature of the stretch that starts here
    for start in range(SECTIONS - ENGINE_SECTIONS + 1):
        floor[start] = profile[start : start + ENGINE_SECTIONS].min()
    sides = np.empty((2, SECTIONS), np.int64)  # the measured sections on each side, outwards from the gap

    for index in range(len(spans)):
        low, high = spans[index, 0] - guard, spans[index, 1] + guard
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
