"""The vessels that AIS reports around us."""

import threading
from dataclasses import dataclass, replace
from math import cos, inf, radians, sin
from typing import Any

from .geometry import METRES_PER_MILE, Position
from .measurement import Clock

M_S_PER_KNOT = METRES_PER_MILE / 3600
UNDER_WAY_M_S = 1.5  # any slower, and a vessel may report only every 3 minutes
MAX_VESSELS = 2000  # the busiest straits have about half as many in radio range
_FRESH_S = 60.0  # with no message for this long, the receiver itself may have failed
_FILLING_S, _FILLED_AFTER_S = 190.0, 30.0
_FORGET_S = 600.0  # a moored vessel reports every 3 minutes, and some reports are lost


def velocity(speed_m_s: float, course_deg: float) -> tuple[float, float]:
    """North and east."""
    return speed_m_s * cos(radians(course_deg)), speed_m_s * sin(radians(course_deg))


@dataclass(frozen=True)
class Vessel:
    mmsi: int
    name: str | None = None
    length_m: float | None = None
    position: Position | None = None
    speed_m_s: float | None = None
    course_deg: float | None = None
    reported_s: float = -inf  # when the position came

    @property
    def velocity(self) -> tuple[float, float] | None:
        """A vessel at rest often gives no course."""
        if self.speed_m_s is None or (self.course_deg is None and self.speed_m_s > 0.5):
            return None
        return velocity(self.speed_m_s, self.course_deg or 0.0)


class Traffic:
    """Any thread may write or read."""

    def __init__(self, clock: Clock) -> None:
        self.own_mmsi: int | None = None
        self._clock, self._lock = clock, threading.Lock()
        self._vessels: dict[int, Vessel] = {}  # the longest unheard first
        self._heard_s = self._listening_from_s = self._found_moored_s = -inf

    @property
    def ever(self) -> bool:
        return self._heard_s > -inf

    @property
    def fresh(self) -> bool:
        return self._clock() - self._heard_s <= _FRESH_S

    @property
    def filling(self) -> bool:
        """Whether moored vessels are still turning up after a start, so that others are probably yet to be heard."""
        now = self._clock()
        return now - self._listening_from_s < _FILLING_S and now - self._found_moored_s < _FILLED_AFTER_S

    def heard(self) -> None:
        """Any AIS message shows that the receiver works."""
        if not self.fresh:
            self._listening_from_s = self._clock()
        self._heard_s = self._clock()

    def report(self, mmsi: int, **values: Any) -> None:
        """Give some fields of a `Vessel`. The name and the position come in different messages."""
        if "position" in values:
            self.heard()
            values["reported_s"] = self._clock()
        if "name" in values:
            values["name"] = " ".join("".join(filter(str.isprintable, values["name"][:40])).split()) or None
        with self._lock:
            before = self._vessels.pop(mmsi, Vessel(mmsi))
            vessel = self._vessels[mmsi] = replace(before, **values)
            if vessel.position and not before.position and (vessel.speed_m_s or 0) < UNDER_WAY_M_S:
                self._found_moored_s = self._clock()
            if len(self._vessels) > MAX_VESSELS:
                del self._vessels[next(iter(self._vessels))]

    def vessels(self) -> list[Vessel]:
        """Those whose position is known."""
        oldest_s = self._clock() - _FORGET_S
        with self._lock:
            return [one for one in self._vessels.values() if one.reported_s >= oldest_s and one.mmsi != self.own_mmsi]
