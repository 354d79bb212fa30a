"""The accuracy gate: does a converted model still see what the float model saw?"""

from collections.abc import Collection, Iterable

import msgspec
import numpy as np

from ..datasets.scoring import SIZE_BANDS, Confusion
from ..engines.model_info import ModelInfo
from ..runtime.arrays import Array, Labels
from ..runtime.detection import find_targets, paint_targets
from ..runtime.targets import Target
from .examples import Answer, Example, Network, answer

MAX_LOSS_POINTS = 0.5
MAX_SMALL_SHARE_LOST = 0.02
_FEWEST_PIXELS = 8  # a stray pixel or two measures nothing
_SCORE_SLACK = 0.1  # a target on the threshold of being reported may fall either side of it
_SHARE_TO_KEEP = 0.25


class ClassVerdict(msgspec.Struct, frozen=True, kw_only=True):
    """IoUs are in points, 0 to 100, and None for a class that could not be measured."""

    gated: bool
    float_iou: float | None = None
    iou: float | None = None
    loss: float | None = None
    agreement: float | None = None  # plain IoU with the float model's mask
    small_targets: int = 0  # that the float model reports, and any labels confirm
    small_targets_kept: int = 0

    @property
    def excess(self) -> float:
        """The loss over what is allowed: more than 1 fails."""
        lost = (self.small_targets - self.small_targets_kept) / max(self.small_targets, 1)
        return max((self.loss or 0) / MAX_LOSS_POINTS, lost / MAX_SMALL_SHARE_LOST) if self.gated else 0


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    frames: int
    against_labels: bool
    non_finite_frames: int
    classes: dict[str, ClassVerdict]

    @property
    def unmeasured(self) -> list[str]:
        return [name for name, verdict in self.classes.items() if verdict.gated and verdict.loss is None]

    @property
    def excess(self) -> float:
        return np.inf if self.non_finite_frames else max(verdict.excess for verdict in self.classes.values())

    @property
    def passed(self) -> bool:
        return not self.unmeasured and self.excess <= 1


def judge(
    network: Network, examples: Iterable[Example], info: ModelInfo, gated: Collection[str]
) -> tuple[Verdict, list[float]]:
    """The verdict, and how much each frame was harmed.

    With no labels the float model's mask stands in for them, and each pixel counts by the float model's margin
    there: that is the chance that changing the pixel makes it wrong, less the chance that it makes it right.
    """
    count = len(info.classes)
    float_model, converted, agreement = (Confusion(info.classes) for _ in range(3))
    by_margin = np.zeros((count, count))
    small = np.zeros((count, 2), int)
    harm, non_finite = [], 0
    for image, reference, labels in examples:
        result = answer(network(image), reference.mask.shape, info)
        if result is None:
            non_finite += 1
            result = Answer(*np.zeros_like(reference))
        agreement.add(reference.mask, result.mask)
        if labels is not None:
            float_model.add(labels, reference.mask)
            converted.add(labels, result.mask)
        pairs = _pairs_by_margin(reference, result.mask, count)
        by_margin += pairs
        tally = _small_targets(reference, result, labels, info)
        small += tally
        harm.append(float((tally[:, 0] - tally[:, 1]).sum() + (1 - pairs.trace() / max(pairs.sum(), 1))))

    labelled = bool(float_model.pixels.any())
    classes = {}
    for index, name in list(enumerate(info.classes))[1:]:
        if labelled:
            measured = float_model.pixels[index, index] >= _FEWEST_PIXELS
            before, after = _iou(float_model.pixels, index), _iou(converted.pixels, index)
        else:
            measured = agreement.pixels[index].sum() >= _FEWEST_PIXELS and by_margin[index].any()
            before, after = 100.0, _iou(by_margin, index)
        classes[name] = ClassVerdict(gated=name in gated)
        if measured:
            classes[name] = ClassVerdict(
                gated=name in gated,
                float_iou=before,
                iou=after,
                loss=before - after,
                agreement=_iou(agreement.pixels, index),
                small_targets=int(small[index, 0]),
                small_targets_kept=int(small[index, 1]),
            )
    return Verdict(frames=len(harm), against_labels=labelled, non_finite_frames=non_finite, classes=classes), harm


def _iou(pairs: Array, index: int) -> float:
    both = pairs[index, index]
    return float(100 * both / (pairs[index].sum() + pairs[:, index].sum() - both)) if both else 0.0


def _pairs_by_margin(reference: Answer, mask: Labels, count: int) -> Array:
    either = (reference.mask | mask) > 0
    pair = reference.mask[either].astype(int) * count + mask[either]
    return np.bincount(pair, reference.margin[either], count * count).reshape(count, count)


def _small_targets(reference: Answer, result: Answer, labels: Labels | None, info: ModelInfo) -> Array:
    """Per class, how many the float model reports and how many of those the converted one still does."""
    kept = find_targets(result.mask, result.confidence, info, _SCORE_SLACK)
    still_seen = paint_targets(kept, info, result.mask.shape)

    def covered(target: Target, index: int, by: Labels) -> bool:
        return bool((by[target.box.slices][target.mask] == index).mean() >= _SHARE_TO_KEEP)

    tally = np.zeros((len(info.classes), 2), int)
    for target in find_targets(reference.mask, reference.confidence, info):
        index = info.classes.index(target.class_name)
        if max(target.box[2:]) <= SIZE_BANDS["small"] and (labels is None or covered(target, index, labels)):
            tally[index] += 1, covered(target, index, still_seen)
    return tally
