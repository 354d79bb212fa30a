"""Writing a camera's routine output beside the chain, so that the disk never decides whether an alert is raised."""

import time
from collections.abc import Callable
from math import inf

from ..capture import Source
from ..result import Result
from ..settings import Settings
from ..threads import Worker
from .folder import FolderWriter
from .records import Summary, Tally
from .storage import Storage

_FOLDER_S = 900.0
_RETRY_S = 10.0


class FrameWriter:
    """A file run writes every frame to one folder. A live run moves on to a new one now and then, so that the oldest
    can be dropped whole, and leaves frames out rather than wait."""

    def __init__(
        self,
        storage: Storage,
        settings: Settings,
        name: str,
        source: Source,
        tally: Tally,
        summarise: Callable[[], Summary],
    ) -> None:
        self._storage, self._settings, self._name, self._source = storage, settings, name, source
        self._tally, self._summarise = tally, summarise
        self._writer: FolderWriter | None = None
        self._opened_s = self._retry_at_s = -inf
        if not source.mode.durable:
            self._writer = FolderWriter(storage.root / name, settings, source)
        self._worker = Worker("write", source.mode.write_backlog)

    def submit(self, result: Result) -> None:
        if not self._worker.submit(lambda: self._write(result), wait=self._source.mode.waits):
            self._storage.fault.note("the disk is too slow: frames are left out")

    def close(self) -> None:
        self._worker.close(self._source.mode.flush_s, last_job=self._finish)

    def _write(self, result: Result) -> None:
        started_s = time.monotonic()
        try:
            if self._source.mode.durable:
                self._choose_folder(started_s)
            if self._writer:
                self._writer.write(result)
                self._tally.time({"write": 1000 * (time.monotonic() - started_s)})
                if fault := self._writer.fault:
                    self._storage.fault.note(fault)
        except Exception as error:
            self._storage.failed(error)
            self._retry_at_s = started_s + _RETRY_S
            self._close_folder()

    def _choose_folder(self, now: float) -> None:
        storage = self._storage
        if self._writer and (storage.full or now - self._opened_s > _FOLDER_S or storage.outgrown(self._writer.folder)):
            self._close_folder()
        if self._writer is None and not storage.full and now >= self._retry_at_s:
            folder, self._opened_s = storage.open_folder(self._name), now
            try:
                self._writer = FolderWriter(folder, self._settings, self._source)
            except Exception:
                storage.close_folder(folder)
                raise

    def _finish(self) -> None:
        self._tally.count(0)
        self._close_folder()

    def _close_folder(self) -> None:
        writer, self._writer = self._writer, None
        if writer is None:
            return
        try:
            writer.close(self._summarise())
        except OSError as error:
            self._storage.failed(error)
        if self._source.mode.durable:
            self._storage.close_folder(writer.folder)
