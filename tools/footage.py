"""An even sample of the frames in some footage, or in what a run has kept."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from math import ceil, inf
from pathlib import Path
from typing import Any

from ..common.errors import InputError
from ..runtime.capture import Source, open_source, read_image
from ..runtime.frame import Frame
from ..runtime.output.evidence import RAW_NAME
from ..runtime.output.journal import JOURNAL_NAME
from ..runtime.output.storage import EVIDENCE, numbered_folders
from .capture_options import open_named

log = logging.getLogger(__name__)


def sample_frames(source: str, most: int, **settings: Any) -> Iterator[Frame]:
    """About `most` frames. Each has a number of its own as its index."""
    folder = Path(source).expanduser()
    if folder.is_dir() and (folder / JOURNAL_NAME).is_file():
        yield from _kept_by_run(folder, most)
        return
    with open_named(source, **settings) as frames:
        if frames.live:
            raise InputError(f"{frames.name} is live. Keep its frames with run --record --out DIR, then label DIR.")
        yield from _spaced(frames, most)


def _spaced(frames: Source, most: int) -> Iterator[Frame]:
    """One a second, where the length is not known."""
    stride, last_s, owed = ceil((frames.frame_count or 1) / most), -inf, False
    for index, frame in enumerate(frames):
        owed |= index % stride == 0 if frames.frame_count else frame.still or frame.time_s - last_s >= 1
        if owed and not frame.ffc:
            last_s, owed = frame.time_s, False
            yield replace(frame, index=index)


def _kept_by_run(folder: Path, most: int) -> Iterator[Frame]:
    headers = [*folder.glob("recording*/*/recording.json"), *folder.glob("*/recording*/*/recording.json")]
    recordings = sorted({header.parent.parent for header in headers})
    evidence = [folder / EVIDENCE / name / RAW_NAME for name in numbered_folders(folder / EVIDENCE)]
    if not recordings and not evidence:
        raise InputError(f"{folder} holds no evidence and no recording. Give the footage, or run with --record.")
    for number in range(0, len(evidence), ceil(len(evidence) / most) or 1):
        try:
            yield replace(read_image(evidence[number]), index=number)
        except (InputError, OSError) as error:
            log.warning("Skipped: %s", error)
    first = len(evidence)
    for recording in recordings:
        try:
            with open_source(recording) as frames:
                for frame in _spaced(frames, ceil(most / len(recordings))):
                    yield replace(frame, index=first + frame.index)
                first += frames.frame_count or 0
        except InputError as error:
            log.warning("Skipped: %s", error)
