"""Varying a labelled frame as other cameras, ranges and settings would."""

import cv2
import numpy as np

from ..runtime.arrays import Floats, Labels
from ..runtime.preparation import prepare
from .sample import IGNORE, Sample
from .simulator.chance import Chance
from .simulator.sensor import as_video


def augment(sample: Sample, size_wh: tuple[int, int], chance: Chance) -> tuple[Floats, Labels]:
    """A prepared image and its labels, of the size asked for."""
    counts, labels = sample
    if counts.dtype == np.uint16 and chance(0.65):
        counts, hidden = as_video(counts, chance)
        labels = np.where(hidden, np.uint8(0), labels)
    image = prepare(counts)
    if image.shape[::-1] != size_wh:
        image, labels = _crop(image, labels, size_wh, chance)
    if chance(0.4):
        image, labels = _bend(image, labels, chance)
    if chance(0.12):  # poor focus, or a camera's own smoothing
        image = np.asarray(cv2.GaussianBlur(image, (0, 0), chance.scale(0.6, 1.5)))
    if chance(0.5):
        image, labels = image[:, ::-1], labels[:, ::-1]
    image = image ** chance.scale(0.65, 1.5) if chance(0.3) else image
    image = (image - 0.5) * chance.scale(0.7, 1.25) * chance.one_of((1, -1)) + 0.5 + chance.around(0.08)
    if chance(0.25):
        noise = chance.scale(0.003, 0.04)
        image += noise * chance.rng.standard_normal(image.shape, np.float32)
        image += noise * chance.between(0, 0.6) * chance.rng.standard_normal(size_wh[0], np.float32)
    return np.clip(image, 0, 1), np.ascontiguousarray(labels)


def _bend(image: Floats, labels: Labels, chance: Chance) -> tuple[Floats, Labels]:
    """Stretch and curve a little, so that no shape is learned by its straight edges."""
    height, width = image.shape
    cell_px = chance.count(16, 64)
    shifts = chance.rng.standard_normal((height // cell_px + 2, width // cell_px + 2, 2), np.float32)
    places = cv2.resize(shifts * cell_px * chance.between(0.005, 0.04), (width, height), interpolation=cv2.INTER_CUBIC)
    places[..., 0] += np.arange(width)
    places[..., 1] += np.arange(height)[:, None]
    return (
        np.asarray(cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)),
        np.asarray(cv2.remap(labels, places, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)),
    )


def _crop(image: Floats, labels: Labels, size_wh: tuple[int, int], chance: Chance) -> tuple[Floats, Labels]:
    """Scaled and slightly turned; mostly around a target, since most of a frame is background."""
    as_taken = chance(0.25)  # resampling changes the look of noise, and of the smallest targets
    zoom, turn = (1, 0) if as_taken else (chance.scale(0.75, 1.6), chance.around(2) ** 3)
    size, whole = np.array(size_wh), np.array(image.shape[::-1])
    targets = cv2.findNonZero(cv2.inRange(labels, np.array(1), np.array(IGNORE - 1)))
    centre = chance.rng.random(2) * whole
    if targets is not None and chance(0.7):
        centre = targets[chance.count(0, len(targets) - 1)].ravel() + chance.rng.uniform(-0.4, 0.4, 2) * size / zoom
    reach = np.minimum(size / zoom, whole) / 2
    centre = np.clip(centre, reach, whole - reach)
    warp = cv2.getRotationMatrix2D(centre.tolist(), turn, zoom)
    warp[:, 2] += np.round(size / 2 - centre)
    return (
        np.asarray(cv2.warpAffine(image, warp, size_wh, borderMode=cv2.BORDER_REPLICATE)),
        np.asarray(cv2.warpAffine(labels, warp, size_wh, flags=cv2.INTER_NEAREST, borderValue=(IGNORE,))),
    )
