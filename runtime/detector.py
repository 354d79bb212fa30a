"""What the pipeline asks of whatever finds its targets."""

from collections.abc import Mapping
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ..engines.classes import ClassSettings, TargetClass
from .arrays import Floats
from .detection import Detections, find_candidates
from .frame import Frame
from .framing import Framer, Framing, Size
from .objects import with_objects
from .places import with_alerts
from .preparation import prepare
from .segmentation import Segmenter, open_segmenter
from .settings import CameraSettings, Settings
from .targets import Target

if TYPE_CHECKING:
    from .foreign import ForeignDetector

__all__ = ["Detections", "Detector", "MaskDetector", "open_detector"]

_MOST_WEAK = 50


class Detector(Protocol):
    """Any thread may call `detect`, one at a time."""

    backend: str

    def detect(self, frame: Frame, image: Floats) -> Detections:
        """`image` is the frame as `prepare` scales it."""

    def close(self) -> None: ...


class MaskDetector:
    """Finds targets in a segmentation network's mask, at the picture's working size, and adds what stands out."""

    def __init__(
        self, segmenter: Segmenter, overrides: Mapping[str, ClassSettings] = {}, processing_size: Size = "auto"
    ) -> None:
        self._segmenter, self.backend, self.close = segmenter, segmenter.backend, segmenter.close
        self.info, self.classes = segmenter.info, segmenter.info.class_table(overrides)
        self._overrides, self._framer = overrides, Framer(processing_size, self.info)

    def detect(self, frame: Frame, image: Floats) -> Detections:
        started_s, shape = perf_counter(), frame.counts.shape
        framing = self._framer.framing_of(frame)
        if framing is None:
            return Detections([], np.zeros(shape, np.uint8), {})
        reframed = framing != Framing.whole(frame.counts)
        image = prepare(framing.view(frame.counts)) if reframed else image
        mask, confidence, stage_ms, scene = self._segmenter.segment(image)
        targets = find_candidates(mask, confidence, self.info, self.classes, scene)
        targets = _fewer_weak(with_objects(targets, image, self.classes, scene), self.classes, self._overrides)
        targets = with_alerts(targets, self.classes, scene)
        if reframed:
            targets, mask = [framing.target(target) for target in targets], framing.mask(mask, shape)
        whole_scene = None if scene is None else framing.scene(scene, shape)
        detect_ms = 1000 * (perf_counter() - started_s) - sum(stage_ms.values())
        return Detections(targets, mask, stage_ms | {"detect": max(detect_ms, 0)}, whole_scene)


def _fewer_weak(
    targets: list[Target], classes: Mapping[str, TargetClass], overrides: Mapping[str, ClassSettings]
) -> list[Target]:
    """The tracker confirms a weak target that persists, so none may fall below a limit that the user has set."""

    def hopeful(target: Target) -> bool:
        row, given = classes[target.class_name], overrides.get(target.class_name, ClassSettings())
        enough_pixels = np.count_nonzero(target.mask) >= (given.min_pixels or row.min_pixels // 2)
        return bool(enough_pixels and target.score >= (given.min_score or row.min_score / 2))

    weak = sorted((one for one in targets if one.weak and hopeful(one)), key=lambda one: -one.score)
    return [one for one in targets if not one.weak] + weak[:_MOST_WEAK]


class ForeignWithObjects:
    """A foreign model's targets exactly as its framework gives them, and what else stands out."""

    def __init__(self, foreign: "ForeignDetector", overrides: Mapping[str, ClassSettings]) -> None:
        self._foreign, self.backend, self.close = foreign, foreign.backend, foreign.close
        self.info, self.classes, self._overrides = foreign.info, foreign.classes, overrides

    def detect(self, frame: Frame, image: Floats) -> Detections:
        found = self._foreign.detect(frame, image)
        targets = _fewer_weak(with_objects(found.targets, image, self.classes), self.classes, self._overrides)
        return found._replace(targets=with_alerts(targets, self.classes, None))


def open_detector(settings: Settings, camera: CameraSettings) -> MaskDetector | ForeignWithObjects:
    model = Path(camera.model).expanduser() if camera.model else None
    how = (model, settings.backend, settings.threads, not settings.no_refine)
    if model:
        from .foreign import open_foreign  # it imports onnx, which is slow

        if foreign := open_foreign(*how, settings.classes):
            return ForeignWithObjects(foreign, settings.classes)
    return MaskDetector(open_segmenter(*how), settings.classes, camera.processing_wh or camera.processing_size)
