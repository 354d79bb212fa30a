"""The limit on how many contacts one camera announces."""

from math import inf

from ..targets import Importance, Observation

_ADVANCE = 3  # moving contacts may take this many turns early, which the others then wait for
_WAITING_S = 1.0  # a contact still waits if it was refused this recently


class ContactLimit:
    """Up to a minute's worth go out at once, and the rest wait their turn. Ask for the most important first."""

    def __init__(self, per_minute: int) -> None:
        self._turn_s = 60 / per_minute if per_minute else inf
        self._paid_s = -inf  # each contact announced costs its share of a minute
        self._refused_s: dict[int | None, float] = {}

    def admit(self, contact: Observation, now: float) -> bool:
        if contact.importance < Importance.URGENT:
            paid_s = max(self._paid_s, now - 60) + self._turn_s
            if paid_s > now + 1e-6 + _ADVANCE * self._turn_s * (contact.importance is Importance.MOVING):
                self._refused_s[contact.track] = now
                return False
            self._paid_s = paid_s
        self._refused_s.pop(contact.track, None)
        return True

    def withheld(self, now: float) -> int:
        """How many contacts are in sight and not yet announced."""
        self._refused_s = {track: at_s for track, at_s in self._refused_s.items() if now - at_s <= _WAITING_S}
        return len(self._refused_s)
