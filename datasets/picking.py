"""Choosing the frames that are most worth labelling, and saving them with the model's outlines."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import msgspec
import numpy as np

from ..runtime.arrays import Array, Floats
from ..runtime.output.outlines import outline
from ..runtime.output.overlay import grey_picture
from ..runtime.result import Result
from ..runtime.targets import Target

MARK = "model-labelled"
_GRID_WH = 16, 12
_TARGET_WEIGHT = 0.5  # a cell with a target in it differs from one without as much as grey does from white
_DOUBT_WEIGHT = 3.0  # a doubtful frame is kept in place of a sure one that is up to four times as new
_DOUBTFUL_SCORE = 0.7
_LEAST_PIXELS = 4


@dataclass(frozen=True)
class Pick:
    number: int  # its place in the footage
    grey: Array
    targets: list[Target]
    doubt: float  # 0 to 1
    look: Floats

    def png(self) -> bytes:
        """In 8 bits as the network sees it, since raw counts look flat grey in a labelling program."""
        return cv2.imencode(".png", self.grey)[1].tobytes()

    def labelme(self, image_name: str) -> bytes:
        shapes = [
            {
                "label": target.class_name,
                "points": polygon,
                "group_id": group,
                "description": f"{MARK}, score {target.score:.2f}",
                "shape_type": "polygon",
                "flags": {},
            }
            for group, target in enumerate(self.targets, 1)
            for polygon in outline(target)
        ]
        height, width = self.grey.shape
        image = {"imagePath": image_name, "imageData": None, "imageHeight": height, "imageWidth": width}
        drawing = {"version": "5.5.0", "flags": {MARK: True}, "shapes": shapes, **image}
        return msgspec.json.format(msgspec.json.encode(drawing)) + b"\n"


def pick_frames(results: Iterable[Result], count: int) -> list[Pick]:
    """Holds no more than `count`. With one too many, the one goes that is nearest to another and least in doubt."""
    kept: list[Pick] = []
    distances = np.zeros((0, 0), np.float32)
    for result in results:
        pick = Pick(result.frame.index, grey_picture(result), result.targets, _doubt(result), _look(result))
        apart = np.array([np.linalg.norm(pick.look - other.look) for other in kept], np.float32)
        if not apart.all():
            continue  # the same frame again
        kept.append(pick)
        distances = np.pad(distances, (0, 1), constant_values=np.inf)
        distances[-1, :-1] = distances[:-1, -1] = apart
        if len(kept) > count:
            least = int(np.argmin(distances.min(1) * [1 + _DOUBT_WEIGHT * one.doubt for one in kept]))
            del kept[least]
            distances = np.delete(np.delete(distances, least, 0), least, 1)
    return kept


def _doubt(result: Result) -> float:
    """It is highest where the network saw something, but too faintly to report it."""
    unreported = result.mask > 0
    for target in result.targets:
        unreported[target.box.slices] = False
    if np.count_nonzero(unreported) >= _LEAST_PIXELS:
        return 1.0
    return min(1.0, max(((1 - target.score) / (1 - _DOUBTFUL_SCORE) for target in result.targets), default=0.0))


def _look(result: Result) -> Floats:
    """The scene and the places of its targets, so coarsely that noise and waves do not count."""
    scene = cv2.resize(result.image, _GRID_WH, interpolation=cv2.INTER_AREA)
    held = cv2.resize((result.mask > 0).astype(np.float32), _GRID_WH, interpolation=cv2.INTER_AREA) > 0
    return np.concatenate([scene, _TARGET_WEIGHT * held], axis=None, dtype=np.float32)
