"""What the page is told, and what it may ask of a run."""

from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

from ..alerts import KINDS, Alert, Priority
from ..output.journal import Entry
from ..output.records import FrameRecord, Summary

Level = Literal["good", "warning", "alarm"]


class Status(Struct):
    text: str
    level: Level = "good"


class Row(Struct):
    """An alert, as a line of a list."""

    alert: Entry
    level: Level | None
    can_acknowledge: bool


class Scene(Struct):
    title: str
    folder: str  # the address of its snapshot and hull plots
    record: FrameRecord | None
    stale: bool = False
    note: str = ""


class State(Struct):
    live: bool
    status: Status
    scenes: list[Scene]
    alerts: list[Row]
    health: list[Status]
    journal: list[Row]


class Run(Protocol):
    out: Path | None

    def state(self) -> State: ...

    def camera_file(self, camera: int, name: str) -> bytes | None:
        """A camera's newest picture or hull plot, under the name that it would have as evidence."""
        ...

    def acknowledge(self, alert_id: int) -> bool: ...


def level_of(alert: Alert) -> Level | None:
    if alert.priority is Priority.CAUTION:
        return None
    return "alarm" if alert.priority is Priority.ALARM else "warning"


def faults(alerts: list[Entry]) -> list[Status]:
    return [Status(one.text, "warning") for one in alerts if one.active and KINDS[one.kind].subject == "health"]


def describe(summary: Summary) -> list[Status]:
    name = f"{summary.camera}: " if summary.camera else ""
    stages = " · ".join(f"{stage}\N{NO-BREAK SPACE}{ms:.1f}" for stage, ms in summary.stage_ms.items())
    pace = f"{name}{summary.fps:.1f} fps on {summary.backend}, {summary.frames} frames, {summary.dropped} dropped"
    return [Status(pace), Status(f"{name}ms a frame: {stages}")] if summary.frames else []
