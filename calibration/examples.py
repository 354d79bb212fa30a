"""Frames as calibration and the gate use them: prepared as for a live run, with the float model's answer.

They wait on disk, so memory does not grow with their number.
"""

import hashlib
import pickle
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import structs

from ..common.errors import InputError
from ..datasets.sample import IGNORE
from ..engines.model_info import ModelInfo
from ..engines.network import Network
from ..runtime.arrays import Array, Floats, Labels
from ..runtime.detection import paint_targets
from ..runtime.foreign.fitting import Fitting, as_picture
from ..runtime.framing import choose_framing
from ..runtime.preparation import pad_to_multiple, prepare
from .answers import Answer, ask

Picture = tuple[Array, Labels | None]  # raw counts, and their labels if known

_THUMBNAIL = (12, 12)


class Example(NamedTuple):
    image: Floats  # padded
    reference: Answer
    labels: Labels | None


class Stored(NamedTuple):
    path: Path
    digest: bytes
    class_pixels: Array  # of the targets that the float model reports
    thumbnail: Floats

    def load(self) -> Example:
        example: Example = pickle.loads(self.path.read_bytes())  # written by this process, in a private folder
        return example


def store(
    pictures: Iterable[Picture], network: Network, info: ModelInfo, size_wh: tuple[int, int] | None, folder: Path
) -> Iterator[Stored]:
    """Run the float model over each new picture. `size_wh` is the one size wanted, if there is one."""
    folder.mkdir(exist_ok=True)
    seen = set()
    sized = structs.replace(info, size_wh=info.padded_wh(*size_wh)) if size_wh else info
    for picture in pictures:
        image, labels = _view(*picture, sized)
        digest = hashlib.sha256(image.data).digest()
        if digest in seen:  # a repeat must not both set the ranges and judge them
            continue
        seen.add(digest)
        padded = pad_to_multiple(image, info.size_multiple)
        reference = ask(network, padded, image.shape)
        if reference is None:
            raise InputError("The model gives NaN or infinity before any conversion. Check it, and its --scaling.")
        path = folder / uuid.uuid4().hex
        path.write_bytes(pickle.dumps(Example(padded, reference, labels)))
        reported = paint_targets(reference.reported, info, image.shape)
        pixels = np.bincount(reported[reported > 0], minlength=len(info.classes))
        thumbnail = np.asarray(cv2.resize(image, _THUMBNAIL, interpolation=cv2.INTER_AREA), np.float32).ravel()
        yield Stored(path, digest, pixels, thumbnail)


def _view(counts: Array, labels: Labels | None, info: ModelInfo) -> Picture:
    """What `run` would give the network, with the labels to match."""
    if info.input:
        fitting = Fitting.of(info, counts.shape[1], counts.shape[0])
        image = fitting.network_input(as_picture(counts, info.input.counts))
        return image, None if labels is None else fitting.labels(labels, IGNORE)
    framing = choose_framing(counts, "auto", info)
    if labels is not None:
        inside = labels[framing.window.slices]
        labels = np.asarray(cv2.resize(inside, framing.size_wh, interpolation=cv2.INTER_NEAREST_EXACT))
    return prepare(framing.view(counts)), labels
