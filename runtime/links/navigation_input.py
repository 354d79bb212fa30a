"""A port that only brings navigation, and noticing when no port does."""

import time

from ..mode import FILE, Mode
from ..navigation import Navigation
from ..navigation.state import Clock
from ..targets import Observation
from .endpoint import Endpoint
from .protocols import open_protocol
from .settings import LinkSettings

_FIRST_FIX_S = 30.0
_POSITION_SOURCES = "RMC", "GGA", "GLL", "GNS", "HEARTBEAT"
_FIRST_INSTANCE = 100  # of input_missing; the lower ones are a camera's


class NavigationInput(Endpoint):
    def __init__(
        self, settings: LinkSettings, navigation: Navigation, mode: Mode = FILE, clock: Clock = time.monotonic
    ) -> None:
        super().__init__(settings, open_protocol(settings, navigation).receiver, mode, clock)

    @property
    def overdue(self) -> bool:
        """Whether a position should have come by now. A port that brings only a compass or AIS promises none."""
        heard = list(self.receiver.heard)
        promised = not heard or any(kind.endswith(_POSITION_SOURCES) for kind in heard)
        return bool(self.fault) or (promised and self._clock() - self._started_s > _FIRST_FIX_S)

    def pump(self) -> None:
        now = self._clock()
        for data in self.port.exchange(now):
            self.receiver.receive(data)
        if self.port.free(now):
            for pieces in self.receiver.due(now):
                for piece in pieces:
                    self.port.begin(piece, now)


def navigation_health(navigation: Navigation, inputs: list[NavigationInput]) -> list[Observation]:
    """A position is missed only where one is known to be expected. Each faulty port is named once."""
    if not (navigation.position.ever or inputs):
        return []
    expected = navigation.position.ever or any(one.overdue for one in inputs)
    lost, faults = expected and navigation.position.get() is None, [one.fault or "" for one in inputs]
    return [Observation("navigation_lost", lost, detail=" ".join(filter(None, faults)))] + [
        Observation("input_missing", bool(fault) and not lost, number, detail=fault)
        for number, fault in enumerate(faults, _FIRST_INSTANCE)
    ]
