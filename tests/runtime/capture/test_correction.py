import numpy as np
import pytest

from thermwatch.common.errors import InputError
from thermwatch.runtime.capture import Recorder, open_source
from thermwatch.runtime.capture.radiometry.nuc import load_correction
from thermwatch.tools.cli import main

SHAPE = (96, 128)
NOISE = 5


class Sensor:
    """Uneven gains and offsets, column stripes, a dark corner, and pixels that are dead, hot, stuck or blinking."""

    def __init__(self, folder):
        self._folder, self._rng = folder, np.random.default_rng(0)
        rows, columns = np.indices(SHAPE)
        shading = -200 * ((rows / 96) ** 2 + (columns / 128) ** 2)
        self._gain = self._rng.normal(1, 0.03, SHAPE)
        self._offset = self._rng.normal(0, 30, SHAPE) + self._rng.normal(0, 40, 128) + shading
        self._offset -= np.median(self._offset)
        self.bad = np.zeros(SHAPE, bool)
        self.bad[0, 0] = self.bad[40:43, 60:63] = self.bad[10, 10] = self.bad[70, 20] = True

    def record(self, name, scene, count=32):
        frames = 29000 + self._gain * (scene - 29000) + self._offset + self._rng.normal(0, NOISE, (count, *SHAPE))
        frames[:, 0, 0], frames[:, 40:43, 60:63], frames[:, 10, 10] = 0, 65535, 28990
        frames[::2, 70, 20] += 150
        np.save(self._folder / name, frames.round().astype(np.uint16))
        return str(self._folder / f"{name}.npy")


@pytest.fixture
def sensor(tmp_path):
    return Sensor(tmp_path)


@pytest.mark.parametrize(("levels", "scene"), [((29000,), 29000), ((28000, 31000), 30000), ((31000, 28000), 28500)])
def test_a_corrected_flat_scene_is_left_with_its_noise_and_its_temperature(sensor, tmp_path, levels, scene):
    flats = [sensor.record(str(level), level) for level in levels]
    assert main(["calibrate-camera", *flats, "--out", str(tmp_path / "camera.npz")]) == 0
    assert np.array_equal(load_correction(tmp_path / "camera.npz").bad, sensor.bad)
    (frame,) = open_source(sensor.record("later", scene, 1), correction=tmp_path / "camera.npz")
    assert frame.raw_counts[~sensor.bad].std() > 10 * NOISE
    assert frame.counts.std() < 1.1 * NOISE and np.abs(frame.counts - float(scene)).max() < 6 * NOISE


def test_a_recording_keeps_raw_counts_and_replays_them_corrected_once(sensor, tmp_path):
    table = tmp_path / "camera.npz"
    main(["calibrate-camera", sensor.record("flat", 29000), "--out", str(table)])
    (frame,) = open_source(sensor.record("later", 29500, 1), correction=table)
    with Recorder(tmp_path / "recording") as recorder:
        recorder.write(frame)
    for settings in ({}, {"correction": table}):
        (replayed,) = open_source(tmp_path / "recording", **settings)
        assert np.array_equal(replayed.counts, frame.counts) and np.array_equal(replayed.raw_counts, frame.raw_counts)


def test_recordings_that_would_give_a_harmful_correction_are_refused(sensor, tmp_path, capsys):
    horizon, boat = np.full(SHAPE, 29000), np.full(SHAPE, 29000)
    horizon[:40], boat[50:58, 30:50] = 28200, 29500
    np.save(tmp_path / "video.npy", np.zeros((9, *SHAPE), np.uint8))
    for flats, reason in [
        ([sensor.record("horizon", horizon)], "not a flat scene"),
        ([sensor.record("boat", boat)], "not a flat scene"),
        ([sensor.record("short", 29000, 3)], "3 usable frames"),
        ([sensor.record("a", 29000), sensor.record("b", 29020)], "too close"),
        ([str(tmp_path / "video.npy")], "automatic gain"),
    ]:
        assert main(["calibrate-camera", *flats, "--out", str(tmp_path / "camera.npz")]) == 2
        assert reason in capsys.readouterr().err
    assert not (tmp_path / "camera.npz").exists()


def test_a_wrong_or_damaged_correction_is_refused(sensor, tmp_path):
    table = tmp_path / "camera.npz"
    main(["calibrate-camera", sensor.record("flat", 29000), "--out", str(table)])
    np.save(tmp_path / "other.npy", np.zeros((60, 80), np.uint16))
    with pytest.raises(InputError, match="128x96 uint16 frames, not 80x60"):
        open_source(tmp_path / "other.npy", correction=table)
    for content in (table.read_bytes()[:-99], b"", (tmp_path / "other.npy").read_bytes()):
        table.write_bytes(content)
        with pytest.raises(InputError, match="not a whole sensor correction"):
            load_correction(table)
