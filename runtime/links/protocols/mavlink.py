"""Alerts in MAVLink 2, as an onboard computer speaks it."""

import unicodedata
from datetime import datetime

from ...alerts.alert import Alert
from ...alerts.table import Priority
from ...navigation import Navigation
from ...navigation.mavlink import COMPONENT_ID, MavlinkReceiver, dialect
from ..settings import LinkSettings
from .protocol import Pieces, Protocol, Received

_TEXT_BYTES = 50
# Ground stations announce nothing milder than a warning; a critical message also opens a window.
_SEVERITIES = {
    Priority.ALARM: dialect.MAV_SEVERITY_CRITICAL,
    Priority.WARNING: dialect.MAV_SEVERITY_ERROR,
    Priority.CAUTION: dialect.MAV_SEVERITY_WARNING,
}


class Mavlink(Protocol):
    heartbeat_s = 1
    repeat_s = 10  # a radio link drops messages, and nothing says when it has

    def __init__(self, settings: LinkSettings, navigation: Navigation) -> None:
        super().__init__(settings, navigation)
        self._receiver = MavlinkReceiver(navigation, settings.system_id)
        self._mav, self._pack = self._receiver.mav, self._receiver.pack

    def announce(self, alert: Alert) -> Pieces:
        if alert.state == "raised":
            severity = _SEVERITIES[alert.priority]
        elif alert.state == "lost" and alert.priority is not Priority.CAUTION:
            severity = dialect.MAV_SEVERITY_WARNING  # the trouble may well go on, unwatched
        else:
            severity = dialect.MAV_SEVERITY_INFO
        text = f"ACK {alert.text}" if alert.state == "acknowledged" else alert.text
        unaccented = "".join(
            letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter)
        )
        yield self._pack(self._mav.statustext_encode(severity, unaccented.encode("ascii", "replace")[:_TEXT_BYTES]))

    def heartbeat(self, *, well: bool) -> Pieces:
        status = dialect.MAV_STATE_ACTIVE if well else dialect.MAV_STATE_CRITICAL
        kind = dialect.MAV_TYPE_ONBOARD_CONTROLLER, dialect.MAV_AUTOPILOT_INVALID
        yield self._pack(self._mav.heartbeat_encode(*kind, 0, 0, status))

    def due(self, now: float) -> list[Pieces]:
        return self._receiver.due(now)

    def receive(self, data: bytes, now: float, utc: datetime) -> Received:
        """MAVLink has no way to acknowledge a text, so its first command for users acknowledges all that was sent."""
        received = Received()
        for message in self._receiver.receive(data):
            if message.get_type() != "COMMAND_LONG":
                continue
            if (message.target_system, message.target_component) != (self.settings.system_id, COMPONENT_ID):
                continue
            result = dialect.MAV_RESULT_UNSUPPORTED
            if message.command == dialect.MAV_CMD_USER_1:
                received.acknowledged += self.told.by_id
                result = dialect.MAV_RESULT_ACCEPTED
            sender = message.get_srcSystem(), message.get_srcComponent()
            answer = self._mav.command_ack_encode(message.command, result, 0, 0, *sender)
            received.replies.append(map(self._pack, [answer]))
        return received

    def show(self, piece: bytes) -> list[str]:
        message = self._mav.decode(bytearray(piece))
        return [f"STATUSTEXT severity {message.severity}: {message.text}"]
