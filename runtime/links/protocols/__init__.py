"""The languages that a link can speak."""

from datetime import datetime, timezone

from msgspec import structs

from ...alerts import Alert
from ...navigation import Navigation
from ..settings import LinkSettings, ProtocolName
from .json_lines import JsonLines
from .nmea import Nmea
from .protocol import Protocol
from .signalk import Signalk


def open_protocol(settings: LinkSettings, navigation: Navigation) -> Protocol:
    if settings.protocol == "mavlink":
        from .mavlink import Mavlink

        return Mavlink(settings, navigation)
    others: dict[str, type[Protocol]] = {"nmea": Nmea, "json": JsonLines, "signalk": Signalk}
    return others[settings.protocol](settings, navigation)


def sentences(alert: Alert, protocol: ProtocolName | LinkSettings = "nmea") -> list[str]:
    """How a change reads on the wire, for showing to a person. Its counters are those of a fresh link."""
    speaker = open_protocol(LinkSettings(protocol=protocol) if isinstance(protocol, str) else protocol, Navigation())
    alert = structs.replace(alert, utc=alert.utc or datetime.now(timezone.utc))
    return [line for piece in speaker.change(alert) for line in speaker.show(piece)] or [""]
