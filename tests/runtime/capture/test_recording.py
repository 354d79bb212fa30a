import errno
import os
import threading
from dataclasses import replace
from datetime import datetime, timezone

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.runtime.capture.samples import PLANCK, scene
from tests.runtime.capture.test_live import wait_until
from thermwatch.common.errors import InputError
from thermwatch.runtime.capture import Recorder, open_source, read_image, write_frame
from thermwatch.runtime.capture.files import recording
from thermwatch.runtime.capture.radiometry.planck import Conditions, PlanckCurve, PlanckRadiometry
from thermwatch.runtime.frame import Frame, LinearScale
from thermwatch.runtime.mode import LIVE


def record(folder, count, start_s=0.0):
    with Recorder(folder) as recorder:
        for number in range(count):
            recorder.write(Frame(scene(seed=number), start_s + number / 10))
    return sorted(recorder.folder.rglob("*.tif"))


def test_a_replay_gives_back_everything(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "_FRAMES_A_PART", 2)
    planck = PlanckRadiometry(PlanckCurve(*PLANCK), Conditions(emissivity=0.9))
    utc, position = datetime(2024, 5, 6, 7, 8, 9, 123456, timezone.utc), {"latitude": 57.7, "longitude": -0.1}
    frames = [
        Frame(scene(), 1000.123456789, 0, LinearScale(np.float64(0.01)), utc=utc, navigation=position),
        Frame(scene(), 1000.2, 1, planck, ffc=True, frozen=True),
        Frame(scene().astype(np.uint8), 1000.3, 2, picture_only="a palette", file="grün.png", still=True),
        Frame(scene().T / np.float32(7), 1000.4, 3),
    ]
    with Recorder(tmp_path / "recording") as recorder:
        for frame in frames:
            recorder.write(replace(frame, navigation=None), frame.navigation)
    source = open_source(tmp_path / "recording")
    assert source.frame_count == 4
    for frame, replayed in zip(frames, source, strict=True):
        assert np.array_equal(replayed.counts, frame.counts) and replayed.counts.dtype == frame.counts.dtype
        assert replace(replayed, counts=None) == replace(frame, counts=None)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("compress", [False, True])
def test_other_tools_open_a_frame(tmp_path, dtype, compress):
    counts = np.random.default_rng(0).integers(0, 65536, (24, 32)).astype(dtype)
    write_frame(tmp_path / "a.tif", Frame(counts, radiometry=LinearScale(0.04)), compress=compress)
    assert np.array_equal(cv2.imread(str(tmp_path / "a.tif"), cv2.IMREAD_UNCHANGED), counts)
    with Image.open(tmp_path / "a.tif") as image:
        assert np.array_equal(image, counts)
    assert read_image(tmp_path / "a.tif").radiometry == LinearScale(0.04)


@pytest.mark.parametrize("kept_share", [0, 0.05, 0.5, 0.99])
@pytest.mark.parametrize("zero_filled", [False, True])
def test_a_power_cut_costs_only_the_frame_being_written(tmp_path, caplog, kept_share, zero_filled):
    last = record(tmp_path / "recording", 4)[-1]
    size = last.stat().st_size
    os.truncate(last, int(kept_share * size))
    if zero_filled:
        os.truncate(last, size)
    frames = list(open_source(tmp_path / "recording"))
    assert np.array_equal([frame.counts for frame in frames], [scene(seed=seed) for seed in range(3)])
    assert len(caplog.records) == 1 and "cut off" in caplog.text


def test_an_earlier_recording_is_never_overwritten(tmp_path):
    record(tmp_path / "recording", 3)
    record(tmp_path / "recording", 1)
    assert [open_source(tmp_path / name).frame_count for name in ("recording", "recording-2")] == [3, 1]


def test_a_runs_subfolders_replay_in_order_even_across_a_restart(tmp_path):
    (tmp_path / "alerts.jsonl").touch()
    for number, start_s in enumerate((500.0, 500.2, 20.0)):
        record(tmp_path / f"00000{number}-20240101T000000Z" / "recording", 2, start_s)
    steps_s = np.diff([frame.time_s for frame in open_source(tmp_path)])
    assert steps_s == pytest.approx([0.1, 0.1, 0.1, 3600, 0.1])
    record(tmp_path / "000009-20240101T000000Z-stern" / "recording", 1)
    with pytest.raises(InputError, match="several cameras"):
        open_source(tmp_path)


def test_a_full_disk_is_a_fault_when_live_and_an_error_for_a_file(tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with Recorder(tmp_path / "live", LIVE) as recorder:
        with monkeypatch.context() as patched:
            patched.setattr(recording, "write_frame", full)
            recorder.write(Frame(scene()))
            assert "No space" in wait_until(lambda: recorder.fault)
            with pytest.raises(OSError, match="No space"):
                record(tmp_path / "file", 1)
        recorder.write(Frame(scene()))
        wait_until(lambda: recorder.fault is None)
    assert open_source(tmp_path / "live").frame_count == 1


def test_a_stuck_disk_never_holds_up_a_live_run(tmp_path, monkeypatch):
    unstuck, written = threading.Event(), []

    def stuck(path, *_, compress):
        unstuck.wait()
        written.append(compress)
        path.touch()

    monkeypatch.setattr(recording, "write_frame", stuck)
    with Recorder(tmp_path / "live", LIVE) as recorder:
        for _ in range(500):
            recorder.write(Frame(scene()))
        assert "too slow" in recorder.fault
        unstuck.set()
    assert len(written) < 100 and not written[-1]
