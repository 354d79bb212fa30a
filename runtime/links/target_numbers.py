"""The numbers under which a plotter knows our targets."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..alerts import KINDS, Alert
from ..navigation import Sighting

TrackKey = tuple[str, int]  # camera and track
Plots = dict[TrackKey, tuple[Alert, Sighting]]  # with that target's most urgent alert, the most urgent first

_GRACE_S = 3.0  # a range that is missing for one round does not remove the target


@dataclass
class Plotted:
    number: int
    name: str
    sighting: Sighting
    seen_s: float
    shown: bool = True


class TargetNumbers:
    """A track keeps its number, and gets it back after a gap unless all the others have been used since."""

    def __init__(self, first: int, last: int) -> None:
        self._unused = list(range(last, first - 1, -1))
        self._capacity = len(self._unused)
        self._targets: dict[TrackKey, Plotted] = {}  # the longest unsent first

    def round(self, plots: Plots, now: float) -> Iterator[Plotted]:
        """What to send now: targets to remove, then those to show. With too few numbers, the most urgent have them."""
        ranked = sorted(plots, key=lambda key: (_rank(*plots[key]), key not in self._targets))
        chosen = set(ranked[: self._capacity])
        for key in chosen & self._targets.keys():
            self._targets[key].seen_s = now
        for target in list(self._targets.values()):
            if target.shown and now - target.seen_s > _GRACE_S:
                target.shown = False
                yield target
        # A slow line does not get through them all in a round: alarms go every time, and the rest take turns.
        turn = {key: place for place, key in enumerate(self._targets)}
        for key in sorted(ranked[: self._capacity], key=lambda key: (plots[key][0].priority, turn.get(key, -1))):
            if key in self._targets:
                number = self._targets.pop(key).number
            elif self._unused:
                number = self._unused.pop()
            else:
                old = self._targets.pop(min(self._targets.keys() - chosen, key=lambda key: self._targets[key].seen_s))
                number = old.number
                if old.shown:
                    self._unused.append(number)  # not lost if the round is cut short here
                    old.shown = False
                    yield old
                    self._unused.pop()
            self._targets[key] = Plotted(number, _name(*plots[key]), plots[key][1], now)
            yield self._targets[key]

    def clear(self) -> Iterator[Plotted]:
        return self.round({}, float("inf"))


def _rank(alert: Alert, sighting: Sighting) -> tuple[int, bool, bool]:
    return alert.priority, not sighting.no_ais, sighting.ais is not None


def _name(alert: Alert, sighting: Sighting) -> str:
    kind = KINDS[alert.kind]
    if kind.routine and sighting.ais:
        return sighting.ais.name or str(sighting.ais.mmsi)
    return f"{'NO AIS' if kind.routine and sighting.no_ais else kind.title.split()[0]} T{alert.track:02d}"
