import os
import signal
import threading
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.runtime.rig import eventually
from tests.runtime.watch import service
from tests.runtime.web.stage import alert_of, result_of
from thermwatch.runtime.alerts.manager import Changes
from thermwatch.runtime.capture import read_image
from thermwatch.runtime.mode import FILE, LIVE
from thermwatch.runtime.output import clips
from thermwatch.runtime.output.evidence import list_evidence
from thermwatch.runtime.output.journal import read_journal
from thermwatch.runtime.output.storage import Storage
from thermwatch.runtime.watch.dispatch import Dispatcher


@pytest.fixture(autouse=True)
def _small_pictures(monkeypatch):
    monkeypatch.setattr(clips, "_MIN_WIDTH", 64)


class Run:
    """Each frame's grey level is five times its time."""

    def __init__(self, folder, mode=FILE, start_s=0):
        self.changes, self.storage, self.sent, self.start_s = Changes(), Storage(folder, 1e9), [], start_s
        self.dispatcher = Dispatcher(self.changes, self.storage, mode, [self.sent.extend])

    def play(self, times_s, raised):
        for time_s in times_s:
            result = result_of(size_hw=(49, 65), time_s=self.start_s + time_s)
            result = replace(result, image=np.full((49, 65), 5 * time_s / 255, np.float32))
            if time_s in raised:
                self.changes.put(([alert_of(round(time_s) + 1, raised[time_s], time_s)], result))
            self.dispatcher.deliver(result)
        return self

    def close(self):
        self.dispatcher.close(None, lambda: None)
        return [self.storage.root / entry.evidence for entry in read_journal(self.storage.root)]


def shown_s(folder):
    video, times_s = cv2.VideoCapture(str(folder / "clip.webm")), []
    while (picture := video.read()[1]) is not None:
        times_s.append(picture.mean() / 5)
    return times_s


@pytest.mark.parametrize("fps", [1, 30])
def test_a_clip_keeps_time_from_ten_seconds_before_to_ten_after(tmp_path, capfd, fps):
    alarm, contact = Run(tmp_path).play(np.arange(40 * fps) / fps, {15: "hot_zone", 16: "contact"}).close()
    np.testing.assert_allclose(shown_s(alarm), np.arange(20, 101) * fps // 4 / fps, atol=1)  # VP8 shifts greys a little
    assert not list(contact.glob("clip.*"))
    assert not capfd.readouterr().err


def test_alarms_in_a_row_each_have_their_seconds_and_an_end_keeps_what_there_is(tmp_path):
    raised = {3: "hot_zone", 9: "cold_zone", 14: "hot_zone", 40: "hot_zone"}
    spans = [(times[0], times[-1]) for times in map(shown_s, Run(tmp_path).play(range(44), raised).close())]
    np.testing.assert_allclose(spans, [(0, 19), (0, 19), (4, 24), (30, 43)], atol=0.8)


def test_a_lost_camera_ends_its_clip_and_the_cap_counts_it(tmp_path):
    run = Run(tmp_path, LIVE, time.monotonic() - 11).play([0, 1, 2], {2: "hot_zone"})
    eventually(lambda: list(tmp_path.glob("evidence/*/frame.json")))
    run.storage.sweep()
    (clip,) = eventually(lambda: list(tmp_path.glob("evidence/*/clip.webm")))
    run.close()
    run.storage._cap_bytes = sum(path.stat().st_blocks * 512 for path in clip.parent.iterdir()) - 1
    run.storage.sweep()
    assert not clip.parent.exists()


def test_a_hung_encoder_delays_no_alert_and_what_it_drops_is_told(tmp_path, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(clips, "_encode", lambda *_: released.wait())
    run = Run(tmp_path, LIVE).play(range(62), dict.fromkeys(range(0, 62, 12), "hot_zone"))
    eventually(lambda: len(run.sent) == len(list(tmp_path.glob("evidence/*/frame.json"))) == 6)
    assert "clip" in run.storage.evidence_dropped.trouble
    released.set()
    run.close()


def test_a_kill_in_the_middle_of_a_clip_loses_no_other_evidence(warm, tmp_path, listener):
    out = tmp_path / "out"
    with service.start(warm, out, listener.path) as process:
        try:
            (unfinished, *_) = eventually(lambda: list(out.glob("evidence/*/clip.mkv")), 90)
        finally:
            os.kill(process.pid, signal.SIGKILL)
    folder = unfinished.parent
    assert list_evidence(folder).clip is False
    assert cv2.imread(str(folder / "snapshot.jpg")) is not None and read_image(folder / "raw.tif").radiometry
    assert f"evidence/{folder.name}" in [entry.evidence for entry in read_journal(out)]
