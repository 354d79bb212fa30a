"""From what the user typed to finished frames."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..frame import Frame
from .files import open_file, printable
from .folders import open_folder
from .settings import CaptureSettings, checked_settings
from .shutter import ShutterWatch
from .source import Source
from .thermometry import Thermometry


def open_source(source: str | Path, **settings: Any) -> Source:
    """Open an image, folder or video. The settings are the fields of `CaptureSettings`."""
    checked = checked_settings(settings)
    path = Path(source).expanduser()
    stored = open_folder(path) if path.is_dir() else open_file(path)
    frames = _finished(stored, path, checked)
    first = next(frames)  # so that a bad file or setting is an error here, before anything is started or written
    return Source(
        (frame for frame in itertools.chain([first], frames)),
        name=printable(stored.name),
        kind=stored.kind,
        frame_count=stored.frame_count,
        fps=checked.fps or stored.fps,
    )


def _finished(stored: Source, path: Path, settings: CaptureSettings) -> Iterator[Frame]:
    thermometry, shutter = Thermometry(stored.name, settings), ShutterWatch()
    with stored:
        for index, frame in enumerate(stored):
            if settings.fps or stored.fps:
                time_s = index / settings.fps if settings.fps else frame.time_s
                frame = shutter(replace(frame, index=index, time_s=time_s))
            else:
                frame = replace(frame, index=index, time_s=0.0, still=True, file=frame.file or printable(path.name))
            yield thermometry(frame)
