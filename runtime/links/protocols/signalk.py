"""Alerts as Signal K notifications, and targets as vessels."""

from collections.abc import Mapping
from datetime import datetime
from math import radians
from uuid import NAMESPACE_URL, UUID, uuid5

import msgspec

from ...alerts.alert import Alert
from ...alerts.table import Priority
from ...navigation import Navigation
from ...navigation.signalk import HEARTBEAT_PATH, NOTIFICATIONS_PATH, SignalkReceiver
from ..settings import LinkSettings
from ..target_numbers import Plots, Plotted
from .protocol import Pieces, Protocol, Received, json_line

_SOURCE = "thermwatch"
_STATES = {Priority.ALARM: "alarm", Priority.WARNING: "warn", Priority.CAUTION: "alert"}
_GENERATIONS = 10


class Signalk(Protocol):
    heartbeat_s = 5
    repeat_s = 25
    resync = b"\r\n"

    def __init__(self, settings: LinkSettings, navigation: Navigation) -> None:
        self.receiver: SignalkReceiver = SignalkReceiver(navigation, settings.address or "", settings.prefer)
        super().__init__(settings, navigation)
        self._generations: dict[str, int] = {}

    def change(self, alert: Alert) -> Pieces:
        """The server keeps an acknowledgement for each path and source, so each raising needs a source of its own."""
        path = _path(alert)
        if alert.state == "raised" and alert.priority is not Priority.CAUTION:
            if path in self._generations and alert.id in self.told.by_id:
                yield _delta({path: _notification("normal", alert.text)}, self._source(path))
            self._generations[path] = (self._generations.get(path, -1) + 1) % _GENERATIONS
        yield from super().change(alert)

    def announce(self, alert: Alert) -> Pieces:
        state = _STATES[alert.priority] if alert.active else "normal"
        if alert.state == "lost" and alert.needs_acknowledgement:
            state = "alert"  # the trouble may well go on, unwatched
        value = _notification(state, alert.text, sound=alert.active and alert.needs_acknowledgement)
        value["alertId"] = alert.id
        if alert.sighting and alert.sighting.position:
            value["position"] = alert.sighting.position
        yield _delta({_path(alert): value}, self._source(_path(alert)))

    def dismiss(self, alert: Alert) -> Pieces:
        yield _delta({_path(alert): _notification("normal", alert.text)}, self._source(_path(alert)))

    def heartbeat(self, *, well: bool) -> Pieces:
        self.receiver.expect_echo()
        path = f"{NOTIFICATIONS_PATH}.watch"
        if well != self.said_well:
            self._generations[path] = (self._generations.get(path, 0) + (not well)) % _GENERATIONS
        self.said_well = well
        notice = _notification("normal", "WATCHING") if well else _notification("warn", "NOT WATCHING", sound=True)
        yield _delta({path: notice}, self._source(path))
        yield _delta({HEARTBEAT_PATH: "watching" if well else "failed"})

    def plot(self, plots: Plots, utc: datetime) -> Pieces:
        return super().plot({key: plot for key, plot in plots.items() if plot[1].position}, utc)

    def target(self, target: Plotted, utc: datetime) -> Pieces:
        """Under a UUID and never an MMSI, so that nothing takes it for AIS."""
        seen = target.sighting
        values = {
            "navigation.position": seen.position,
            "navigation.courseOverGroundTrue": None if seen.course_deg is None else round(radians(seen.course_deg), 4),
            "navigation.speedOverGround": seen.speed_m_s,
            "navigation.closestApproach": None
            if seen.cpa_m is None
            else {"distance": seen.cpa_m, "timeTo": seen.tcpa_s},
        }
        name = uuid5(NAMESPACE_URL, f"{_SOURCE}/{target.number}").bytes
        context = f"vessels.urn:mrn:signalk:uuid:{UUID(bytes=name, version=4)}"  # the only version that it admits
        yield _delta(
            {"": {"name": target.name}} | (values if target.shown else dict.fromkeys(values)), _SOURCE, context
        )

    def receive(self, data: bytes, now: float, utc: datetime) -> Received:
        acknowledged = set(self.receiver.receive(data))
        listed = self.told.by_id.values() if acknowledged else ()
        return Received([one.id for one in listed if (_path(one), self._source(_path(one)), one.id) in acknowledged])

    def _source(self, path: str) -> str:
        return f"{_SOURCE}.{self._generations.get(path, 0)}"


def _path(alert: Alert) -> str:
    """By number and not by id, since the server never forgets a path."""
    first, *rest = alert.kind.split("_")
    return f"{NOTIFICATIONS_PATH}.{first}{''.join(map(str.capitalize, rest))}.{alert.number}"


def _notification(state: str, message: str, *, sound: bool = False) -> dict[str, object]:
    method = [] if state == "normal" else ["visual", "sound"] if sound else ["visual"]
    return {"state": state, "method": method, "message": message}


def _delta(values: Mapping[str, object], source: str = _SOURCE, context: str = "vessels.self") -> bytes:
    """With no timestamp, so that the server's clock judges its age."""
    update = {"$source": source, "values": [{"path": path, "value": value} for path, value in values.items()]}
    return json_line(msgspec.to_builtins({"context": context, "updates": [update]}), b"\r\n")
