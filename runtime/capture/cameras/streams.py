"""Network streams, through OpenCV's FFmpeg."""

import base64
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2

from ....common.errors import InputError
from ....common.passwords import Address
from ...arrays import Array
from ..files.video import keep_depth
from ..pixels import frame_from_pixels
from .live import LOST_AFTER_S, OPEN_TIMEOUT_S, CameraAwayError, Connection

_CHECK_THE_LOGIN = "Check the camera, its address and its password"
_CHECK_THE_SENDER = "Check that the camera sends to this address and port"
_ADVICE = {
    **dict.fromkeys(("rtsp", "rtsps", "http", "https"), _CHECK_THE_LOGIN),
    "rtp": "H.264 and H.265 over RTP need an SDP file: give its name as the source, in place of rtp://",
    "udp": f"{_CHECK_THE_SENDER}. If it sends RTP, as most drones do, give an SDP file as the source",
    "tcp": "Check the camera and its address",
    "srt": "Check the camera, its address, its passphrase, and that one end has mode=listener",
}
_LONGEST_BACKLOG = 200
_WAITED_S = 0.008
_LONGEST_SDP = 16_384


def stream_connector(address: Address) -> Callable[[], Connection]:
    if address.scheme not in _ADVICE or not address.host:
        raise InputError(
            f"The source is not a stream's address. Give one such as rtsp://HOST/PATH, starting with one of: "
            f"{', '.join(_ADVICE)}."
        )
    if address.scheme != "srt":
        return partial(_connect, address.shown, address.url, _ADVICE[address.scheme])
    if not shutil.which("ffmpeg"):
        raise InputError("srt:// needs the ffmpeg program, since OpenCV has no SRT. Install it: apt install ffmpeg")
    return partial(_connect_srt, address)


def names_sdp(path: Path) -> bool:
    return path.suffix.lower() == ".sdp" and path.is_file()


def sdp_connector(path: Path) -> Callable[[], Connection]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [line.strip() for line in file.read(_LONGEST_SDP).splitlines() if re.match(r"\s*[a-z]=", line)]
    if not all(any(line.startswith(start) for line in lines) for start in ("c=IN IP", "m=video ")):
        raise InputError(
            f"{path} does not describe a video stream. It needs UTF-8 lines such as 'c=IN IP4 0.0.0.0', "
            "'m=video 5600 RTP/AVP 96' and 'a=rtpmap:96 H264/90000'."
        )
    # FFmpeg lets a description open network ports only if it does not come from a file.
    url = "data:application/sdp;base64," + base64.b64encode("\n".join([*lines, ""]).encode()).decode()
    return partial(_connect, str(path), url, f"{_CHECK_THE_SENDER}, in the codec that the file names")


def pictures_of(capture: cv2.VideoCapture) -> Iterator[Array]:
    while True:
        asked_s = time.monotonic()
        delivered, pixels = capture.read()
        # At its deadline FFmpeg hands over the old frame that it was holding, as if it were new.
        if not delivered or time.monotonic() - asked_s >= LOST_AFTER_S:
            raise CameraAwayError("it has stopped sending")
        yield pixels


def _connect(name: str, url: str, advice: str) -> Connection:
    options = [
        *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, int(1000 * OPEN_TIMEOUT_S)),
        *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, int(1000 * LOST_AFTER_S)),
        *(cv2.CAP_PROP_N_THREADS, 1),  # each further decoding thread holds back a frame
    ]
    capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, options)
    try:
        # A port can be opened with nobody sending to it, and then there is no size.
        if not capture.isOpened() or not capture.get(cv2.CAP_PROP_FRAME_WIDTH):
            raise CameraAwayError(f"it cannot be opened. {advice}")
        keep_depth(name, capture)
        _skip_backlog(capture)
        for pixels in pictures_of(capture):
            yield frame_from_pixels(name, pixels, bgr=True)
    finally:
        capture.release()


def _connect_srt(address: Address) -> Connection:
    """ffmpeg passes the packets on undecoded. It reads the address from a pipe, where no other user sees it."""
    # The first of each option holds, so the user's own come before these.
    deadlines = f"timeout={LOST_AFTER_S * 1e6:.0f}&listen_timeout={OPEN_TIMEOUT_S * 1e6:.0f}"
    escaped = f"{address.url}{'&' if '?' in address.rest else '?'}{deadlines}".replace("'", r"'\''")
    command = "ffmpeg -v quiet -nostdin -f concat -safe 0 -protocol_whitelist pipe,srt -i pipe:0"
    command += " -map 0:v:0 -c copy -flush_packets 1 -f nut pipe:1"
    with subprocess.Popen(command.split(), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as relay:
        assert relay.stdin and relay.stdout
        try:
            relay.stdin.write(f"file '{escaped}'\n".encode())
            relay.stdin.close()
            yield from _connect(address.shown, f"pipe:{relay.stdout.fileno()}", _ADVICE["srt"])
        finally:
            relay.kill()


def _skip_backlog(capture: cv2.VideoCapture) -> None:
    """FFmpeg keeps the second or so that it studied while opening. A frame that had to be waited for is past that."""
    for _ in range(_LONGEST_BACKLOG):
        idle_s = time.monotonic() - time.thread_time()
        if not capture.grab() or time.monotonic() - time.thread_time() - idle_s > _WAITED_S:
            return
