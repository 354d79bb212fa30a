"""The road every alert takes: into the journal, then onto the links, and its evidence onto the disk."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import cast

from msgspec import structs

from ...common.errors import InputError
from ..alerts import KINDS, Alert, AlertList, Priority
from ..alerts.manager import Changes
from ..mode import Mode
from ..output.clips import Clips
from ..output.evidence import save_evidence
from ..output.journal import Entry, Journal, entry_of
from ..output.logbook import Logbook, Stretch
from ..output.storage import Storage
from ..result import Result
from ..targets import Observation
from ..threads import Job, Worker

JOURNAL_WAIT_S = 0.5  # the longest that a failing disk can delay an alert
_REMEMBERED_ALERTS = 500  # besides those that are listed
_DISK_HUNG_S = 10.0


class Dispatcher:
    """Shared by all cameras. In a live run, nothing here makes its caller wait for the disk or the port."""

    def __init__(
        self, changes: Changes, storage: Storage | None, mode: Mode, listeners: list[Callable[[list[Alert]], object]]
    ) -> None:
        self._changes, self._storage, self._mode, self._listeners = changes, storage, mode, listeners
        self._journal = Journal(storage.root) if storage else None
        self._logbook = Logbook(storage.root) if storage and mode.durable else None
        self._clips = Clips(storage, mode) if storage else None
        self._list = AlertList()  # as journalled, with each alert's evidence
        self._latest: dict[int, Entry] = {}  # each alert's last change, oldest first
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
                for entry in chain(*self._journal.recall()):
                    if entry.live:  # replayed footage must never reach the bridge as news
                        self._remember(entry if entry.first_utc else self._with_past(entry, entry.evidence))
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

        if self._clips:
            self._clips.end_all()
        if self._logbook:
            self._journaller.submit(self._on_disk(self._logbook.close))
        self._sender.close(left_s())
        close_links()
        self._journaller.close(left_s(), self._journal.close if self._journal else lambda: None)
        self._archivist.close(left_s())
        if self._clips:
            self._clips.close(left_s())

    def deliver(self, result: Result) -> None:
        """A camera calls this after each frame. The alerts go first."""
        self.flush()
        if self._clips:
            self._clips.see(result)

    def log(self, moment: Stretch) -> None:
        if self._logbook:
            self._logbook.note(moment)

    def flush(self) -> None:
        """Pass on whatever has changed. Whoever changed it calls this."""
        with self._in_order:
            while not self._changes.empty():
                self._publish(*self._changes.get())

    def listed(self) -> list[Entry]:
        return cast(list[Entry], self._list.by_urgency())

    def recent(self) -> list[Entry]:
        """The last change of each of the latest alerts, newest first."""
        return list(self._latest.copy().values())[::-1]

    def health(self) -> list[Observation]:
        """Called twice a second. It also retries what the disk refused, and keeps a live run within its cap."""
        if not (self._storage and self._journal):
            return []
        if not self._journaller.waiting:
            self._journaller.submit(self._on_disk(self._journal.sync))
            if self._logbook:
                self._journaller.submit(self._on_disk(partial(self._journal.bookmark, self.listed)))
                self._journaller.submit(self._on_disk(self._logbook.sync))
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
        for alert in alerts:
            entries.append(self._with_past(alert, kept.get(alert.id)))
            self._list.apply(entries[-1])
            self._remember(entries[-1])
        journalled = None
        if self._journal:
            self._journal.add(entries)
            # A sync writes all that waits, so a hung disk piles up neither jobs nor delays.
            if self._journaller.busy_s < _DISK_HUNG_S:
                journalled = self._journaller.submit(self._on_disk(self._journal.sync))
        self._sender.submit(partial(self._send_after, alerts, journalled, time.monotonic() + JOURNAL_WAIT_S))

    def _with_past(self, alert: Alert, evidence: str | None) -> Entry:
        entry = entry_of(alert, cast(Entry | None, self._latest.get(alert.id) or self._list.by_id.get(alert.id)))
        return structs.replace(entry, evidence=evidence or entry.evidence, replayed=not self._mode.durable)

    def _remember(self, entry: Entry) -> None:
        self._latest.pop(entry.id, None)
        self._latest[entry.id] = entry
        if len(self._latest) > _REMEMBERED_ALERTS:
            del self._latest[next(iter(self._latest))]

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
        if self._mode.wall_clock:  # an alert has the satellites' time, where a frame has only the computer's
            result = replace(result, frame=replace(result.frame, utc=alerts[0].utc))
        # Contacts must take neither the last of the disk nor an alarm's place in the queue.
        if self._mode.waits or not (KINDS[kind].routine and (self._storage.full or self._archivist.waiting > 8)):
            name = self._storage.evidence_name(kind)
            save = partial(save_evidence, self._storage.root / name, result, durable=self._mode.durable)
            if saved := self._archivist.submit(self._on_disk(save), wait=self._mode.waits):
                if self._clips and KINDS[kind].priority is not Priority.CAUTION:
                    self._clips.keep(result, name, saved)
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
