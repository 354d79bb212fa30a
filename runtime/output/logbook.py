"""logbook.jsonl: when each camera was watching, and where we were. It outlasts the frames, which the cap drops."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from ..navigation import Position
from .journal import Journal

LOGBOOK_NAME = "logbook.jsonl"
UNWATCHED_AFTER_S = 3.0  # with no frame
LINE_S = 10.0


class Stretch(Struct, frozen=True, kw_only=True):
    """A line of the logbook. The times and the position are those of its start."""

    version: Literal[1] = 1
    camera: str
    utc: datetime
    time_s: float
    duration_s: float = 0.0
    watching: bool
    own_position: Position | None


class Logbook:
    """Joins moments into lines. One thread notes them, and another may write."""

    def __init__(self, folder: Path) -> None:
        self._journal = Journal(folder, LOGBOOK_NAME)
        self._open: dict[str, Stretch] = {}

    def note(self, moment: Stretch) -> None:
        line = self._open.get(moment.camera, moment)
        line = structs.replace(line, time_s=round(line.time_s, 3), duration_s=round(moment.time_s - line.time_s, 3))
        if line.watching != moment.watching or line.duration_s >= LINE_S:
            self._journal.add([line])
            line = moment
        self._open[moment.camera] = line

    def sync(self) -> None:
        self._journal.sync()

    def close(self) -> None:
        lines, self._open = self._open, {}
        self._journal.add(line for line in lines.values() if line.duration_s)
        try:
            self._journal.sync()
        finally:
            self._journal.close()
