"""The three MassMIND harbour frames, which are non-commercial: for measuring only, never for training."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ..common.errors import InputError
from ..runtime.arrays import Array, Mask
from ..runtime.capture import read_image
from ..runtime.targets import Box
from .simulator.chance import Chance

_OBSTACLE_BGR, _CREW_BGR, _WATER_BGR = (141, 46, 125), (47, 171, 118), (24, 82, 216)


class Harbour(NamedTuple):
    counts: Array
    obstacles: Mask  # boats and buoys
    crew: Mask
    water: Mask


def harbour_frames(data: Path) -> list[Harbour]:
    frames = []
    for path in sorted((data / "massmind").glob("*_semantic.png")):
        colours, counts = cv2.imread(str(path)), read_image(path.with_name(path.name.replace("_semantic", ""))).counts
        masks = (np.all(np.asarray(colours) == bgr, 2) for bgr in (_OBSTACLE_BGR, _CREW_BGR, _WATER_BGR))
        frames.append(Harbour(counts, *masks))
    if not frames:
        raise InputError(f"{data} holds no massmind/*_semantic.png. Give --data the folder above massmind.")
    return frames


def shrunken_boat(close: Harbour, waters: Sequence[Harbour], count: int) -> Iterator[tuple[Array, Box, Mask]]:
    """The close boat's own pixels, 20 to 250 px long, on real water: the picture, the boat, and other obstacles.

    Its mean is 15 to 70 grey levels above the water's or, one time in five, below.
    """
    cover = (close.obstacles | close.crew).astype(np.float32)
    for seed in range(count):
        chance, (counts, obstacles, _, water) = Chance(seed, 7), waters[seed % len(waters)]
        width = round(chance.scale(20, min(250, 0.6 * counts.shape[1])))
        size_wh = width, round(width * chance.between(0.45, 0.7))
        side = chance.one_of((1, -1))
        boat, share = (
            cv2.resize(layer.astype(np.float32), size_wh, interpolation=cv2.INTER_AREA)[:, ::side]
            for layer in (close.counts, cover)
        )
        # The lowest fifth of the cut-out is water, so this row is the keel's.
        afloat = cv2.erode(water.view(np.uint8), np.ones((5, width), np.uint8), anchor=(0, 2), borderValue=0)
        afloat[: size_wh[1]] = 0
        keel, left = chance.rng.choice(np.argwhere(afloat[: -size_wh[1] // 5]))
        picture, top = counts.astype(np.float32), keel - size_wh[1] * 4 // 5
        window = picture[top : top + size_wh[1], left : left + width]
        level = window.mean() + chance.between(15, 70) * chance.one_of((1, 1, 1, 1, -1))
        window += share * (boat - boat[share > 0.5].mean() + level - window)
        x, y, w, h = cv2.boundingRect((share > 0.5).view(np.uint8))
        yield np.clip(picture, 0, 255).astype(np.uint8), Box(left + x, top + y, w, h), obstacles
