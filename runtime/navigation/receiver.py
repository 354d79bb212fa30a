"""What every reader of navigation data has in common."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from .measurement import Instrument, Rank
from .state import Navigation

_MAX_KINDS = 200
_CHECKSUM = re.compile(rb"\*[0-9A-Fa-f]{2}")


class Receiver(ABC):
    """Keeps the navigation readings up to date from one port's bytes. `prefer` names instruments that rank first."""

    def __init__(self, navigation: Navigation, port: str = "", prefer: Collection[str] = ()) -> None:
        self.heard = Counter[str]()  # messages, by kind
        self.arrivals = 0  # of a far end that has missed what we said before
        self._navigation, self._port, self._prefer = navigation, port, prefer

    @abstractmethod
    def receive(self, data: bytes) -> list[Any]:
        """Gives the sound messages that these bytes complete."""

    def due(self, now: float) -> list[Iterator[bytes]]:
        """Requests for data. Most instruments talk unasked."""
        return []

    def fault(self, *, patient: bool = True) -> str | None:
        """Why the far end is of no use, although the port works. A patient caller lets it be silent for a while."""
        return None

    def _count(self, kind: str) -> None:
        if kind in self.heard or len(self.heard) < _MAX_KINDS:
            self.heard[kind] += 1

    def _instrument(self, name: str, rank: Rank = Rank.ORDINARY) -> Instrument:
        preferred = any(name.startswith(one) for one in self._prefer)
        return Instrument(f"{name} on {self._port}" if self._port else name, Rank.PREFERRED if preferred else rank)


class Lines:
    """Cuts a stream into lines, and keeps only the end of one that is too long."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes, self._partial = max_bytes, b""

    def feed(self, data: bytes) -> list[bytes]:
        *lines, partial = re.split(rb"[\r\n]", self._partial + data)
        # A datagram often has no line end, but a checksum or the last brace shows that it is whole.
        whole_json = partial.endswith(b"}") and partial.count(b"{") == partial.count(b"}")
        if whole_json or _CHECKSUM.fullmatch(partial[-3:]):
            lines, partial = [*lines, partial], b""
        self._partial = partial[-self._max_bytes :]
        return [line[-self._max_bytes :] for line in lines if line]
