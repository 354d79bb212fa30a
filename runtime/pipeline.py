"""One camera's chain: prepare, detect, track, judge, locate, alert."""

import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import numpy as np

from ..common.errors import InputError
from . import detection
from .alerts import AlertManager
from .anomaly import TemperatureJudge
from .arrays import Floats
from .configuration import load_settings
from .detector import Detections, Detector, open_detector
from .frame import Frame
from .health.picture import PictureHealth
from .mode import FILE, Mode
from .navigation import Navigation, Position
from .navigation.identification import AisMatcher
from .preparation import prepare
from .result import Result
from .settings import Settings
from .targets import Observation
from .threads import ahead
from .tracking.lookout import Lookout


@dataclass
class _Work:
    """A frame on its way between threads."""

    frame: Frame
    image: Floats
    stage_ms: dict[str, float]
    found: Detections = field(init=False)
    fault: str | None = None


class Pipeline:
    """Turns one camera's frames into results.

    Give either `settings`, or some of their keys: `Pipeline(model="my.onnx", threads=2)`. Several cameras have a
    pipeline each, and share `manager` and `navigation`. `detector` takes the place of the settings' model.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        name: str = "",
        manager: AlertManager | None = None,
        navigation: Navigation | None = None,
        detector: Detector | None = None,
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
        self.manager = manager or AlertManager(settings.alerts, self._navigation)
        self._health = PictureHealth(self._camera.contacts_only)
        self._zones = self.manager.zones(name)
        self._lookout = Lookout(self._camera.mounting, self._zones, settings.alerts.near_m)
        self._ais = AisMatcher(self._navigation)
        self._judge = TemperatureJudge(settings.anomaly, self._lookout.new_id)
        self._detector = detector or open_detector(settings, self._camera)
        self._detector_lock = threading.Lock()
        self._closed = False
        self.backend = self._detector.backend

    def process(self, frame: Frame) -> Result:
        """Do one frame on this thread."""
        return self._conclude(self._detect(self._prepare(frame, {}), FILE), FILE)

    def stream(self, frames: Iterable[Frame]) -> Generator[Result, None, None]:
        """Give the same results as `process`, with reading, segmenting and judging overlapped.

        A live source is not read ahead, and is watched on through an engine's failure: see `Result.fault`.
        """
        mode: Mode = getattr(frames, "mode", FILE)
        if mode.wall_clock:
            detection.warm_up()
            self._lookout.warm_up()
            if not self._camera.contacts_only:
                self._judge.warm_up()
        with closing(ahead(self._detected(frames, mode), max(1, mode.frames_ahead), "detect")) as works:
            for work in works:
                yield self._conclude(work, mode)

    def close(self) -> None:
        with self._detector_lock:  # a stream that was left unfinished may still be segmenting
            if not self._closed:
                self._closed = True
                self._detector.close()

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _prepared(self, frames: Iterable[Frame], mode: Mode) -> Generator[_Work, None, None]:
        asked_s = time.perf_counter()
        for frame in frames:
            # Waiting for a camera is not work.
            yield self._prepare(frame, {} if mode.wall_clock else {"read": 1000 * (time.perf_counter() - asked_s)})
            asked_s = time.perf_counter()

    def _detected(self, frames: Iterable[Frame], mode: Mode) -> Generator[_Work, None, None]:
        prepared = self._prepared(frames, mode)
        with closing(ahead(prepared, mode.frames_ahead, "read") if mode.frames_ahead else prepared) as works:
            for work in works:
                yield self._detect(work, mode)

    def _prepare(self, frame: Frame, stage_ms: dict[str, float]) -> _Work:
        with self._stage("prepare", stage_ms):
            return _Work(frame, prepare(frame.counts), stage_ms)

    def _detect(self, work: _Work, mode: Mode) -> _Work:
        with self._detector_lock, self._stage("detect", {}):
            if self._closed:
                raise ValueError("The pipeline is closed. Use it inside its with block.")
            try:
                work.found = self._detector.detect(work.frame, work.image)
            except Exception as error:
                if not mode.persists or isinstance(error, InputError):
                    raise
                # The rest goes on, because a fire is found without the network.
                work.found = Detections([], np.zeros(work.image.shape, np.uint8), {})
                work.fault = str(error) or type(error).__name__
        return work

    def _conclude(self, work: _Work, mode: Mode) -> Result:
        frame, found, stage_ms = work.frame, work.found, work.stage_ms | work.found.stage_ms
        health = self._zones.fit(frame, mode.wall_clock)
        with self._stage("motion", stage_ms):
            age_s = time.monotonic() - frame.time_s if mode.wall_clock else 0.0
            view = self._navigation.view(self._camera.mounting, frame, (), age_s)
            if frame.navigation:
                view = replace(view, position=msgspec.convert(frame.navigation, Position))
            view = self._lookout.steady(frame, work.image, found.targets, found.scene, view)
        with self._stage("track", stage_ms):
            targets = self._lookout.track(frame, found.targets)
        with self._stage("anomaly", stage_ms):
            targets, temperatures = self._judge.update(frame, targets, self._lookout.motion, view.horizon)
        with self._stage("alert", stage_ms):
            view = self._ais.identify(frame, self._lookout.locate(frame, targets, view))
            withheld = self.manager.withheld(self.name)
            health += self._health.observe(frame, found.targets, work.fault)
            health += [] if self._camera.contacts_only else self._judge.health
            health.append(Observation("contacts_withheld", withheld > 0, detail=f"{withheld} not yet announced"))
            result = Result(
                frame,
                self.name,
                work.image,
                found.mask,
                targets=list(view.targets),
                findings=[observation for observation in temperatures if observation.present],
                alerts=[],
                view=view,
                stage_ms=stage_ms,
                fault=work.fault,
                horizon=view.horizon,
                scene=found.scene,
                ignored=self._zones.outlines,
                withheld=withheld,
            )
            observations = self._lookout.observe(view) + temperatures + health
            return replace(result, alerts=self.manager.update(frame, observations, self.name, view, result))

    @contextmanager
    def _stage(self, name: str, stage_ms: dict[str, float]) -> Iterator[None]:
        started_s = time.perf_counter()
        self.busy.add(name)
        try:
            yield
        finally:
            self.busy.discard(name)
        stage_ms[name] = 1000 * (time.perf_counter() - started_s)
