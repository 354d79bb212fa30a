"""Folders of images, as they come off cameras, cards and other computers."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ....common.errors import InputError
from ...frame import Frame
from ..source import Source
from .formats import open_file, printable

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".fff", ".jfif", ".jpeg", ".jpg", ".npy", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
_VIDEO_SUFFIXES = frozenset({".avi", ".csq", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".seq", ".ts", ".webm", ".wmv"})
_NOT_FOOTAGE = frozenset({"__macosx", "$recycle.bin", "@eadir", "lost+found", "system volume information", "masks"})
_MAX_DEPTH = 4

_log = logging.getLogger(__name__)


def list_images(folder: Path) -> list[Path]:
    """The images directly in a folder, with frame2 before frame10. Hidden files are left out."""
    return [path for path in _entries(folder) if path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir()]


def open_folder(folder: Path) -> Source:
    paths = _find_images(folder, _MAX_DEPTH)
    videos = [path for path in _entries(folder) if path.suffix.lower() in _VIDEO_SUFFIXES]
    if not paths:
        remedy = f"Give its videos one at a time, such as {videos[0]}" if videos else "Check the path"
        raise InputError(f"{folder} holds no images. {remedy}.")
    if videos:
        _log.warning("%s also holds videos, such as %s. They are not read: give each by name.", folder, videos[0].name)
    return Source(_frames(folder, paths), name=str(folder), kind="folder of images", frame_count=len(paths))


def _entries(folder: Path) -> list[Path]:
    def natural(path: Path) -> tuple[list[str | int], str]:
        parts = re.split(r"([0-9]+)", path.stem.casefold())
        return [int(part) if place % 2 else part for place, part in enumerate(parts)], path.name

    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted((path for path in visible if path.name.lower() not in _NOT_FOOTAGE), key=natural)


def _find_images(folder: Path, depth: int) -> list[Path]:
    """A folder's own images or, as on a card with DCIM/100_FLIR, those further down. Our results are not footage."""
    below = [path for path in _entries(folder) if depth and path.is_dir() and not (path / "alerts.jsonl").exists()]
    below = [path for path in below if os.access(path, os.R_OK)]
    if not (found := list_images(folder)):
        return [image for path in below for image in _find_images(path, depth - 1)]
    if unread := next((path for path in below if list_images(path)), None):
        _log.warning("%s has images of its own, so its subfolders, such as %s, are not read.", folder, unread.name)
    return found


def _frames(folder: Path, paths: list[Path]) -> Iterator[Frame]:
    """One bad file does not cost the rest, but a folder of nothing else is one error."""
    failures: list[InputError] = []
    any_read = False
    for path in paths:
        try:
            with open_file(path) as source:
                for frame in source:
                    any_read = True
                    yield replace(frame, file=printable(path.relative_to(folder).as_posix()))
        except InputError as error:
            failures.append(error.with_traceback(None))
        while any_read and failures:
            _log.warning("Skipped: %s", failures.pop(0))
    if failures:
        raise InputError(f"No image in {folder} can be read. {failures[0]}")
