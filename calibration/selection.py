"""Choosing varied frames with targets among them, and sharing them between calibration and the gate."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..runtime.arrays import Array
from ..runtime.capture import Source
from .examples import Picture, Stored

_CANDIDATES_PER_PLACE = 3
_LIVE_INTERVAL_S = 0.5
_TARGET_SIZE_WEIGHT = 0.01  # doubling a class's area counts as much as a change of 1 % across the picture
_TARGET_PREFERENCE = 4


def candidates(source: Source, places: int) -> Iterator[Picture]:
    """Frames from all through a recording, or from the next minutes of a camera."""
    step = max(1, (source.frame_count or 0) // (_CANDIDATES_PER_PLACE * places))
    taken, last_s = 0, -np.inf
    for number, frame in enumerate(source):
        if frame.ffc or number % step or (source.live and frame.time_s - last_s < _LIVE_INTERVAL_S):
            continue
        yield frame.counts, None
        taken, last_s = taken + 1, frame.time_s
        if source.live and taken == places:
            return


def choose(frames: Iterable[Stored], places: int) -> list[Stored]:
    """Whenever there is one too many, drop the frame most like another, sparing those that hold a rare class."""
    kept: list[Stored] = []
    for frame in frames:
        kept.append(frame)
        if len(kept) > places:
            kept.pop(_most_redundant(kept)).path.unlink()
    return kept


def _most_redundant(frames: list[Stored]) -> int:
    pixels = np.array([frame.class_pixels[1:] for frame in frames])
    thumbnails = np.array([frame.thumbnail for frame in frames], np.float64)
    features = np.hstack([thumbnails / np.sqrt(thumbnails.shape[1]), _TARGET_SIZE_WEIGHT * np.log2(1 + pixels)])
    lengths = np.square(features).sum(axis=1)
    distances = lengths[:, None] + lengths - 2 * features @ features.T
    np.fill_diagonal(distances, np.inf)
    present = pixels > 0
    novelty = distances.min(axis=1) * np.where(present.any(axis=1), _TARGET_PREFERENCE**2, 1)
    fair_share = max(2, len(frames) // (2 * present.shape[1]))
    scarce = (present & (present.sum(axis=0) <= fair_share)).any(axis=1)
    return int(np.lexsort((novelty, scarce))[0])


def split(frames: list[Stored]) -> tuple[list[Stored], list[Stored]]:
    """Two halves, for the ranges and for the gate, that share each class's frames evenly."""
    present: Array = np.array([frame.class_pixels > 0 for frame in frames])
    rarest_last = np.argsort(-present.sum(axis=0), kind="stable")
    ordered = [frames[index] for index in np.lexsort(present[:, rarest_last].T)]
    return ordered[::2], ordered[1::2]
