"""Every kind of alert, and how it behaves."""

from dataclasses import dataclass
from enum import IntEnum
from math import inf
from typing import Literal


class Priority(IntEnum):
    """Most urgent first. A caution needs no acknowledgement and is never repeated."""

    ALARM = 0
    WARNING = 1
    CAUTION = 2


@dataclass(frozen=True)
class Kind:
    title: str  # at most 16 characters, as bridges show it
    priority: Priority
    subject: Literal["temperature", "target", "health"]
    numbers: range  # ALR has no field for an instance, so alerts of one kind take turns through these
    confirm_s: float  # of evidence, to raise it
    clear_s: float  # of being measured normal, to clear it
    lost_s: float  # of not being measured, to end it as lost
    cooldown_s: float  # after its end: a contact is not announced again, and anything else is slower to clear again
    blinds: bool = False  # while it is active, silence does not mean that all is well
    worse_k: float = 0  # the least gain that raises it again while it is active; 0 if it is never raised again

    @property
    def routine(self) -> bool:
        """It is rate limited, is not announced again while it cools down, and its evidence is the first to go."""
        return self.subject == "target" and self.priority is Priority.CAUTION


def _temperature(title: str, priority: Priority, first: int, worse_k: float) -> Kind:
    numbers = range(first, first + 100)
    return Kind(title, priority, "temperature", numbers, 1.0, clear_s=5, lost_s=5, cooldown_s=30, worse_k=worse_k)


def _target(title: str, priority: Priority, numbers: range, clear_s: float = inf) -> Kind:
    return Kind(title, priority, "target", numbers, 0.5, clear_s, lost_s=5, cooldown_s=60)


def _health(title: str, priority: Priority, first: int, count: int = 20, *, blinds: bool = False) -> Kind:
    return Kind(title, priority, "health", range(first, first + count), 0, 2, lost_s=inf, cooldown_s=30, blinds=blinds)


KINDS = {
    "over_temperature": _temperature("OVER TEMPERATURE", Priority.ALARM, 100, worse_k=50),
    "hot_zone": _temperature("HOT HULL", Priority.ALARM, 200, worse_k=8),
    "rising": _temperature("HEATING UP", Priority.WARNING, 300, worse_k=30),
    "cold_zone": _temperature("COLD HULL", Priority.WARNING, 400, worse_k=8),
    "contact": _target("CONTACT", Priority.CAUTION, range(500, 700)),
    "target_alarm": _target("TARGET ALARM", Priority.ALARM, range(70, 85)),
    "target_warning": _target("TARGET WARNING", Priority.WARNING, range(85, 100)),
    "person_in_water": _target("PERSON IN WATER", Priority.ALARM, range(1, 20)),
    "closing": _target("CLOSING", Priority.WARNING, range(20, 40), clear_s=5),
    "camera_lost": _health("NO CAMERA", Priority.WARNING, 700, blinds=True),
    "camera_frozen": _health("CAMERA FROZEN", Priority.WARNING, 720, blinds=True),
    "camera_blinded": _health("CAMERA BLINDED", Priority.WARNING, 740, blinds=True),
    "engine_failed": _health("DETECTOR FAILED", Priority.WARNING, 760, blinds=True),  # to a crew, "engine" is theirs
    "stage_hung": _health("WATCH STALLED", Priority.WARNING, 780, blinds=True),
    "frame_rate_low": _health("LOW FRAME RATE", Priority.WARNING, 800),
    "no_temperatures": _health("NO TEMPERATURES", Priority.WARNING, 820),
    "board_hot": _health("COMPUTER HOT", Priority.WARNING, 840),
    "disk_full": _health("STORAGE FAULT", Priority.WARNING, 860),
    "evidence_dropped": _health("EVIDENCE DROPPED", Priority.CAUTION, 880),
    "clock_stepped": _health("CLOCK STEPPED", Priority.CAUTION, 900),
    "port_lost": _health("NO ALERT PORT", Priority.WARNING, 920),
    "navigation_lost": _health("NO POSITION", Priority.CAUTION, 940),
    "temperatures_wrong": _health("BAD TEMPERATURES", Priority.WARNING, 960, 5, blinds=True),
    "limit_unreachable": _health("LIMIT TOO HIGH", Priority.WARNING, 965, 5, blinds=True),
    "ignore_zones_off": _health("IGNORE ZONES OFF", Priority.WARNING, 970, 5, blinds=True),
    "input_missing": _health("INPUT MISSING", Priority.CAUTION, 975, 15),
    "contacts_withheld": _health("CONTACTS WAITING", Priority.CAUTION, 990, 5),
    "test": _health("TEST ALERT", Priority.WARNING, 995, 5),
}
