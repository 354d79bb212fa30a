"""Reading AIS messages from their NMEA sentences."""

from typing import Any

from .geometry import Position
from .measurement import Instrument
from .state import Navigation
from .traffic import M_S_PER_KNOT, Vessel

_POSITIONS, _NAMES = (1, 2, 3, 18, 19), (5, 19, 24)  # message types of classes A and B
_PAYLOAD_LETTERS = {"1": 28, "2": 28, "3": 28, "B": 28, "C": 51, "5": 70, "H": 26}  # by first letter, at least
_NO_SPEED_KN, _NO_DIRECTION_DEG = 102.2, 360
_MAX_PENDING = 40


class AisReader:
    def __init__(self, navigation: Navigation) -> None:
        self._navigation = navigation
        self._pending: dict[tuple[str, ...], list[list[str]]] = {}

    def read(self, fields: list[str], instrument: Instrument) -> None:
        """`fields` is a sound VDM or VDO sentence, without its talker."""
        kind, count, number, sequence, channel, _, _ = fields
        key = kind, count, sequence, channel
        earlier = self._pending.pop(key, [])
        parts = [fields] if number == "1" else [*earlier, fields]
        if number != str(len(parts)) or len(count) != 1:
            return
        if number < count:
            self._pending[key] = parts
            if len(self._pending) > _MAX_PENDING:
                del self._pending[next(iter(self._pending))]
            return
        traffic, payload = self._navigation.traffic, "".join(part[5] for part in parts)
        traffic.heard()
        if len(payload) < _PAYLOAD_LETTERS.get(payload[:1], len(payload) + 1) or not (message := _decode(parts)):
            return
        if kind == "VDO":
            traffic.own_mmsi = message.mmsi
            self._read_own(message, instrument)
        elif values := _particulars(message) | _motion(message):
            traffic.report(message.mmsi, **values)

    def _read_own(self, message: Any, instrument: Instrument) -> None:
        """A transponder repeats what its own instruments say."""
        navigation, motion = self._navigation, _motion(message)
        # From 60 on, the time stamp says that the position is entered by hand, estimated or missing.
        if motion and message.second < 60:
            navigation.position.set(motion["position"], instrument)
            if velocity := Vessel(message.mmsi, **motion).velocity:
                navigation.velocity.set(velocity, instrument)
        if message.msg_type in _POSITIONS and message.heading < _NO_DIRECTION_DEG:
            navigation.heading_deg.set(float(message.heading), instrument)


def _decode(parts: list[list[str]]) -> Any:
    # Imported here, since it takes a tenth of a second and many runs have no AIS.
    from pyais import decode
    from pyais.exceptions import AISBaseException

    try:
        return decode(*(f"!AI{','.join(part)}*00" for part in parts))
    except (AISBaseException, ValueError):
        return None


def _motion(message: Any) -> dict[str, Any]:
    if message.msg_type not in _POSITIONS or abs(message.lat) > 90 or abs(message.lon) > 180:
        return {}
    return {
        "position": Position(message.lat, message.lon),
        "speed_m_s": message.speed * M_S_PER_KNOT if message.speed < _NO_SPEED_KN else None,
        "course_deg": message.course if message.course < _NO_DIRECTION_DEG else None,
    }


def _particulars(message: Any) -> dict[str, Any]:
    if message.msg_type not in _NAMES:
        return {}
    length_m = (getattr(message, "to_bow", 0) or 0) + (getattr(message, "to_stern", 0) or 0)
    values = {"name": getattr(message, "shipname", None), "length_m": length_m}
    return {key: value for key, value in values.items() if value}
