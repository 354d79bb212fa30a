"""One camera's chain: prepare, segment, track, judge, alert."""

import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..engines.errors import InputError
from .alerts import AlertBook, contact_observations
from .anomaly import TemperatureJudge
from .arrays import Floats, Labels
from .configuration import load_settings
from .detection import find_targets
from .frame import Frame
from .health.picture import PictureHealth
from .navigation import Navigation, Position
from .preparation import prepare
from .result import Result
from .segmentation import open_segmenter
from .settings import Settings
from .targets import Target
from .threads import ahead
from .tracking import Tracker

_FILE_FRAMES_AHEAD = 2


@dataclass
class _Work:
    """A frame on its way between threads."""

    frame: Frame
    image: Floats
    stage_ms: dict[str, float]
    mask: Labels = field(init=False)
    confidence: Labels = field(init=False)
    fault: str | None = None


class Pipeline:
    """Turns one camera's frames into results.

    Give either `settings`, or some of their keys: `Pipeline(model="my.onnx", threads=2)`. Several cameras have a
    pipeline each, and share `book` and `navigation`. `publish` gets each result that has alerts while the book is still
    locked, so that changes from all threads stay in order.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        name: str = "",
        book: AlertBook | None = None,
        navigation: Navigation | None = None,
        publish: Callable[[Result], object] = lambda result: None,
        **options: Any,
    ) -> None:
        if settings and options:
            raise TypeError("Give either settings or options. load_settings(path, **options) joins the two.")
        settings = settings or load_settings(**options)
        if name not in settings.each_camera:
            raise InputError(f"There is no camera {name!r}. Give name= one of {list(settings.each_camera)}.")
        self.name = name
        self.busy: set[str] = set()  # the stages at work just now
        self._camera = settings.each_camera[name]
        self._navigation = navigation or Navigation()
        self.book = book or AlertBook(settings.alerts, self._navigation)
        self._publish = publish
        self._health = PictureHealth(self._camera.contacts_only)
        self._tracker = Tracker()
        self._judge = TemperatureJudge(settings.anomaly, self._tracker.new_id)
        model = Path(self._camera.model).expanduser() if self._camera.model else None
        self._segmenter = open_segmenter(model, settings.backend, settings.threads, not settings.no_refine)
        self._segmenter_lock = threading.Lock()
        self._closed = False
        self.backend = self._segmenter.backend

    def process(self, frame: Frame) -> Result:
        """Do one frame on this thread."""
        return self._conclude(self._segment(self._prepare(frame, {}), live=False), live=False)

    def stream(self, frames: Iterable[Frame]) -> Generator[Result, None, None]:
        """Give the same results as `process`, with reading, segmenting and judging overlapped.

        A live source is not read ahead, and is watched on through an engine's failure: see `Result.fault`.
        """
        live = bool(getattr(frames, "live", False))
        if live and not self._camera.contacts_only:
            self._judge.warm_up()
        with closing(ahead(self._segmented(frames, live), 1 if live else _FILE_FRAMES_AHEAD, "segment")) as segmented:
            for work in segmented:
                yield self._conclude(work, live)

    def close(self) -> None:
        with self._segmenter_lock:  # a stream that was left unfinished may still be segmenting
            if not self._closed:
                self._closed = True
                self._segmenter.close()

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _prepared(self, frames: Iterable[Frame], live: bool) -> Generator[_Work, None, None]:
        asked_s = time.perf_counter()
        for frame in frames:
            # Waiting for a camera is not work.
            yield self._prepare(frame, {} if live else {"read": 1000 * (time.perf_counter() - asked_s)})
            asked_s = time.perf_counter()

    def _segmented(self, frames: Iterable[Frame], live: bool) -> Generator[_Work, None, None]:
        prepared = self._prepared(frames, live)
        with closing(prepared if live else ahead(prepared, _FILE_FRAMES_AHEAD, "read")) as works:
            for work in works:
                yield self._segment(work, live)

    def _prepare(self, frame: Frame, stage_ms: dict[str, float]) -> _Work:
        with self._stage("prepare", stage_ms):
            return _Work(frame, prepare(frame.counts), stage_ms)

    def _segment(self, work: _Work, live: bool) -> _Work:
        with self._segmenter_lock, self._stage("segment", {}):
            if self._closed:
                raise ValueError("The pipeline is closed. Use it inside its with block.")
            try:
                work.mask, work.confidence, stage_ms = self._segmenter.segment(work.image)
                work.stage_ms.update(stage_ms)
            except Exception as error:
                if not live or isinstance(error, InputError):
                    raise
                # The rest goes on, because a fire is found without the network.
                work.mask = work.confidence = np.zeros(work.image.shape, np.uint8)
                work.fault = str(error) or type(error).__name__
        return work

    def _conclude(self, work: _Work, live: bool) -> Result:
        frame, stage_ms = work.frame, work.stage_ms
        with self._stage("track", stage_ms):
            targets: list[Target] = find_targets(work.mask, work.confidence, self._segmenter.info)
            targets = self._tracker.update(frame, targets)
        with self._stage("anomaly", stage_ms):
            targets, temperatures = self._judge.update(frame, targets)
        with self._stage("alert", stage_ms), self.book.lock:
            age_s = time.monotonic() - frame.time_s if live else 0.0
            view = self._navigation.view(self._camera.mounting, frame, targets, age_s)
            if frame.navigation:
                view = replace(view, position=msgspec.convert(frame.navigation, Position))
            health = self._health.observe(frame, bool(targets), work.fault)
            alerts = self.book.update(frame, contact_observations(targets) + temperatures + health, self.name, view)
            findings = [observation for observation in temperatures if observation.present]
            result = Result(
                frame, self.name, work.image, work.mask, targets, findings, alerts, view, stage_ms, work.fault
            )
            if alerts:
                self._publish(result)
        return result

    @contextmanager
    def _stage(self, name: str, stage_ms: dict[str, float]) -> Iterator[None]:
        started_s = time.perf_counter()
        self.busy.add(name)
        try:
            yield
        finally:
            self.busy.discard(name)
        stage_ms[name] = 1000 * (time.perf_counter() - started_s)
