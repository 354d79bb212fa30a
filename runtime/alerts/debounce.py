"""Debouncing one kind of trouble on one track: confirmation, escalation, hysteresis and cooldown."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from ..cadence import Cadence
from ..targets import Observation
from .escalation import Announced
from .table import Kind

_ROUNDING_S = 1e-6
_DOUBT = 0.5  # evidence against weighs less, so that something hovering at a threshold is still raised, once


class Debouncer:
    """Unconfirmed, then active, then cooling down, from where it is confirmed again or forgotten."""

    def __init__(self, kind: Kind, latest: Observation, now: float, cadence: Cadence) -> None:
        self.kind = kind
        self.latest = latest  # the last one that found it present
        self.news: Observation | None = None  # what the crew has not been told of this frame
        self.first_seen_s = self.measured_s = now  # the latter: when it was last measured, present or not
        self.active = False
        self.alert_id: int | None = None
        self.restored = False  # from before a restart, and not measured since
        self.provable = True  # false if what is measured now may not be what the alert was first about
        self._cadence = cadence
        self._found: Sequence[Observation] = (latest,)
        self._announced = Announced(kind)
        self._evidence_s, self._normal_s = min(latest.seen_s, kind.confirm_s), 0.0
        self._ended_s = -inf
        self._relapsed, self._unraised = False, kind.subject == "temperature"

    def observe(self, found: Sequence[Observation], now: float, *, elsewhere: bool = False) -> None:
        """`found` is where it is present, the strongest first. With none, it was measured and is normal.

        `elsewhere` says that this frame shows its kind of trouble on some track.
        """
        kind, elapsed_s = self.kind, max(0.0, now - self.measured_s)
        if found:
            self._normal_s, self.latest = 0.0, found[0]
        elif not self._found:
            self._normal_s += min(elapsed_s, self._clear_s / 2)
        self.news = self._announced.news(found, elapsed_s) if self.active else next(iter(found), None)
        if self._cadence.sparse and self._unraised:
            # It was in the first frames, before anyone knew how far apart they would be.
            self.news, self._unraised = self.news or (None if elsewhere else self.latest), False
        # However long the gap before it, one frame is no more than half of the evidence, unless all gaps are long.
        enough = self._cadence.sparse or (self._cadence.slow and self._found and elapsed_s > 0)
        weight_s = kind.confirm_s if enough else min(elapsed_s, kind.confirm_s / 2)
        self._evidence_s = min(max(0.0, self._evidence_s + weight_s * (1 if self.news else -_DOUBT)), kind.confirm_s)
        self._found, self.measured_s, self.restored = found, max(now, self.measured_s), False

    def confirmed(self, now: float) -> bool:
        """Whether `news` is to be raised: for the first time, or because it is worse."""
        if self.news is None or self._evidence_s < self.kind.confirm_s - _ROUNDING_S:
            return False
        return not self.kind.routine or not self._cooling(now)

    def measured_normal(self) -> bool:
        return self._normal_s >= self._clear_s - _ROUNDING_S

    def unmeasured(self, now: float) -> bool:
        return now - self.measured_s > self._cadence.span(self.kind.lost_s)

    def forgettable(self, now: float) -> bool:
        """Whether nothing is left of it that a fresh start would not give."""
        faded = self._evidence_s == 0 and self._normal_s >= self.kind.confirm_s
        return not self.active and not self._cooling(now) and (faded or self.unmeasured(now))

    def begin(self, alert_id: int, now: float) -> None:
        if not self.active:
            # Holding back a relapse would hide a fire. It is raised at once, and kept up for longer instead.
            self._relapsed, self._announced = self._cooling(now), Announced(self.kind)
        self._announced.tell(self._found)
        self._unraised = False
        self.active, self.alert_id, self._evidence_s, self._normal_s = True, alert_id, 0.0, 0.0

    def take_over(self, other: "Debouncer", now: float) -> None:
        """Go on with another's alert. The strongest place counts as announced, at the level that it had there."""
        self._announced.tell([replace(other.latest, place=self.latest.place)])
        self.active, self.alert_id, self.provable, self._evidence_s = True, other.alert_id, other.provable, 0.0
        self._unraised = False
        other.end(now)
        other.alert_id = None

    def end(self, now: float) -> None:
        self.active, self.restored, self.provable = False, False, True
        self._found, self._evidence_s, self._ended_s = (), 0.0, now

    @property
    def _clear_s(self) -> float:
        return self.kind.cooldown_s if self._relapsed else self.kind.clear_s

    def _cooling(self, now: float) -> bool:
        return now - self._ended_s < self.kind.cooldown_s
