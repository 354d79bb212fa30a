"""What is seen in a frame, as it passes from segmentation through tracking to the temperature checks."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Literal, NamedTuple

import numpy as np

from .arrays import Floats, Mask
from .frame import Frame


class Box(NamedTuple):
    """In source pixels."""

    x: int
    y: int
    w: int
    h: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.h), slice(self.x, self.x + self.w)

    @property
    def length(self) -> int:
        return max(self.w, self.h)

    @property
    def area(self) -> int:
        return self.w * self.h

    def grown(self, across: int, down: int) -> "Box":
        return Box(self.x - across, self.y - down, self.w + 2 * across, self.h + 2 * down)

    def union(self, other: "Box") -> "Box":
        x, y = min(self.x, other.x), min(self.y, other.y)
        return Box(x, y, max(self.x + self.w, other.x + other.w) - x, max(self.y + self.h, other.y + other.h) - y)

    def overlap(self, other: "Box") -> int:
        """The area that the two share."""
        across = min(self.x + self.w, other.x + other.w) - max(self.x, other.x)
        down = min(self.y + self.h, other.y + other.h) - max(self.y, other.y)
        return max(0, across) * max(0, down)

    def iou(self, other: "Box") -> float:
        shared = self.overlap(other)
        return shared / (self.area + other.area - shared)

    def clear_of_edges(self, frame: Frame) -> bool:
        height, width = frame.counts.shape
        return min(self.x, self.y, width - self.x - self.w, height - self.y - self.h) > 0


@dataclass(frozen=True)
class Zone:
    """A stretch of hull that is warmer or colder than it should be."""

    box: Box
    delta_k: float  # negative for a cold zone
    extent: tuple[float, float]  # along the hull, 0..1


@dataclass(frozen=True)
class HullProfile:
    """Temperatures per section along the hull; NaN where a section could not be measured."""

    measured_k: Floats
    predicted_k: Floats


class Importance(IntEnum):
    """The order in which waiting contacts are announced."""

    ROUTINE = 0
    UNNAMED = 1  # a ship that sends no AIS
    MOVING = 2
    URGENT = 3  # near or closing: it never waits


@dataclass(frozen=True)
class Target:
    class_name: str
    box: Box
    score: float
    mask: Mask  # the target's own pixels within its box
    has_hull: bool = False
    track: int = 0  # from 1, once tracked
    crossing: bool = False  # its outline holds another tracked target as well
    afloat: bool = False  # its lower edge is a waterline
    alert: str = "contact"  # the kind that announces it
    instance: bool = False  # its detector tells targets apart itself, so it is never joined to another
    weak: bool = False  # below its class's score: it keeps a track alive, and starts one only if it persists
    age_s: float = 0.0  # since its track began
    predicted: bool = False  # missed in this frame: its last outline, where it should be by now
    velocity_px_s: tuple[float, float] = (0.0, 0.0)  # against the scene; zero unless it clearly moves
    max_c: float | None = None
    hull: Literal["normal", "anomalous", "not_judged"] = "not_judged"
    hull_reason: str | None = None  # why the hull is not judged
    zones: tuple[Zone, ...] = ()
    profile: HullProfile | None = None

    @property
    def has_waterline(self) -> bool:
        """Whether a range follows from its lower edge. Were a swimmer `afloat`, tracking would take it for foam."""
        return self.afloat or self.alert == "person_in_water"

    def joined(self, other: "Target") -> "Target":
        box = self.box.union(other.box)
        mask = np.zeros((box.h, box.w), np.bool_)
        for piece in (self, other):
            mask[piece.box._replace(x=piece.box.x - box.x, y=piece.box.y - box.y).slices] |= piece.mask
        return replace(self, box=box, mask=mask, score=max(self.score, other.score))


@dataclass(frozen=True)
class Observation:
    """One frame's evidence for or against an alert. What was not measured has no observation at all."""

    kind: str  # a row of the alert table
    present: bool  # False means measured, and found normal
    track: int | None = None  # None for the health of the whole camera or system
    box: Box | None = None
    delta_k: float | None = None
    detail: str = ""  # a class name or a cause, for the alert's text
    place: int = 0  # tells apart several places on one track
    size: float = 0.0  # of the place, in a unit that its kind keeps
    at_least: bool = False  # the reading is saturated
    importance: Importance = Importance.ROUTINE
    seen_s: float = 0.0  # for how long it was followed before it was reported, which counts towards raising it
