"""Frames as calibration and the gate use them: prepared as for a live run, with the float model's answer.

They wait on disk, so memory does not grow with their number.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ..common.errors import InputError
from ..datasets.sample import IGNORE
from ..engines.model_info import ModelInfo
from ..runtime.arrays import Array, Floats, Labels
from ..runtime.preparation import pad_to_multiple, prepare
from ..runtime.refinement import unrefined

Network = Callable[[Floats], Floats]  # a padded image (H, W) -> scores (classes, H, W)
Picture = tuple[Array, Labels | None]  # raw counts, and their labels if known

_THUMBNAIL = (12, 12)


class Answer(NamedTuple):
    """A network's view of a frame, without the padding."""

    mask: Labels
    confidence: Labels  # as in Segmentation
    margin: Labels  # 255 x the likeliest class's lead over the runner-up


class Example(NamedTuple):
    image: Floats  # padded
    reference: Answer
    labels: Labels | None


class Stored(NamedTuple):
    path: Path
    digest: bytes
    class_pixels: Array  # by the float model
    thumbnail: Floats

    def load(self) -> Example:
        with np.load(self.path) as arrays:
            return Example(arrays["image"], Answer(*arrays["reference"]), arrays.get("labels"))


def probabilities(scores: Floats, info: ModelInfo) -> Floats:
    if info.output == "logits":
        scores = np.exp(np.maximum(scores - scores.max(axis=0), -30))  # the floor avoids slow subnormals
        scores /= scores.sum(axis=0)
    return scores


def answer(scores: Floats, size_hw: tuple[int, ...], info: ModelInfo) -> Answer | None:
    """None if any score is not finite."""
    if not (np.isfinite(scores.min()) and np.isfinite(scores.max())):
        return None
    scores = scores[:, : size_hw[0], : size_hw[1]]
    chances = probabilities(scores, info)
    best, second = chances[0], np.zeros(size_hw, np.float32)
    for chance in chances[1:]:
        best, second = np.maximum(best, chance), np.maximum(second, np.minimum(best, chance))
    margin = np.asarray(cv2.convertScaleAbs(best - second, alpha=255))
    return Answer(*unrefined(scores, logits=info.output == "logits"), margin)


def store(
    pictures: Iterable[Picture], network: Network, info: ModelInfo, size_wh: tuple[int, int] | None, folder: Path
) -> Iterator[Stored]:
    """Run the float model over each new picture. `size_wh` is the one size wanted, if there is one."""
    folder.mkdir()
    seen = set()
    for counts, all_labels in pictures:
        for image, labels in _windows(prepare(counts), all_labels, size_wh):
            digest = hashlib.sha256(np.ascontiguousarray(image).data).digest()
            if digest in seen:  # a repeat must not both set the ranges and judge them
                continue
            seen.add(digest)
            padded = pad_to_multiple(np.ascontiguousarray(image), info.size_multiple)
            reference = answer(network(padded), image.shape, info)
            if reference is None:
                raise InputError("The model gives NaN or infinity before any conversion. Check it, and its --scaling.")
            path = folder / f"{len(seen)}.npz"
            arrays = {"image": padded, "reference": np.stack(reference)} | (
                {} if labels is None else {"labels": labels}
            )
            np.savez(path, **arrays)  # type: ignore[arg-type]
            pixels = np.bincount(reference.mask[reference.mask > 0], minlength=len(info.classes))
            thumbnail = np.asarray(cv2.resize(image, _THUMBNAIL, interpolation=cv2.INTER_AREA), np.float32).ravel()
            yield Stored(path, digest, pixels, thumbnail)


def _windows(image: Floats, labels: Labels | None, size_wh: tuple[int, int] | None) -> Iterator[Picture]:
    """Cut or mirror a frame to another size. Scaling it would change the size of its targets."""
    width, height = size_wh or image.shape[::-1]
    for top in range(0, image.shape[0], height):
        for left in range(0, image.shape[1], width):
            y, x = max(0, min(top, image.shape[0] - height)), max(0, min(left, image.shape[1] - width))
            window = np.s_[y : y + height, x : x + width]
            missing = ((0, height - image[window].shape[0]), (0, width - image[window].shape[1]))
            yield (
                np.pad(image[window], missing, "symmetric"),
                None if labels is None else np.pad(labels[window], missing, constant_values=IGNORE),
            )
