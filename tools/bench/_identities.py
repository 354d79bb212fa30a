"""Scoring track numbers against the truth, for our tracker and for Ultralytics' BoT-SORT on the same detections."""

import importlib
from collections import Counter
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from ...runtime.arrays import Array, Floats
from ...runtime.detector import Detections
from ...runtime.frame import Frame
from ...runtime.preparation import prepare
from ...runtime.targets import Box, Target
from ._peers import _yolo

Tracked = list[tuple[int, Box]]
_MIN_IOU = 0.5


class Script:
    """A detector that gives whatever it was last handed."""

    backend = "script"

    def __init__(self) -> None:
        self.targets: list[Target] = []

    def detect(self, frame: Frame, image: Floats) -> Detections:
        return Detections(self.targets, np.zeros(image.shape, np.uint8), {})

    def close(self) -> None:
        pass


class IdentityScore:
    """IDF1, as Ristani and others define it in "Performance Measures and a Data Set for Multi-Target, Multi-Camera
    Tracking": each object is paired with one number for the whole sequence.
    """

    def __init__(self) -> None:
        self.objects: set[int] = set()
        self.numbers: set[int] = set()
        self.boxes = 0
        self._together: Counter[tuple[int, int]] = Counter()

    def add(self, truth: Sequence[Target], tracked: Tracked) -> None:
        self.objects.update(boat.track for boat in truth)
        self.numbers.update(number for number, _ in tracked)
        self.boxes += len(truth) + len(tracked)
        self._together.update((boat.track, n) for boat in truth for n, box in tracked if box.iou(boat.box) >= _MIN_IOU)

    @property
    def matched(self) -> int:
        """IDF1 is twice this over `boxes`."""
        table = np.array([[self._together[boat, n] for n in self.numbers] for boat in self.objects], int, ndmin=2)
        return int(table[linear_sum_assignment(table, maximize=True)].sum())


def bot_sort(fps: float) -> Callable[[Frame, Sequence[Target]], Tracked]:
    """With its own defaults, optical flow included, but told our two scores and given our 20 s of memory."""
    _yolo()  # imports Ultralytics with its reports turned off
    utils, results, trackers = (
        importlib.import_module(f"ultralytics.{name}") for name in ("utils", "engine.results", "trackers")
    )
    options: dict[str, Any] = utils.YAML.load(utils.ROOT / "cfg/trackers/botsort.yaml")
    options |= {"track_high_thresh": 0.7, "new_track_thresh": 0.7, "track_buffer": round(20 * fps)}
    tracker = trackers.BOTSORT(SimpleNamespace(**options))

    def update(frame: Frame, found: Sequence[Target]) -> Tracked:
        rows = [(t.box.x, t.box.y, t.box.x + t.box.w, t.box.y + t.box.h, t.score, 0) for t in found]
        boxes = results.Boxes(np.array(rows, np.float32).reshape(-1, 6), frame.counts.shape)
        picture: Array = cv2.cvtColor(cv2.convertScaleAbs(prepare(frame.counts), alpha=255), cv2.COLOR_GRAY2BGR)
        # The detection's own box, as ours gives, so that only the numbers are compared.
        return [(int(row[4]), found[int(row[-1])].box) for row in tracker.update(boxes, picture)]

    return update
