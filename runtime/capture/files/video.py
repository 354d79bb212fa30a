"""Video files, through OpenCV's FFmpeg."""

import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from pymediainfo import MediaInfo

from ....common.errors import InputError
from ...arrays import Array
from ...frame import Frame
from ..pixels import check_size, frame_from_pixels
from ..source import Source

_DEEP_GREY = {b"Y1\x00\x10", b"Y1\x00\x0e", b"Y1\x00\x0c", b"Y1\x00\x0a"}  # FFmpeg's gray16le to gray10le
_PLANAR_YUV = {b"I420", b"Y42B", b"444P"}
_FULL_RANGE = np.arange(256, dtype=np.uint8)
_STUDIO_RANGE = np.rint(np.clip((np.arange(256) - 16) * 255 / 219, 0, 255)).astype(np.uint8)
_RANGES = (_FULL_RANGE, _STUDIO_RANGE)
_ROUNDING_LEVELS = 3
_MOST_FRAMES_TO_COMPARE = 250
_ASSUMED_FPS = 25.0
_MAX_FAILED_READS = 10_000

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


def open_video(path: Path, *, check_colours: bool = True) -> Source:
    """Without `check_colours`, only the first frame's colours are looked at."""
    # FFmpeg would draw a text file as video, follow a playlist, decode a frame before it gives the size, and end a cut
    # file as quietly as a whole one.
    with path.open("rb") as file:
        media = MediaInfo.parse(file, parse_speed=0)
    truncated = any(track.istruncated for track in media.tracks)
    for track in (pictures := media.video_tracks + media.image_tracks):
        if isinstance(track.width, int) and isinstance(track.height, int):
            check_size(path, track.width, track.height)
    if not (pictures or truncated):
        raise InputError(
            f"{path} is not an image or a video. Give PNG, TIFF, JPEG, NumPy, FLIR or ordinary video files."
        )
    capture = _capture(path)
    if not capture.isOpened():
        raise InputError(
            f"{path} is truncated and has lost its index, without which no frame can be decoded. "
            "Copy it again, or rebuild the index with a tool such as untrunc."
            if truncated
            else f"{path} has no video that can be decoded. Copy it again, or convert it to H.264."
        )
    keep_depth(path, capture)
    fps, promised = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
    fps = fps if 0 < fps <= 1000 else _ASSUMED_FPS
    frame_count = int(promised) if 0 < promised < 2**31 else None
    to_frame: Callable[[Array], Frame] = partial(frame_from_pixels, path, bgr=True)
    if not check_colours and fourcc(capture, cv2.CAP_PROP_CODEC_PIXEL_FORMAT) in _PLANAR_YUV:
        to_frame = _from_luma(path, capture) or to_frame
    frames = _frames(path, capture, to_frame, fps, frame_count, truncated)
    return Source(frames, name=str(path), kind="video", frame_count=frame_count, fps=fps)


def _capture(path: Path, *parameters: int) -> cv2.VideoCapture:
    # By descriptor, since FFmpeg reads % and : in a name as its own syntax, and OpenCV takes only UTF-8 names.
    with path.open("rb") as file:
        return cv2.VideoCapture(f"/dev/fd/{file.fileno()}", cv2.CAP_FFMPEG, parameters)


def _from_luma(path: Path, capture: cv2.VideoCapture) -> Callable[[Array], Frame] | None:
    """Switch to the luma plane. FFmpeg's conversion to colour is slow, and rounds differently on each processor."""
    in_colour, in_luma = _capture(path), _capture(path, cv2.CAP_PROP_CONVERT_RGB, 0)
    for _ in range(_MOST_FRAMES_TO_COMPARE):
        (decoded, colours), (_, luma) = in_colour.read(), in_luma.read()
        if not decoded or luma is None or luma.shape != colours.shape[:2]:
            break
        # Both ranges give much the same for a flat mid-grey, with which a camera may start.
        telling = cv2.absdiff(cv2.LUT(luma, _STUDIO_RANGE), luma) > _ROUNDING_LEVELS
        if np.count_nonzero(telling) > luma.size / 1000:
            first = frame_from_pixels(path, colours, bgr=True)
            errors = [cv2.norm(cv2.LUT(luma, table)[telling], first.counts[telling]) for table in _RANGES]
            levels = _RANGES[errors.index(min(errors))]
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
            return partial(_with_luma, first, levels)
    return None


def _with_luma(first: Frame, levels: Array, plane: Array) -> Frame:
    return replace(first, counts=cv2.LUT(plane, levels))


def _frames(
    path: Path,
    capture: cv2.VideoCapture,
    to_frame: Callable[[Array], Frame],
    fps: float,
    promised: int | None,
    truncated: bool,
) -> Iterator[Frame]:
    count, failures, damaged, time_s = 0, 0, False, -1 / fps
    try:
        # A failed read is the end or a damaged stretch, and only reading on tells which.
        while failures < min(100 + max(0, (promised or 0) - count), _MAX_FAILED_READS):
            decoded, pixels = capture.read()
            if not decoded:
                failures += 1
                continue
            damaged, failures = damaged or failures > 0, 0
            stamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            time_s = stamp_s if stamp_s > time_s else time_s + 1 / fps
            count += 1
            yield replace(to_frame(pixels), time_s=time_s)
    finally:
        capture.release()
    if not count:
        raise InputError(f"{path} is a video with no frame that can be decoded. Copy it again, or convert it to H.264.")
    # Some containers only estimate their count from the duration, so the time must fall short too.
    short = promised and count < promised and time_s * fps + 1.5 < promised
    read = f"{count} of {promised} frames" if short else f"{count} frames"
    if truncated:
        _log.warning("%s is truncated, and was read as far as it goes: %s.", path, read)
    elif damaged:
        _log.warning("%s is damaged, and only what could be decoded was read: %s.", path, read)
    elif short:
        _log.warning("%s gave %s: it was trimmed, its sound runs longer, or it is damaged.", path, read)
