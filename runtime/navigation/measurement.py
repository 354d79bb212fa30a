"""One quantity as one instrument gives it, with the others standing by."""

import logging
import threading
from collections.abc import Callable
from enum import IntEnum, auto
from math import inf
from typing import Generic, NamedTuple, TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")
Clock = Callable[[], float]

_HISTORY = 32  # enough to reach back to the moment a frame was taken
_MAX_FAIL_OVER_S = 30.0
_PROBATION_S = 60.0  # so that an instrument with a loose wire does not come and go
_MAX_SPARES = 8


class Rank(IntEnum):
    """Best first."""

    PREFERRED = auto()  # by the configuration
    GYRO = auto()
    ORDINARY = auto()
    MAGNETIC = auto()
    SECOND_HAND = auto()  # passed on by an instrument that is made for something else


class Instrument(NamedTuple):
    name: str = ""
    rank: Rank = Rank.ORDINARY


_UNNAMED = Instrument()


class Measurement(Generic[T]):
    """Recent values, all from one instrument. Any thread may write or read."""

    def __init__(self, clock: Clock, fresh_s: float, name: str = "") -> None:
        self.name, self.instrument = name, _UNNAMED
        self.spares: dict[str, T] = {}  # the last value of each instrument that is not in use
        self._clock, self._fresh_s = clock, fresh_s
        self._history: tuple[tuple[float, T], ...] = ()
        self._lock = threading.Lock()
        self._failed, self._failed_s, self._announced_s = "", -inf, -inf

    def set(
        self, value: T, instrument: Instrument = _UNNAMED, possible: Callable[[T, T, float], bool] | None = None
    ) -> None:
        """`possible` says whether the quantity can go from one value to the next in so many seconds."""
        with self._lock:
            now, history = self._clock(), self._history
            silent_s = now - history[-1][0] if history else inf
            if instrument.name != self.instrument.name:
                if not self._hand_over(instrument, now, silent_s):
                    if instrument.name in self.spares or len(self.spares) < _MAX_SPARES:
                        self.spares = self.spares | {instrument.name: value}
                    return
                history = ()
            elif possible and silent_s <= self._fresh_s and not possible(history[-1][1], value, silent_s):
                return
            # Values that arrive in one read cannot be told apart in time, so the last stands for them all.
            self._history = (*(old for old in history[-_HISTORY:] if now - old[0] > 0.005), (now, value))

    @property
    def ever(self) -> bool:
        return bool(self._history)

    @property
    def latest(self) -> T | None:
        """However old."""
        return next((value for _, value in self._history[-1:]), None)

    def nearest(self, age_s: float = 0.0) -> list[tuple[float, T]]:
        """(Seconds since it came, value) around the moment `age_s` ago, nearest first; empty if none is fresh."""
        moment = self._clock() - age_s
        samples = sorted(((moment - at, value) for at, value in self._history), key=lambda sample: abs(sample[0]))
        return samples if samples and abs(samples[0][0]) <= self._fresh_s else []

    def get(self, age_s: float = 0.0) -> T | None:
        return next((value for _, value in self.nearest(age_s)), None)

    def _hand_over(self, new: Instrument, now: float, silent_s: float) -> bool:
        old, failed = self.instrument, silent_s > min(self._fresh_s, _MAX_FAIL_OVER_S)
        on_probation = new.name == self._failed and now - self._failed_s < _PROBATION_S
        if not failed and (new.rank >= old.rank or on_probation):
            return False
        if failed:
            self._failed, self._failed_s = old.name, now
        # Two slow instruments take turns, and must not fill the log.
        if self.name and new.name and not (failed and now - self._announced_s < _PROBATION_S):
            if failed and old.name:
                self._announced_s = now
                log.warning("The %s now comes from %s, since %s has stopped.", self.name, new.name, old.name)
            else:
                log.info("The %s comes from %s.", self.name, new.name)
        self.instrument = new
        self.spares = {name: value for name, value in self.spares.items() if name != new.name}
        return True
