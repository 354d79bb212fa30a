"""What every language spoken on the port has in common."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from ...alerts.alert import Alert, AlertList
from ...alerts.table import Priority
from ...navigation import Navigation
from ...navigation.receiver import Receiver
from ..settings import LinkSettings
from ..target_numbers import Plots, Plotted, TargetNumbers

# Each piece goes out unbroken, and something more urgent may go between two pieces. They are made only as the line
# becomes free, so that they state the present and their sequence numbers are in order.
Pieces = Iterator[bytes]


@dataclass
class Received:
    acknowledged: list[int] = field(default_factory=list)  # alert ids
    replies: list[Pieces] = field(default_factory=list)
    queried: list[Pieces] = field(default_factory=list)  # what the far end asked to hear again


class Protocol(ABC):
    heartbeat_s: float
    repeat_s: float
    receiver: Receiver
    resync = b""  # ends whatever half message the listener may be holding

    def __init__(self, settings: LinkSettings, navigation: Navigation) -> None:
        self.settings, self._clock = settings, navigation.clock
        self.told = AlertList()  # what the far end has been told so far
        self.said_well: bool | None = None
        self.present: Callable[[Alert], Alert] = lambda alert: alert  # brings its bearing and range up to date
        self._last_round = self.told.by_id
        self._numbers = TargetNumbers(*settings.target_numbers)

    @property
    def ready(self) -> bool:
        """Whether what is sent now can get through."""
        return True

    def change(self, alert: Alert) -> Pieces:
        before = self.told.by_id
        self.told.apply(alert)
        yield from self.announce(alert)
        for alert_id in before.keys() - self.told.by_id.keys() - {alert.id}:
            yield from self.dismiss(before[alert_id])

    def dismiss(self, alert: Alert) -> Pieces:
        """It had ended, and has left the list without anyone acknowledging it."""
        return iter(())

    def repeat(self, *, everything: bool, well: bool) -> Pieces:
        """Say again what is active. A listener that may have missed something also gets what ended unacknowledged."""
        last_round, self._last_round = self._last_round, self.told.by_id
        for alert in self.told.by_urgency():
            changed_lately = last_round.get(alert.id) is not alert or self.told.by_id.get(alert.id) is not alert
            if alert.priority is Priority.CAUTION or changed_lately:
                continue
            if everything:
                yield from self.announce(self.present(alert))
            elif alert.active:
                yield from self.remind(self.present(alert))

    def reconnected(self) -> None:
        """Whatever was said until now may not have been heard."""
        self._last_round = self.told.by_id

    def remind(self, alert: Alert) -> Pieces:
        return self.announce(alert)

    def plot(self, plots: Plots, utc: datetime) -> Pieces:
        for target in self._numbers.round(plots, self._clock()):
            yield from self.target(target, utc)

    def target(self, target: Plotted, utc: datetime) -> Pieces:
        return iter(())

    def farewell(self, utc: datetime) -> Pieces:
        yield from self.heartbeat(well=False)
        for target in self._numbers.clear():
            yield from self.target(target, utc)

    def due(self, now: float) -> list[Pieces]:
        """Whatever the protocol's own timers call for."""
        return self.receiver.due(now)

    def show(self, piece: bytes) -> list[str]:
        """A piece as a person would read it."""
        return piece.decode().splitlines()

    @abstractmethod
    def announce(self, alert: Alert) -> Pieces: ...

    @abstractmethod
    def heartbeat(self, *, well: bool) -> Pieces: ...

    @abstractmethod
    def receive(self, data: bytes, now: float, utc: datetime) -> Received: ...


def json_line(value: object, end: bytes = b"\n") -> bytes:
    # Unlike msgspec's, this encoder writes ASCII only: no reader can find a line break inside a text.
    return json.dumps(value, separators=(",", ":")).encode() + end
