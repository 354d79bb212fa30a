"""Scoring a model on labelled frames, through the same stages as a run."""

import heapq
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from ..runtime.arrays import Array, Floats, Labels
from ..runtime.preparation import prepare
from ..runtime.refinement import unrefined
from ..runtime.segmentation import Segmenter
from .sample import IGNORE, Sample
from .scoring import Scores

_SHEET_COLUMNS, _SHEET_ROWS, _TILE_WH = 4, 3, (400, 320)


class Evaluation:
    """The scores of one segmenter with and without refinement, and pictures of the frames on which it did worst."""

    def __init__(self, segmenter: Segmenter, samples: Iterable[tuple[str, Sample]]) -> None:
        info = segmenter.info
        self.scores, self.unrefined = Scores(info), Scores(info)
        self._worst: list[tuple[int, str, Array]] = []
        for name, (counts, truth, _) in samples:
            image = prepare(counts)
            found = segmenter.segment(image)
            output = segmenter.latest_scores()[:, : truth.shape[0], : truth.shape[1]]
            plain, _ = unrefined(output, logits=info.output == "logits")
            for scores, mask in ((self.scores, found.mask), (self.unrefined, plain)):
                scores.add(truth, mask, found.confidence)
            wrong = int(np.count_nonzero((found.mask != truth) & (truth != IGNORE)))
            if len(self._worst) < _SHEET_COLUMNS * _SHEET_ROWS:
                heapq.heappush(self._worst, (wrong, name, _tile(name, image, truth, found.mask)))
            elif wrong > self._worst[0][0]:
                heapq.heapreplace(self._worst, (wrong, name, _tile(name, image, truth, found.mask)))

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
