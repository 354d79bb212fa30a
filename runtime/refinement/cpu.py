"""ESSG and refinement on the CPU. cuda.py launches the same stages on a GPU."""

import cv2
import numpy as np

from ...engines.errors import InputError, ThermwatchError
from ..arrays import Array, Floats, Labels
from .clustering import cluster
from .connectivity import connect
from .features import classify, describe
from .grid import cell_edges, class_points, grid_shape
from .jit import flattened
from .settings import EssgSettings, checked_settings
from .vote import propose, settle

NOT_FINITE = (
    "The network gave NaN or infinite scores. If it was converted to FP16 or INT8, build it at a higher precision."
)
_NOT_PROBABILITIES = "Probabilities must lie between 0 and 1. Apply a softmax to logits first."
_DEFAULTS = EssgSettings()
TUNE = dict(ratio=0.5, sem=1.0)


def superpixels(image: Floats, probabilities: Floats, count: int = 1600, **parameters: float) -> Array:
    """Image (H, W) in 0..1 and probabilities (C, H, W) -> int32 (H, W): about `count` 4-connected superpixels."""
    settings = checked_settings(count=count, **parameters)
    _check_inputs(image, probabilities)
    clusters = _Clusters(image, probabilities, False, np.ones(grid_shape(image.shape, count), np.uint8), settings)
    connect(clusters.labels, clusters.centres, clusters.weights[2] / clusters.weights[1])
    return clusters.labels


def refine(image: Floats, probabilities: Floats, **parameters: float) -> Labels:
    """Image (H, W) in 0..1 and probabilities (C, H, W) -> uint8 (H, W): the class of each pixel."""
    _check_inputs(image, probabilities)
    return refine_scores(image, probabilities, logits=False, settings=checked_settings(**parameters))[0]


def refine_scores(
    image: Floats, scores: Floats, *, logits: bool, refine: bool = True, settings: EssgSettings = _DEFAULTS
) -> tuple[Labels, Labels]:
    """The network's output (C, H, W) -> the mask, and 255 x the probability of each target pixel's class."""
    _check_shapes(image, scores)
    mask, confidence = np.zeros(image.shape, np.uint8), np.zeros(image.shape, np.uint8)
    flags = np.zeros(grid_shape(image.shape, settings.count), np.uint8)
    if not classify(*flattened(scores), len(scores), logits, mask, confidence, flags):
        raise InputError(_NOT_PROBABILITIES) if np.isfinite(scores).all() else ThermwatchError(NOT_FINITE)
    if refine and flags.any():
        near = _Clusters(image, scores, logits, cv2.dilate(flags, np.ones((3, 3), np.uint8)), settings)
        proposal = mask.copy()
        propose(
            near.features,
            near.probabilities,
            near.labels,
            near.centres,
            near.boxes,
            np.float32(settings.ambiguity),
            proposal,
        )
        settle(mask.copy(), proposal, near.probabilities, near.boxes, mask, confidence)
    return mask, confidence


class _Clusters:
    """The superpixels of the active cells. Elsewhere the arrays hold no values."""

    def __init__(self, image: Floats, scores: Floats, logits: bool, active: Array, settings: EssgSettings) -> None:
        rows, columns = (cell_edges(side, cells) for side, cells in zip(image.shape, active.shape, strict=True))
        row, column = np.nonzero(np.diff(active, axis=1, prepend=0, append=0))
        self.boxes = np.column_stack([rows[row[::2]], rows[row[::2] + 1], columns[column].reshape(-1, 2)])
        self.probabilities = np.empty(scores.shape, np.uint8)
        self.features = np.empty(image.shape, np.uint32)
        self.labels = np.empty(image.shape, np.int32)
        pixels, (pitch,) = flattened(image)
        points = class_points(len(scores))
        if not describe(
            pixels, pitch, *flattened(scores), logits, points, self.boxes, self.probabilities, self.features
        ):
            raise InputError(_NOT_PROBABILITIES)
        self.weights = np.array(
            [
                active.size / image.size,
                (100 / 2047 / settings.compactness) ** 2,
                TUNE["sem"] * settings.semantic_weight * 2 / 63.75**2,
                settings.gradient_weight,
                TUNE["ratio"],
            ],
            np.float32,
        )
        self.centres = cluster(self.features, rows, columns, active, self.weights, self.labels)


def _check_shapes(image: Floats, scores: Floats) -> None:
    if image.ndim != 2 or scores.shape[1:] != image.shape or not scores.size:
        raise InputError(f"Expected an image (H, W) and scores (classes, H, W), got {image.shape} and {scores.shape}.")
    if len(scores) > 256 or max(image.shape) > 16384:
        raise InputError(f"Refinement takes at most 256 classes and 16384 pixels a side, got scores {scores.shape}.")


def _check_inputs(image: Floats, probabilities: Floats) -> None:
    _check_shapes(image, probabilities)
    if not (image.min() >= -0.01 and image.max() <= 1.01):
        raise InputError("The image must lie between 0 and 1. Scale it with thermwatch.runtime.preparation.prepare.")
