"""Network streams and GStreamer pipelines."""

import re
import time

import cv2

from ....common.errors import InputError
from ..files.video import keep_depth
from ..pixels import frame_from_pixels
from .live import LOST_AFTER_S, OPEN_TIMEOUT_S, CameraAwayError, Connection

_SCHEMES = ("rtsp", "rtsps", "rtp", "udp", "tcp", "http", "https")
_LONGEST_BACKLOG = 200
_WAITED_S = 0.008
_NEWEST_ONLY_SINK = " ! appsink drop=true max-buffers=1 sync=false"


def names_stream(text: str) -> bool:
    return bool(re.match(r"[A-Za-z][A-Za-z0-9+]*://", text))


def names_pipeline(text: str) -> bool:
    return " ! " in text


def without_secrets(text: str) -> str:
    """For messages and journals. Cameras take a password before the host, in the query or as a property."""
    text = re.sub(r"://\S*@" if names_pipeline(text) else r"://.*@", "://", text)
    return re.sub(r"(?i)(pass\w*|pwd?|token|key|auth\w*)=(\"[^\"]*\"|[^&\s]*)", r"\1=***", text)


def checked_address(address: str) -> str:
    scheme, _, rest = address.partition("://")
    if scheme.lower() not in _SCHEMES or not rest:
        raise InputError(f"{without_secrets(address)} is not a stream's address. Give one such as rtsp://HOST/PATH.")
    return f"{scheme.lower()}://{rest}"


def checked_pipeline(pipeline: str) -> str:
    if not cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER):
        raise InputError(
            "This OpenCV has no GStreamer. Use JetPack's or your distribution's OpenCV, or name the camera or stream."
        )
    return pipeline if "appsink" in pipeline else pipeline + _NEWEST_ONLY_SINK


def connect_stream(name: str, address: str, backend: int) -> Connection:
    # Some builds refuse to open GStreamer when given deadlines, so there the live source's own must do.
    capture = cv2.VideoCapture(address, backend, _ffmpeg_options() if backend == cv2.CAP_FFMPEG else [])
    try:
        if not capture.isOpened():
            raise CameraAwayError("it cannot be opened. Check the camera, its address and its password")
        if backend == cv2.CAP_FFMPEG:
            keep_depth(name, capture)
            _skip_backlog(capture)
        while True:
            asked_s = time.monotonic()
            delivered, pixels = capture.read()
            # At its deadline FFmpeg hands over the old frame that it was holding, as if it were new.
            if not delivered or time.monotonic() - asked_s >= LOST_AFTER_S:
                raise CameraAwayError("it has stopped sending")
            yield frame_from_pixels(name, pixels, bgr=True)
    finally:
        capture.release()


def _ffmpeg_options() -> list[int]:
    return [
        *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, int(1000 * OPEN_TIMEOUT_S)),
        *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, int(1000 * LOST_AFTER_S)),
        *(cv2.CAP_PROP_N_THREADS, 1),  # each further decoding thread holds back a frame
    ]


def _skip_backlog(capture: cv2.VideoCapture) -> None:
    """FFmpeg keeps the second or so that it studied while opening. A frame that had to be waited for is past that."""
    for _ in range(_LONGEST_BACKLOG):
        idle_s = time.monotonic() - time.thread_time()
        if not capture.grab() or time.monotonic() - time.thread_time() - idle_s > _WAITED_S:
            return
