"""The road every alert takes: into the journal, then onto the links, and its evidence onto the disk."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

from msgspec import structs

from ...common.errors import InputError
from ..alerts import KINDS, Alert, AlertList
from ..alerts.manager import Changes
from ..mode import Mode
from ..output.evidence import save_evidence
from ..output.journal import Entry, Journal
from ..output.storage import Storage
from ..result import Result
from ..targets import Observation
from ..threads import Job, Worker

JOURNAL_WAIT_S = 0.5  # the longest that a failing disk can delay an alert
_RECENT_ENTRIES = 50
_DISK_HUNG_S = 10.0


class Dispatcher:
    """Shared by all cameras. In a live run, nothing here makes its caller wait for the disk or the port."""

    def __init__(
        self, changes: Changes, storage: Storage | None, mode: Mode, listeners: list[Callable[[list[Alert]], object]]
    ) -> None:
        self.recent: deque[Entry] = deque(maxlen=_RECENT_ENTRIES)
        self._changes, self._storage, self._mode, self._listeners = changes, storage, mode, listeners
        self._journal = Journal(storage.root) if storage else None
        self._list = AlertList()  # as journalled, with each alert's evidence
        self._in_order = threading.Lock()
        self._journaller, self._sender = Worker("journal"), Worker("send")
        self._archivist = Worker("evidence", mode.evidence_backlog)

    @property
    def error(self) -> Exception | None:
        """A failure to hand an alert to the links, after which the run must not look well."""
        return self._sender.error

    def open(self) -> Iterator[Entry]:
        """Gives what earlier runs have journalled, if this one is to take it up."""
        if not (self._storage and self._journal):
            return
        try:
            self._journal.open()
            self._storage.resume()
            if self._mode.durable:
                listed, lines = self._journal.recall()
                yield from listed
                for entry in lines:
                    self.recent.append(entry)
                    yield entry
        except OSError as error:
            if not self._mode.persists:
                raise InputError(
                    f"Cannot write to {self._storage.root}: {error.strerror}. Give another --out."
                ) from None
            self._storage.failed(error)

    def close(self, timeout_s: float | None, close_links: Callable[[], object]) -> None:
        """With no timeout, wait until everything is on the disk and the ports."""
        end_s = None if timeout_s is None else time.monotonic() + timeout_s

        def left_s() -> float | None:
            return None if end_s is None else max(0.0, end_s - time.monotonic())

        self._sender.close(left_s())
        close_links()
        self._journaller.close(left_s(), self._journal.close if self._journal else lambda: None)
        self._archivist.close(left_s())

    def flush(self) -> None:
        """Pass on whatever has changed. Whoever changed it calls this."""
        with self._in_order:
            while not self._changes.empty():
                self._publish(*self._changes.get())

    def listed(self) -> list[Entry]:
        return cast(list[Entry], self._list.by_urgency())

    def health(self) -> list[Observation]:
        """Called twice a second. It also retries what the disk refused, and keeps a live run within its cap."""
        if not (self._storage and self._journal):
            return []
        if not self._journaller.waiting:
            self._journaller.submit(self._on_disk(self._journal.sync))
            if self._mode.durable:
                self._journaller.submit(self._on_disk(partial(self._journal.bookmark, self.listed)))
        if self._mode.durable and self._archivist.waiting < 4:
            self._archivist.submit(self._on_disk(self._storage.sweep_if_due), wait=False)
        if self._journaller.busy_s > _DISK_HUNG_S:
            self._storage.fault.note("the disk does not answer")
        dropped = self._storage.evidence_dropped.observation("evidence_dropped")
        return [self._storage.fault.observation("disk_full"), dropped]

    def _publish(self, alerts: list[Alert], result: Result | None) -> None:
        seen = [alert for alert in alerts if alert.state == "raised" and _is_visible(alert)]
        kept = dict.fromkeys((one.id for one in seen), self._keep_evidence(seen, result)) if seen and result else {}
        entries = []
        for alert in alerts:  # one restored from the journal has its evidence already
            evidence = kept.get(alert.id, getattr(self._list.by_id.get(alert.id, alert), "evidence", None))
            entries.append(structs.replace(Entry(**structs.asdict(alert)), evidence=evidence))
            self._list.apply(entries[-1])
        self.recent.extend(entries)
        journalled = None
        if self._journal:
            self._journal.add(entries)
            # A sync writes all that waits, so a hung disk piles up neither jobs nor delays.
            if self._journaller.busy_s < _DISK_HUNG_S:
                journalled = self._journaller.submit(self._on_disk(self._journal.sync))
        self._sender.submit(partial(self._send_after, alerts, journalled, time.monotonic() + JOURNAL_WAIT_S))

    def _send_after(self, alerts: list[Alert], journalled: threading.Event | None, latest_s: float) -> None:
        if journalled:
            journalled.wait(max(0.0, latest_s - time.monotonic()))
        for listener in self._listeners:
            listener(alerts)

    def _keep_evidence(self, alerts: list[Alert], result: Result) -> str | None:
        """One folder for all that the frame raised, named after the most urgent."""
        if self._storage is None:
            return None
        kind = min(alerts, key=lambda alert: alert.priority).kind
        # Contacts must take neither the last of the disk nor an alarm's place in the queue.
        if self._mode.waits or not (KINDS[kind].routine and (self._storage.full or self._archivist.waiting > 8)):
            name = self._storage.evidence_name(kind)
            save = partial(save_evidence, self._storage.root / name, result, durable=self._mode.durable)
            if self._archivist.submit(self._on_disk(save), wait=self._mode.waits):
                return name
        self._storage.evidence_dropped.note("the disk is full or too slow")
        return None

    def _on_disk(self, job: Job) -> Job:
        def guarded() -> None:
            try:
                job()
            except Exception as error:
                assert self._storage
                self._storage.failed(error)

        return guarded


def _is_visible(alert: Alert) -> bool:
    """Whether the frame shows something of it."""
    return KINDS[alert.kind].subject != "health" or KINDS[alert.kind].blinds
