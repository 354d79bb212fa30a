"""Giving each alert its id and its alarm number."""

from collections.abc import Mapping
from itertools import cycle, islice

from .alert import MAX_ID, Alert
from .table import KINDS


class Numbering:
    def __init__(self) -> None:
        self._last_id = 0
        self._numbers = {name: cycle(kind.numbers) for name, kind in KINDS.items()}

    def resume_after(self, alert: Alert) -> None:
        if alert.id > self._last_id or self._last_id - alert.id > MAX_ID // 2:  # ids wrap round
            self._last_id = alert.id

    def new(self, kind: str, listed: Mapping[int, Alert]) -> tuple[int, int]:
        """An id and a number that no listed alert has. A number is shared only when its kind has none left."""
        self._last_id = self._last_id % MAX_ID + 1
        while self._last_id in listed:
            self._last_id = self._last_id % MAX_ID + 1
        taken = {alert.number for alert in listed.values()}
        numbers = self._numbers[kind]
        free = next((number for number in islice(numbers, len(KINDS[kind].numbers)) if number not in taken), None)
        return self._last_id, free or next(numbers)
