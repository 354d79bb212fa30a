"""Camera faults that others have met in the field, through the whole of `run`."""

import json

import numpy as np
import pytest

from tests.runtime.capture.samples import scene
from thermwatch.tools.cli import main


def sea(count, level=29000, first_seed=0):
    """Sky over water, with a noise of 50 mK."""
    tilt = np.where(np.arange(120) < 50, np.linspace(-1200, -100, 120), 0)[:, None]
    return [(np.random.default_rng(first_seed + seed).normal(level, 5, (120, 160)) + tilt) for seed in range(count)]


def run(source, out, *options):
    assert main(["run", str(source), "--out", str(out), "--threads", "1", "--no-overlay", *options]) == 0
    return [
        [json.loads(line) | {"evidence": None} for line in (out / name).read_text().splitlines()]
        for name in ("alerts.jsonl", "frames.jsonl")
    ]


@pytest.fixture
def alarms(tmp_path):
    def kinds(frames, *options):
        np.save(tmp_path / "clip.npy", np.array(frames, np.uint16))
        alerts, _ = run(tmp_path / "clip.npy", tmp_path / "out", "--fps", "5", "--kelvin-per-count", "0.01", *options)
        # Contacts hang on the model's accuracy, which is measured elsewhere.
        return [(alert["kind"], alert["state"]) for alert in alerts if alert["kind"] != "contact"]

    return kinds


def test_telemetry_rows_raise_nothing(alarms):
    assert not alarms([np.vstack([frame, np.full((2, 160), 60000)]) for frame in sea(20)], "--camera", "lepton")


def test_a_shutter_with_wild_values_and_a_step_raises_nothing(alarms):
    before, after = sea(15), sea(30, level=29200, first_seed=15)
    for frame in after[:4]:
        frame[60:90, 40:120] = 60000
    assert not alarms(before + before[-1:] * 10 + after)


def test_a_freeze_of_30_s_raises_a_health_alert(alarms):
    frames = sea(5) + sea(5)[-1:] * 150 + sea(20, first_seed=5)
    assert alarms(frames) == [("camera_frozen", "raised"), ("camera_frozen", "cleared")]


def test_dead_and_stuck_pixels_raise_nothing(alarms):
    frames = np.array(sea(20))
    frames[:, 0, 0], frames[:, 80, 80], frames[:, 100, 31] = 0, 65535, 65535
    assert not alarms(frames)


def test_a_replay_gives_the_same_results(tmp_path):
    frames = np.array([scene(120, 160, seed) for seed in range(20)])
    frames[:, 60:75, 50:90] += 20000  # a fire
    frames[8:11] = frames[7]
    np.save(tmp_path / "clip.npy", frames)
    first = run(tmp_path / "clip.npy", tmp_path / "first", "--fps", "5", "--kelvin-per-count", "0.01", "--record")
    assert "over_temperature" in [alert["kind"] for alert in first[0]]
    assert run(tmp_path / "first" / "recording", tmp_path / "again") == first
