"""Varying a labelled frame as other cameras, ranges and settings would."""

import cv2
import numpy as np

from ..runtime.arrays import Floats, Labels
from ..runtime.preparation import prepare
from .sample import ANY_SURFACE, IGNORE, Sample
from .simulator.chance import Chance
from .simulator.sensor import as_video

_SMALL_PX = 2500
# How far a target's clearest pixels must stand from their rows, in deviations of those rows. A real one was seen once.
_VISIBLE_SIMULATED, _VISIBLE_REAL = 2.5, 1.2


def augment(sample: Sample, size_wh: tuple[int, int], chance: Chance) -> tuple[Floats, Labels, Labels]:
    """A prepared image, its labels and its scene map, of the size asked for."""
    counts, labels, scene_map = sample
    radiometric = counts.dtype == np.uint16
    labels = np.asarray(cv2.merge([labels, np.full_like(labels, ANY_SURFACE) if scene_map is None else scene_map]))
    if radiometric and chance(0.65):
        counts, hidden = as_video(counts, chance)
        labels[hidden] = 0, ANY_SURFACE
    image = prepare(counts)
    if image.shape[::-1] != size_wh:
        image, labels = _crop(image, labels, size_wh, chance)
    if chance(0.3):
        image, labels = _bend(image, labels, chance)
    if chance(0.15):  # poor focus, or a camera's own smoothing
        image = np.asarray(cv2.GaussianBlur(image, (0, 0), chance.scale(0.6, 1.5)))
    if chance(0.5):
        image, labels = np.asarray(cv2.flip(image, 1)), np.asarray(cv2.flip(labels, 1))
    image = _with_faults(image ** chance.scale(0.65, 1.5) if chance(0.3) else image, chance)
    image = prepare(image) if chance(0.5) else image
    image = (image - 0.5) * chance.scale(0.75, 1.2) * chance.one_of((1, -1)) + 0.5 + chance.around(0.06)
    classes, surfaces = cv2.split(labels)
    classes = _without_invisible(image, np.asarray(classes), _VISIBLE_SIMULATED if radiometric else _VISIBLE_REAL)
    return np.clip(image, 0, 1), classes, np.asarray(surfaces)


def _with_faults(image: Floats, chance: Chance) -> Floats:
    height, width = image.shape
    if chance(0.12):  # strong detail enhancement, which draws a dark halo round what is bright
        detail = image - cv2.stackBlur(image, (2 * chance.count(3, 20) + 1,) * 2)
        image = np.clip(image + chance.scale(0.7, 3) * detail, chance.between(0, 0.2), chance.between(0.8, 1))
    if chance(0.25):  # vignetting, and the lens's own warmth
        rows, columns = ((np.linspace(-1, 1, side, dtype=np.float32) + chance.around(0.3)) ** 2 for side in image.shape)
        image = (
            image
            + chance.one_of((1, -1))
            * chance.scale(0.03, 0.4)
            * np.add.outer(rows, columns) ** chance.one_of((1, 2))
            / 2
        )
    if chance(0.25):
        noise = chance.scale(0.003, 0.035)
        grain = chance.rng.standard_normal(image.shape, np.float32)
        image = image + noise * (1.8 * cv2.GaussianBlur(grain, (0, 0), 0.8) if chance(0.4) else grain)
    if chance(0.2):
        image = image + chance.scale(0.003, 0.03) * chance.rng.standard_normal(width, np.float32)
        image += chance.scale(0.001, 0.008) * chance.rng.standard_normal((height, 1), np.float32)
    if chance(0.12):  # stuck pixels, which unlike a distant aircraft have no blur around them
        image = image.copy()
        for _ in range(chance.count(1, 6)):
            image[chance.count(0, height - 1), chance.count(0, width - 1)] += chance.one_of((1, -1)) * chance.scale(
                0.2, 1
            )
        image = image.clip(-0.2, 1.2)
    if chance(0.08):  # a dull scene that uses few grey levels
        levels = chance.scale(12, 60)
        image = np.asarray(np.round(image * levels) / levels, np.float32)
    return np.asarray(image, np.float32)


def _without_invisible(image: Floats, labels: Labels, deviations: float) -> Labels:
    """A small target that gain, haze or noise has wiped out would teach the network to guess. It is ignored."""
    count, parts, stats, _ = cv2.connectedComponentsWithStats(cv2.inRange(labels, np.array(1), np.array(IGNORE - 1)))
    for part in range(1, count):
        x, y, w, h, area = stats[part].tolist()
        window = slice(y, y + h), slice(max(0, x - 12), x + w + 12)
        beside = ~labels[window].any(0)
        if area < _SMALL_PX and beside.any():
            own, detail = parts[window] == part, image[window] - image[window][:, beside].mean(1, keepdims=True)
            clearest = np.sort(np.abs(detail[own]))[-1 - min(area // 6, 8)]
            if clearest < deviations * 1.25 * np.abs(detail[:, beside]).mean() + 0.008:
                labels[window][own] = IGNORE
    return labels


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
    size, whole = np.array(size_wh), np.array(image.shape[::-1])
    widest = float(np.clip((size / whole).max(), 0.55, 0.75))
    zoom, turn = (1, 0) if as_taken else (chance.scale(widest, 2 * widest + 0.1), chance.around(2.3) ** 3)
    targets = cv2.findNonZero(cv2.inRange(labels, np.array([1, 0]), np.array([IGNORE - 1, 255])))
    centre = chance.rng.random(2) * whole
    if targets is not None and chance(0.7):
        centre = targets[chance.count(0, len(targets) - 1)].ravel() + chance.rng.uniform(-0.4, 0.4, 2) * size / zoom
    reach = np.minimum(size / zoom, whole) / 2
    centre = np.clip(centre, reach, whole - reach)
    warp = cv2.getRotationMatrix2D(centre.tolist(), turn, zoom)
    warp[:, 2] += np.round(size / 2 - centre)
    return (
        np.asarray(cv2.warpAffine(image, warp, size_wh, borderMode=cv2.BORDER_REPLICATE)),
        np.asarray(cv2.warpAffine(labels, warp, size_wh, flags=cv2.INTER_NEAREST, borderValue=(IGNORE, ANY_SURFACE))),
    )
