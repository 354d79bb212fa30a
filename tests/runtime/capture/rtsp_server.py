"""A real RTSP server on loopback. It plays counter.mp4, whose ten bars spell each frame's number, at 25 a second."""

import json
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

CLIP = Path(__file__).with_name("counter.mp4")
FPS = 25


def frame_number(frame):
    return sum(int(frame.counts[16, 16 * bit + 8] > 128) << bit for bit in range(10))


class RtspServer:
    def __init__(self, folder):
        if not shutil.which("mediamtx"):
            pytest.skip("needs the MediaMTX server on the PATH")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.url = f"rtsp://{address}/thermal"
        self._settings = folder / "mediamtx.yml"
        others_off = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
        paths = {"thermal": {"alwaysAvailable": True, "alwaysAvailableFile": str(CLIP)}}
        self._settings.write_text(
            json.dumps({"rtspAddress": address, "rtspTransports": ["tcp"], "paths": paths} | others_off)
        )

    def start(self):
        self._process = subprocess.Popen(["mediamtx", self._settings], stdout=subprocess.DEVNULL)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def stall(self):
        self._process.send_signal(signal.SIGSTOP)

    def resume(self):
        self._process.send_signal(signal.SIGCONT)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
