"""The conditions that one camera follows, and which earlier alert a new condition continues."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf

from ..cadence import Cadence
from .alert import Alert
from .contacts import ContactLimit
from .debounce import Debouncer
from .ignore import IgnoreZones

Key = tuple[str, int | None]  # kind and track


@dataclass
class CameraState:
    """What is being watched through one camera, on that camera's clock."""

    name: str
    contacts: ContactLimit
    zones: IgnoreZones
    conditions: dict[Key, Debouncer] = field(default_factory=dict)
    cadence: Cadence = field(default_factory=Cadence)
    interrupted: list[Alert] = field(default_factory=list)  # active before a restart, and not raised again since
    resume_until_s: float = -inf
    time_s: float = 0.0
    frame_index: int | None = None

    def inherit(self, heir: Debouncer, listed: Mapping[int, Alert]) -> bool:
        """Carry an alert over when its place has come back under another track number, instead of raising it twice."""
        box = heir.latest.box
        if heir.active or heir.kind.subject != "temperature" or box is None:
            return False
        for other in self.conditions.values():
            silent = other.kind is heir.kind and other.active and other.measured_s < heir.first_seen_s
            same_place = silent and other.latest.box and box.overlap(other.latest.box)
            # Once acknowledged, it must not stand in for what may be another ship's fire.
            if same_place and not listed[other.alert_id or 0].acknowledged:
                heir.take_over(other, self.time_s)
                return True
        return False

    def resumed(self, heir: Debouncer) -> Alert | None:
        """The alert that a restart interrupted, if this is the only one of its kind or is in its place."""
        seen = heir.latest
        alike = [alert for alert in self.interrupted if alert.kind == seen.kind]
        there = [alert for alert in alike if not (alert.box and seen.box) or alert.box.overlap(seen.box)]
        if self.time_s > self.resume_until_s or not (there or len(alike) == 1):
            return None
        earlier = (there or alike)[0]
        self.interrupted.remove(earlier)
        for other in self.conditions.values():
            if other.alert_id == earlier.id:
                if not other.restored:  # it has been measured again, so this is something else
                    return None
                other.end(-inf)
                other.alert_id = None
        heir.provable = bool(there)
        return earlier
