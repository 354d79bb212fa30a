"""What every back end promises."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...engines.model_info import ModelInfo
from ..arrays import Floats, Labels
from ..preparation import pad_to_multiple

SCENE_STRIDE = 8


class Segmentation(NamedTuple):
    mask: Labels  # (H, W)
    confidence: Labels  # 255 x the probability of any target; 0 where the network saw background
    stage_ms: dict[str, float]
    scene: Floats | None = None  # the probabilities of water, sky and land, (3, H / 8, W / 8) rounded up


def has_scene_map(shapes: Sequence[tuple[int, ...]], padded_hw: tuple[int, ...]) -> bool:
    """Whether a network's second output is one."""
    return len(shapes) == 2 and shapes[1] == (1, 3, *(side // SCENE_STRIDE for side in padded_hw))


class Segmenter(ABC):
    """Any thread may call `segment`, one at a time. It releases the GIL, so other stages run beside it."""

    info: ModelInfo
    backend: str

    def segment(self, image: Floats) -> Segmentation:
        """Segment a prepared image (H, W). It is padded, never scaled, and the result is the caller's to keep.

        Scores that are not finite raise ThermwatchError: the frame was not seen, which is no empty sea.
        """
        if image.ndim != 2 or image.dtype != np.float32:
            raise ValueError(f"Expected a prepared float32 image (H, W), got {image.dtype} {image.shape}.")
        height, width = image.shape
        self.info.padded_wh(width, height)
        image = np.ascontiguousarray(image)
        found = self._segment(image, pad_to_multiple(image, self.info.size_multiple))
        rows, columns = (-(-side // SCENE_STRIDE) for side in image.shape)
        return found if found.scene is None else found._replace(scene=found.scene[:, :rows, :columns].copy())

    @abstractmethod
    def _segment(self, image: Floats, padded: Floats) -> Segmentation: ...

    @abstractmethod
    def latest_scores(self) -> Floats:
        """The network's output (classes, padded H, padded W) for the image last segmented."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> "Segmenter":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
