"""The images and videos of a folder tree, as one source."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ....common.errors import InputError
from ....common.wording import some_of
from ...frame import Frame
from ..source import Source
from .formats import open_file, printable
from .tree import VIDEO_SUFFIXES, Survey

_HOUR_S = 3600.0
_LEAST_GAP_S = 1800.0  # long enough for every track and alert of the video before to lapse

_log = logging.getLogger(__name__)


def open_folder(found: Survey, *, check_colours: bool = True) -> Source:
    """Images are stills. Each video after the first starts at a whole hour, so that its own minutes can be read."""
    if not found.footage:
        remedy = " ".join(["Check the path, or give a file by name.", *found.left_out()])
        raise InputError(f"{found.folder} holds no images or videos. {remedy}")
    videos = any(path.suffix.lower() in VIDEO_SUFFIXES for path in found.footage)
    kind, count = ("folder with videos", None) if videos else ("folder of images", len(found.footage))
    return Source(_frames(found, check_colours), name=str(found.folder), kind=kind, frame_count=count)


def _frames(found: Survey, check_colours: bool) -> Iterator[Frame]:
    """One bad file does not cost the rest, but a folder of nothing else is one error."""
    notices = [f"Left out. {kind}" for kind in found.left_out()]
    skipped: list[Path] = []
    any_read, first_error, next_start_s = False, "", 0.0
    for path in found.footage:
        name, start_s = printable(path.relative_to(found.folder).as_posix()), next_start_s
        try:
            with open_file(path, check_colours=check_colours) as source:
                for frame in source:
                    any_read, time_s = True, start_s + frame.time_s
                    _tell(notices)
                    if source.fps:
                        next_start_s = _HOUR_S * math.ceil((time_s + _LEAST_GAP_S) / _HOUR_S)
                    yield replace(frame, file=name, still=not source.fps, time_s=time_s if source.fps else 0.0)
        except InputError as error:
            skipped.append(path)
            notices.append(f"Skipped: {error}")
            first_error = first_error or str(error)
    if not any_read:
        raise InputError(f"No image in {found.folder} can be read. {first_error}")
    _tell(notices)
    if skipped:
        _log.warning(
            "%d of %d files were skipped: %s.", len(skipped), len(found.footage), some_of(skipped, found.folder)
        )


def _tell(notices: list[str]) -> None:
    for notice in notices:
        _log.warning("%s", notice)
    notices.clear()
