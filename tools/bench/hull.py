"""The hull model on a heat model that it was not fitted on, beside two simpler methods; and what judging costs."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import xgboost

from ...datasets.hull_scoring import Judge, hot_and_cold, score_normal, score_zones
from ...datasets.simulator import FIRST_TRAINING_SEED
from ...datasets.simulator.heat import conducted_profile_k
from ...datasets.simulator.passage import HullZone, Passage
from ...datasets.simulator.readings import simulate_reading
from ...runtime.anomaly import TemperatureJudge
from ...runtime.anomaly.features import SECTIONS, Deviation, HullSample
from ...runtime.anomaly.model import HullModel
from ...runtime.anomaly.settings import AnomalySettings
from ...runtime.anomaly.zones import Verdict, judge_profiles
from ...runtime.arrays import Array, Floats
from ...runtime.frame import Frame
from ...runtime.targets import Target
from ...runtime.tracking import Tracker

_HULLS = 2000


class Thresholded:
    """Flags each run of sections whose residual is larger than any on 99 % of the given normal hulls."""

    def __init__(self, normal: Sequence[HullSample]) -> None:
        self._threshold_k = np.quantile(np.abs(_profiles(normal) - self.predict(normal)).max(axis=1), 0.99)

    def predict(self, readings: Sequence[HullSample]) -> Array:
        """The plain threshold expects the hull's median everywhere."""
        return np.repeat(np.median(_profiles(readings), axis=1, keepdims=True), SECTIONS, axis=1)

    def __call__(self, readings: Sequence[HullSample]) -> list[Verdict]:
        return [self._verdict(*pair) for pair in zip(_profiles(readings), self.predict(readings), strict=True)]

    def _verdict(self, measured_k: Floats, predicted_k: Floats) -> Verdict:
        zones = []
        for sign in (1, -1):
            flagged = sign * (measured_k - predicted_k) > self._threshold_k
            ends = np.flatnonzero(np.diff(flagged, prepend=False, append=False)).reshape(-1, 2)
            zones += [Deviation(start, end, sign) for start, end in ends]
        return Verdict(tuple(zones), predicted_k)


class AsPrinted(Thresholded):
    """The paper's features and parameters: the hottest section is the engine, and the adjacent ones are inputs."""

    def __init__(self, fitted_on: Sequence[HullSample], normal: Sequence[HullSample]) -> None:
        data = xgboost.DMatrix(self._features(fitted_on), _profiles(fitted_on).ravel())
        self._booster = xgboost.train({"max_depth": 6, "subsample": 0.5, "eta": 0.1, "gamma": 0.1}, data, 100)
        super().__init__(normal)

    def predict(self, readings: Sequence[HullSample]) -> Array:
        return np.reshape(self._booster.inplace_predict(self._features(readings)), (-1, SECTIONS))

    def _features(self, readings: Sequence[HullSample]) -> Array:
        profiles_k, along = _profiles(readings), np.arange(SECTIONS)
        padded_k = np.pad(profiles_k, ((0, 0), (1, 1)), constant_values=np.nan)
        engine_k, distance = profiles_k.max(axis=1)[:, None], np.abs(along - profiles_k.argmax(axis=1)[:, None])
        water_k, ambient_k = profiles_k.min(axis=1)[:, None], np.array([[reading.ambient_k] for reading in readings])
        columns = (padded_k[:, :-2], padded_k[:, 2:], profiles_k[:, :1], profiles_k[:, -1:], water_k, ambient_k)
        heat = (engine_k, distance, engine_k / (distance + 1), along)
        return np.stack(np.broadcast_arrays(*columns, *heat), axis=-1).reshape(profiles_k.size, -1)


def _profiles(readings: Sequence[HullSample]) -> Array:
    return np.array([reading.profile_k for reading in readings])


def _compare() -> None:
    hulls = [simulate_reading(seed, conducted_profile_k) for seed in range(_HULLS)]
    fitted_on = [simulate_reading(FIRST_TRAINING_SEED + seed) for seed in range(_HULLS)]
    others = [simulate_reading(_HULLS + seed, conducted_profile_k) for seed in range(_HULLS)]
    methods: dict[str, Judge] = {
        "thermwatch": partial(judge_profiles, HullModel.load(), min_zone_k=AnomalySettings().min_zone_k),
        "paper, as printed": AsPrinted(fitted_on, others),
        "plain threshold": Thresholded(others),
    }
    # 5 K above the hull's hottest section, even where the fire lies on its coolest.
    fires_k = [float(np.ptp(hull.profile_k)) + 5 for hull in hulls]
    cases = {
        "±5 K, 8 %": (hot_and_cold(_HULLS), 8),
        "above engine, 8 %": (fires_k, 8),
        "+10 K, 25 %": ([10.0] * (_HULLS // 5), 25),
        "+20 K, 25 %": ([20.0] * (_HULLS // 5), 25),
        "−10 K, 50 %": ([-10.0] * (_HULLS // 5), 50),
    }
    print(f"{_HULLS} simulated hulls of the conduction model. Zones: share flagged / share of those with IoU ≥ 0.5")
    print(f"{'':18}    R²  within  MAE K RMSE K  false alarms" + "".join(f"{case:>19}" for case in cases))
    for name, judge in methods.items():
        fit = score_normal(judge, hulls)
        zones = [
            score_zones(judge, hulls[: len(deltas_k)], deltas_k, sections) for deltas_k, sections in cases.values()
        ]
        print(
            f"{name:18}{fit.r2:6.3f}{fit.r2_within:8.3f}{fit.mae_k:7.2f}{fit.rmse_k:7.2f}{fit.false_alarms:14.2%}"
            + "".join(f"{f'{zone.flagged:.1%} / {zone.placed:.1%}':>19}" for zone in zones)
        )


def _five_ships(fps: float, seconds: float) -> list[tuple[Frame, list[Target]]]:
    """Five passages, one above another in a 640x510 frame, with exact masks. One ship has a hot zone."""
    height = 102
    passages = [Passage(seed, (384, 288), seconds, HullZone(5) if seed == 5 else None) for seed in (4, 5, 6, 7, 10)]
    sequence = []
    for scenes in zip(*(passage.scenes(fps) for passage in passages), strict=True):
        counts = np.vstack(
            [np.pad(scene.frame.counts[100 : 100 + height], ((0, 0), (128, 128)), "edge") for scene in scenes]
        )
        targets = []
        for place, scene in enumerate(scenes):
            box = scene.objects[0].box
            moved = box._replace(x=box.x + 128, y=box.y - 100 + place * height)
            targets.append(Target("ship", moved, 1.0, scene.labels[box.slices] > 0, has_hull=True))
        sequence.append((replace(scenes[0].frame, counts=counts), targets))
    return sequence


def _time(fps: float) -> None:
    sequence, all_ms = _five_ships(fps, 8), []
    for _ in range(5):
        tracker = Tracker()
        judge = TemperatureJudge(AnomalySettings(), tracker.new_id)
        judge.warm_up()
        start_s = time.process_time()
        judged = [judge.update(frame, tracker.update(frame, targets))[0] for frame, targets in sequence]
        all_ms.append(1000 * (time.process_time() - start_s) / len(sequence))
    share = np.mean([target.hull != "not_judged" for targets in judged for target in targets])
    print(f"Five ships at {fps:g} fps, {share:.0%} judged: tracking and all checks {min(all_ms):.2f} ms a frame")


def run() -> None:
    _compare()
    for fps in (30, 9):
        _time(fps)
