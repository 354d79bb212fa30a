"""Reading navigation and AIS from a Signal K server's deltas."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime
from math import degrees, inf, pi
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, convert

from .geometry import Attitude, Position
from .measurement import Rank
from .plausibility import could_move, could_turn
from .receiver import Lines, Receiver
from .state import Navigation
from .traffic import velocity

HEARTBEAT_PATH = "sensors.thermwatch.state"
NOTIFICATIONS_PATH = "notifications.thermwatch"

_MAX_LINE_BYTES = 65_536
_BY_MMSI = "vessels.urn:mrn:imo:mmsi:"
_ECHO_S = 12.0
_MAX_AGE_S = 5.0
_MOTION_PATHS = "navigation.position", "navigation.speedOverGround", "navigation.courseOverGroundTrue"
_OWN_PATHS = "navigation.heading*", "navigation.magneticVariation", "navigation.attitude", "navigation.datetime"
_SUBSCRIPTIONS = {
    "vessels.self": (*_OWN_PATHS, HEARTBEAT_PATH, f"{NOTIFICATIONS_PATH}.*"),
    "vessels.*": (*_MOTION_PATHS, "", "design.length"),
}

_Angle = Annotated[float, Meta(ge=-2 * pi, le=2 * pi + 1e-3)]
_Speed = Annotated[float, Meta(ge=0, le=200)]


class _Position(Struct):
    latitude: Annotated[float, Meta(ge=-90, le=90)]
    longitude: Annotated[float, Meta(ge=-180, le=180)]


class _Attitude(Struct):
    pitch: Annotated[float, Meta(ge=-pi / 2, le=pi / 2)]
    roll: _Angle


class _Value(Struct):
    path: str
    value: Any = None


class _Update(Struct):
    source: str = msgspec.field(default="", name="$source")
    timestamp: Annotated[datetime, Meta(tz=True)] | None = None
    values: list[_Value] = []


class _Message(Struct):
    """A delta, or the server's greeting, which has `self`."""

    context: str = "vessels.self"
    updates: list[_Update] = []
    own_context: str | None = msgspec.field(default=None, name="self")
    timestamp: Annotated[datetime, Meta(tz=True)] | None = None


class SignalkReceiver(Receiver):
    def __init__(self, navigation: Navigation, port: str = "", prefer: Collection[str] = ()) -> None:
        super().__init__(navigation, port, prefer)
        self._lines = Lines(_MAX_LINE_BYTES)
        self._greeting: _Message | None = None
        self._must_subscribe = False
        self._unechoed_s = inf
        self._course_deg: float | None = None

    def receive(self, data: bytes) -> list[tuple[str, str, int]]:
        """Gives path, source and alert id of each notification of ours that has been acknowledged."""
        acknowledged: list[tuple[str, str, int]] = []
        for line in self._lines.feed(data):
            with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                message = msgspec.json.decode(line, type=_Message)
                if message.own_context:
                    self._greeting, self._must_subscribe, self._unechoed_s = message, True, inf
                for update in message.updates:
                    acknowledged += self._read(message.context, update)
        return acknowledged

    def due(self, now: float) -> list[Iterator[bytes]]:
        if not self._must_subscribe:
            return []
        self._must_subscribe = False
        requests = [
            {"context": context, "subscribe": [{"path": path} for path in paths]}
            for context, paths in _SUBSCRIPTIONS.items()
        ]
        return [(msgspec.json.encode(request) + b"\r\n" for request in requests)]

    def expect_echo(self) -> None:
        """A server that has greeted us sends our heartbeat back, unless it drops what we send."""
        if self._greeting:
            self._unechoed_s = min(self._unechoed_s, self._navigation.clock())

    def fault(self, *, patient: bool = True) -> str | None:
        if self._navigation.clock() - self._unechoed_s < (_ECHO_S if patient else 2):
            return None
        return f"Signal K on {self._port} ignores what we send, as it does with security on. Add a data connection."

    def _read(self, context: str, update: _Update) -> Iterator[tuple[str, str, int]]:
        greeting, values = self._greeting, {one.path: one.value for one in update.values}
        # On subscribing, the server first sends all that it remembers, however old.
        age_s = 0.0
        if greeting and greeting.timestamp and update.timestamp:
            age_s = max(0.0, (greeting.timestamp - update.timestamp).total_seconds())
        if context == "vessels.self" or (greeting and context == greeting.own_context):
            for path, value in values.items():
                match value:
                    case {"status": {"acknowledged": True}, "alertId": int(alert_id)}:
                        yield path, update.source, alert_id
                    case _ if path == HEARTBEAT_PATH:
                        self._unechoed_s = inf
                    case _ if age_s <= _MAX_AGE_S and not path.startswith("notifications"):
                        self._count(path[:60])
                        with suppress(msgspec.ValidationError):
                            self._read_own(path, value, update.source)
        elif context.startswith(_BY_MMSI) and (mmsi := context[len(_BY_MMSI) :][:9]).isdecimal():
            self._count("AIS")
            for path, value in values.items():
                with suppress(msgspec.ValidationError):
                    self._read_vessel(int(mmsi), path, value, age_s)

    def _read_own(self, path: str, value: Any, source: str) -> None:
        navigation, name = self._navigation, "".join(filter(str.isprintable, source[:60])) or "Signal K"
        instrument = self._instrument(name)
        match path.removeprefix("navigation."):
            case "position":
                place = convert(value, _Position)
                if place.latitude or place.longitude:
                    navigation.position.set(Position(place.latitude, place.longitude), instrument, could_move)
            case "speedOverGround":
                speed_m_s = convert(value, _Speed)
                if self._course_deg is not None or speed_m_s < 0.25:
                    navigation.velocity.set(velocity(speed_m_s, self._course_deg or 0), instrument)
            case "courseOverGroundTrue":
                self._course_deg = degrees(convert(value, _Angle))
            case "headingTrue":
                navigation.heading_deg.set(degrees(convert(value, _Angle)) % 360, instrument, could_turn)
            case "headingMagnetic":
                if (heading := navigation.true_heading_deg(degrees(convert(value, _Angle)))) is not None:
                    navigation.heading_deg.set(heading, self._instrument(f"{name} magnetic", Rank.MAGNETIC), could_turn)
            case "magneticVariation":
                navigation.variation_deg.set(degrees(convert(value, _Angle)), instrument)
            case "attitude":
                angles = convert(value, _Attitude)
                navigation.attitude.set(Attitude(0, degrees(angles.pitch), degrees(angles.roll)), instrument)
            case "datetime":
                navigation.set_time(convert(value, Annotated[datetime, Meta(tz=True)]), instrument)

    def _read_vessel(self, mmsi: int, path: str, value: Any, age_s: float) -> None:
        report = self._navigation.traffic.report
        match path, value:
            case "navigation.position", _ if age_s <= _MAX_AGE_S:
                place = convert(value, _Position)
                report(mmsi, position=Position(place.latitude, place.longitude))
            case "navigation.speedOverGround", _:
                report(mmsi, speed_m_s=convert(value, _Speed))
            case "navigation.courseOverGroundTrue", _:
                report(mmsi, course_deg=degrees(convert(value, _Angle)))
            case "", {"name": str(name)}:
                report(mmsi, name=name)
            case "design.length", {"overall": length_m}:
                report(mmsi, length_m=convert(length_m, Annotated[float, Meta(gt=0, le=1100)]))
