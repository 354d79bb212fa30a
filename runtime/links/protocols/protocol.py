"""What every language spoken on the port has in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from ...alerts.alert import Alert, AlertList
from ...alerts.table import Priority
from ...navigation import Navigation, Sighting
from ..settings import LinkSettings

# Each piece goes out unbroken, and something more urgent may go between two pieces. They are made only as the line
# becomes free, so that they state the present and their sequence numbers are in order.
Pieces = Iterator[bytes]

Plots = dict[tuple[str, int], tuple[Alert, Sighting]]  # by camera and track, with that target's most urgent alert


@dataclass
class Received:
    acknowledged: list[int] = field(default_factory=list)  # alert ids
    replies: list[Pieces] = field(default_factory=list)
    queried: list[Pieces] = field(default_factory=list)  # what the far end asked to hear again


class Protocol(ABC):
    heartbeat_s: float
    repeat_s: float
    resync = b""  # ends whatever half message the listener may be holding

    def __init__(self, settings: LinkSettings, navigation: Navigation) -> None:
        self.settings = settings
        self.told = AlertList()  # what the far end has been told so far
        self._last_round = self.told.by_id

    def change(self, alert: Alert) -> Pieces:
        self.told.apply(alert)
        yield from self.announce(alert)

    def repeat(self, *, everything: bool, well: bool) -> Pieces:
        """Say again what is active. A listener that may have missed something also gets what ended unacknowledged."""
        last_round, self._last_round = self._last_round, self.told.by_id
        for alert in self.told.by_urgency():
            changed_lately = last_round.get(alert.id) is not alert or self.told.by_id.get(alert.id) is not alert
            if alert.priority is Priority.CAUTION or changed_lately:
                continue
            if everything:
                yield from self.announce(alert)
            elif alert.active:
                yield from self.remind(alert)

    def reconnected(self) -> None:
        """Whatever was said until now may not have been heard."""
        self._last_round = self.told.by_id

    def remind(self, alert: Alert) -> Pieces:
        return self.announce(alert)

    def plot(self, plots: Plots, utc: datetime) -> Pieces:
        return iter(())

    def due(self, now: float) -> list[Pieces]:
        """Whatever the protocol's own timers call for."""
        return []

    def show(self, piece: bytes) -> list[str]:
        """A piece as a person would read it."""
        return piece.decode().splitlines()

    @abstractmethod
    def announce(self, alert: Alert) -> Pieces: ...

    @abstractmethod
    def heartbeat(self, *, well: bool) -> Pieces: ...

    @abstractmethod
    def receive(self, data: bytes, now: float, utc: datetime) -> Received: ...
