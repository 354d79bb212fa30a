"""One camera of a run, on a thread of its own."""

import threading
import time
from contextlib import closing

from ..capture import Source
from ..health.pace import Pace
from ..output.records import Summary, Tally
from ..output.routine import RoutineOutput
from ..output.storage import Storage
from ..pipeline import Pipeline
from ..result import Result
from ..settings import Settings
from ..targets import Observation
from .dispatch import Dispatcher

_LIVE_FLUSH_S = 0.7


class Camera:
    """Other threads only read it."""

    def __init__(
        self, name: str, source: Source, settings: Settings, dispatcher: Dispatcher, storage: Storage | None
    ) -> None:
        self.name, self.source = name, source
        self.pipeline: Pipeline | None = None
        self.latest: Result | None = None
        self.latest_s = time.monotonic()
        self.error: Exception | None = None
        self.tally = Tally()
        self.pace = Pace(self.latest_s, settings.each_camera[name].min_fps)
        self.thread = threading.Thread(target=self._run, name=f"camera {name}", daemon=True)
        self._settings, self._dispatcher, self._storage = settings, dispatcher, storage

    def health(self, now: float) -> list[Observation]:
        """Of a live camera."""
        if self.error and not self.pipeline:
            return [Observation("engine_failed", True, detail=str(self.error))]
        fault = str(self.error) if self.error else self.source.fault
        busy = self.pipeline.busy.copy() if self.pipeline else {"start"}
        return self.pace.observe(now, self.tally.frames, fault, bool(self.latest and self.latest.fault), busy)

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
        dispatcher = self._dispatcher
        try:
            with Pipeline(
                self._settings,
                name=self.name,
                book=dispatcher.book,
                navigation=dispatcher.navigation,
                publish=dispatcher.publish_result,
            ) as pipeline:
                self._watch(pipeline)
        except Exception as error:
            self.error = error

    def _watch(self, pipeline: Pipeline) -> None:
        output = None
        if self._storage:
            output = RoutineOutput(self._storage, self._settings, self.name, self.source, self.tally, self.summary)
        self.pipeline = pipeline
        try:
            with closing(pipeline.stream(self.source)) as results:
                for result in results:
                    self.latest, self.latest_s = result, time.monotonic()
                    self._dispatcher.link.plot(result.view, self.name)
                    self.tally.count(1)
                    self.tally.time(result.stage_ms)
                    if output:
                        output.submit(result)
        finally:
            if output:
                output.close(_LIVE_FLUSH_S if self.source.live else None)
