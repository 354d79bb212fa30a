"""Delivering alerts to one listener, in one protocol, over one port."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from datetime import datetime, timezone
from math import inf

from msgspec import structs

from ..alerts import Alert
from ..mode import FILE, Mode
from ..navigation import Navigation
from ..navigation.state import Clock
from .endpoint import Endpoint
from .outbox import Outbox, SendPriority
from .protocols import open_protocol
from .settings import LinkSettings
from .status import PLOT_S, VOUCH_S, WatchStatus

log = logging.getLogger(__name__)


class Link(Endpoint):
    """`send` never waits for the port."""

    def __init__(
        self,
        settings: LinkSettings,
        mode: Mode = FILE,
        *,
        status: WatchStatus | None = None,
        navigation: Navigation | None = None,
        on_acknowledge: Callable[[int], object] = lambda alert_id: None,
        clock: Clock = time.monotonic,
    ) -> None:
        self.status, self._on_acknowledge = status or WatchStatus(clock), on_acknowledge
        self._navigation = navigation or Navigation(clock)
        self._protocol = open_protocol(settings, self._navigation)
        self._protocol.present = self.status.present
        super().__init__(settings, self._protocol.receiver, mode, clock)
        self.acknowledgements = 0  # that came, whether or not the link may give them
        self._lock = threading.Lock()  # over the outbox and the protocol; never held while the port is touched
        self._outbox = Outbox()
        self._heartbeat_at_s = self._plot_at_s = -inf
        self._repeat_at_s = self._started_s + VOUCH_S  # by then it is known whether all is well
        self._said_well: bool | None = None
        self._openings_told = 1

    @property
    def dropped(self) -> int:
        """Changes given up because the queue was full, the least urgent first."""
        return self._outbox.dropped

    def send(self, alerts: Iterable[Alert]) -> None:
        with self._lock:
            dropped_before = self.dropped
            for alert in alerts:
                stamped = structs.replace(alert, utc=alert.utc or self._utc())
                self._outbox.add_alert(stamped, self._protocol.change(stamped))
        if self.dropped and not dropped_before:
            log.warning("Too many alerts are waiting for the port %s: dropping the least urgent.", self.port.address)

    def stop(self, timeout_s: float) -> None:
        if timeout_s == inf and self._outbox.waiting_alerts > 10:
            log.info("Sending the last %d alerts at the speed of the port.", self._outbox.waiting_alerts)
        with self._lock:
            # The watch is over, and the bridge should not have to wait for a timeout.
            if self._mode.persists and self._stop_at_s is None:
                self._outbox.replace(SendPriority.HEARTBEAT, self._protocol.farewell(self._utc()))
                self._outbox.replace(SendPriority.PLOT, iter(()))
            super().stop(timeout_s)

    def join(self) -> None:
        super().join()
        if unsent := self._outbox.waiting_alerts + self.dropped:
            log.warning("%d alerts did not reach the port.", unsent)

    def pump(self) -> None:
        now, port = self._clock(), self.port
        self._receive(port.exchange(now, self._protocol.resync), now)
        if port.free(now) and self._protocol.ready:
            with self._lock:
                self._schedule(now)
                piece = self._outbox.next_piece()
            if piece:
                port.begin(piece, now)
                self._receive(port.exchange(now), now)

    def _drained(self) -> bool:
        return not self._outbox.waiting_alerts and self._outbox.idle(SendPriority.HEARTBEAT) and self.port.delivered

    def _receive(self, chunks: list[bytes], now: float) -> None:
        for data in chunks:
            with self._lock:
                received = self._protocol.receive(data, now, self._utc())
                self._outbox.add(SendPriority.REPLY, received.replies)
                self._outbox.add(SendPriority.QUERIED, received.queried)
            if self.settings.may_acknowledge:
                for alert_id in received.acknowledged:
                    self._on_acknowledge(alert_id)
            elif received.acknowledged and not self.acknowledgements:
                log.warning("%s may not acknowledge alerts. To allow it, set acknowledge = true.", self.port.address)
            self.acknowledgements += len(received.acknowledged)

    def _schedule(self, now: float) -> None:
        """Queue what the clock calls for. This runs only when the line is free, so nothing piles up in an outage."""
        protocol, outbox = self._protocol, self._outbox
        if self._stop_at_s is not None and not (self._mode.waits and outbox.waiting_alerts):
            return
        well = self.status.well(protocol.told)
        starting = self.status.vouched_s == -inf and now - self._started_s < VOUCH_S
        if not starting and (now >= self._heartbeat_at_s or well != self._said_well):
            self._heartbeat_at_s, self._said_well = now + protocol.heartbeat_s, well
            outbox.replace(SendPriority.HEARTBEAT, protocol.heartbeat(well=well))
        outbox.add(SendPriority.REPLY, protocol.due(now))
        openings = self.port.openings + self.receiver.arrivals
        reconnected = openings > self._openings_told
        if reconnected:
            protocol.reconnected()
        if reconnected or (now >= self._repeat_at_s and outbox.idle(SendPriority.REPEAT)):
            self._repeat_at_s, self._openings_told = now + protocol.repeat_s, openings
            outbox.replace(SendPriority.REPEAT, protocol.repeat(everything=reconnected, well=well))
        if now >= self._plot_at_s:
            self._plot_at_s = now + PLOT_S
            outbox.replace(SendPriority.PLOT, protocol.plot(self.status.plots(protocol.told), self._utc()))

    def _utc(self) -> datetime:
        return self._navigation.utc() or datetime.now(timezone.utc)
