"""Files of JSON lines that only ever grow, and the lines of alerts.jsonl."""

import contextlib
import fcntl
import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from io import FileIO
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import structs

from ...common.errors import InputError
from ...common.files import sync_folder, write_atomically
from ...common.signatures import bears_signature
from ..alerts import Alert

log = logging.getLogger(__name__)

JOURNAL_NAME = "alerts.jsonl"
_BOOKMARK_NAME, _BOOKMARK_EVERY_BYTES = "bookmark.json", 1_000_000
_MAX_WAITING = 20_000
_LONGEST_LINE = 1 << 20
_RECALLED_BYTES = 65_536  # before the bookmark

Line = TypeVar("Line")


class Entry(Alert, frozen=True, kw_only=True):
    """A change of an alert, with what the earlier changes add to it."""

    evidence: str | None = None  # its folder, from the journal's own
    first_time_s: float | None = None  # when it was first raised; None in the first release's lines
    first_utc: datetime | None = None
    acknowledged_before: bool = False  # and raised again since
    replayed: bool = False  # from a file, and not from a live camera

    @property
    def live(self) -> bool:
        """The first release marked footage only by its lack of a date."""
        return self.utc is not None and not self.replayed


def entry_of(alert: Alert, earlier: Entry | None) -> Entry:
    """`earlier` is the alert's previous change, if it had one."""
    entry = Entry(**structs.asdict(alert))
    past = earlier if earlier and earlier.kind == alert.kind else entry
    first = (past.time_s, past.utc) if past.first_time_s is None else (past.first_time_s, past.first_utc)
    return structs.replace(
        entry,
        evidence=past.evidence,
        first_time_s=first[0],
        first_utc=first[1],
        acknowledged_before=past.acknowledged_before or (past.acknowledged and not alert.acknowledged),
    )


class _Bookmark(msgspec.Struct):
    """The alerts that were open at some length of the journal, so that a start need not read weeks of it."""

    version: Literal[1]
    offset: int
    listed: list[Entry]


def read_journal(folder: Path, offset: int = 0) -> Iterator[Entry]:
    return read_lines(folder / JOURNAL_NAME, Entry, offset)


def read_lines(path: Path, kind: type[Line], offset: int = 0) -> Iterator[Line]:
    """Skips what a power cut has torn."""
    decoder, unreadable = msgspec.json.Decoder(kind), 0
    with path.open("rb") as file:
        if offset:
            file.seek(offset)
            file.readline(_LONGEST_LINE)
        while line := file.readline(_LONGEST_LINE):
            try:
                if line := line.strip(b"\0\r\n "):
                    yield decoder.decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError):
                unreadable += 1
    if unreadable:
        log.warning("Skipped %d lines of %s that are torn or from a newer thermwatch.", unreadable, file.name)


class Journal:
    """Any thread may `add`, which never touches the disk; one thread calls the rest."""

    def __init__(self, folder: Path, name: str = JOURNAL_NAME) -> None:
        self._path = folder / name
        self._waiting: deque[bytes] = deque(maxlen=_MAX_WAITING)
        self._unwritten = b""
        self._bookmarked = 0
        self._file: FileIO | None = None

    def open(self) -> FileIO:
        if self._file and not (
            self._path.exists() and self._path.stat().st_ino == os.fstat(self._file.fileno()).st_ino
        ):
            self._file.close()  # moved or deleted under us: begin a new one, and bookmark what is still open
            self._file, self._bookmarked = None, -_BOOKMARK_EVERY_BYTES
        if self._file is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            file = self._path.open("a+b", buffering=0)
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                sync_folder(self._path.parent)
                size = os.fstat(file.fileno()).st_size
                if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
                    self._unwritten = b"\n" + self._unwritten  # so that a torn line does not take the next one with it
            except BlockingIOError:
                file.close()
                raise InputError(f"Another run is writing to {self._path.parent}. Stop it, or use --out.") from None
            except OSError:
                file.close()
                raise
            self._file = file
        return self._file

    def recall(self) -> tuple[list[Entry], Iterator[Entry]]:
        """What was open at the bookmark, and the lines from a little before it. A line applied twice does no harm."""
        folder, listed = self._path.parent, []
        with contextlib.suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
            bookmark = msgspec.json.decode((folder / _BOOKMARK_NAME).read_bytes(), type=_Bookmark)
            if bookmark.offset <= self._path.stat().st_size:
                self._bookmarked, listed = bookmark.offset, bookmark.listed
            else:  # the journal has been archived and begun anew
                (folder / _BOOKMARK_NAME).unlink()
        return listed, read_journal(folder, max(0, self._bookmarked - _RECALLED_BYTES))

    def bookmark(self, listed: Callable[[], list[Entry]]) -> None:
        size = os.fstat(self.open().fileno()).st_size
        if size - self._bookmarked >= _BOOKMARK_EVERY_BYTES:
            path = self._path.with_name(_BOOKMARK_NAME)
            if not path.exists() or (path.is_file() and bears_signature("run", path)):  # else a start reads it all
                write_atomically(path, msgspec.json.encode(_Bookmark(1, size, listed())))
            self._bookmarked = size

    def add(self, entries: Iterable[msgspec.Struct]) -> None:
        self._waiting.extend([msgspec.json.encode(entry) + b"\n" for entry in entries])

    def sync(self) -> None:
        """Write and sync all that waits. What a failing disk refuses stays waiting, to the byte."""
        file = self.open()
        if not self._unwritten and not self._waiting:
            return
        while self._unwritten or self._waiting:
            self._unwritten = self._unwritten or b"".join(self._waiting.popleft() for _ in range(len(self._waiting)))
            self._unwritten = self._unwritten[os.write(file.fileno(), self._unwritten) :]
        os.fsync(file.fileno())

    def close(self) -> None:
        if self._file:
            self._file.close()
