"""What a network looks like on either back end."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from .model_info import ModelInfo


class Network(ABC):
    """Call it with a padded image (H, W) to get scores (classes, H, W)."""

    info: ModelInfo
    coarse: bool  # the graph's last enlargement was left out, so the scores come at half the size

    @abstractmethod
    def outputs(self, image: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        """Every output of the graph, in its order and with its batch axis."""

    def __call__(self, image: NDArray[np.float32]) -> NDArray[np.float32]:
        scores = self.outputs(image)[0]
        self.check_scores(scores.shape, image.shape)
        return self.at_full_size(scores[0])

    def check_scores(self, shape: Sequence[int], size_hw: Sequence[int]) -> None:
        self.info.check_output((*shape[:2], *(side << self.coarse for side in shape[2:])), size_hw)

    def at_full_size(self, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.array([cv2.resize(plane, None, fx=2, fy=2) for plane in scores]) if self.coarse else scores
