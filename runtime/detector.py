"""What the pipeline asks of whatever finds its targets."""

from collections.abc import Mapping
from pathlib import Path
from time import perf_counter
from typing import Protocol

from ..engines.classes import ClassSettings
from .arrays import Floats
from .detection import Detections, find_targets
from .foreign import open_foreign
from .frame import Frame
from .segmentation import Segmenter, open_segmenter
from .settings import CameraSettings, Settings

__all__ = ["Detections", "Detector", "MaskDetector", "open_detector"]


class Detector(Protocol):
    """Any thread may call `detect`, one at a time."""

    backend: str

    def detect(self, frame: Frame, image: Floats) -> Detections:
        """`image` is the frame as `prepare` scales it."""

    def close(self) -> None: ...


class MaskDetector:
    """Finds targets in a segmentation network's mask."""

    def __init__(self, segmenter: Segmenter, overrides: Mapping[str, ClassSettings]) -> None:
        self._segmenter, self.backend, self.close = segmenter, segmenter.backend, segmenter.close
        self._classes = segmenter.info.class_table(overrides)

    def detect(self, frame: Frame, image: Floats) -> Detections:
        mask, confidence, stage_ms, _ = self._segmenter.segment(image)
        started_s = perf_counter()
        targets = find_targets(mask, confidence, self._segmenter.info, classes=self._classes)
        return Detections(targets, mask, stage_ms | {"detect": 1000 * (perf_counter() - started_s)})


def open_detector(settings: Settings, camera: CameraSettings) -> Detector:
    model = Path(camera.model).expanduser() if camera.model else None
    if foreign := open_foreign(model, settings.backend, settings.threads, not settings.no_refine, settings.classes):
        return foreign
    segmenter = open_segmenter(model, settings.backend, settings.threads, not settings.no_refine)
    return MaskDetector(segmenter, settings.classes)
