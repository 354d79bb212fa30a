"""From what the user typed to finished frames."""

import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...common.errors import InputError
from ..frame import Frame
from .cameras import streams
from .cameras.live import Connection, LiveSource
from .cameras.profiles import Profile, load_profile
from .cameras.v4l2 import connect_camera, names_camera
from .ffc import FfcDetector
from .files import recording
from .files.folders import open_folder
from .files.formats import open_file, printable
from .files.video import silence_opencv
from .radiometry.nuc import load_correction
from .radiometry.thermometry import Thermometry
from .settings import CaptureSettings, checked_settings
from .source import Source


def open_source(source: str | Path, **settings: Any) -> Source:
    """Open an image, folder, video, recording, camera or stream. The settings are the fields of `CaptureSettings`.

    A file that cannot be read raises `InputError` here. A camera is waited for, during the iteration.
    """
    silence_opencv()
    checked = checked_settings(settings)
    profile = load_profile(checked.camera) if checked.camera else None
    text, path = str(source), Path(source).expanduser()
    if not text:
        raise InputError("The source is empty. Give an image, a folder, a video, a camera or a stream.")
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a text too long to be a name
        name = streams.without_secrets(text)
        if streams.names_stream(text) and not streams.names_pipeline(text):
            connect = partial(streams.connect_stream, name, streams.checked_address(text), cv2.CAP_FFMPEG)
            return _live(connect, name, "stream", checked, profile)
        if streams.names_pipeline(text):
            connect = partial(streams.connect_stream, name, streams.checked_pipeline(text), cv2.CAP_GSTREAMER)
            return _live(connect, name, "GStreamer pipeline", checked, profile)
        if text.isdecimal() and len(text) <= 2:
            path = Path(f"/dev/video{text}")
    if names_camera(path):
        return _live(partial(connect_camera, path, profile, checked.control_port), str(path), "camera", checked, None)
    return _stored(path, checked, profile)


def _live(
    connect: Callable[[], Connection], name: str, kind: str, settings: CaptureSettings, profile: Profile | None
) -> Source:
    def checked_frames() -> Connection:
        with closing(connect()) as frames:
            for frame in frames:
                if frame.counts.dtype == np.uint8 and (settings.kelvin_per_count or settings.planck):
                    raise InputError(
                        f"{name} gives 8-bit display video, so the temperature scale that was given cannot hold. "
                        "Set the camera to 16-bit output, or lock its gain and give --span-c instead."
                    )
                yield _unpacked(name, frame, profile)

    return LiveSource(checked_frames, _finisher(name, settings), name=name, kind=kind)


def _stored(path: Path, settings: CaptureSettings, profile: Profile | None) -> Source:
    if not path.is_dir():
        stored = open_file(path, check_colours=settings.span_c is not None)  # colours would void its temperatures
    elif parts := recording.recorded_parts(path):
        stored = recording.open_recording(path, parts)
    else:
        stored = open_folder(path)
    frames = _stored_frames(stored, path, settings, profile)
    first = next(frames)  # so that a bad file or setting is an error here, before anything is started or written
    return Source(
        (frame for frame in itertools.chain([first], frames)),
        name=printable(stored.name),
        kind=stored.kind,
        frame_count=stored.frame_count,
        fps=stored.fps if stored.kind == recording.KIND else settings.fps or stored.fps,
    )


def _stored_frames(stored: Source, path: Path, settings: CaptureSettings, profile: Profile | None) -> Iterator[Frame]:
    finish, shutter = _finisher(stored.name, settings), FfcDetector()
    with stored:
        for index, frame in enumerate(stored):
            frame = replace(frame, index=index)
            if stored.kind != recording.KIND:  # which has its times and marks already
                frame = _unpacked(frame.file or stored.name, frame, profile)
                if settings.fps or stored.fps:
                    time_s = index / settings.fps if settings.fps else frame.time_s
                    frame = shutter(replace(frame, time_s=time_s, still=False))
                else:
                    frame = replace(frame, time_s=0.0, still=True, file=frame.file or printable(path.name))
            yield finish(frame)


def _unpacked(name: str, frame: Frame, profile: Profile | None) -> Frame:
    """A profile also fits a camera's frames that were saved or streamed as they came."""
    if not profile or profile.bits == 8 or frame.radiometry:
        return frame
    inner, _ = profile.unpack(name, frame.counts)
    return replace(inner, time_s=frame.time_s, index=frame.index, file=frame.file)


def _finisher(name: str, settings: CaptureSettings) -> Callable[[Frame], Frame]:
    thermometry = Thermometry(name, settings)
    if not settings.correction:
        return thermometry
    correction = load_correction(Path(settings.correction).expanduser())
    return lambda frame: thermometry(correction(frame))
