"""A picture of what the model sees. Float and INT8 agree just as well on nonsense, so a person has to look."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..engines.model_info import ModelInfo
from ..engines.network import Network
from ..runtime.arrays import Array, Floats, Labels
from ..runtime.detection import paint_targets
from ..runtime.output.masks import PALETTE
from .answers import ask
from .examples import Stored

FRAMES = 4
_PANEL_WH = (480, 384)
_HEADING_HEIGHT = 24
_RING = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))
_COLOURS_BGR = np.frombuffer(PALETTE, np.uint8).reshape(-1, 3)[:, ::-1]


def draw_preview(frames: Sequence[Stored], converted: Network, info: ModelInfo, precision: str) -> bytes:
    """A PNG with a row per frame: the input, the float model's targets and the converted one's."""
    rows = []
    for frame in _telling(frames):
        padded, reference, _ = frame.load()
        height, width = reference.mask.shape
        image, result = padded[:height, :width], ask(converted, padded, (height, width))
        nothing, before, after = (
            paint_targets(found.reported if found else (), info, image.shape) for found in (None, reference, result)
        )
        panels = (
            _panel(image, nothing, "input", info),
            _panel(image, before, "float", info),
            _panel(image, after, precision if result else "NaN or infinity", info),
        )
        rows.append(np.hstack(panels))
    return cv2.imencode(".png", np.vstack(rows))[1].tobytes()


def _telling(frames: Sequence[Stored]) -> list[Stored]:
    """A typical frame of each class, then others."""
    picks = []
    for pixels in np.array([frame.class_pixels for frame in frames]).T:
        showing = np.argsort(pixels)[len(pixels) - np.count_nonzero(pixels) :]
        picks += showing[len(showing) // 2 :][:1].tolist()
    picks += np.linspace(len(frames) - 1, 0, FRAMES).astype(int).tolist()
    return [frames[index] for index in dict.fromkeys(picks)][:FRAMES]


def _panel(image: Floats, mask: Labels, title: str, info: ModelInfo) -> Array:
    picture = np.repeat(cv2.convertScaleAbs(image, alpha=255)[..., None], 3, axis=2)
    picture[mask > 0] = picture[mask > 0] // 2 + _COLOURS_BGR[mask[mask > 0]] // 2
    for index in np.unique(mask[mask > 0]):  # a ring, since a distant target is only a few pixels
        around = cv2.dilate((mask == index).view(np.uint8), _RING)
        rings, _ = cv2.findContours(around, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(picture, rings, -1, _COLOURS_BGR[index].tolist())
    zoom = min(_PANEL_WH[0] / image.shape[1], _PANEL_WH[1] / image.shape[0])
    heading, x = np.zeros((_HEADING_HEIGHT, _PANEL_WH[0], 3), np.uint8), 5
    legend = [(info.classes[index], _COLOURS_BGR[index].tolist()) for index in np.unique(mask[mask > 0])]
    for text, colour in [(title, (255, 255, 255)), *legend]:
        cv2.putText(heading, text, (x, _HEADING_HEIGHT - 7), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)
        x += cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)[0][0] + 15
    return np.vstack([heading, cv2.warpAffine(picture, np.eye(2, 3) * zoom, _PANEL_WH)])
