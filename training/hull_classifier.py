"""Teaching the hull model to tell a zone from a normal hull's own humps, with zones added to normal hulls."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xgboost

from ..datasets.simulator.readings import with_zone
from ..runtime.anomaly.features import SECTIONS, Deviation, HullSample
from ..runtime.anomaly.model import HullModel
from ..runtime.anomaly.zones import hide, suspects_of
from ..runtime.arrays import Array, Floats

_MIN_HULLS = 600  # a small fleet's hulls are used several times, with other zones
_PARAMETERS = {"objective": "binary:logistic", "max_depth": 7, "eta": 0.15, "min_child_weight": 5, "max_bin": 64}
_TREES = 120


class Examples(NamedTuple):
    evidence: Floats
    is_zone: Array


def gather_examples(model: HullModel, normal: Sequence[HullSample], rng: np.random.Generator) -> Examples:
    """Each hull as it is, with one zone, and with one that has been found and hidden and perhaps a second."""
    cases: list[tuple[HullSample, Deviation | None]] = []
    for reading in list(normal) * (1 + _MIN_HULLS // len(normal)):
        first, second = _add_zone(reading, rng), _add_zone(reading, rng)
        hidden = hide(second[0], second[1]._replace(guard=int(rng.integers(2, 8))))
        cases += [(reading, None), first, (hidden, None) if rng.random() < 0.6 else _add_zone(hidden, rng)]
    parts = []
    for (_, zone), suspects in zip(cases, suspects_of(model, [reading for reading, _ in cases]), strict=True):
        starts, ends = suspects.spans[:, 0], suspects.spans[:, 1]
        start, end, delta_k = zone[:3] if zone else (0, 0, 0)
        shared = (np.minimum(ends, end) - np.maximum(starts, start)) * (suspects.deltas_k * delta_k > 0)
        is_zone = (shared >= 0.6 * (ends - starts)) & (shared >= 0.3 * (end - start))
        clear = is_zone | (shared <= 0)  # a span that holds a part of the zone is neither
        parts.append(Examples(suspects.evidence[clear], is_zone[clear]))
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def train_classifier(examples: Sequence[Examples]) -> xgboost.Booster:
    evidence, is_zone = map(np.concatenate, zip(*examples, strict=True))
    return xgboost.train(_PARAMETERS, xgboost.DMatrix(evidence, is_zone), _TREES)


def _add_zone(reading: HullSample, rng: np.random.Generator) -> tuple[HullSample, Deviation]:
    """Mostly short, and with edges from sharp to soft. A long one is stronger, or it would be an engine room."""
    long = rng.random() < 0.15
    width = int(rng.integers(17, 55) if long else rng.integers(4, 17))
    start = int(rng.integers(0, SECTIONS + 1 - width))
    delta_k = rng.choice((-1, 1)) * (rng.uniform(7, 14) if long else rng.uniform(3.5, 10))
    softness = rng.uniform(0.3, min(5, 0.42 * width))
    return with_zone(reading, start, start + width, delta_k, softness), Deviation(start, start + width, delta_k)
