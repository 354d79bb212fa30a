"""A finished run, as the page sees it."""

import contextlib
from collections import deque
from pathlib import Path

import msgspec

from ...common.errors import InputError
from ..alerts import KINDS, Priority
from ..alerts.alert import AlertList
from ..output.evidence import RECORD_NAME
from ..output.folder import SUMMARY_NAME
from ..output.journal import JOURNAL_NAME, Entry, read_journal
from ..output.records import FrameRecord, Summary
from .state import Row, Scene, State, Status, describe, faults, level_of

_MAX_ROWS = 1000  # of cautions, and again of the rest, so that contacts never push an alarm off the page


class FinishedRun:
    """Read once. The journal is a record, so nothing can be acknowledged here."""

    def __init__(self, folder: Path) -> None:
        if not (folder / JOURNAL_NAME).is_file():
            raise InputError(f"{folder} has no {JOURNAL_NAME}. Give the folder that a run had as its --out.")
        self.out: Path | None = folder
        open_alerts, raised = AlertList(), 0
        kept: dict[bool, deque[tuple[int, Entry]]] = {caution: deque(maxlen=_MAX_ROWS) for caution in (True, False)}
        for line, entry in enumerate(read_journal(folder)):
            open_alerts.apply(entry)
            raised += entry.state == "raised" and KINDS[entry.kind].subject == "temperature"
            kept[entry.priority is Priority.CAUTION].append((line, entry))
        entries = [entry for _, entry in sorted([*kept[True], *kept[False]], key=lambda pair: -pair[0])]
        left_open = [alert for alert in open_alerts.by_urgency() if isinstance(alert, Entry)]
        self._state = State(
            live=False,
            status=Status(f"Finished run. Temperature alerts: {raised}", "alarm" if raised else "good"),
            scenes=_most_urgent_scene(folder, entries),
            alerts=[Row(alert, level_of(alert), False) for alert in left_open],
            health=faults(left_open) + [reading for summary in _summaries(folder) for reading in describe(summary)],
            journal=[Row(entry, level_of(entry), False) for entry in entries],
        )

    def state(self) -> State:
        return self._state

    def camera_file(self, camera: int, name: str) -> bytes | None:
        return None

    def acknowledge(self, alert_id: int) -> bool:
        return False


def _most_urgent_scene(folder: Path, entries: list[Entry]) -> list[Scene]:
    for entry in sorted(entries, key=lambda entry: entry.priority):
        if entry.state == "raised" and entry.evidence:
            with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
                record = msgspec.json.decode((folder / entry.evidence / RECORD_NAME).read_bytes(), type=FrameRecord)
                return [Scene(entry.text, entry.evidence, record)]
    return []


def _summaries(folder: Path) -> list[Summary]:
    """The latest of each camera."""
    latest = {}
    for path in (*sorted(folder.glob(f"*/{SUMMARY_NAME}")), folder / SUMMARY_NAME):
        with contextlib.suppress(OSError, msgspec.DecodeError):
            summary = msgspec.json.decode(path.read_bytes(), type=Summary)
            latest[summary.camera] = summary
    return list(latest.values())
