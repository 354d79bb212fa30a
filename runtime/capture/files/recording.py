"""Recording raw frames, and replaying them.

A recording is a folder of numbered parts. Each part stands alone: a header, a TIFF per frame, and the sensor
correction if there was one. A power cut can therefore spoil only the frames being written.
"""

import itertools
import logging
import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ....common.errors import InputError
from ....common.files import write_atomically
from ....common.wording import some_of
from ...frame import Frame
from ...mode import FILE, Mode
from ...threads import Worker
from ..radiometry.nuc import load_correction
from ..source import Source
from .formats import open_file, read_image
from .frame_file import write_frame
from .tree import RECORDING_HEADER, Survey, list_images

KIND = "recording"
_CORRECTION = "correction.npz"
_FRAMES_A_PART = 1000
_BACKLOG = 64
_CLOSE_TIMEOUT_S = 3.0
_RESTART_GAP_S = 3600.0  # long enough for every track and alert of the earlier start to lapse

_log = logging.getLogger(__name__)


class Recorder:
    """Writes on a thread of its own.

    For a live source it never blocks or raises, and `fault` says what is wrong. For a file it waits, and raises.
    """

    def __init__(self, folder: Path, mode: Mode = FILE) -> None:
        # An earlier recording may be irreplaceable, or the very one being replayed.
        names = itertools.chain([folder], (folder.with_name(f"{folder.name}-{n}") for n in itertools.count(2)))
        self.folder = next(name for name in names if not name.exists() or (name.is_dir() and not any(name.iterdir())))
        self._mode = mode
        self._offered = 0
        self._last_drop = -_FRAMES_A_PART
        self._failure: OSError | None = None
        self._worker = Worker("recorder", _BACKLOG)

    @property
    def fault(self) -> str | None:
        if failure := self._failure:
            return f"cannot record: {failure.strerror or failure}"
        if self._offered - self._last_drop < _FRAMES_A_PART:
            return "the disk is too slow: frames are left out of the recording"
        return None

    def write(self, frame: Frame, navigation: dict[str, Any] | None = None) -> None:
        self._raise_failure()
        number, self._offered = self._offered, self._offered + 1
        if not self._worker.submit(lambda: self._store(frame, navigation, number), wait=self._mode.waits):
            self._last_drop = number

    def close(self) -> None:
        self._worker.close(None if self._mode.waits else _CLOSE_TIMEOUT_S)
        self._raise_failure()

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _raise_failure(self) -> None:
        if self._worker.error and not self._mode.persists:
            raise self._worker.error

    def _store(self, frame: Frame, navigation: dict[str, Any] | None, number: int) -> None:
        part = self.folder / f"{number // _FRAMES_A_PART:06d}"
        path = part / f"{number:09d}.tif"
        try:
            if not (part / RECORDING_HEADER).exists():
                if frame.correction:
                    frame.correction.save(part / _CORRECTION)
                write_atomically(part / RECORDING_HEADER, b'{"thermwatch": 1}\n')
            behind = (
                not self._mode.waits and self._offered - number > _BACKLOG // 4
            )  # larger files rather than lost frames
            write_frame(path, replace(frame, counts=frame.raw_counts), navigation, compress=not behind)
            if self._mode.durable and number == self._offered - 1:  # time to spare: make it survive a power cut now
                with path.open("rb") as file:
                    os.fsync(file.fileno())
            self._failure = None
        except OSError as error:
            self._failure = error
            with suppress(OSError):
                path.unlink()
            raise


def open_recording(found: Survey) -> Source:
    folder, parts = found.folder, found.recording_parts
    if unread := found.footage + found.closed:
        _log.warning("%s is replayed as a recording, which leaves out: %s.", folder, some_of(unread, folder))
    # A live run's subfolders are named NUMBER-TIME, or NUMBER-TIME-CAMERA.
    cameras = {re.sub(r"^\d+-\d+T\d+Z", "", part.parent.parent.name) for part in parts}
    if len(cameras) > 1:
        raise InputError(f"{folder} holds recordings of several cameras. Give one, such as {parts[0].parent}.")
    count = sum(len(list_images(part)) for part in parts)
    opening: list[float] = []
    for path in list_images(parts[0])[:30]:
        with suppress(InputError):
            opening.append(read_image(path).time_s)
    fps = (len(opening) - 1) / (opening[-1] - opening[0]) if opening and opening[-1] > opening[0] else None
    return Source(_frames(folder, parts), name=str(folder), kind=KIND, frame_count=count, fps=fps)


def _frames(folder: Path, parts: list[Path]) -> Iterator[Frame]:
    whole, spoiled, last_error = 0, 0, ""
    last_s, shift_s = -math.inf, 0.0
    for part in parts:
        correction = load_correction(part / _CORRECTION) if (part / _CORRECTION).exists() else None
        for path in list_images(part):
            try:
                with open_file(path) as source:
                    frame = next(iter(source))
            except InputError as error:
                spoiled, last_error = spoiled + 1, str(error)
                continue
            if frame.time_s + shift_s < last_s:  # the computer was restarted, and its clock with it
                shift_s = last_s + _RESTART_GAP_S - frame.time_s
            whole, last_s = whole + 1, frame.time_s + shift_s
            frame = replace(frame, time_s=last_s)
            yield correction(frame) if correction else frame
    if not whole:
        raise InputError(f"{folder} is a recording with no whole frame. {last_error}".strip())
    if spoiled:
        _log.warning("%s was cut off or damaged: %d frames are whole, and %d were left out.", folder, whole, spoiled)
