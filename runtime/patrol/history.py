"""A journal's changes, gathered into one story for each alert."""

from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from ...common.errors import InputError
from ..output.journal import JOURNAL_NAME, Entry, read_journal
from ..output.storage import EVIDENCE, FOLDER_NAME

_RESTARTED = "BEFORE RESTART "  # the first release's only mark on an alert that it announced again


@dataclass
class Story:
    serial: int  # its place in the journal, which unlike an id is never used twice
    changes: list[Entry]

    @property
    def first(self) -> Entry:
        return self.changes[0]

    @property
    def last(self) -> Entry:
        return self.changes[-1]

    @property
    def time_s(self) -> float:
        return clock_s(self.first.utc, self.first.time_s)

    @property
    def live(self) -> bool:
        return self.first.live

    @property
    def fullest(self) -> Entry:
        """The change that says most about it: the last before its end, which may have a name or a worse reading."""
        told = (one for one in reversed(self.changes) if one.active and _RESTARTED not in one.text)
        return next(told, self.first)

    @property
    def evidence(self) -> dict[str, Entry]:
        """The name of each folder of its evidence, with the change that it shows."""
        pieces: dict[str, Entry] = {}
        for change in self.changes:
            if name := evidence_name(change):
                pieces.setdefault(name, change)
        return pieces

    @property
    def outcome(self) -> str:
        acknowledged = next((one for one in reversed(self.changes) if one.state == "acknowledged"), None)
        words = [f"acknowledged {_later(acknowledged, self.first)}"] if acknowledged else []
        if self.last.needs_acknowledgement and not self.last.still:
            words = [*words, "then raised again"] if words else ["not acknowledged"]
        if ended := self.ending:
            words.append(f"{ended.state} {_later(ended, self.first)}")
        return ", ".join(words)

    @property
    def ending(self) -> Entry | None:
        ended = None
        for change in self.changes:
            ended = None if change.active else ended or change
        return ended


def read_stories(folder: Path) -> list[Story]:
    """Oldest first. Neither a restart nor running the same footage again adds a story."""
    if not (folder / JOURNAL_NAME).is_file():
        raise InputError(f"{folder} has no {JOURNAL_NAME}. Give the folder that a run had as its --out.")
    stories: dict[object, Story] = {}
    latest: dict[tuple[int, str, bool], Story] = {}
    for entry in read_journal(folder):
        key = entry.id, entry.kind, entry.replayed
        story = latest.get(key)
        if story and _continues(story.last, entry):
            story.changes.append(entry)
        else:
            same = entry.id, entry.text, entry.file, entry.frame, entry.time_s, entry.utc, entry.box
            latest[key] = story = stories.setdefault(same, Story(len(stories) + 1, []))
            story.changes = [entry]
    return list(stories.values())


def evidence_name(entry: Entry) -> str | None:
    parent, _, name = (entry.evidence or "").partition("/")
    return name if parent == EVIDENCE and FOLDER_NAME.fullmatch(name) else None


def clock_s(utc: datetime | None, time_s: float) -> float:
    """Seconds since 1970, or since the start of footage that has no date."""
    return time_s if utc is None else _in_utc(utc).timestamp()


def when(utc: datetime | None, time_s: float, file: str | None = None) -> str:
    if utc:
        return f"{_in_utc(utc).isoformat(' ')[:19]} UTC" + (f", {file}" if file else "")
    return file or f"{time_s:.1f} s"


def time_of(entry: Entry) -> str:
    return when(entry.utc, entry.time_s, entry.file if entry.still else None)


def _in_utc(utc: datetime) -> datetime:
    return utc.astimezone(timezone.utc) if utc.tzinfo else utc.replace(tzinfo=timezone.utc)


def _later(entry: Entry, first: Entry) -> str:
    """Without the date, if that is the same."""
    text = time_of(entry)
    return f"at {text[11:19] if entry.utc and text[:10] == time_of(first)[:10] else text}"


def _continues(earlier: Entry, entry: Entry) -> bool:
    if entry.state != "raised":
        return True
    if entry.first_time_s is not None:
        return (entry.first_time_s, entry.first_utc) != (entry.time_s, entry.utc)
    came_back = not earlier.active and earlier.needs_acknowledgement and entry.time_s > earlier.time_s
    return came_back or _RESTARTED in entry.text
