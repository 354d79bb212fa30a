import subprocess
import sys
import threading
import time
from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest

from tests.runtime.rig import SHIP, FakeCamera, eventually, scene, warm_model
from thermwatch.common.errors import InputError, ThermwatchError
from thermwatch.runtime import Pipeline
from thermwatch.runtime.preparation import prepare
from thermwatch.runtime.refinement import superpixels


def outcome(result):
    targets = [(target.track, target.box, target.max_c) for target in result.targets]
    return result.frame.index, result.mask.tobytes(), targets, result.alerts


def raised(results):
    return [alert.kind for result in results for alert in result.alerts if alert.state == "raised"]


def test_stream_gives_what_process_gives(warm):
    frames = [scene(index, fire=index > 10) for index in range(30)]
    with Pipeline(model=warm) as one, Pipeline(model=warm) as other:
        streamed = list(one.stream(frames))
        assert [outcome(result) for result in streamed] == [outcome(other.process(frame)) for frame in frames]
    assert [[target.box for target in result.targets] for result in streamed[1:3]] == [[], [SHIP]]  # once confirmed
    assert "over_temperature" in raised(streamed)


def test_a_stream_reads_only_a_little_ahead_and_ends_its_threads_when_left(warm):
    read, before = count(), set(threading.enumerate())
    with Pipeline(model=warm) as pipeline:
        for _ in pipeline.stream(map(scene, read)):
            time.sleep(0.1)
            break
        eventually(lambda: set(threading.enumerate()) <= before)
    assert next(read) <= 6
    with pytest.raises(ValueError, match="closed"):
        pipeline.process(scene())


def test_a_source_that_fails_gives_its_frames_and_then_its_error(warm):
    def frames():
        yield replace(scene(), still=True)
        raise InputError("torn")

    with Pipeline(model=warm) as pipeline:
        results = pipeline.stream(frames())
        assert next(results).targets
        with pytest.raises(InputError, match="torn"):
            next(results)


def test_a_slow_consumer_of_a_live_source_gets_fresh_frames(warm):
    with Pipeline(model=warm) as pipeline, FakeCamera(fps=100).source as source:
        taken_s, given_s = [], []
        for result in islice(pipeline.stream(source), 8):
            taken_s.append(result.frame.time_s)
            given_s.append(time.monotonic())
            time.sleep(0.1)
    assert all(taken > given for taken, given in zip(taken_s[3:], given_s, strict=False))
    assert source.dropped


def test_nan_from_the_network_is_an_error_for_a_file_and_an_alert_when_live(tmp_path):
    broken = warm_model(tmp_path / "nan.onnx", gain=np.nan)
    with Pipeline(model=broken) as pipeline, pytest.raises(ThermwatchError, match="NaN"):
        list(pipeline.stream([scene()]))

    with Pipeline(model=broken) as pipeline, FakeCamera(lambda index: scene(index, fire=True)).source as source:
        results = pipeline.stream(source)
        eventually(lambda: "over_temperature" in raised([next(results)]))  # a fire does not need the network
        assert "NaN" in next(results).fault
        assert "engine_failed" in [alert.kind for alert in pipeline.manager.active]


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("camera_frozen", lambda frame: replace(frame, ffc=True, frozen=True)),
        ("camera_blinded", lambda frame: replace(frame, counts=np.full_like(frame.counts, 65535), radiometry=None)),
        (
            "camera_blinded",
            lambda frame: replace(frame, counts=np.random.default_rng(1).integers(29000, 29020, (64, 96), np.uint16)),
        ),
        ("no_temperatures", lambda frame: replace(frame, radiometry=None)),
    ],
)
def test_a_fault_of_the_picture_is_raised_and_cleared(warm, kind, spoil):
    frames = [scene(index, ships=(), fps=1) for index in range(50)]
    frames[15:30] = map(spoil, frames[15:30])
    with Pipeline(model=warm) as pipeline:
        alerts = [alert for result in pipeline.stream(frames) for alert in result.alerts if alert.kind == kind]
    assert [(alert.state, alert.frame // 15) for alert in alerts] == [("raised", 1), ("cleared", 2)]


def test_a_wrong_keyword_is_named():
    with pytest.raises(InputError, match="'threads'"):
        Pipeline(thread=2)


def test_importing_the_package_and_asking_for_help_load_nothing_heavy():
    script = (
        "import sys, thermwatch.runtime, thermwatch.tools.cli as cli; cli.main(['run', '--help']);"
        "assert not {'numpy', 'cv2', 'numba', 'aiohttp'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.parametrize("noise", [0, 3])
def test_the_bundled_model_sees_nothing_in_a_flat_or_faintly_noisy_sea(noise):
    counts = np.random.default_rng(2).normal(28800, noise, (20, 120, 160)).astype(np.uint16)
    frames = [replace(scene(index), counts=one) for index, one in enumerate(counts)]
    with Pipeline(threads=1) as pipeline:
        results = list(pipeline.stream(frames))
    assert all(np.isfinite(result.image).all() for result in results)
    assert not raised(results)


def test_superpixels_follow_a_faint_16_bit_disc():
    disc = np.hypot(*np.ogrid[-61:59, -77:83]) < 37
    counts = (30000 + 20 * disc + np.random.default_rng(3).integers(-2, 3, disc.shape)).astype(np.uint16)
    labels = superpixels(prepare(counts), np.stack([np.ones(disc.shape), np.zeros(disc.shape)], dtype=np.float32), 100)
    rows, columns = np.indices(disc.shape) // 14

    def misplaced(cells):
        return np.minimum(*(np.bincount(cells[side], minlength=cells.max() + 1) for side in (disc, ~disc))).sum()

    assert misplaced(labels) < misplaced(rows * 100 + columns) / 4  # a square grid of as many cells
