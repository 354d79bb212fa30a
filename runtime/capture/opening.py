"""From what the user typed to finished frames."""

import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...common.errors import InputError
from ...common.passwords import looks_like_address, parse_address
from ..frame import Frame
from .byte_order import ByteOrder
from .cameras import streams
from .cameras.gstreamer import GStreamerPipeline, names_pipeline
from .cameras.live import Connection, LiveSource
from .cameras.profiles import Profile, load_profile
from .cameras.v4l2 import connect_camera, names_camera
from .ffc import FfcDetector
from .files import recording
from .files.folders import open_folder
from .files.formats import open_file, printable
from .files.tree import survey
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
    text, path = str(source), Path(os.path.expanduser(source))  # noqa: PTH111 - Path's raises on an unknown user
    if not text:
        raise InputError("The source is empty. Give an image, a folder, a video, a camera or a stream.")
    exists = os.path.exists(path)  # noqa: PTH110 - Path.exists raises on a text too long to be a name
    if not exists and text.isdecimal() and len(text) <= 2:
        path = Path(f"/dev/video{text}")
    is_address = not exists and looks_like_address(text)
    is_pipeline = not exists and names_pipeline(text)
    if not (is_address or is_pipeline) and names_camera(path):
        return _live(partial(connect_camera, path, profile, checked), str(path), "camera", checked, None)
    if checked.gain and (is_address or is_pipeline or streams.names_sdp(path)):
        raise InputError("--gain can be set only on a Boson that is named as a device, such as /dev/video0.")
    if is_pipeline:
        pipeline = GStreamerPipeline(text)
        return _live(pipeline.connect, pipeline.name, "GStreamer pipeline", checked, profile)
    if is_address:
        address = parse_address(text)
        return _live(streams.stream_connector(address), address.shown, "stream", checked, profile)
    if streams.names_sdp(path):
        return _live(streams.sdp_connector(path), str(path), "stream", checked, profile)
    return _stored(path, checked, profile)


def _live(
    connect: Callable[[], Connection], name: str, kind: str, settings: CaptureSettings, profile: Profile | None
) -> Source:
    in_order = ByteOrder(name)

    def checked_frames() -> Connection:
        with closing(connect()) as frames:
            for frame in frames:
                if frame.counts.dtype == np.uint8 and (settings.kelvin_per_count or settings.planck):
                    raise InputError(
                        f"{name} gives 8-bit display video, so the temperature scale that was given cannot hold. "
                        "Set the camera to 16-bit output, or lock its gain and give --span-c instead."
                    )
                yield _unpacked(name, in_order(frame), profile)

    return LiveSource(checked_frames, _finisher(name, settings), name=name, kind=kind)


def _stored(path: Path, settings: CaptureSettings, profile: Profile | None) -> Source:
    check_colours = settings.span_c is not None  # colours would void its temperatures
    if not path.is_dir():
        stored = open_file(path, check_colours=check_colours)
    elif (found := survey(path)).is_recording:
        stored = recording.open_recording(found)
    else:
        stored = open_folder(found, check_colours=check_colours)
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
    finish, shutter, in_order = _finisher(stored.name, settings), FfcDetector(), ByteOrder(stored.name)
    timed, file = path.is_dir() or stored.fps, None
    with stored:
        for index, frame in enumerate(stored):
            frame = replace(frame, index=index)
            if stored.kind != recording.KIND:  # which has its times and marks already
                if settings.fps:
                    frame = replace(frame, time_s=index / settings.fps, still=False)
                elif not timed:
                    frame = replace(frame, time_s=0.0, still=True, file=frame.file or printable(path.name))
                elif frame.file != file:  # a folder's next video has nothing to do with the last
                    shutter, file = FfcDetector(), frame.file
                frame = _unpacked(frame.file or stored.name, in_order(frame), profile)
                frame = frame if frame.still else shutter(frame)
            yield finish(frame)


def _unpacked(name: str, frame: Frame, profile: Profile | None) -> Frame:
    """A profile also fits a camera's frames that were saved or streamed as they came."""
    if not profile or profile.bits == 8 or frame.radiometry:
        return frame
    inner, _ = profile.unpack(name, frame.counts)
    return replace(inner, time_s=frame.time_s, index=frame.index, file=frame.file, still=frame.still)


def _finisher(name: str, settings: CaptureSettings) -> Callable[[Frame], Frame]:
    thermometry = Thermometry(name, settings)
    if not settings.correction:
        return thermometry
    correction = load_correction(Path(settings.correction).expanduser())
    return lambda frame: thermometry(correction(frame))
