"""Fitting the model of a normal hull. Every split is by vessel, since looks at one vessel are nearly copies."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np
import xgboost
from tqdm import tqdm

from ..common.errors import InputError
from ..datasets.simulator.readings import with_zone
from ..runtime.anomaly.features import FEATURES, SECTIONS, SUSPECT_GUARD, Deviation, HullSample, describe
from ..runtime.anomaly.model import HullModel, HullModelInfo
from ..runtime.anomaly.suspects import WIDTHS, find_suspects
from ..runtime.anomaly.zones import CURVE_GUARD, hide, survey
from ..runtime.arrays import Array, Floats
from .hull_classifier import gather_examples, train_classifier

Vessel = Sequence[HullSample]
MIN_VESSELS = 20
_FOLDS = 3
_COUNTABLE = 5  # false alarms, from which their rate is counted
_TUNING_ROWS = 30_000
_MIN_GAIN_SHARE = 0.005
_PAPER = {"trees": 100, "max_depth": 6, "subsample": 0.5, "learning_rate": 0.1, "gamma": 0.1}
_CANDIDATES = (
    _PAPER,
    _PAPER | {"trees": 40, "max_depth": 3},
    _PAPER | {"max_depth": 4},
    _PAPER | {"trees": 60, "gamma": 5.0},
    _PAPER | {"subsample": 0.8, "learning_rate": 0.15},
)


@dataclass(frozen=True)
class HullFit:
    model: HullModel
    parameters: dict[str, float]
    gain_shares: dict[str, float]  # of every feature, kept or not
    trained: list[HullSample]
    held_out: list[HullSample]  # used for nothing but the report


class _Rows(NamedTuple):
    features: Floats
    target_k: Floats  # a span's mean temperature above its baseline
    fold: Array

    def where(self, chosen: Array) -> "_Rows":
        return _Rows(*(column[chosen] for column in self))


def fit_hull(vessels: Sequence[Vessel], false_alarm_rate: float, fitted_on: str) -> HullFit:
    """Select features, tune, set the threshold on out-of-fold profiles, then fit on all but a held-out fifth."""
    if len(vessels) < MIN_VESSELS:
        raise InputError(
            f"The count of vessels with a hull that could be judged is {len(vessels)}, and a fit needs {MIN_VESSELS}. "
            "Give more recordings of whole ships, seen side-on or from above."
        )
    rng = np.random.default_rng(0)
    shuffled = [vessels[index] for index in rng.permutation(len(vessels))]
    held_out, trained = shuffled[: len(vessels) // 5], shuffled[len(vessels) // 5 :]
    folds = [[reading for vessel in trained[fold::_FOLDS] for reading in vessel] for fold in range(_FOLDS)]
    parts = [part for fold, readings in enumerate(folds) for reading in readings for part in _rows(reading, fold, rng)]
    rows = _Rows(*map(np.concatenate, zip(*parts, strict=True)))
    few = rows.where(rng.permutation(len(rows.fold))[:_TUNING_ROWS])

    with tqdm(
        total=2 + _FOLDS * (len(_CANDIDATES) + 2), desc="Fitting", unit="model", leave=False, disable=None
    ) as bar:

        def train(some: _Rows, parameters: dict[str, float], info: HullModelInfo) -> HullModel:
            bar.update()
            return _train(some, parameters, info)

        info = HullModelInfo(features=FEATURES, threshold=1, false_alarm_rate=false_alarm_rate, fitted_on=fitted_on)
        gain_shares = _gain_shares(train(few, _PAPER, info))
        info = msgspec.structs.replace(info, features=tuple(f for f in FEATURES if gain_shares[f] >= _MIN_GAIN_SHARE))

        def loss(parameters: dict[str, float]) -> float:
            return sum(
                _loss(train(few.where(few.fold != fold), parameters, info), few.where(few.fold == fold))
                for fold in range(_FOLDS)
            )

        parameters = min(_CANDIDATES, key=loss)
        # Each fold is weighed by a model that has not seen it, as hulls are aboard.
        models = [train(rows.where(rows.fold != fold), parameters, info) for fold in range(_FOLDS)]
        examples = [gather_examples(model, readings, rng) for model, readings in zip(models, folds, strict=True)]
        scores = []
        for fold, (model, readings) in enumerate(zip(models, folds, strict=True)):
            classifier = train_classifier(examples[:fold] + examples[fold + 1 :])
            scores += [found.score for found in survey(HullModel(model.booster, info, classifier), readings)]
            bar.update()
        info = msgspec.structs.replace(info, threshold=threshold_for(scores, false_alarm_rate))
        model = HullModel(train(rows, parameters, info).booster, info, train_classifier(examples))
    return HullFit(model, parameters, gain_shares, _readings(trained), _readings(held_out))


def threshold_for(scores: Sequence[float], false_alarm_rate: float) -> float:
    """Few fleets are large enough to count the rate. For the others, the top tenth is extended as an exponential."""
    ranked = np.sort(scores)[::-1]
    tail = max(5, len(ranked) // 10)
    scale = float(np.mean(ranked[:tail] - ranked[tail]))
    extended = float(ranked[tail]) + scale * math.log(tail / len(ranked) / false_alarm_rate)
    above = int(false_alarm_rate * len(ranked))
    return max(0.0, float(ranked[above]) if above >= _COUNTABLE else extended)


def _readings(vessels: Sequence[Vessel]) -> list[HullSample]:
    return [reading for vessel in vessels for reading in vessel]


def _rows(reading: HullSample, fold: int, rng: np.random.Generator) -> Iterator[_Rows]:
    """The model must also hold when there is a zone elsewhere on the hull, or the gap where one has been hidden."""
    totals_k = np.r_[0, reading.profile_k.cumsum(dtype=float)]
    suspects = find_suspects(reading.profile_k)[0]
    for disturbance in ("none", "zone", "zone", "gap"):
        start = int(rng.integers(0, SECTIONS - 3))
        zone = Deviation(start, start + int(rng.integers(3, 16)), rng.normal(0, 8))
        seen = reading
        if disturbance == "zone":
            seen = with_zone(reading, zone.start, zone.end, zone.delta_k, rng.uniform(0.5, 3))
        elif disturbance == "gap":
            seen = hide(reading, zone)
        spans = _spans(suspects, 20 if seen is reading else 8, rng)
        reach = spans[:, 2] + SUSPECT_GUARD
        some = spans[(spans[:, 1] + reach <= zone.start) | (spans[:, 0] - reach >= zone.end) | (seen is reading)]
        features, baseline_k = describe(seen, some, some[:, 2])
        means_k = (totals_k[some[:, 1]] - totals_k[some[:, 0]]) / (some[:, 1] - some[:, 0])
        yield _Rows(features, (means_k - baseline_k).astype(np.float32), np.full(len(some), fold))


def _spans(suspects: Array, count: int, rng: np.random.Generator) -> Array:
    """Spans like those that the model is asked about aboard, with their guards: suspects, others, and the curve's."""
    widths, points = rng.choice(WIDTHS, count // 3), rng.integers(0, SECTIONS, count // 3)
    starts = rng.integers(0, SECTIONS + 1 - widths)
    others = np.c_[starts, starts + widths, np.full_like(starts, SUSPECT_GUARD)]
    curve = np.c_[points, points + 1, np.full_like(points, CURVE_GUARD)]
    return np.vstack([rng.permutation(suspects)[:count], others, curve])


def _train(rows: _Rows, parameters: dict[str, float], info: HullModelInfo) -> HullModel:
    """Boost the mean and the log of the spread together, on the Gaussian likelihood."""

    def gradients(outputs: Array, _: xgboost.DMatrix) -> tuple[Array, Array]:
        error_k, precision = outputs[:, 0] - rows.target_k, np.exp(-2 * outputs[:, 1])
        # Bounded on both sides, so that neither an outlier nor a perfect fit runs the spread away.
        z_score = np.minimum((error_k**2 + 0.01) * precision, 25)
        return np.c_[error_k * precision, 1 - z_score], np.c_[precision, np.full_like(precision, 2)]

    features = rows.features[:, [FEATURES.index(name) for name in info.features]]
    data = xgboost.DMatrix(features, np.c_[rows.target_k, rows.target_k], feature_names=list(info.features))
    options: dict[str, Any] = parameters | {"base_score": 0, "min_child_weight": 30, "max_bin": 64}
    trees = options.pop("trees")
    return HullModel(xgboost.train(options, data, trees, obj=gradients), info)


def _loss(model: HullModel, rows: _Rows) -> float:
    expected_k, spread_k = model.predict(rows.features, np.zeros_like(rows.target_k))
    return float(np.sum(np.log(spread_k) + ((rows.target_k - expected_k) / spread_k) ** 2 / 2))


def _gain_shares(model: HullModel) -> dict[str, float]:
    scores = model.booster.get_score(importance_type="total_gain")
    gains = np.array([scores.get(name, 0) for name in FEATURES]) + 1e-9
    return dict(zip(FEATURES, (gains / gains.sum()).tolist(), strict=True))
