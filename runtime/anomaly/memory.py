"""Remembering something for as long as it is of use."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from ..cadence import Cadence
from ..frame import Frame

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Memory(Generic[Key, Value]):
    """An entry goes when it has not been kept for `keep_s`, or for a few frames if they take longer."""

    def __init__(self, keep_s: float, cadence: Cadence) -> None:
        self.entries: dict[Key, Value] = {}
        self._kept_s: dict[Key, float] = {}
        self._keep_s, self._cadence, self._now_s = keep_s, cadence, 0.0

    def advance(self, frame: Frame) -> None:
        """Nothing carries over to a still, or across a step back in time."""
        self._now_s, keep_s = frame.time_s, self._cadence.span(self._keep_s)
        for key in [
            key for key, then_s in self._kept_s.items() if frame.still or not 0 <= self._now_s - then_s <= keep_s
        ]:
            del self.entries[key], self._kept_s[key]

    def keep(self, key: Key, make: Callable[[], Value] | None = None) -> Value:
        """The entry, from `make` if there is none. Its time begins anew."""
        if make and key not in self.entries:
            self.entries[key] = make()
        self._kept_s[key] = self._now_s
        return self.entries[key]
