"""Overlapping work. The threads are daemons, so that one stuck in a driver or on a disk cannot prevent an exit."""

import queue
import sys
import threading
import time
from collections.abc import Callable, Generator
from math import inf
from typing import Any, TypeVar

T = TypeVar("T")
Job = Callable[[], object]

_END: Any = object()
_ABANDON_AFTER_S = 1.0


def ahead(items: Generator[T, None, None], count: int, name: str) -> Generator[T, None, None]:
    """Give the same items, made on another thread up to `count` before they are asked for. Errors come through."""
    made: queue.SimpleQueue[T | BaseException] = queue.SimpleQueue()
    room = threading.Semaphore(count)
    abandoned = threading.Event()

    def make() -> None:
        try:
            # Room comes first: an item fetched and then held would be a stale camera frame.
            while room.acquire() and not abandoned.is_set() and (item := next(items, _END)) is not _END:
                made.put(item)
            made.put(_END)
        except BaseException as error:
            made.put(error)
        finally:
            items.close()

    thread = threading.Thread(target=make, name=name, daemon=True)
    thread.start()
    try:
        while (item := made.get()) is not _END:
            if isinstance(item, BaseException):
                raise item
            room.release()
            yield item
    finally:
        abandoned.set()
        room.release()
        thread.join(_ABANDON_AFTER_S)


class Worker:
    """Does jobs in order on a thread of its own. After a failure the next job runs; `error` keeps the first."""

    def __init__(self, name: str, backlog: int = sys.maxsize) -> None:
        self.error: Exception | None = None
        self._jobs: queue.SimpleQueue[tuple[Job, threading.Event] | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(backlog)
        self._busy_since_s = inf
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return self._jobs.qsize()

    @property
    def busy_s(self) -> float:
        """How long the present job has taken so far."""
        return max(0.0, time.monotonic() - self._busy_since_s)

    def submit(self, job: Job, *, wait: bool = True) -> threading.Event | None:
        """Give an event that is set once the job has run. With a full backlog, wait or else drop it and give None."""
        if not self._room.acquire(blocking=wait):
            return None
        done = threading.Event()
        self._jobs.put((job, done))
        return done

    def close(self, timeout_s: float | None, last_job: Job = lambda: None) -> None:
        """Finish the backlog and `last_job`, or abandon them after the timeout."""
        self._jobs.put((last_job, threading.Event()))
        self._jobs.put(None)
        self._thread.join(timeout_s)

    def _work(self) -> None:
        for job, done in iter(self._jobs.get, None):
            self._busy_since_s = time.monotonic()
            try:
                job()
            except Exception as error:
                self.error = self.error or error
            self._busy_since_s = inf
            self._room.release()
            done.set()
