"""Delivering alerts over a serial port, from a thread of its own."""

import logging
import select
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from datetime import datetime, timezone
from math import inf
from types import TracebackType
from typing import TYPE_CHECKING

from msgspec import structs

from ..navigation import Navigation, Sighting, View
from ..navigation.nmea import NmeaReceiver
from ..navigation.readings import Clock
from ..targets import Observation
from .alert import Alert
from .json_lines import JsonLines
from .nmea import Nmea
from .outbox import Lane, Outbox
from .protocol import Plots, Protocol
from .settings import USUAL_BAUD, ProtocolName, SerialSettings
from .table import KINDS

if TYPE_CHECKING:
    from ..navigation.mavlink import MavlinkReceiver
    from .port import Port

log = logging.getLogger(__name__)

VOUCH_S = 5.0
_POLL_S = 0.02
_PLOT_S = 2.0
_FIRST_FIX_S = 30.0
_HURRIED_CLOSE_S = 1.0


def open_protocol(settings: SerialSettings, navigation: Navigation) -> Protocol:
    if settings.protocol == "mavlink":
        from .mavlink import Mavlink

        return Mavlink(settings, navigation)
    return (Nmea if settings.protocol == "nmea" else JsonLines)(settings, navigation)


def sentences(alert: Alert, protocol: ProtocolName | SerialSettings = "nmea") -> list[str]:
    """How a change reads on the wire, for showing to a person. Its counters are those of a fresh link."""
    settings = SerialSettings(protocol=protocol) if isinstance(protocol, str) else protocol
    speaker = open_protocol(settings, Navigation())
    alert = structs.replace(alert, utc=alert.utc or datetime.now(timezone.utc))
    return [line for piece in speaker.change(alert) for line in speaker.show(piece)]


def _port(path: str | None, baud: int) -> "Port | None":
    if path is None:
        return None
    from .port import Port  # pyserial is needed only when there is a port

    return Port(path, baud)


class SerialLink:
    """Sends alerts, and takes acknowledgements and navigation in. No method but `close` waits for the port.

    A live link waits for a missing port for ever. Any other refuses to start without it, and delivers all that is
    queued before it closes.
    """

    def __init__(
        self,
        settings: SerialSettings,
        *,
        live: bool = False,
        navigation: Navigation | None = None,
        on_acknowledge: Callable[[int], object] = lambda alert_id: None,
        clock: Clock = time.monotonic,
    ) -> None:
        self._live, self._on_acknowledge, self._clock = live, on_acknowledge, clock
        self._navigation = navigation or Navigation(clock)
        self._protocol = open_protocol(settings, self._navigation)
        self._port = _port(settings.port, settings.baud or USUAL_BAUD[settings.protocol])
        self._second = _port(
            settings.navigation_port, settings.navigation_baud or USUAL_BAUD[settings.navigation_protocol]
        )
        self._ports = [port for port in (self._port, self._second) if port]
        self._receiver: NmeaReceiver | MavlinkReceiver = NmeaReceiver(self._navigation)
        if self._second and settings.navigation_protocol == "mavlink":
            from ..navigation import mavlink

            self._receiver = mavlink.MavlinkReceiver(self._navigation, settings.system_id)

        self._lock = threading.Lock()  # over the outbox and the protocol; never held while a port is touched
        self._outbox = Outbox()
        self._views: dict[str, tuple[float, View]] = {}
        self._started_s = clock()
        self._vouched_s = self._heartbeat_at_s = self._plot_at_s = -inf
        self._repeat_at_s = self._started_s + VOUCH_S  # by then it is known whether all is well
        self._said_well: bool | None = None
        self._openings_told = 1
        self._had_position = False
        self._stop_at_s: float | None = None
        self._thread = threading.Thread(target=self._run, name="serial link", daemon=True)

    def __enter__(self) -> "SerialLink":
        if not self._live:
            with ExitStack() as opened:
                for port in self._ports:
                    port.open(self._clock())
                    opened.callback(port.close)
                opened.pop_all()
        if self._ports:
            self._thread.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.close(_HURRIED_CLOSE_S if self._live or error else inf)

    def close(self, timeout_s: float = inf) -> None:
        """Deliver what is queued, for as long as the port takes it but no longer than `timeout_s`."""
        if not self._thread.is_alive():
            return
        if timeout_s == inf and self._outbox.waiting_alerts > 10:
            log.info("Sending the last %d alerts at the speed of the port.", self._outbox.waiting_alerts)
        with self._lock:
            if self._live:  # the watch is over, and the bridge should not have to wait for a timeout to learn it
                self._outbox.replace(Lane.HEARTBEAT, self._protocol.heartbeat(well=False))
            self._stop_at_s = min(self._stop_at_s or inf, self._clock() + timeout_s)
        self._thread.join(None if timeout_s == inf else timeout_s + 0.2)
        if unsent := self._outbox.waiting_alerts + self.dropped:
            log.warning("%d alerts did not reach the port.", unsent)

    @property
    def dropped(self) -> int:
        """Changes given up because the queue was full, the least urgent first."""
        return self._outbox.dropped

    def send(self, alerts: Iterable[Alert]) -> None:
        if self._port is None:
            return
        with self._lock:
            dropped_before = self.dropped
            for alert in alerts:
                stamped = structs.replace(alert, utc=alert.utc or self._utc())
                self._outbox.add_alert(stamped, self._protocol.change(stamped))
        if self.dropped and not dropped_before:
            log.warning("Too many alerts are waiting for the port %s: dropping the least urgent.", self._port.path)

    def plot(self, view: View, camera: str = "") -> None:
        """Give the latest frame's geometry, from which targets with an active alert are plotted."""
        self._views[camera] = self._clock(), view

    def vouch(self) -> None:
        """Say that frames are being judged. Without this for a few seconds, the heartbeat reports a failure."""
        self._vouched_s = self._clock()

    def health(self) -> list[Observation]:
        """The link's own faults, for the alert book."""
        observations = []
        if self._port:
            observations.append(Observation("port_lost", self._port.fault is not None, detail=self._port.fault or ""))
        # A position is missed only where one is known to be expected.
        if self._had_position or (
            self._second and (self._second.fault or self._clock() - self._started_s > _FIRST_FIX_S)
        ):
            detail = (self._second.fault if self._second else None) or ""
            missing = self._navigation.position.get() is None
            observations.append(Observation("navigation_lost", missing, detail=detail))
        return observations

    def pump(self) -> None:
        """One turn of the thread's loop. It never waits, so a test can drive it with a clock of its own."""
        now = self._clock()
        if self._second:
            self._receiver.receive(self._second.exchange(now))
            if not self._second.busy:
                self._second.begin(b"".join(piece for pieces in self._receiver.due(now) for piece in pieces), now)
        if self._port:
            self._receive(self._port.exchange(now, self._protocol.resync), now)
            if self._port.descriptor is not None and not self._port.busy:
                with self._lock:
                    self._schedule(now, self._port.openings)
                    piece = self._outbox.next_piece()
                if piece:
                    self._port.begin(piece, now)
                    self._receive(self._port.exchange(now), now)
        self._had_position = self._had_position or self._navigation.position.get() is not None

    def _run(self) -> None:
        try:
            while not self._finished():
                try:
                    self.pump()
                except Exception:
                    # Nothing else would deliver the next alarm.
                    log.exception("The serial link failed, and carries on.")
                    time.sleep(1)
                now = self._clock()
                readable = [port.descriptor for port in self._ports if port.descriptor is not None]
                select.select(readable, [], [], min(_POLL_S, *(port.wait_s(now) for port in self._ports)))
        finally:
            for port in self._ports:
                port.close()

    def _finished(self) -> bool:
        if self._stop_at_s is None:
            return False
        if self._port is None or self._port.fault or self._clock() >= self._stop_at_s:
            return True
        return not self._outbox.waiting_alerts and self._outbox.idle(Lane.HEARTBEAT) and not self._port.busy

    def _receive(self, data: bytes, now: float) -> None:
        if not data:
            return
        with self._lock:
            received = self._protocol.receive(data, now, self._utc())
            self._outbox.add(Lane.REPLY, received.replies)
            self._outbox.add(Lane.QUERIED, received.queried)
        for alert_id in received.acknowledged:
            self._on_acknowledge(alert_id)

    def _schedule(self, now: float, openings: int) -> None:
        """Queue what the clock calls for. This runs only when the line is free, so nothing piles up in an outage."""
        protocol, outbox = self._protocol, self._outbox
        if self._stop_at_s is not None and (self._live or not outbox.waiting_alerts):
            return
        blind = any(alert.active and KINDS[alert.kind].blinds for alert in protocol.told.by_id.values())
        well = now - self._vouched_s <= VOUCH_S and not blind
        starting = self._vouched_s == -inf and now - self._started_s < VOUCH_S
        if not starting and (now >= self._heartbeat_at_s or well != self._said_well):
            self._heartbeat_at_s, self._said_well = now + protocol.heartbeat_s, well
            outbox.replace(Lane.HEARTBEAT, protocol.heartbeat(well=well))
        reconnected = openings > self._openings_told
        if reconnected:
            protocol.reconnected()
        if reconnected or (now >= self._repeat_at_s and outbox.idle(Lane.REPEAT)):
            self._repeat_at_s, self._openings_told = now + protocol.repeat_s, openings
            outbox.replace(Lane.REPEAT, protocol.repeat(everything=reconnected, well=well))
        outbox.add(Lane.REPLY, protocol.due(now))
        if now >= self._plot_at_s:
            self._plot_at_s = now + _PLOT_S
            outbox.replace(Lane.PLOT, protocol.plot(self._plots(now), self._utc()))

    def _plots(self, now: float) -> Plots:
        plots: dict[tuple[str, int], tuple[Alert, Sighting]] = {}
        for alert in self._protocol.told.by_urgency():
            seen_s, view = self._views.get(alert.camera, (-inf, None))
            if view and now - seen_s <= _PLOT_S and alert.active and alert.track is not None:
                key = alert.camera, alert.track
                if key not in plots and (sighting := view.sight(alert.track)):
                    plots[key] = alert, sighting
        return plots

    def _utc(self) -> datetime:
        return self._navigation.utc() or datetime.now(timezone.utc)
