"""What the page is told, and what it may ask of a run."""

from pathlib import Path
from typing import Annotated, Literal, Protocol

from msgspec import Meta, Struct

from ..alerts import KINDS, Alert, Priority
from ..output.journal import Entry
from ..output.records import Summary
from ..patrol.history import evidence_name
from .picture import Picture

Level = Literal["good", "caution", "warning", "alarm"]
_LEVELS: dict[Priority, Level] = {Priority.ALARM: "alarm", Priority.WARNING: "warning", Priority.CAUTION: "caution"}


class Status(Struct, omit_defaults=True):
    text: str
    level: Level = "good"
    pressing: bool = False  # nobody has acknowledged it
    also: str = ""  # the header's second line


class Row(Struct, kw_only=True):
    """An alert, as a line of a list."""

    key: int  # its id while it can be acknowledged, and its serial in review
    text: str
    level: Level
    when: str  # it was first raised
    note: str
    camera: str
    track: int | None
    evidence: str | None
    active: bool
    can_acknowledge: bool = False


class Scene(Struct):
    """One camera."""

    title: str
    name: str  # in the configuration
    alert: Status | None


class State(Struct, kw_only=True):
    mode: Literal["live", "playing", "finished", "review"]
    status: Status
    scenes: list[Scene] = []
    alerts: list[Row] = []
    health: list[Status]
    journal: list[Row] = []
    server: str = ""  # differs from one start to the next


class Query(Struct, kw_only=True):
    """The part of a review's address after the #."""

    kind: str | None = None  # or a level
    camera: str | None = None
    since: float | None = None
    until: float | None = None
    page: Annotated[int, Meta(ge=1)] | None = None
    alert: int | None = None
    evidence: str | None = None


class Found(Struct, kw_only=True):
    rows: list[Row]
    matching: int
    total: int
    page: int
    pages: int
    chosen: Row | None
    pieces: list[tuple[str, str]]  # the name and the time of all its evidence
    previous: int | None
    next: int | None
    kinds: dict[str, int]
    cameras: list[str]
    dated: bool  # otherwise times are seconds into the footage


class Run(Protocol):
    out: Path | None

    def state(self) -> State: ...

    def picture(self, camera: int) -> Picture | None: ...

    def find(self, query: Query) -> Found | None: ...

    def acknowledge(self, alert_id: int) -> bool: ...


def level_of(alert: Alert) -> Level:
    return _LEVELS[alert.priority]


def row_of(key: int, entry: Entry, when: str, note: str, *, can_acknowledge: bool = False) -> Row:
    return Row(
        key=key,
        text=entry.text,
        level=level_of(entry),
        when=when,
        note=note,
        camera=entry.camera,
        track=entry.track,
        evidence=evidence_name(entry),
        active=entry.active,
        can_acknowledge=can_acknowledge,
    )


def faults(alerts: list[Entry]) -> list[Status]:
    return [Status(one.text, "warning") for one in alerts if one.active and KINDS[one.kind].subject == "health"]


def describe(summary: Summary) -> list[Status]:
    name = f"{summary.camera}: " if summary.camera else ""
    stages = " · ".join(f"{stage}\N{NO-BREAK SPACE}{ms:.1f}" for stage, ms in summary.stage_ms.items())
    pace = f"{name}{summary.fps:.1f} fps on {summary.backend}, {summary.frames} frames, {summary.dropped} dropped"
    return [Status(pace, also=f"ms a frame: {stages}")] if summary.frames else []
