"""Recording raw frames, and replaying them.

A recording is a folder of numbered parts. Each part stands alone: a header, a TIFF per frame, and the sensor
correction if there was one. A power cut can therefore spoil only the frames being written.
"""

import errno
import itertools
import logging
import os
import shutil
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...engines.errors import InputError
from ...engines.files import write_atomically
from ..frame import Frame
from ..threads import Worker
from .correction import load_correction
from .files import open_file, read_image
from .folders import list_images
from .frame_file import write_frame
from .source import Source

KIND = "recording"
_HEADER, _CORRECTION = "recording.json", "correction.npz"
_FRAMES_A_PART = 1000
_MIN_PARTS = 10  # so that making room costs a tenth of the recording at most
_BACKLOG = 64
_RESERVE_BYTES = 200e6  # left free for the journal and the system
_CLOSE_TIMEOUT_S = 3.0

_log = logging.getLogger(__name__)


class Recorder:
    """Writes on a thread of its own, and deletes its oldest part at the limit or when the disk runs low.

    For a live source it never blocks or raises, and `fault` says what is wrong. For a file it waits, and raises.
    """

    def __init__(self, folder: Path, *, limit_gb: float = 20.0, live: bool = False) -> None:
        # An earlier recording may be irreplaceable, or the very one being replayed.
        names = itertools.chain([folder], (folder.with_name(f"{folder.name}-{n}") for n in itertools.count(2)))
        self.folder = next(name for name in names if not name.exists() or (name.is_dir() and not any(name.iterdir())))
        self.dropped = 0
        self._live, self._limit_bytes = live, limit_gb * 1e9
        self._parts: deque[Path] = deque()
        self._part_bytes: deque[int] = deque()
        self._part_frames = self._offered = 0
        self._last_drop = -_FRAMES_A_PART
        self._failure: OSError | None = None
        self._deleted = False
        self._worker = Worker("recorder", _BACKLOG)

    @property
    def fault(self) -> str | None:
        if self._failure:
            return f"Cannot record to {self.folder}: {self._failure.strerror}"
        if self._offered - self._last_drop < _FRAMES_A_PART:
            return f"The disk of {self.folder} is too slow, and frames are left out of the recording"
        return None

    def write(self, frame: Frame, navigation: dict[str, Any] | None = None) -> None:
        self._raise_failure()
        self._offered += 1
        number = self._offered - 1
        if not self._worker.submit(lambda: self._store(frame, navigation, number), wait=not self._live):
            self.dropped, self._last_drop = self.dropped + 1, self._offered

    def close(self) -> None:
        self._worker.close(_CLOSE_TIMEOUT_S if self._live else None)
        self._raise_failure()

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _raise_failure(self) -> None:
        if self._worker.error and not self._live:
            raise self._worker.error

    def _store(self, frame: Frame, navigation: dict[str, Any] | None, number: int) -> None:
        try:
            self._make_room()
            full = self._parts and self._part_bytes[-1] > self._limit_bytes / _MIN_PARTS
            if not self._parts or full or self._part_frames >= _FRAMES_A_PART:
                self._begin_part(frame, number)
            path = self._parts[-1] / f"{number:09d}.tif"
            write_frame(path, replace(frame, counts=frame.raw_counts), navigation)
            if self._live and number == self._offered - 1:  # time to spare: make it survive a power cut now
                with path.open("rb") as file:
                    os.fsync(file.fileno())
            self._part_bytes[-1] += path.stat().st_size
            self._part_frames += 1
            self._failure = None
        except OSError as error:
            self._failure = error
            if isinstance(error, FileNotFoundError):  # someone took the part away, so begin another
                self._part_frames = _FRAMES_A_PART
            raise

    def _begin_part(self, frame: Frame, number: int) -> None:
        part = self.folder / f"{number:09d}"
        if frame.correction:
            frame.correction.save(part / _CORRECTION)
        write_atomically(part / _HEADER, b'{"thermwatch": 1}\n')
        self._parts.append(part)
        self._part_bytes.append(sum(path.stat().st_size for path in part.iterdir()))
        self._part_frames = 0

    def _make_room(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        while (low := shutil.disk_usage(self.folder).free < _RESERVE_BYTES) or sum(
            self._part_bytes
        ) > self._limit_bytes:
            if len(self._parts) < 2:
                if low:
                    raise OSError(errno.ENOSPC, "The disk is nearly full", str(self.folder))
                return
            if not self._deleted:
                _log.warning("%s is full: from now on its oldest frames make room for new ones.", self.folder)
            self._deleted = True
            self._part_bytes.popleft()
            shutil.rmtree(self._parts.popleft(), ignore_errors=True)


def recorded_parts(folder: Path) -> list[Path]:
    """Empty for a folder that is not a recording."""
    return sorted(header.parent for pattern in (_HEADER, f"*/{_HEADER}") for header in folder.glob(pattern))


def open_recording(folder: Path, parts: list[Path]) -> Source:
    count = sum(len(list_images(part)) for part in parts)
    opening: list[float] = []
    for path in list_images(parts[0])[:30]:
        with suppress(InputError):
            opening.append(read_image(path).time_s)
    fps = (len(opening) - 1) / (opening[-1] - opening[0]) if opening and opening[-1] > opening[0] else None
    return Source(_frames(folder, parts), name=str(folder), kind=KIND, frame_count=count, fps=fps)


def _frames(folder: Path, parts: list[Path]) -> Iterator[Frame]:
    whole, spoiled, last_error = 0, 0, ""
    for part in parts:
        correction = load_correction(part / _CORRECTION) if (part / _CORRECTION).exists() else None
        for path in list_images(part):
            try:
                with open_file(path) as source:
                    frame = next(iter(source))
            except InputError as error:
                spoiled, last_error = spoiled + 1, str(error)
                continue
            whole += 1
            yield correction(frame) if correction else frame
    if not whole:
        raise InputError(f"{folder} is a recording with no whole frame. {last_error}".strip())
    if spoiled:
        _log.warning("%s was cut off or damaged: %d frames are whole, and %d were left out.", folder, whole, spoiled)
