from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from tests.runtime.anomaly.pictures import ship, targets_in
from thermwatch.datasets.hull_scoring import hot_and_cold, score_normal, score_zones
from thermwatch.datasets.simulator.passage import Passage
from thermwatch.datasets.simulator.readings import simulate_reading, with_zone
from thermwatch.runtime.anomaly.model import HullModel
from thermwatch.runtime.anomaly.zones import judge_profiles
from thermwatch.runtime.frame import Frame, LinearScale
from thermwatch.tools.cli import main
from thermwatch.training.hull_fit import fit_hull, threshold_for
from thermwatch.training.hull_recordings import gather_vessels


def sister_ship(seed):
    """A class of ship with a warm pump room, which the bundled model takes for a fire."""
    reading = simulate_reading(seed)
    level_k = np.random.default_rng(seed).normal(reading.profile_k.mean(), 0.1, 100).astype(np.float32)
    return with_zone(replace(reading, profile_k=level_k), 60, 68, 5)


def test_a_refit_learns_what_is_normal_for_a_fleet():
    vessels = [[sister_ship(seed)] * 2 for seed in range(150)]
    fit = fit_hull(vessels, 0.01, "sister ships")
    assert not {id(reading) for reading in fit.trained} & {id(reading) for reading in fit.held_out}
    assert len(fit.held_out) == 60

    others = [sister_ship(seed) for seed in range(200, 300)]
    bundled, refitted = (partial(judge_profiles, model, min_zone_k=2.5) for model in (HullModel.load(), fit.model))
    assert score_normal(bundled, others).false_alarms > 0.9
    assert score_normal(refitted, others).false_alarms < 0.05
    assert score_zones(refitted, others, hot_and_cold(100)).flagged > 0.8
    assert score_zones(refitted, others, [20.0] * 100).flagged > 0.9


@pytest.mark.parametrize("rate", [0.05, 0.01, 0.001])
def test_the_threshold_gives_about_the_chosen_rate(rate):
    scores = 2 + np.random.default_rng(0).gumbel(size=200_000)
    assert np.mean(scores > threshold_for(scores[:2000], rate)) == pytest.approx(rate, rel=0.5)


def test_a_moored_ship_counts_as_one_vessel():
    kelvin, mask = ship()
    targets = [replace(target, track=1) for target in targets_in(mask)]
    results = [SimpleNamespace(frame=Frame(kelvin, s, radiometry=LinearScale(1)), targets=targets) for s in range(40)]
    assert [len(vessel) for vessel in gather_vessels(results, "quay")] == [8]


@pytest.fixture(scope="module")
def stills(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stills")
    for seed in range(45):
        cv2.imwrite(str(folder / f"{seed}.png"), Passage(seed, (320, 192)).scene(5).frame.counts)
    return folder


def test_fit_hull_makes_a_model_and_plots_from_recordings(stills, tmp_path, capsys):
    out = tmp_path / "models" / "hull.ubj"
    assert main(["fit-hull", str(stills), "--kelvin-per-count=0.01", "--false-alarm-rate=0.02", f"--out={out}"]) == 0
    assert "held out" in capsys.readouterr().out
    info = HullModel.load(out).info
    assert (info.false_alarm_rate, info.fitted_on.split()[1]) == (0.02, "recorded")
    assert cv2.imread(f"{out}.png").std() > 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("{}/0.png --kelvin-per-count=0.01 --out=hull.ubj", "a fit needs 20"),
        ("{} --out=hull.ubj", "no temperatures"),
        ("{}/none --out=hull.ubj", "not a file or folder"),
        ("{} --out=hull.pkl", ".ubj or .json"),
        ("{} --out=hull.ubj --false-alarm-rate=5", "range"),
        ("{} --out=hull.ubj --false-alarm-rate=nan", "number"),
    ],
)
def test_fit_hull_names_a_mistake(stills, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert main(["fit-hull", *(word.format(stills) for word in arguments.split())]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
