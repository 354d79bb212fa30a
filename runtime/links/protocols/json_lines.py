"""Alerts as JSON lines, for a program at the other end."""

from contextlib import suppress
from datetime import datetime

import msgspec

from ...alerts.alert import Alert
from ...navigation import Navigation
from ...navigation.nmea import NmeaReceiver
from ..settings import LinkSettings
from .protocol import Pieces, Protocol, Received, json_line

_FULL_LINES_BAUD = 19_200  # any slower, and an alarm behind a whole line would take over a second
_ESSENTIALS = "version", "id", "kind", "state", "camera", "frame", "time_s", "track", "box", "delta_k", "text"


class _Command(msgspec.Struct):
    acknowledge: int


class JsonLines(Protocol):
    heartbeat_s = 5
    repeat_s = 25
    resync = b"\n"

    def __init__(self, settings: LinkSettings, navigation: Navigation) -> None:
        super().__init__(settings, navigation)
        self.receiver: NmeaReceiver = NmeaReceiver(navigation, settings.address or "", settings.prefer)

    def change(self, alert: Alert) -> Pieces:
        self.told.apply(alert)
        yield json_line(self._fields(alert))

    def announce(self, alert: Alert) -> Pieces:
        yield json_line(self._fields(alert) | {"repeat": True})

    def heartbeat(self, *, well: bool) -> Pieces:
        yield json_line({"version": 1, "kind": "heartbeat", "state": "watching" if well else "failed"})

    def receive(self, data: bytes, now: float, utc: datetime) -> Received:
        received = Received()
        for line in self.receiver.lines(data):
            self.receiver.read(line)
            with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                received.acknowledged.append(msgspec.json.decode(line, type=_Command).acknowledge)
        return received

    def _fields(self, alert: Alert) -> dict[str, object]:
        fields: dict[str, object] = msgspec.to_builtins(alert)
        slow = self.settings.baud is not None and self.settings.baud < _FULL_LINES_BAUD
        return {name: fields[name] for name in _ESSENTIALS} if slow else fields
