"""A finished run, as the page sees it."""

import contextlib
from collections import Counter
from math import ceil, inf
from pathlib import Path

import msgspec
from msgspec import structs

from ..output.folder import SUMMARY_NAME
from ..output.records import Summary
from ..patrol.history import Story, read_stories, time_of
from .picture import Picture
from .state import Found, Query, Row, State, Status, describe, faults, level_of, row_of

_PAGE_ROWS = 50


class FinishedRun:
    """Read once. The journal is a record, so nothing can be acknowledged here."""

    def __init__(self, folder: Path) -> None:
        self.out: Path | None = folder
        self._stories = read_stories(folder)
        self._facets = [(one.first.kind, level_of(one.first), one.first.camera, one.time_s) for one in self._stories]
        self._kinds = dict(Counter(kind for kind, *_ in self._facets))
        self._cameras = sorted({camera for _, _, camera, _ in self._facets} - {""})
        self._dated = any(story.first.utc for story in self._stories)
        levels = Counter(level for _, level, *_ in self._facets)
        counts = [f"{levels[level]:,} {level}{'s' * (levels[level] != 1)}" for level in ("alarm", "warning", "caution")]
        self._state = State(
            mode="review",
            status=Status("Review of a finished run", "caution", also=", ".join(counts)),
            health=faults(list({(one.first.kind, one.first.camera): one.last for one in self._stories}.values()))
            + [reading for summary in _summaries(folder) for reading in describe(summary)],
        )

    def state(self) -> State:
        return self._state

    def picture(self, camera: int) -> Picture | None:
        return None

    def find(self, query: Query) -> Found:
        since_s, until_s = (-inf if query.since is None else query.since), (inf if query.until is None else query.until)
        matching = [
            story
            for story, (kind, level, camera, time_s) in zip(self._stories, self._facets, strict=True)
            if query.kind in (None, kind, level) and query.camera in (None, camera) and since_s <= time_s <= until_s
        ]
        chosen = self._chosen(query, matching)
        at = next((index for index, story in enumerate(matching) if story is chosen), None)
        pages = max(1, ceil(len(matching) / _PAGE_ROWS))
        page = min(query.page or (at or 0) // _PAGE_ROWS + 1, pages)
        pieces = chosen.evidence if chosen else {}
        row = _row(chosen) if chosen else None
        if row and query.evidence in pieces:
            row = structs.replace(row, evidence=query.evidence, track=pieces[query.evidence].track)
        return Found(
            rows=[_row(story) for story in matching[(page - 1) * _PAGE_ROWS : page * _PAGE_ROWS]],
            matching=len(matching),
            total=len(self._stories),
            page=page,
            pages=pages,
            chosen=row,
            pieces=[(name, time_of(change)) for name, change in pieces.items()],
            previous=matching[at - 1].serial if at else None,
            next=matching[at + 1].serial if at is not None and at + 1 < len(matching) else None,
            kinds=self._kinds,
            cameras=self._cameras,
            dated=self._dated,
        )

    def acknowledge(self, alert_id: int) -> bool:
        return False

    def _chosen(self, query: Query, matching: list[Story]) -> Story | None:
        """The one that the address names, or else the most urgent."""
        if query.alert is not None:
            return self._stories[query.alert - 1] if 0 < query.alert <= len(self._stories) else None
        if query.evidence:
            matching = [story for story in self._stories if query.evidence in story.evidence]
        return min(matching, key=lambda story: story.first.priority, default=None)


def _row(story: Story) -> Row:
    shown = next(iter(story.evidence.values()), story.first)
    entry = structs.replace(story.fullest, evidence=shown.evidence, track=shown.track, active=True)
    return row_of(story.serial, entry, time_of(story.first), story.outcome)


def _summaries(folder: Path) -> list[Summary]:
    """The latest of each camera."""
    latest = {}
    for path in (*sorted(folder.glob(f"*/{SUMMARY_NAME}")), folder / SUMMARY_NAME):
        with contextlib.suppress(OSError, msgspec.DecodeError):
            summary = msgspec.json.decode(path.read_bytes(), type=Summary)
            latest[summary.camera] = summary
    return list(latest.values())
