"""Debouncing one kind of trouble in one place: confirmation, hysteresis and cooldown."""

from dataclasses import dataclass
from math import inf

from ..targets import Observation
from .table import Kind

_ROUNDING_S = 1e-6
_DOUBT = 0.5  # evidence against weighs less, so that something hovering at a threshold is still raised, once


@dataclass
class Debouncer:
    """Unconfirmed, then active, then cooling down, from where it is confirmed again or forgotten."""

    kind: Kind
    latest: Observation  # the last one that found it present
    first_seen_s: float
    measured_s: float  # when it was last measured, present or not
    active: bool = False
    alert_id: int | None = None
    restored: bool = False  # from before a restart, and not measured since
    _evidence_s: float = 0.0
    _normal_s: float = 0.0
    _present: bool = True
    _ended_s: float = -inf
    _relapsed: bool = False

    def observe(self, observation: Observation, now: float) -> None:
        kind, elapsed_s = self.kind, max(0.0, now - self.measured_s)
        # However long the gap before it, one frame is never more than half of the evidence.
        weight_s = min(elapsed_s, kind.confirm_s / 2)
        if observation.present:
            self._evidence_s = min(self._evidence_s + weight_s, kind.confirm_s)
            self._normal_s, self.latest = 0.0, observation
        else:
            self._evidence_s = max(0.0, self._evidence_s - _DOUBT * weight_s)
            self._normal_s += 0.0 if self._present else min(elapsed_s, kind.clear_s / 2)
        self._present, self.measured_s, self.restored = observation.present, max(now, self.measured_s), False

    def confirmed(self, now: float) -> bool:
        if self.active or not self._present or self._evidence_s < self.kind.confirm_s - _ROUNDING_S:
            return False
        return not self.kind.routine or not self._cooling(now)

    def measured_normal(self) -> bool:
        return self._normal_s >= (self.kind.cooldown_s if self._relapsed else self.kind.clear_s) - _ROUNDING_S

    def forgettable(self, now: float) -> bool:
        """Whether nothing is left of it that a fresh start would not give."""
        faded = self._evidence_s == 0 and self._normal_s >= self.kind.confirm_s
        return not self.active and not self._cooling(now) and (faded or now - self.measured_s > self.kind.lost_s)

    def begin(self, alert_id: int, now: float) -> None:
        # Holding back a relapse would hide a fire. It is raised at once, and kept up for longer instead.
        self.active, self.alert_id, self._relapsed = True, alert_id, self._cooling(now)

    def end(self, now: float) -> None:
        self.active, self.restored, self._present, self._evidence_s, self._ended_s = False, False, False, 0.0, now

    def _cooling(self, now: float) -> bool:
        return now - self._ended_s < self.kind.cooldown_s
