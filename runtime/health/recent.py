"""Turning a momentary event into a condition that can be raised and cleared."""

import time
from math import inf

from ..targets import Observation


class Recent:
    """Remembers the latest trouble for a while. Any thread may use it."""

    def __init__(self, hold_s: float) -> None:
        self._hold_s = hold_s
        self._latest = -inf, ""

    def note(self, trouble: str) -> None:
        self._latest = time.monotonic(), trouble

    @property
    def trouble(self) -> str | None:
        noted_s, trouble = self._latest
        return trouble if time.monotonic() - noted_s < self._hold_s else None

    @property
    def ever(self) -> str | None:
        return self._latest[1] or None

    def observation(self, kind: str) -> Observation:
        trouble = self.trouble
        return Observation(kind, trouble is not None, detail=trouble or "")
