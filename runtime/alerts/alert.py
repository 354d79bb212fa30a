"""One change of one alert, and the list that such changes add up to."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from ..navigation import Position, Sighting
from ..targets import Box
from .table import KINDS, Priority

State = Literal["raised", "acknowledged", "updated", "cleared", "lost"]

MAX_ID = 999_999  # the most that ALF's instance field holds
_ENDED_PER_KIND = 5  # where nobody ever acknowledges, the list must not grow for ever


class Alert(Struct, frozen=True, kw_only=True):
    """A line of alerts.jsonl."""

    version: Literal[1] = 1
    id: int  # the same through all changes of one alert
    number: int  # its alarm number in ALR and ACK
    kind: str
    state: State  # what just happened
    active: bool = True  # whether its condition still holds
    acknowledged: bool = False
    still: bool = False  # from a still: raised once, and never followed up
    camera: str = ""
    frame: int | None = None
    file: str | None = None
    time_s: float = 0.0
    utc: datetime | None = None
    track: int | None = None
    box: Box | None = None
    delta_k: float | None = None
    text: str
    own_position: Position | None = None
    sighting: Sighting | None = None

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"{self.kind!r} is not a kind of alert")

    @property
    def priority(self) -> Priority:
        return KINDS[self.kind].priority

    @property
    def needs_acknowledgement(self) -> bool:
        return not self.acknowledged and self.priority is not Priority.CAUTION


class AlertList:
    """The latest change of each alert that is active, or that ended with nobody having acknowledged it."""

    def __init__(self) -> None:
        self.by_id: dict[int, Alert] = {}  # replaced and never changed, so that any thread may read it

    def apply(self, alert: Alert) -> None:
        if alert.still:
            return
        listed = {other.id: other for other in self.by_id.values() if other.id != alert.id}
        if alert.active or alert.needs_acknowledgement:
            listed[alert.id] = alert
        ended = [other for other in listed.values() if other.kind == alert.kind and not other.active]
        for oldest in ended[:-_ENDED_PER_KIND]:
            del listed[oldest.id]
        self.by_id = listed

    def by_urgency(self) -> list[Alert]:
        return sorted(self.by_id.values(), key=_urgency)


def _urgency(alert: Alert) -> tuple[int, ...]:
    """Among equals, a ship that sends no AIS comes first, and one that is named comes last."""
    sighting = alert.sighting or Sighting()
    return alert.priority, not alert.active, alert.acknowledged, not sighting.no_ais, sighting.ais is not None
