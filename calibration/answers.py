"""What a network makes of a frame, as `run` would report it before refinement."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import structs
from scipy.special import expit

from ..engines.classes import TargetClass
from ..engines.model_info import ModelInfo
from ..engines.network import Network
from ..runtime.arrays import Floats, Labels
from ..runtime.detection import find_targets, paint_targets
from ..runtime.foreign.backends import whole_outputs
from ..runtime.foreign.fitting import Fitting
from ..runtime.foreign.instances import find_instances
from ..runtime.refinement import unrefined
from ..runtime.segmentation.segmenter import has_scene_map
from ..runtime.targets import Box, Target

SCORE_SLACK = 0.1  # a target on the threshold of being reported may fall either side of it
_ANCHORS_COMPARED = 20


class Answer(NamedTuple):
    """Without the padding. A foreign model's is in the pixels of its own input."""

    mask: Labels
    confidence: Labels  # as in Segmentation
    margin: Labels  # 255 x the likeliest class's lead over the runner-up
    reported: Sequence[Target] = ()
    nearly: Sequence[Target] = ()  # all that are reported if a little less score and half the pixels will do
    scene: Floats | None = None


def ask(network: Network, image: Floats, size_hw: tuple[int, ...]) -> Answer | None:
    """None if any output is not finite."""
    outputs, info = whole_outputs(network, image), network.info
    if not all(np.isfinite(output.min()) and np.isfinite(output.max()) for output in outputs):
        return None
    if not info.input:
        info.check_output(outputs[0].shape, image.shape)
        has_scene = has_scene_map([output.shape for output in outputs], image.shape)
        return answer(outputs[0][0], size_hw, info, outputs[1][0] if has_scene else None)
    size_wh = (image.shape[1], image.shape[0])
    whole = Fitting(size_wh, size_wh, Box(0, 0, *size_wh), info.input)
    if not info.boxes:
        return answer(whole.at_frame_size(outputs[0][0]), size_hw, info)
    reported, nearly = (find_instances(outputs, whole, info, table) for table in _tables(info))
    mask = paint_targets(reversed(reported), info, size_hw)
    return Answer(mask, (mask > 0) * np.uint8(255), np.full(size_hw, 255, np.uint8), reported, nearly)


def answer(scores: Floats, size_hw: tuple[int, ...], info: ModelInfo, scene: Floats | None = None) -> Answer:
    scores = scores[:, : size_hw[0], : size_hw[1]]
    mask, confidence = unrefined(scores, logits=info.output == "logits")
    chances = _probabilities(scores, info)
    best, second = chances[0], np.zeros(size_hw, np.float32)
    for chance in chances[1:]:
        best, second = np.maximum(best, chance), np.maximum(second, np.minimum(best, chance))
    margin = np.asarray(cv2.convertScaleAbs(best - second, alpha=255))
    reported, nearly = (
        [one for one in find_targets(mask, confidence, info, 0, table, scene) if one.class_name in info.classes]
        for table in _tables(info)
    )
    return Answer(mask, confidence, margin, reported, nearly, scene)


def damage(exact: Sequence[Floats], outputs: Sequence[Floats], info: ModelInfo, target_pixels: int) -> float:
    """The squared change in what targets are made from, for each pixel or box. Unlike the gate, it is smooth."""
    if not info.boxes:
        before, after = (_probabilities(each[0][0], info) for each in (exact, outputs))
        scene = sum(float(np.square(old - new).mean()) for old, new in zip(exact[1:], outputs[1:], strict=True))
        return float(np.square(after - before).sum() / max(target_pixels, 10)) + scene
    scores = slice(4, 4 + len(info.boxes.score_classes))
    best = np.argsort(exact[0][0, scores].max(axis=0))[-_ANCHORS_COMPARED:]
    before, after = exact[0][0][:, best], outputs[0][0][:, best]
    sizes = before[2:4] - before[:2] * info.boxes.corners
    moved = np.square((after[:4] - before[:4]) / np.tile(sizes.clip(1), (2, 1))).sum(axis=0)
    if exact[1:]:
        old, new = (expit(np.tensordot(a[scores.stop :].T, b[1][0], 1)) for a, b in ((before, exact), (after, outputs)))
        moved += np.square(new - old).sum(axis=(1, 2)) / old.sum(axis=(1, 2)).clip(1)
    rescored = np.square(outputs[0][0, scores] - exact[0][0, scores]).sum() / SCORE_SLACK**2
    return float(rescored + moved @ before[scores].max(axis=0))


def _tables(info: ModelInfo) -> tuple[dict[str, TargetClass], dict[str, TargetClass]]:
    table = info.class_table()
    return table, {
        name: structs.replace(
            row, min_score=max(row.min_score - SCORE_SLACK, row.min_score / 2), min_pixels=(row.min_pixels + 1) // 2
        )
        for name, row in table.items()
    }


def _probabilities(scores: Floats, info: ModelInfo) -> Floats:
    if info.output == "logits":
        scores = np.exp(np.maximum(scores - scores.max(axis=0), -30))  # the floor avoids slow subnormals
        scores /= scores.sum(axis=0)
    return scores
