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


class NavigationInput(Endpoint):
    def __init__(
        self, settings: LinkSettings, navigation: Navigation, mode: Mode = FILE, clock: Clock = time.monotonic
    ) -> None:
        super().__init__(settings, open_protocol(settings, navigation).receiver, mode, clock)

    @property
    def overdue(self) -> bool:
        """Whether a position should have come by now. A port that brings only other things promises none."""
        return bool(self.fault) or (not self.receiver.heard and self._clock() - self._started_s > _FIRST_FIX_S)

    def pump(self) -> None:
        now = self._clock()
        for data in self.port.exchange(now):
            self.receiver.receive(data)
        if self.port.free(now):
            for pieces in self.receiver.due(now):
                for piece in pieces:
                    self.port.begin(piece, now)


def navigation_health(navigation: Navigation, inputs: list[NavigationInput]) -> list[Observation]:
    """A position is missed only where one is known to be expected."""
    if not (navigation.position.ever or any(one.overdue for one in inputs)):
        return []
    detail = " ".join(one.fault for one in inputs if one.fault)
    return [Observation("navigation_lost", navigation.position.get() is None, detail=detail)]
