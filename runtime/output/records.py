"""The stored forms of a frame's result and of a run's summary."""

import statistics
import time
from collections import defaultdict, deque
from datetime import datetime
from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field, structs

from ..navigation import Position
from ..navigation.view import Identity, Sighting
from ..result import Result
from ..targets import Box

_RECENT_FRAMES = 2000
_WARM_UP_FRAMES = 10  # caches load and queues fill


class ZoneRecord(Struct):
    box: Box
    delta_k: float
    extent: tuple[float, float]


class TargetRecord(Struct, kw_only=True, omit_defaults=True):
    track: int
    class_name: str = field(name="class")
    box: Box
    score: float
    max_c: float | None
    hull: str
    hull_reason: str | None = None
    zones: tuple[ZoneRecord, ...] = ()
    predicted: bool = False
    # The fields of a Sighting.
    bearing_deg: float | None = None
    relative_bearing_deg: float | None = None
    range_m: float | None = None
    range_error_m: float | None = None
    position: Position | None = None
    course_deg: float | None = None
    speed_m_s: float | None = None
    cpa_m: float | None = None
    tcpa_s: float | None = None
    ais: Identity | None = None
    no_ais: bool = False


class FrameRecord(Struct, kw_only=True, omit_defaults=True):
    """A line of frames.jsonl."""

    version: Literal[1]
    camera: str
    frame: int
    file: str | None
    time_s: float
    utc: datetime | None = None
    own_position: Position | None = None
    ffc: bool = field(default=False, name="settling")
    fault: str | None = None
    contacts_withheld: int = 0
    horizon: tuple[float, float] | UnsetType | None = UNSET  # its rows at the first and last column
    targets: list[TargetRecord]


def frame_record(result: Result) -> FrameRecord:
    frame = result.frame
    targets = [
        TargetRecord(
            track=target.track,
            class_name=target.class_name,
            box=Box(*map(int, target.box)),
            score=round(float(target.score), 3),
            max_c=None if target.max_c is None else round(float(target.max_c), 2),
            predicted=target.predicted,
            hull=target.hull,
            hull_reason=target.hull_reason,
            zones=tuple(
                ZoneRecord(
                    Box(*map(int, zone.box)),
                    round(float(zone.delta_k), 1),
                    (round(float(zone.extent[0]), 2), round(float(zone.extent[1]), 2)),
                )
                for zone in target.zones
            ),
            **structs.asdict(result.view.sight(target.track) or Sighting()),
        )
        for target in result.targets
    ]
    return FrameRecord(
        version=1,
        camera=result.camera,
        frame=frame.index,
        file=frame.file,
        time_s=round(float(frame.time_s), 3),
        utc=frame.utc,
        own_position=result.view.position,
        ffc=frame.ffc,
        fault=result.fault,
        contacts_withheld=result.withheld,
        horizon=(round(result.horizon.left, 1), round(result.horizon.right, 1)) if result.horizon else None,
        targets=targets,
    )


class Summary(Struct, kw_only=True):
    """summary.json."""

    version: Literal[1] = 1
    camera: str
    backend: str
    frames: int
    dropped: int
    fps: float
    stage_ms: dict[str, float]


class Tally:
    """Counts and times frames in bounded memory. Any thread may read it."""

    def __init__(self) -> None:
        self.frames = 0
        self._stage_ms: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_RECENT_FRAMES))
        self._last_s = time.perf_counter()
        self._reached_s = {0: self._last_s}

    def count(self, frames: int) -> None:
        """With no frames, this counts the time since the last one as work."""
        self._last_s = time.perf_counter()
        self.frames += frames
        if self.frames <= _WARM_UP_FRAMES:
            self._reached_s.setdefault(self.frames, self._last_s)

    def time(self, stage_ms: dict[str, float]) -> None:
        for stage, ms in stage_ms.items():
            self._stage_ms[stage].append(ms)

    def fps(self) -> float:
        """In the steady state, or as near to it as a short run came."""
        frames = self.frames
        skipped = _WARM_UP_FRAMES if frames > 2 * _WARM_UP_FRAMES else int(frames > 1)
        return (frames - skipped) / (self._last_s - self._reached_s[skipped]) if frames else 0.0

    def stage_ms(self) -> dict[str, float]:
        """The median of each stage over the latest frames."""
        stages = self._stage_ms.copy().items()
        return {stage: round(statistics.median(times.copy()), 3) for stage, times in stages if times}
