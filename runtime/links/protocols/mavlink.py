"""Alerts in MAVLink 2, as an onboard computer speaks it."""

import unicodedata
from datetime import datetime
from math import inf

from msgspec import structs

from ...alerts.alert import Alert
from ...alerts.table import Priority
from ...navigation import Navigation
from ...navigation.mavlink import COMPONENT_ID, MavlinkReceiver, dialect
from ..settings import LinkSettings
from .protocol import Pieces, Protocol, Received

_TEXT_BYTES = 50
# QGroundControl opens a window for an error or worse, and speaks a notice or worse.
_SEVERITIES = {
    Priority.ALARM: dialect.MAV_SEVERITY_CRITICAL,
    Priority.WARNING: dialect.MAV_SEVERITY_WARNING,
    Priority.CAUTION: dialect.MAV_SEVERITY_INFO,
}
_NOT_WATCHING_S = 30.0


class Mavlink(Protocol):
    """Targets go out as text alone. An autopilot would steer by the messages that are made for them."""

    heartbeat_s = 1
    repeat_s = 10  # a radio link drops messages, and nothing says when it has

    def __init__(self, settings: LinkSettings, navigation: Navigation) -> None:
        super().__init__(settings, navigation)
        port = settings.address or ""
        self.receiver: MavlinkReceiver = MavlinkReceiver(navigation, settings.system_id, port, settings.prefer)
        self._mav, self._pack = self.receiver.mav, self.receiver.pack
        self._remind_at_s = -inf

    @property
    def ready(self) -> bool:
        return self.receiver.settled

    def announce(self, alert: Alert) -> Pieces:
        severity = dialect.MAV_SEVERITY_INFO
        if alert.state == "raised":
            severity = _SEVERITIES[alert.priority]
        elif alert.state == "lost" and alert.priority is not Priority.CAUTION:
            severity = dialect.MAV_SEVERITY_WARNING  # the trouble may well go on, unwatched
        yield self._text(severity, f"ACK {alert.text}" if alert.acknowledged and alert.active else alert.text)
        if alert.active and alert.sighting and (place := alert.sighting.position):
            north, east = "NS"[place.latitude < 0], "EW"[place.longitude < 0]
            where = f"{abs(place.latitude):.5f}{north} {abs(place.longitude):.5f}{east}"
            yield self._text(dialect.MAV_SEVERITY_INFO, f"T{alert.track or 0:02d} AT {where} {alert.camera}".rstrip())

    def remind(self, alert: Alert) -> Pieces:
        """As loud as at first until it is acknowledged, whatever has changed since."""
        return self.announce(structs.replace(alert, state="raised") if alert.needs_acknowledgement else alert)

    def heartbeat(self, *, well: bool) -> Pieces:
        """Ground stations show nothing of a companion's heartbeat, so its news is also put into words."""
        yield self._heartbeat(dialect.MAV_STATE_ACTIVE if well else dialect.MAV_STATE_CRITICAL)
        changed, self.said_well = well != self.said_well, well
        if well and changed:
            yield self._text(dialect.MAV_SEVERITY_NOTICE, "THERMWATCH WATCHING")
        elif not well and (changed or self._clock() >= self._remind_at_s):
            self._remind_at_s = self._clock() + _NOT_WATCHING_S
            yield self._text(dialect.MAV_SEVERITY_ERROR, "THERMWATCH NOT WATCHING")

    def farewell(self, utc: datetime) -> Pieces:
        yield self._text(dialect.MAV_SEVERITY_CRITICAL, "THERMWATCH STOPPED")
        yield self._heartbeat(dialect.MAV_STATE_CRITICAL)

    def receive(self, data: bytes, now: float, utc: datetime) -> Received:
        """MAVLink has no way to acknowledge a text, so its first command for users acknowledges all that was sent."""
        received = Received()
        for message in self.receiver.receive(data):
            if message.get_type() not in ("COMMAND_LONG", "COMMAND_INT"):
                continue
            if (message.target_system, message.target_component) != (self.receiver.system_id, COMPONENT_ID):
                continue
            result = dialect.MAV_RESULT_UNSUPPORTED
            if message.command == dialect.MAV_CMD_USER_1:
                received.acknowledged += self.told.by_id
                result = dialect.MAV_RESULT_ACCEPTED if self.settings.may_acknowledge else dialect.MAV_RESULT_DENIED
            sender = message.get_srcSystem(), message.get_srcComponent()
            answer = self._mav.command_ack_encode(message.command, result, 0, 0, *sender)
            received.replies.append(map(self._pack, [answer]))
        return received

    def show(self, piece: bytes) -> list[str]:
        message = self._mav.decode(bytearray(piece))
        return [f"STATUSTEXT severity {message.severity}: {message.text}"]

    def _heartbeat(self, status: int) -> bytes:
        kind = dialect.MAV_TYPE_ONBOARD_CONTROLLER, dialect.MAV_AUTOPILOT_INVALID
        return self._pack(self._mav.heartbeat_encode(*kind, 0, 0, status))

    def _text(self, severity: int, text: str) -> bytes:
        plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
        return self._pack(self._mav.statustext_encode(severity, plain.encode("ascii", "replace")[:_TEXT_BYTES]))
