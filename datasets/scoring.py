"""Comparing predicted masks with true ones. Counts are summed over a set, so an absent class stays unmeasured."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from ..engines.model_info import ModelInfo
from ..runtime.arrays import Array, Labels, Mask
from ..runtime.detection import find_targets, paint_targets
from ..runtime.targets import Box
from .sample import IGNORE

SIZE_BANDS = {"small": 12, "medium": 64, "large": np.inf}  # a target's longer side is at most this many pixels
_NEAR = np.ones((3, 3), np.uint8)
_BOUNDARY_REACH = np.ones((5, 5), np.uint8)
_SHARE_TO_MATCH = 0.25


class Confusion:
    """Pixels counted by true and predicted class."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = tuple(classes)
        self.pixels = np.zeros((len(classes), len(classes)), np.int64)

    def add(self, truth: Labels, predicted: Labels) -> None:
        count = len(self.classes)
        pairs = cv2.calcHist([truth, predicted], [0, 1], None, [count, count], [0, count, 0, count])
        self.pixels += pairs.astype(np.int64)

    def iou(self) -> dict[str, float | None]:
        return self._over(self.pixels.sum(0) + self.pixels.sum(1) - self.pixels.diagonal())

    def recall(self) -> dict[str, float | None]:
        return self._over(self.pixels.sum(1))

    def f1(self) -> dict[str, float | None]:
        return self._over((self.pixels.sum(0) + self.pixels.sum(1)) / 2)

    def _over(self, totals: Array) -> dict[str, float | None]:
        return {
            name: float(self.pixels[index, index] / totals[index]) if self.pixels[index].any() else None
            for index, name in enumerate(self.classes)
        }


class Scores(Confusion):
    """Also outlines, within 2 px, and whole targets: one matches when a quarter of it is covered by its class."""

    def __init__(self, info: ModelInfo) -> None:
        super().__init__(info.classes)
        self._info = info
        self.frames = 0
        self.labelled: Counter[str] = Counter()
        self.found: Counter[str] = Counter()
        self.false: Counter[str] = Counter()
        self._outline = np.zeros((2, 2))  # matched and all outline pixels, true then predicted

    def add(self, truth: Labels, predicted: Labels, confidence: Labels | None = None) -> None:
        """Without `confidence`, every piece of the prediction is sure enough to be a target."""
        confidence = (predicted > 0) * np.uint8(255) if confidence is None else confidence
        super().add(truth, predicted)
        self.frames += 1
        x, y, w, h = cv2.boundingRect(truth | predicted | confidence)  # most of a frame is background in both
        window = Box(max(0, x - 2), max(0, y - 2), w + 4, h + 4).slices
        truth, predicted = truth[window], predicted[window]
        targets = find_targets(predicted, confidence[window], self._info)
        reported, ignored = paint_targets(targets, self._info, truth.shape), truth == IGNORE
        for index in range(1, len(self.classes)):
            true, claimed = truth == index, predicted == index
            for band, covered in _coverage(true, reported == index):
                self.labelled[band] += 1
                self.found[band] += covered >= _SHARE_TO_MATCH
            allowed = _grown(true | ignored, _NEAR)
            for target in targets:
                if target.class_name == self.classes[index]:
                    self.false[_band(target.box.length)] += bool(
                        allowed[target.box.slices][target.mask].mean() < _SHARE_TO_MATCH
                    )
            if true.any() or claimed.any():
                judged = ~_grown(ignored, _NEAR)
                outlines = [area & _grown(~area, _NEAR) & judged for area in (true, claimed)]
                for row, (own, other) in enumerate((outlines, outlines[::-1])):
                    self._outline[row] += np.count_nonzero(own & _grown(other, _BOUNDARY_REACH)), np.count_nonzero(own)

    def report(self) -> dict[str, Any]:
        recall, precision = self._outline[:, 0] / np.maximum(self._outline[:, 1], 1)
        return {
            "frames": self.frames,
            "iou": self.iou(),
            "miou": mean(self.iou().values()),
            "mpa": mean(self.recall().values()),
            "mf1": mean(self.f1().values()),
            "boundary_f": float(2 * recall * precision / max(recall + precision, 1e-9)) if self.labelled else None,
            "targets": {
                band: {"labelled": self.labelled[band], "found": self.found[band], "false": self.false[band]}
                for band in SIZE_BANDS
            },
        }


def mean(scores: Iterable[float | None]) -> float:
    """Of those that were measured."""
    return float(np.mean([score for score in scores if score is not None]))


def _grown(area: Mask, kernel: Array) -> Mask:
    return np.asarray(cv2.dilate(area.view(np.uint8), kernel)).view(bool)


def _band(length_px: int) -> str:
    return next(band for band, limit in SIZE_BANDS.items() if length_px <= limit)


def _coverage(area: Mask, by: Mask) -> Iterator[tuple[str, float]]:
    """The size band of each target in `area`, and the share of its pixels that lie in `by`."""
    if not area.any():
        return
    count, groups, stats, _ = cv2.connectedComponentsWithStats(_grown(area, _NEAR).view(np.uint8))
    for group in range(1, count):
        window = Box(*stats[group, :4].tolist()).slices
        own = (groups[window] == group) & area[window]
        side = max(cv2.boundingRect(own.view(np.uint8))[2:])
        yield _band(side), float(by[window][own].mean())
