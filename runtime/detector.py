"""What the pipeline asks of whatever finds its targets."""

from collections.abc import Mapping
from pathlib import Path
from time import perf_counter
from typing import Protocol

from ..engines.classes import ClassSettings
from .arrays import Array, Floats
from .detection import Detections, find_candidates
from .foreign import ForeignDetector, open_foreign
from .frame import Frame
from .framing import Framing, choose_framing
from .objects import with_objects
from .places import with_alerts
from .preparation import prepare
from .segmentation import Segmenter, open_segmenter
from .settings import CameraSettings, Settings
from .targets import Target

__all__ = ["Detections", "Detector", "MaskDetector", "open_detector"]

_MOST_WEAK = 50
_WEAKEST_SHARE = 0.5  # of a class's score


class Detector(Protocol):
    """Any thread may call `detect`, one at a time."""

    backend: str

    def detect(self, frame: Frame, image: Floats) -> Detections:
        """`image` is the frame as `prepare` scales it."""

    def close(self) -> None: ...


class MaskDetector:
    """Finds targets in a segmentation network's mask, at the picture's working size, and adds what stands out."""

    def __init__(
        self, segmenter: Segmenter, overrides: Mapping[str, ClassSettings] = {}, processing_size: str = "auto"
    ) -> None:
        self._segmenter, self.backend, self.close = segmenter, segmenter.backend, segmenter.close
        self.info, self.classes = segmenter.info, segmenter.info.class_table(overrides)
        self._processing_size = processing_size
        self._kept: dict[tuple[int, ...], Framing] = {}  # for the latest frame size only

    def detect(self, frame: Frame, image: Floats) -> Detections:
        started_s, shape = perf_counter(), frame.counts.shape
        framing = self._framing(frame.counts, frame.still)
        reframed = framing != Framing.whole(frame.counts)
        image = prepare(framing.view(frame.counts)) if reframed else image
        mask, confidence, stage_ms, scene = self._segmenter.segment(image)
        targets = self._fewer_weak(find_candidates(mask, confidence, self.info, self.classes, scene))
        targets = with_objects(targets, image, self.classes, scene)
        targets = with_alerts(targets, self.classes, scene)
        if reframed:
            targets, mask = [framing.target(target) for target in targets], framing.mask(mask, shape)
        whole_scene = None if scene is None else framing.scene(scene, shape)
        detect_ms = 1000 * (perf_counter() - started_s) - sum(stage_ms.values())
        return Detections(targets, mask, stage_ms | {"detect": max(detect_ms, 0)}, whole_scene)

    def _framing(self, counts: Array, still: bool) -> Framing:
        """It stays while the frame's size does. A blank frame, as cameras send at first, settles nothing."""
        framing = self._kept.get(counts.shape)
        if still or framing is None or framing.hides_picture(counts):
            framing = choose_framing(counts, self._processing_size, self.info)
            self._kept = {} if still or counts.min() == counts.max() else {counts.shape: framing}
        return framing

    def _fewer_weak(self, targets: list[Target]) -> list[Target]:
        weak = [
            one for one in targets if one.weak and one.score > _WEAKEST_SHARE * self.classes[one.class_name].min_score
        ]
        return [one for one in targets if not one.weak] + sorted(weak, key=lambda one: -one.score)[:_MOST_WEAK]


class ForeignWithObjects:
    """A foreign model's targets exactly as its framework gives them, and what else stands out."""

    def __init__(self, foreign: ForeignDetector) -> None:
        self._foreign, self.backend, self.close = foreign, foreign.backend, foreign.close
        self.info, self.classes = foreign.info, foreign.classes

    def detect(self, frame: Frame, image: Floats) -> Detections:
        found = self._foreign.detect(frame, image)
        return found._replace(targets=with_alerts(with_objects(found.targets, image, self.classes), self.classes, None))


def open_detector(settings: Settings, camera: CameraSettings) -> MaskDetector | ForeignWithObjects:
    model = Path(camera.model).expanduser() if camera.model else None
    how = (model, settings.backend, settings.threads, not settings.no_refine)
    if foreign := open_foreign(*how, settings.classes):
        return ForeignWithObjects(foreign)
    return MaskDetector(open_segmenter(*how), settings.classes, camera.processing_size)
