"""Video files, through OpenCV's FFmpeg."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2

from ...engines.errors import InputError
from ..frame import Frame
from .pixels import check_size, frame_from_pixels
from .source import Source

# Only these reach FFmpeg, which would otherwise draw a text file as video or follow a playlist.
SIGNATURE = re.compile(
    rb"....(ftyp|moov|mdat|wide|free)|RIFF....AVI |\x1a\x45\xdf\xa3"  # MP4 and MOV, AVI, Matroska
    rb"|(....)?G.{187}(....)?G.{187}(....)?G|\x00\x00\x00?\x01"  # MPEG transport and program streams, bare H.264
    rb"|\x30\x26\xb2\x75|FLV\x01|OggS|YUV4MPEG2|GIF8",  # WMV and the rest
    re.DOTALL,
)
_DEEP_GREY = {b"Y1\x00\x10", b"Y1\x00\x0e", b"Y1\x00\x0c", b"Y1\x00\x0a"}  # FFmpeg's gray16le to gray10le
_ASSUMED_FPS = 25.0
_MAX_FAILED_READS = 100

_log = logging.getLogger(__name__)


def silence_opencv() -> None:
    """Its complaints are cryptic, and we report each failure ourselves. The environment can turn them back on."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if "OPENCV_LOG_LEVEL" not in os.environ:
        getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # it moved in OpenCV 4.13


def fourcc(capture: cv2.VideoCapture, which: int) -> bytes:
    return (int(capture.get(which)) & 0xFFFFFFFF).to_bytes(4, "little")


def keep_depth(name: object, capture: cv2.VideoCapture) -> None:
    """Check an FFmpeg capture's size, and stop it from cutting deep grey video to 8 bits."""
    check_size(name, int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
    if fourcc(capture, cv2.CAP_PROP_CODEC_PIXEL_FORMAT) in _DEEP_GREY:
        capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)


def open_video(path: Path) -> Source:
    # By descriptor, since FFmpeg reads % and : in a name as its own syntax, and OpenCV takes only UTF-8 names.
    with path.open("rb") as file:
        capture = cv2.VideoCapture(f"/dev/fd/{file.fileno()}", cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise InputError(
            f"{path} is a video that cannot be decoded. An MP4 or MOV cut short has lost the index at its end: "
            "copy it again, or rebuild the index with a tool such as untrunc."
        )
    keep_depth(path, capture)
    fps, promised = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
    fps = fps if 0 < fps <= 1000 else _ASSUMED_FPS
    frame_count = int(promised) if 0 < promised < 2**31 else None
    frames = _frames(path, capture, fps, frame_count)
    return Source(frames, name=str(path), kind="video", frame_count=frame_count, fps=fps)


def _frames(path: Path, capture: cv2.VideoCapture, fps: float, promised: int | None) -> Iterator[Frame]:
    count, failures, damaged, time_s = 0, 0, False, -1 / fps
    try:
        # A failed read is the end or a damaged stretch, and only reading on tells which.
        while failures < _MAX_FAILED_READS:
            decoded, pixels = capture.read()
            if not decoded:
                failures += 1
                continue
            damaged, failures = damaged or failures > 0, 0
            stamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            time_s = stamp_s if stamp_s > time_s else time_s + 1 / fps
            count += 1
            yield replace(frame_from_pixels(path, pixels, bgr=True), time_s=time_s)
    finally:
        capture.release()
    if not count:
        raise InputError(f"{path} is a video with no frame that can be decoded. Copy it again, or convert it to H.264.")
    # Some containers only estimate their count from the duration, so the time must fall short too.
    if promised and count < promised and time_s * fps + 1.5 < promised:
        _log.warning("%s is truncated or damaged: only %d of its %d frames could be read.", path, count, promised)
    elif damaged:
        _log.warning("%s is damaged: some frames could not be decoded and were left out.", path)
