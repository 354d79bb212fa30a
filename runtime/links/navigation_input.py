"""A port that only brings position and heading, and noticing when no port does."""

import time
from typing import TYPE_CHECKING

from ..mode import FILE, Mode
from ..navigation import Navigation
from ..navigation.nmea import NmeaReceiver
from ..navigation.state import Clock
from ..targets import Observation
from .endpoint import Endpoint
from .port import Port
from .settings import USUAL_BAUD, LinkSettings

if TYPE_CHECKING:
    from ..navigation.mavlink import MavlinkReceiver

_FIRST_FIX_S = 30.0


class NavigationInput(Endpoint):
    def __init__(
        self, settings: LinkSettings, navigation: Navigation, mode: Mode = FILE, clock: Clock = time.monotonic
    ) -> None:
        baud = settings.navigation_baud or USUAL_BAUD[settings.navigation_protocol]
        super().__init__(Port(settings.navigation_port or "", baud), mode, clock)
        self._receiver: NmeaReceiver | MavlinkReceiver = NmeaReceiver(navigation)
        if settings.navigation_protocol == "mavlink":
            from ..navigation import mavlink

            self._receiver = mavlink.MavlinkReceiver(navigation, settings.system_id)

    @property
    def overdue(self) -> bool:
        return bool(self.port.fault) or self._clock() - self._started_s > _FIRST_FIX_S

    def pump(self) -> None:
        now = self._clock()
        self._receiver.receive(self.port.exchange(now))
        if not self.port.busy:
            self.port.begin(b"".join(piece for pieces in self._receiver.due(now) for piece in pieces), now)


def navigation_health(navigation: Navigation, inputs: list[NavigationInput]) -> list[Observation]:
    """A position is missed only where one is known to be expected."""
    if not (navigation.position.ever or any(one.overdue for one in inputs)):
        return []
    detail = " ".join(one.port.fault for one in inputs if one.port.fault)
    return [Observation("navigation_lost", navigation.position.get() is None, detail=detail)]
