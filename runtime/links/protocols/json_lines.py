"""Alerts as JSON lines, for a program at the other end."""

import json
from contextlib import suppress
from datetime import datetime

import msgspec

from ...alerts.alert import Alert
from ...navigation import Navigation
from ...navigation.nmea import NmeaReceiver
from ..settings import LinkSettings
from .protocol import Pieces, Protocol, Received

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
        self._receiver = NmeaReceiver(navigation)

    def change(self, alert: Alert) -> Pieces:
        self.told.apply(alert)
        yield _line(self._fields(alert))

    def announce(self, alert: Alert) -> Pieces:
        yield _line(self._fields(alert) | {"repeat": True})

    def heartbeat(self, *, well: bool) -> Pieces:
        yield _line({"version": 1, "kind": "heartbeat", "state": "watching" if well else "failed"})

    def receive(self, data: bytes, now: float, utc: datetime) -> Received:
        received = Received()
        for line in self._receiver.lines(data):
            self._receiver.read(line)
            with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                received.acknowledged.append(msgspec.json.decode(line, type=_Command).acknowledge)
        return received

    def _fields(self, alert: Alert) -> dict[str, object]:
        fields: dict[str, object] = msgspec.to_builtins(alert)
        slow = self.settings.baud is not None and self.settings.baud < _FULL_LINES_BAUD
        return {name: fields[name] for name in _ESSENTIALS} if slow else fields


def _line(value: object) -> bytes:
    # Unlike msgspec's, this encoder writes ASCII only: no reader can find a line break inside a text.
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"
