"""Scoring a way of judging hull profiles: its fit to normal hulls, and the added zones that it finds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..runtime.anomaly.features import SECTIONS, Deviation, HullSample
from ..runtime.anomaly.zones import Verdict
from .simulator.readings import with_zone

Judge = Callable[[Sequence[HullSample]], list[Verdict]]
ZONE_K, ZONE_SECTIONS = 5.0, 8


@dataclass(frozen=True)
class NormalScores:
    r2: float
    r2_within: float  # without the credit for telling a warm sea's hulls from a cold one's
    mae_k: float
    rmse_k: float
    false_alarms: float  # per profile


@dataclass(frozen=True)
class ZoneScores:
    flagged: float  # a zone of the right sign touches the true one
    placed: float  # the share of those with an IoU of 0.5 or more along the hull


def score_normal(judge: Judge, readings: Sequence[HullSample]) -> NormalScores:
    verdicts = judge(readings)
    measured_k = np.array([reading.profile_k for reading in readings], float)
    errors_k = measured_k - np.array([verdict.predicted_k for verdict in verdicts])
    mse = float(np.nanmean(errors_k**2))
    return NormalScores(
        r2=1 - mse / max(float(measured_k.var()), 1e-9),
        r2_within=1 - mse / max(float(measured_k.var(axis=1).mean()), 1e-9),
        mae_k=float(np.nanmean(np.abs(errors_k))),
        rmse_k=mse**0.5,
        false_alarms=float(np.mean([bool(verdict.zones) for verdict in verdicts])),
    )


def score_zones(
    judge: Judge, readings: Sequence[HullSample], deltas_k: Sequence[float], sections: int = ZONE_SECTIONS
) -> ZoneScores:
    """Add a zone to each normal profile, anywhere along it, over the engine room too."""
    starts = np.random.default_rng(0).integers(0, SECTIONS - sections + 1, len(readings)).tolist()
    truths = [(start, start + sections, delta_k) for start, delta_k in zip(starts, deltas_k, strict=True)]
    verdicts = judge([with_zone(reading, *truth) for reading, truth in zip(readings, truths, strict=True)])
    ious = np.array([_best_iou(verdict.zones, *truth) for verdict, truth in zip(verdicts, truths, strict=True)])
    flagged = int(np.count_nonzero(ious))
    return ZoneScores(flagged / len(ious), int(np.count_nonzero(ious >= 0.5)) / max(flagged, 1))


def hot_and_cold(count: int) -> list[float]:
    return [ZONE_K * (-1) ** index for index in range(count)]


def _best_iou(zones: Sequence[Deviation], start: int, end: int, delta_k: float) -> float:
    alike = [zone for zone in zones if zone.delta_k * delta_k > 0]
    return max([0, *((min(z.end, end) - max(z.start, start)) / (max(z.end, end) - min(z.start, start)) for z in alike)])
