"""The three MassMIND harbour frames, which are non-commercial: for measuring only, never for training."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ..common.errors import InputError
from ..runtime.arrays import Array, Mask
from ..runtime.capture import read_image

_OBSTACLE_BGR = (141, 46, 125)


class Harbour(NamedTuple):
    counts: Array
    obstacles: Mask  # boats and buoys


def harbour_frames(data: Path) -> list[Harbour]:
    frames = []
    for path in sorted((data / "massmind").glob("*_semantic.png")):
        colours, counts = cv2.imread(str(path)), read_image(path.with_name(path.name.replace("_semantic", ""))).counts
        frames.append(Harbour(counts, np.all(np.asarray(colours) == _OBSTACLE_BGR, 2)))
    if not frames:
        raise InputError(f"{data} holds no massmind/*_semantic.png. Give --data the folder above massmind.")
    return frames
