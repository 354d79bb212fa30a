"""ESSG and refinement on the CPU. cuda.py launches the same stages on a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np

from ...common.errors import InputError, ThermwatchError
from ..arrays import Array, Floats, Labels
from .anchoring import copy_boxes, settle
from .clustering import cluster
from .connectivity import connect
from .features import ScoresOutOfRangeError, classify, describe
from .grid import Grid
from .jit import scratch, with_slack
from .settings import FOR_REFINEMENT, FOR_SUPERPIXELS, EssgSettings, checked_settings
from .vote import vote

NOT_FINITE = "The network gave NaN or infinite scores. If it was converted to FP16 or INT8, use a higher precision."


def superpixels(image: Floats, probabilities: Floats, count: int = 1600, **parameters: float) -> Array:
    """Image (H, W) in 0..1 and probabilities (C, H, W) -> int32 (H, W): about `count` 4-connected superpixels.

    They are numbered from 0 without gaps. `parameters` are fields of EssgSettings.
    """
    grid = _grid(image, probabilities, checked_settings(FOR_SUPERPIXELS, count=count, **parameters))
    _check_range(image)
    with _explaining(probabilities):
        whole = np.array([[0, grid.height, 0, grid.width]])
        features = describe(image, probabilities, False, grid, whole, np.empty((0, 0, 0), np.uint8))
    labels = with_slack(image.shape, np.int32)
    centres = cluster(features, labels, grid, np.ones((grid.rows, grid.columns), np.uint8))
    connect(labels, centres, grid)
    return labels


def refine(image: Floats, probabilities: Floats, **parameters: float) -> Labels:
    """Image (H, W) in 0..1 and probabilities (C, H, W) -> uint8 (H, W), the class of each pixel."""
    _check_range(image)
    return refine_scores(image, probabilities, logits=False, settings=checked_settings(FOR_REFINEMENT, **parameters))[0]


def refine_scores(
    image: Floats,
    scores: Floats,
    *,
    logits: bool,
    refine: bool = True,
    coarse: bool = False,
    settings: EssgSettings = FOR_REFINEMENT,
) -> tuple[Labels, Labels]:
    """The network's output (C, H, W) -> the mask and the confidence.

    The confidence is 255 x the probability of any target, so that doubt between two classes does not hide one, and 0
    where the network saw background. Refinement leaves it alone: moving an outline does not change a score.
    `coarse` scores have half the size, rounded up or with one more row and column, and are enlarged only near targets.
    """
    grid = _grid(image, scores, settings, coarse)
    with _explaining(scores):
        mask, confidence, flags = classify(scores, logits, grid, coarse)
    if not refine:
        return mask, confidence
    active = np.asarray(cv2.dilate(flags, np.ones((3, 3), np.uint8)), np.uint8)
    boxes = _boxes(active, grid)
    probabilities = scratch("probabilities", (len(scores), *image.shape), np.uint8)
    features = describe(image, scores, logits, grid, boxes, probabilities, coarse)
    labels = scratch("labels", image.shape, np.int32)
    centres = cluster(features, labels, grid, active)
    before, proposal = (scratch(name, image.shape, np.uint8) for name in ("before", "proposal"))
    copy_boxes(mask, boxes, before, proposal)
    try:
        vote(proposal, probabilities, features, labels, centres, grid, active, boxes)
    finally:
        settle(before, proposal, boxes, mask)
    return mask, confidence


def unrefined(scores: Floats, *, logits: bool) -> tuple[Labels, Labels]:
    """The network's own mask, and the confidence."""
    return refine_scores(scores[0], scores, logits=logits, refine=False)


def _boxes(active: Labels, grid: Grid) -> Array:
    """(top, bottom, left, right) in pixels of each run of active cells along a row."""
    row_edges, column_edges = grid.edges()
    walled = cv2.copyMakeBorder(active, 0, 0, 1, 1, cv2.BORDER_CONSTANT)
    rows, ends = np.divmod(np.flatnonzero(walled[:, 1:] != walled[:, :-1]), grid.columns + 1)
    return np.column_stack([row_edges[rows[::2]], row_edges[rows[::2] + 1], column_edges[ends].reshape(-1, 2)])


def _grid(image: Floats, scores: Floats, settings: EssgSettings, coarse: bool = False) -> Grid:
    fits = (
        np.less_equal(image.shape, np.multiply(scores.shape[1:], 2)).all()
        if coarse
        else scores.shape[1:] == image.shape
    )
    if image.ndim != 2 or not fits or not scores.size:
        raise InputError(f"Expected an image (H, W) and scores (classes, H, W), got {image.shape} and {scores.shape}.")
    return Grid((len(scores), *image.shape), settings)


def _check_range(image: Floats) -> None:
    if image.size and not (image.min() >= -0.01 and image.max() <= 1.01):
        raise InputError("The image must lie between 0 and 1. Scale it with thermwatch.runtime.preparation.prepare.")


@contextmanager
def _explaining(scores: Floats) -> Iterator[None]:
    try:
        yield
    except ScoresOutOfRangeError:
        if np.isfinite(scores).all():
            raise InputError("Probabilities must lie between 0 and 1. Apply a softmax to logits first.") from None
        raise ThermwatchError(NOT_FINITE) from None
