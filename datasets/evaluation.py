"""Scoring a model on labelled frames, through the same stages as a run."""

import heapq
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..runtime.arrays import Array, Floats, Labels
from ..runtime.detection import paint_targets
from ..runtime.detector import open_detector
from ..runtime.frame import Frame
from ..runtime.preparation import prepare
from ..runtime.settings import Settings
from .sample import IGNORE, Sample
from .scoring import Scores

_SHEET_COLUMNS, _SHEET_ROWS, _TILE_WH = 4, 3, (400, 320)


class Evaluation:
    """The scores of one model with and without refinement, and pictures of the frames on which it did worst."""

    def __init__(self, model: Path | None) -> None:
        """None is the bundled model."""
        settings = [Settings(model=str(model) if model else None, no_refine=plain) for plain in (False, True)]
        with ExitStack() as opened:
            self._detectors = [opened.enter_context(closing(open_detector(one, one))) for one in settings]
            self.close = opened.pop_all().close
        self.info = self._detectors[0].info
        self.scores, self.unrefined = Scores(self.info), Scores(self.info)
        self._worst: list[tuple[int, str, Array]] = []

    def add(self, name: str, sample: Sample) -> None:
        frame, image, truth = Frame(sample.counts, still=True), prepare(sample.counts), sample.labels
        refined, plain = (detector.detect(frame, image) for detector in self._detectors)
        for scores, found in ((self.scores, refined), (self.unrefined, plain)):
            reported = (one for one in found.targets if not one.weak and one.class_name in self.info.classes)
            scores.add(truth, found.mask, (paint_targets(reported, self.info, truth.shape) > 0) * np.uint8(255))
        wrong = int(np.count_nonzero((refined.mask != truth) & (truth != IGNORE)))
        if len(self._worst) < _SHEET_COLUMNS * _SHEET_ROWS:
            heapq.heappush(self._worst, (wrong, name, _tile(name, image, truth, refined.mask)))
        elif wrong > self._worst[0][0]:
            heapq.heapreplace(self._worst, (wrong, name, _tile(name, image, truth, refined.mask)))

    def report(self) -> dict[str, Any]:
        return self.scores.report() | {"unrefined": self.unrefined.report()}

    def sheet(self) -> Array:
        """BGR, worst first: green is right, blue is missed, and red is claimed wrongly."""
        tiles = [tile for *_, tile in sorted(self._worst, reverse=True)]
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % _SHEET_COLUMNS)
        return np.vstack([np.hstack(tiles[row : row + _SHEET_COLUMNS]) for row in range(0, len(tiles), _SHEET_COLUMNS)])


def _tile(name: str, image: Floats, truth: Labels, predicted: Labels) -> Array:
    picture = cv2.cvtColor(cv2.convertScaleAbs(image, alpha=255), cv2.COLOR_GRAY2BGR)
    known, claimed = truth != IGNORE, predicted > 0
    for channel, area in enumerate(
        (~claimed & (truth > 0), claimed & (predicted == truth), claimed & (predicted != truth))
    ):
        picture[area & known] //= 2
        picture[area & known, channel] += 127
    tile = cv2.resize(picture, _TILE_WH, interpolation=cv2.INTER_AREA)
    cv2.putText(tile, name[-48:], (4, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.42, (0, 255, 255))
    return np.asarray(tile)
