import pickle
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st

from thermwatch.common.errors import InputError
from thermwatch.datasets.hull_scoring import hot_and_cold, score_normal, score_zones
from thermwatch.datasets.simulator.heat import conducted_profile_k
from thermwatch.datasets.simulator.readings import simulate_reading, with_zone
from thermwatch.runtime.anomaly import TemperatureJudge
from thermwatch.runtime.anomaly.features import HullSample, describe
from thermwatch.runtime.anomaly.model import BUNDLED_HULL_MODEL, HullModel
from thermwatch.runtime.anomaly.settings import AnomalySettings
from thermwatch.runtime.anomaly.zones import judge_profiles


@pytest.fixture(scope="module")
def model():
    return HullModel.load()


@given(st.integers(0, 99), st.integers(1, 56), st.integers(0, 5))
def test_nothing_within_the_guard_gap_reaches_the_features(start, width, guard):
    reading, spans = simulate_reading(start), np.array([[start, min(100, start + width)]])
    burning_k = reading.profile_k.copy()
    burning_k[max(0, start - guard) : start + width + guard] += 300
    np.testing.assert_equal(
        describe(replace(reading, profile_k=burning_k), spans, guard), describe(reading, spans, guard)
    )


def test_the_bundled_model_carries_over_to_another_heat_model(model):
    hulls = [simulate_reading(seed, conducted_profile_k) for seed in range(1000)]
    judge = partial(judge_profiles, model, min_zone_k=AnomalySettings().min_zone_k)
    normal = score_normal(judge, hulls)
    assert normal.false_alarms <= 0.01
    assert normal.r2 > normal.r2_within > 0.812
    above_engine_k = [np.ptp(hull.profile_k) + 5 for hull in hulls[:200]]
    for zones in score_zones(judge, hulls, hot_and_cold(1000)), score_zones(judge, hulls[:200], above_engine_k):
        assert zones.flagged >= 0.95
        assert zones.placed >= 0.9


def test_a_model_of_the_first_release_still_finds_zones():
    model, reading = HullModel.load(Path(__file__).parents[2] / "released/v1/hull.ubj"), simulate_reading(1)
    normal, hot = judge_profiles(model, [reading, with_zone(reading, 50, 58, 8)], 2.5)
    assert (model.info.version, normal.zones) == (1, ())
    assert [zone[:3] for zone in hot.zones] == [pytest.approx((50, 58, 8), abs=1)]


def test_the_stored_model_gives_its_stored_predictions(model):
    """Fails if a release of XGBoost reads the file differently. A refit changes the numbers."""
    reading = HullSample((290 + 8 * np.exp(-(((np.arange(100) - 25) / 12) ** 2))).astype(np.float32), 285.0, 280.0)
    expected_k, spread_k = model.predict(*describe(reading, np.array([[0, 8], [20, 30], [40, 80]]), 2))
    assert expected_k == pytest.approx([289.943, 297.205, 290.028], abs=0.01)
    assert spread_k == pytest.approx([0.976, 0.477, 0.748], abs=0.01)


@pytest.mark.parametrize("suffix", [".ubj", ".json"])
def test_a_saved_model_is_xgboosts_own_and_judges_alike(model, tmp_path, suffix):
    path, readings = tmp_path / f"hull{suffix}", [with_zone(simulate_reading(1), 50, 58, 9)]
    model.save(path)
    assert xgboost.Booster(model_file=path).feature_names == list(model.info.features)
    (verdict,) = judge_profiles(HullModel.load(path), readings, 2)
    assert verdict.zones
    assert verdict.zones == judge_profiles(model, readings, 2)[0].zones


def foreign(_):
    return xgboost.train({}, xgboost.DMatrix(np.eye(3), [0, 1, 2]), 1).save_raw()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: b"", "damaged"),
        (lambda content: content[: len(content) // 2], "damaged"),
        (lambda content: content[:40], "damaged"),
        (lambda content: content.replace(b'"version":2', b'"version":3'), "this thermwatch can read"),
        (foreign, "not a hull model"),
        (pickle.dumps, "save_model"),
    ],
)
def test_a_bad_model_is_refused_at_the_start(tmp_path, spoil, message):
    path = tmp_path / "hull.ubj"
    path.write_bytes(spoil(BUNDLED_HULL_MODEL.read_bytes()))
    with pytest.raises(InputError, match=message):
        TemperatureJudge(AnomalySettings(hull_model=str(path)), int)


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(InputError, match="no hull model at"):
        HullModel.load(tmp_path / "none.ubj")
