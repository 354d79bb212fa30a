"""Against real senders and a real GStreamer, on loopback."""

import json
import shutil
import site
import socket
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from tests.runtime.capture.rtsp_server import CLIP, frame_number
from tests.runtime.capture.test_live import consume, wait_until
from thermwatch.common.errors import InputError
from thermwatch.runtime.capture import open_source
from thermwatch.runtime.capture.cameras import streams

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg program")


@pytest.fixture
def port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1] & ~1


@contextmanager
def sending(*output):
    command = [
        "ffmpeg",
        "-v",
        "quiet",
        "-nostdin",
        "-re",
        "-i",
        CLIP,
        "-c",
        "copy",
        "-bsf",
        "h264_mp4toannexb",
        *output,
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as sender:
        try:
            yield
        finally:
            sender.kill()


def assert_counts_up(source):
    with source:
        _, frames = consume(source)
        wait_until(lambda: len(frames) >= 10, 40)
    numbers = [frame_number(frame) for frame in frames[:10]]
    assert source.live and numbers == sorted(set(numbers))


@needs_ffmpeg
def test_h264_over_rtp_opens_by_its_sdp_file(tmp_path, port):
    text = f"SDP:\r\nv=0\r\n c=IN IP4 127.0.0.1\r\nm=video {port} RTP/AVP 96 \r\na=rtpmap:96 H264/90000"
    (tmp_path / "drone.SDP").write_text(text, "utf-8-sig")
    with sending("-f", "rtp", f"rtp://127.0.0.1:{port}"):
        assert_counts_up(open_source(tmp_path / "drone.SDP"))


@needs_ffmpeg
def test_h264_over_bare_rtp_asks_for_an_sdp_file(port, monkeypatch):
    monkeypatch.setattr(streams, "OPEN_TIMEOUT_S", 2)
    with sending("-f", "rtp", f"rtp://127.0.0.1:{port}"), open_source(f"rtp://127.0.0.1:{port}") as source:
        consume(source)
        wait_until(lambda: "SDP file" in (source.fault or ""))
        assert "password" not in source.fault


@needs_ffmpeg
def test_srt_with_a_passphrase(port):
    address = f"srt://127.0.0.1:{port}?passphrase=it's-a-secret"
    with sending("-f", "mpegts", f"{address}&mode=listener"):
        assert_counts_up(open_source(address))


def test_what_cannot_work_is_refused_at_once(tmp_path, monkeypatch):
    (tmp_path / "a.sdp").write_text("v=0\n")
    with pytest.raises(InputError, match="m=video 5600"):
        open_source(tmp_path / "a.sdp")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="needs the ffmpeg program"):
        open_source("srt://127.0.0.1:9")


FIRST_FRAMES = """
import json, sys
import cv2, numpy  # the system's, before the other packages come from this environment
sys.path += json.loads(sys.argv[1])
for folder in sys.path[:]:
    __import__("site").addsitedir(folder)
from thermwatch.runtime.capture import open_source
for layout, pipeline in json.loads(sys.argv[2]).items():
    with open_source(pipeline) as source:
        numpy.save(layout, next(iter(source)).counts)
"""


def test_gstreamer_gives_the_picture_in_every_layout(tmp_path):
    probe = "import cv2, sys; assert cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER); print(sys.version_info[:2])"
    if subprocess.getoutput(f"/usr/bin/python3 -I -c '{probe}'") != str(sys.version_info[:2]):
        pytest.skip("needs the system's python3-opencv, for this version of Python")
    start = "videotestsrc is-live=true pattern=gradient ! video/x-raw,width=64,height=48,format="
    pipelines = {layout: start + layout for layout in ("GRAY8", "GRAY16_LE", "UYVY", "YUY2", "I420", "NV12", "RGBA")}
    pipelines["own sink"] = start + "NV12 ! queue ! appsink"
    command = ["/usr/bin/python3", "-c", FIRST_FRAMES, json.dumps(site.getsitepackages()), json.dumps(pipelines)]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=100)
    assert np.load(tmp_path / "GRAY16_LE.npy").dtype == np.uint16
    ramp = np.linspace(0, 255, 48, endpoint=False)[:, None].repeat(64, axis=1)
    for layout in pipelines.keys() - {"GRAY8", "GRAY16_LE"}:
        np.testing.assert_allclose(np.load(tmp_path / f"{layout}.npy"), ramp, atol=4, err_msg=layout)
