"""Against a real server. `pytest -s` shows the figures."""

import json
import subprocess
import sys
import time

import pytest

from tests.runtime.capture.rtsp_server import FPS, RtspServer, frame_number
from tests.runtime.capture.test_live import wait_until
from thermwatch.runtime.capture import open_source


def test_a_slow_consumer_does_not_fall_behind(tmp_path):
    """Measured by the number drawn in each frame, so that a queue anywhere on the way would show."""
    behind_s = []
    with RtspServer(tmp_path) as server, open_source(server.url) as source:
        for frame in source:
            behind_s.append(time.monotonic() - frame_number(frame) / FPS)
            if frame.index == 25:
                break
            time.sleep(0.2)
    print(f"age varied by {max(behind_s) - min(behind_s):.2f} s; {source.dropped} frames dropped")
    assert behind_s[-1] - min(behind_s) < 1  # a queue would have grown to 4 s
    assert source.dropped > 50


@pytest.mark.parametrize(("lose", "restore"), [("kill", "start"), ("stall", "resume")])
def test_a_run_reports_a_lost_stream_and_recovers(tmp_path, lose, restore):
    def states():
        lines = (tmp_path / "out" / "alerts.jsonl").read_text().split("\n")[:-1]
        return [alert["state"] for alert in map(json.loads, lines) if alert["kind"] == "camera_lost"]

    def frames_written():
        assert run.poll() is None, run.stderr.read()
        return sum(path.read_bytes().count(b"\n") for path in tmp_path.glob("out/*/frames.jsonl"))

    with RtspServer(tmp_path) as server:
        command = ["run", server.url, "--out", tmp_path / "out", "--threads", "1", "--no-refine", "--no-overlay"]
        run = subprocess.Popen([sys.executable, "-m", "thermwatch.tools", *command], stderr=subprocess.PIPE, text=True)
        try:
            wait_until(lambda: frames_written() > 5 and states()[-1:] != ["raised"], 120)
            getattr(server, lose)()
            wait_until(lambda: states()[-1:] == ["raised"])
            at_loss = frames_written()
            time.sleep(1.5)
            assert frames_written() == at_loss  # no old frame is passed off as new
            restored_s = time.monotonic()
            getattr(server, restore)()
            wait_until(lambda: frames_written() > at_loss)
            recovery_s = time.monotonic() - restored_s
            wait_until(lambda: states()[-1] == "cleared", 60)
            print(f"{lose}: frames after {recovery_s:.1f} s, cleared after {time.monotonic() - restored_s:.1f} s")
            assert recovery_s < 5
            server.stall()
            run.terminate()
            noise = run.communicate(timeout=20)[1]
        finally:
            run.kill()
    assert run.returncode == 0
    assert not any(sign in noise for sign in (" @ 0x", "WARN:", "Traceback", "terminate"))
