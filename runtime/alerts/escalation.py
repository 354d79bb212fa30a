"""Noticing that an active alert has become worse than what the crew was told."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..targets import Observation
from .table import Kind

_HOTTER_SHARE = 1 / 3
_LARGER_TIMES = 2.0


@dataclass
class _Told:
    observation: Observation
    better_s: float = 0.0  # for how long the place has been clearly better than that


class Announced:
    """What was last said about each place of one alert."""

    def __init__(self, kind: Kind) -> None:
        self._kind = kind
        self._places: dict[int, _Told] = {}

    def tell(self, found: Sequence[Observation]) -> None:
        self._places |= {one.place: _Told(one) for one in found}

    def news(self, found: Sequence[Observation], elapsed_s: float) -> Observation | None:
        """The first that is a new place, or clearly hotter or larger than it was announced."""
        news = None
        for one in found if self._kind.worse_k else ():
            told = self._places.get(one.place)
            if told is None or self._worse(one, told.observation):
                news = news or one
                continue
            # A fire that dies down and flares up again is news too.
            told.better_s = told.better_s + elapsed_s if self._worse(told.observation, one) else 0.0
            if told.better_s > self._kind.clear_s:
                self.tell([one])
        return news

    def _worse(self, one: Observation, other: Observation) -> bool:
        one_k, other_k = abs(one.delta_k or 0), abs(other.delta_k or 0)
        hotter = one_k - other_k >= max(self._kind.worse_k, _HOTTER_SHARE * other_k)
        return hotter or 0 < _LARGER_TIMES * other.size <= one.size
