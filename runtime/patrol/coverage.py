"""When a run was watching and when it was not, from its logbook or else from its frames."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from math import inf
from pathlib import Path
from typing import NamedTuple

from msgspec import UNSET, Struct

from ..alerts import KINDS
from ..navigation import Position
from ..output.journal import read_lines
from ..output.logbook import LINE_S, LOGBOOK_NAME, UNWATCHED_AFTER_S, Stretch
from ..output.run_files import FRAMES_NAME
from ..output.storage import numbered_folders
from .history import Story, clock_s

_SHORTEST_GAP_S = 1.0  # the logbook is kept twice a second
_NO_FRAMES, _NOT_RUNNING = "no frames were judged", "thermwatch was not running"


class Span(NamedTuple):
    start_s: float
    end_s: float
    camera: str
    cause: str | None  # why it was not watched
    position: Position | None = None


@dataclass(frozen=True)
class Coverage:
    """Times are in seconds since 1970 if `dated`, and else since the start of the footage."""

    live: bool
    dated: bool
    start_s: float
    end_s: float
    watched_s: dict[str, float]  # by camera
    gaps: list[Span]
    fixes: list[tuple[float, Position]]


class _Frame(Struct):
    """As much of a line of frames.jsonl as is needed here."""

    camera: str
    time_s: float
    utc: datetime | None = None
    own_position: Position | None = None
    fault: str | None = None
    horizon: object = UNSET  # in every line but the first release's


def read_coverage(folder: Path, stories: Sequence[Story], since_s: float = -inf, until_s: float = inf) -> Coverage:
    spans = _live_spans(folder)
    live = dated = bool(spans)
    for path in () if live else (folder / FRAMES_NAME, *sorted(folder.glob(f"*/{FRAMES_NAME}"))):
        if path.is_file():
            dated = any(frame.utc for frame in islice(read_lines(path, _Frame), 1))
            spans += _frame_spans(read_lines(path, _Frame))
    spans = sorted((span for span in spans if since_s <= span.end_s and span.start_s <= until_s), key=_start)
    fixes = [(span.start_s, span.position) for span in spans if span.position]
    spans = [span for span in spans if span.end_s > span.start_s]  # stills take no time
    start_s = since_s if since_s > -inf else min(map(_start, spans), default=0.0)
    end_s = until_s if until_s < inf else max((span.end_s for span in spans), default=start_s)
    blind = [span for story in stories if story.live == live for span in _blind_spans(story, dated)]
    cameras = sorted({span.camera for span in spans}) or [""]
    gaps = {name: _gaps([one for one in spans + blind if one.camera == name], name, start_s, end_s) for name in cameras}
    watched_s = {name: end_s - start_s - sum(gap.end_s - gap.start_s for gap in gaps[name]) for name in cameras}
    return Coverage(live, dated, start_s, end_s, watched_s, sorted(chain(*gaps.values()), key=_start), fixes)


def _start(span: Span) -> float:
    return span.start_s


def _live_spans(folder: Path) -> list[Span]:
    """The first release kept no logbook, so the time before it is read from what frames are left."""
    path = folder / LOGBOOK_NAME
    lines = list(read_lines(path, Stretch)) if path.is_file() else []
    spans = list(_logged_spans(lines))
    for name in numbered_folders(folder):
        if (path := folder / name / FRAMES_NAME).is_file():
            frames = read_lines(path, _Frame)
            if (first := next(frames, None)) is None:
                continue
            if first.horizon is not UNSET and lines:
                break
            spans += _frame_spans(chain([first], frames))
    return spans


def _logged_spans(lines: list[Stretch]) -> Iterator[Span]:
    """Each unbroken run is dated from its last line, since a clock that steps has mostly just been set."""
    later: dict[str, tuple[float, float]] = {}  # each camera's next line, on the monotonic clock and as a date
    for line in reversed(lines):
        next_time_s, end_s = later.get(line.camera, (inf, inf))
        if abs(line.time_s + line.duration_s - next_time_s) > 0.01:
            end_s = clock_s(line.utc, 0) + line.duration_s
        start_s = end_s - line.duration_s
        later[line.camera] = line.time_s, start_s
        yield Span(start_s, end_s, line.camera, None if line.watching else _NO_FRAMES, line.own_position)


def _frame_spans(frames: Iterable[_Frame]) -> Iterator[Span]:
    """A frame stands for the time until the next, unless that is long for this source."""
    span, usual_s = None, inf
    for frame, step_s in _with_steps(frames):
        usual_s = min(usual_s, step_s or inf)
        cause = _NO_FRAMES if frame.fault or step_s > max(UNWATCHED_AFTER_S, 2 * usual_s) else None
        start_s = clock_s(frame.utc, frame.time_s)
        if span and step_s and span.cause == cause and 0 <= start_s - span.start_s < LINE_S:
            span = span._replace(end_s=start_s + step_s)
            continue
        if span:
            yield span
        span = Span(start_s, start_s + step_s, frame.camera, cause, frame.own_position)
    if span:
        yield span


def _with_steps(frames: Iterable[_Frame]) -> Iterator[tuple[_Frame, float]]:
    before, step_s = None, 0.0
    for frame in frames:
        if before:
            step_s = max(0.0, frame.time_s - before.time_s)
            if step_s > UNWATCHED_AFTER_S and before.utc and frame.utc:  # a replay's clock leaps at each restart
                step_s = min(step_s, max(0.0, (frame.utc - before.utc).total_seconds()))
            yield before, step_s
        before = frame
    if before:
        yield before, min(step_s, UNWATCHED_AFTER_S)


def _blind_spans(story: Story, dated: bool) -> Iterator[Span]:
    kind = KINDS[story.first.kind]
    if kind.blinds:
        times_s = [clock_s(change.utc if dated else None, change.time_s) for change in story.changes]
        for change, start_s, end_s in zip(story.changes, times_s, [*times_s[1:], inf], strict=True):
            if change.active:
                yield Span(start_s, end_s, change.camera, kind.title)


def _gaps(spans: list[Span], camera: str, start_s: float, end_s: float) -> list[Span]:
    """Walks through the period, knowing at each moment which spans are open."""
    edges = [(span.start_s, 1, span.cause) for span in spans] + [(span.end_s, -1, span.cause) for span in spans]
    edges.sort(key=lambda edge: edge[0])
    counts: dict[str | None, int] = {None: 0, _NO_FRAMES: 0}
    found: list[tuple[float, float, dict[str, None]]] = []
    now_s = start_s
    for edge_s, change, cause in [*edges, (end_s, 0, None)]:
        next_s = min(edge_s, end_s)
        if next_s > now_s + 1e-3:
            running = counts[None] or counts[_NO_FRAMES]
            causes = dict.fromkeys(
                [one for one, count in counts.items() if one and count] if running else [_NOT_RUNNING]
            )
            if causes and found and found[-1][1] == now_s:
                found[-1] = found[-1][0], next_s, found[-1][2] | causes
            elif causes:
                found.append((now_s, next_s, causes))
            now_s = next_s
        counts[cause] = counts.get(cause, 0) + change
    return [
        Span(from_s, to_s, camera, "; ".join(causes))
        for from_s, to_s, causes in found
        if to_s - from_s >= _SHORTEST_GAP_S
    ]
