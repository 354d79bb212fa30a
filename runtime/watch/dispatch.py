"""The road every alert takes: into the journal, then onto the port, and its evidence onto the disk."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain

from msgspec import structs

from ...engines.errors import InputError
from ..alerts import KINDS, Alert, AlertBook, SerialLink
from ..navigation import Navigation
from ..output.evidence import save_evidence
from ..output.journal import Entry, Journal
from ..output.storage import Storage
from ..result import Result
from ..settings import Settings
from ..targets import Observation
from ..threads import Job, Worker

JOURNAL_WAIT_S = 0.5  # the longest that a failing disk can delay an alert
_RECENT_ENTRIES = 50
_DISK_HUNG_S = 10.0


class Dispatcher:
    """Shared by all cameras. In a live run, nothing here makes its caller wait for the disk or the port."""

    def __init__(
        self, settings: Settings, storage: Storage | None, live: bool, show: Callable[[list[Alert]], object]
    ) -> None:
        self.navigation = Navigation()
        self.book = AlertBook(settings.alerts, self.navigation)
        self.link = SerialLink(
            settings.serial_link, live=live, navigation=self.navigation, on_acknowledge=self.acknowledge
        )
        self.recent: deque[Entry] = deque(maxlen=_RECENT_ENTRIES)
        self._storage, self._live, self._show = storage, live, show
        self._journal = Journal(storage.root) if storage else None
        self._evidence: dict[int, str | None] = {}  # of the alerts in the book's list
        self._journaller, self._sender = Worker("journal"), Worker("send")
        self._archivist = Worker("evidence", backlog=16 if live else 4)

    @property
    def error(self) -> Exception | None:
        """A failure to hand an alert to the link, after which the run must not look well."""
        return self._sender.error

    def open(self) -> None:
        self.link.__enter__()
        if not (self._storage and self._journal):
            return
        try:
            self._journal.open()
            self._storage.resume()
            if self._live:
                listed, lines = self._journal.recall()
                with self.book.lock:
                    self._publish(self.book.restore(chain(listed, self._recalled(lines)), time.monotonic()))
        except OSError as error:
            if not self._live:
                raise InputError(
                    f"Cannot write to {self._storage.root}: {error.strerror}. Give another --out."
                ) from None
            self._storage.failed(error)

    def close(self, timeout_s: float | None) -> None:
        """With no timeout, wait until everything is on the disk and the port."""
        end_s = None if timeout_s is None else time.monotonic() + timeout_s

        def left_s() -> float | None:
            return None if end_s is None else max(0.0, end_s - time.monotonic())

        self._sender.close(left_s())
        self.link.close(float("inf") if timeout_s is None else timeout_s / 2)
        self._journaller.close(left_s(), self._journal.close if self._journal else lambda: None)
        self._archivist.close(left_s())

    def publish_result(self, result: Result) -> None:
        """The caller holds the book's lock."""
        self._publish(result.alerts, result)

    def report(self, observations: list[Observation], time_s: float, camera: str = "") -> None:
        with self.book.lock:
            self._publish(self.book.report(observations, time_s, camera))

    def acknowledge(self, alert_id: int) -> bool:
        with self.book.lock:
            changes = self.book.acknowledge(alert_id)
            self._publish(changes)
        return bool(changes)

    def listed(self) -> list[Entry]:
        with self.book.lock:
            return [self._entry(alert) for alert in self.book.listed]

    def health(self) -> list[Observation]:
        """Called twice a second. It also retries what the disk refused, and keeps a live run within its cap."""
        observations = self.link.health()
        if not (self._storage and self._journal):
            return observations
        if not self._journaller.waiting:
            self._journaller.submit(self._on_disk(self._journal.sync))
            if self._live:
                self._journaller.submit(self._on_disk(partial(self._journal.bookmark, self.listed)))
        if self._live and self._archivist.waiting < 4:
            self._archivist.submit(self._on_disk(self._storage.sweep_if_due), wait=False)
        if self._journaller.busy_s > _DISK_HUNG_S:
            self._storage.fault.note("the disk does not answer")
        dropped = self._storage.evidence_dropped.observation("evidence_dropped")
        return [*observations, self._storage.fault.observation("disk_full"), dropped]

    def _recalled(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            self.recent.append(entry)
            yield entry

    def _publish(self, alerts: list[Alert], result: Result | None = None) -> None:
        if not alerts:
            return
        seen = [alert for alert in alerts if alert.state == "raised" and _is_visible(alert)]
        if seen and result:
            self._evidence |= dict.fromkeys((alert.id for alert in seen), self._keep_evidence(seen, result))
        entries = [self._entry(alert) for alert in alerts]
        self._evidence = {
            alert.id: self._evidence[alert.id] for alert in self.book.listed if alert.id in self._evidence
        }
        self.recent.extend(entries)

        journalled = None
        if self._journal:
            self._journal.add(entries)
            # A sync writes all that waits, so a hung disk piles up neither jobs nor delays.
            if self._journaller.busy_s < _DISK_HUNG_S:
                journalled = self._journaller.submit(self._on_disk(self._journal.sync))
        self._sender.submit(partial(self._send, alerts, journalled, time.monotonic() + JOURNAL_WAIT_S))

    def _send(self, alerts: list[Alert], journalled: threading.Event | None, latest_s: float) -> None:
        if journalled:
            journalled.wait(max(0.0, latest_s - time.monotonic()))
        self.link.send(alerts)
        self._show(alerts)

    def _keep_evidence(self, alerts: list[Alert], result: Result) -> str | None:
        """One folder for all that the frame raised, named after the most urgent."""
        if self._storage is None:
            return None
        kind = min(alerts, key=lambda alert: alert.priority).kind
        # Contacts must take neither the last of the disk nor an alarm's place in the queue.
        if not (self._live and kind == "contact" and (self._storage.full or self._archivist.waiting > 8)):
            name = self._storage.evidence_name(kind)
            save = partial(save_evidence, self._storage.root / name, result, durable=self._live)
            if self._archivist.submit(self._on_disk(save), wait=not self._live):
                return name
        self._storage.evidence_dropped.note("the disk is full or too slow")
        return None

    def _entry(self, alert: Alert) -> Entry:
        fields = structs.asdict(alert)  # one restored from the journal has its evidence already
        if alert.id in self._evidence:
            fields["evidence"] = self._evidence[alert.id]
        return Entry(**fields)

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
