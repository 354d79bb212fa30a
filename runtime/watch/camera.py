"""One camera of a run, on a thread of its own."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from datetime import datetime, timezone

import numpy as np

from ..alerts import AlertManager
from ..capture import Source
from ..frame import Frame
from ..health.frame_rate import FrameRateMonitor
from ..navigation import Navigation
from ..output.frame_writer import FrameWriter
from ..output.logbook import UNWATCHED_AFTER_S, Stretch
from ..output.records import Summary, Tally
from ..output.storage import Storage
from ..pipeline import Pipeline
from ..result import Result
from ..settings import Settings
from ..targets import Observation

_LONGEST_PAUSE_S = 1.0  # of a file that is played to a viewer; also the time that a still is shown


class Camera:
    """Other threads only read it."""

    def __init__(
        self,
        name: str,
        source: Source,
        settings: Settings,
        manager: AlertManager,
        navigation: Navigation,
        storage: Storage | None,
        deliver: Callable[[Result], object],
    ) -> None:
        self.name, self.source = name, source
        self.pipeline: Pipeline | None = None
        self.latest: Result | None = None
        self.latest_s = time.monotonic()
        self.changed_s = self.latest_s  # when the picture last changed
        self.error: Exception | None = None
        self.tally = Tally()
        self.frame_rate = FrameRateMonitor(self.latest_s, settings.each_camera[name].min_fps)
        self.thread = threading.Thread(target=self._run, name=f"camera {name}", daemon=True)
        self._settings, self._manager, self._navigation = settings, manager, navigation
        self._storage, self._deliver = storage, deliver
        self._stopped = threading.Event()
        self._paced = settings.web and not source.mode.wall_clock
        self._shown_s = self._due_s = 0.0  # the last frame's time, on the file's clock and on ours

    def stop(self) -> None:
        self._stopped.set()
        self.source.stop()

    def moment(self, now: float) -> Stretch:
        """How a live camera's watch stands, for the logbook."""
        latest = self.latest if now - self.latest_s < UNWATCHED_AFTER_S else None
        return Stretch(
            camera=self.name,
            utc=self._navigation.utc() or datetime.now(timezone.utc),
            time_s=now,
            watching=latest is not None and not latest.fault and not latest.frame.frozen,
            own_position=latest.view.position if latest else self._navigation.position.get(),
        )

    def health(self, now: float) -> list[Observation]:
        """Of a live camera."""
        if self.error and not self.pipeline:
            return [Observation("engine_failed", True, detail=str(self.error))]
        fault = str(self.error) if self.error else self.source.fault
        busy = self.pipeline.busy.copy() if self.pipeline else {"start"}
        return self.frame_rate.observe(now, self.tally.frames, fault, bool(self.latest and self.latest.fault), busy)

    def summary(self) -> Summary:
        return Summary(
            camera=self.name,
            backend=self.pipeline.backend if self.pipeline else "",
            frames=self.tally.frames,
            dropped=self.source.dropped,
            fps=round(self.tally.fps(), 2),
            stage_ms=self.tally.stage_ms(),
        )

    def _run(self) -> None:
        try:
            with Pipeline(
                self._settings, name=self.name, manager=self._manager, navigation=self._navigation
            ) as pipeline:
                self._watch(pipeline)
        except Exception as error:
            self.error = error

    def _watch(self, pipeline: Pipeline) -> None:
        output = None
        if self._storage:
            output = FrameWriter(self._storage, self._settings, self.name, self.source, self.tally, self.summary)
        self.pipeline = pipeline
        try:
            with closing(pipeline.stream(self.source)) as results:
                for result in results:
                    if not (self.latest and _repeats(result.frame, self.latest.frame)):
                        self.changed_s = time.monotonic()
                    self.latest, self.latest_s = result, time.monotonic()
                    self._deliver(result)
                    self.tally.count(1)
                    self.tally.time(result.stage_ms)
                    if output:
                        output.submit(result)
                    if self._paced:
                        self._keep_pace(result.frame)
        finally:
            if output:
                output.close()

    def _keep_pace(self, frame: Frame) -> None:
        """A slow computer plays slowly, and never hurries to catch up."""
        step_s = _LONGEST_PAUSE_S if frame.still else min(frame.time_s - self._shown_s, _LONGEST_PAUSE_S)
        now = time.monotonic()
        self._shown_s, self._due_s = frame.time_s, max((self._due_s or now) + step_s, now)
        self._stopped.wait(self._due_s - now)


def _repeats(frame: Frame, before: Frame) -> bool:
    return frame.frozen or np.array_equal(frame.counts[::8], before.counts[::8])
