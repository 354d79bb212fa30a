"""The accuracy gate: would `run` still report with a converted model what it reported with the float one?"""

from collections.abc import Collection, Iterable, Sequence

import msgspec
import numpy as np

from ..datasets.scoring import SIZE_BANDS, Confusion
from ..engines.model_info import ModelInfo
from ..engines.network import Network
from ..runtime.arrays import Array, Labels, Mask
from ..runtime.detection import paint_targets
from ..runtime.targets import Target
from .answers import Answer, ask
from .examples import Example

MAX_LOSS_POINTS = 0.5
MAX_SHARE_LOST = 0.02
MAX_SHARE_INVENTED = 0.05
MAX_SCENE_CHANGE = 0.01
_FEWEST_PIXELS = 8  # a stray pixel or two measures nothing
_SHARE_TO_KEEP = 0.25
_IOU_TO_KEEP = 0.5  # of a detector's target that is not small
_SURE_MARGIN = 128


class ClassVerdict(msgspec.Struct, frozen=True, kw_only=True):
    """IoUs are in points, 0 to 100, and None for a class that could not be measured."""

    gated: bool
    float_iou: float | None = None
    iou: float | None = None
    loss: float | None = None
    max_loss: float | None = None  # None for a detector, which is judged by its targets alone
    agreement: float | None = None  # plain IoU with the float model's targets
    small_targets: int = 0  # that the float model reports, and any labels confirm
    small_targets_kept: int = 0
    other_targets: int = 0
    other_targets_kept: int = 0
    invented: int = 0

    @property
    def excesses(self) -> dict[str, float]:
        """Each loss in words, and over what is allowed: more than 1 fails."""
        allowed = max(1, MAX_SHARE_INVENTED * (self.small_targets + self.other_targets))
        found = {f"{self.invented} invented targets (limit {int(allowed)})": self.invented / allowed}
        for size, count, kept in (
            ("small", self.small_targets, self.small_targets_kept),
            ("larger", self.other_targets, self.other_targets_kept),
        ):
            lost = f"{count - kept} of {count} {size} targets (limit {MAX_SHARE_LOST:.0%})"
            found[lost] = (count - kept) / max(count, 1) / MAX_SHARE_LOST
        if self.loss and self.max_loss:
            found[f"{self.loss:.2f} IoU points (limit {self.max_loss:.2f})"] = self.loss / self.max_loss
        return found

    @property
    def excess(self) -> float:
        return max(self.excesses.values()) if self.gated else 0


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    frames: int
    against_labels: bool
    non_finite_frames: int
    classes: dict[str, ClassVerdict]
    scene_change: float | None = None  # the share of the scene map that changed, each cell weighted by its margin

    @property
    def unmeasured(self) -> list[str]:
        return [name for name, verdict in self.classes.items() if verdict.gated and verdict.loss is None]

    @property
    def excess(self) -> float:
        excesses = [(self.scene_change or 0) / MAX_SCENE_CHANGE, *(row.excess for row in self.classes.values())]
        return np.inf if self.non_finite_frames else max(excesses)

    @property
    def passed(self) -> bool:
        return not self.unmeasured and self.excess <= 1


def judge(
    network: Network,
    examples: Iterable[Example],
    info: ModelInfo,
    gated: Collection[str],
) -> tuple[Verdict, list[float]]:
    """The verdict, and how much each frame was harmed.

    With no labels the float model's targets stand in for them, and each pixel counts by the float model's margin
    there: that is the chance that changing the pixel makes it wrong, less the chance that it makes it right.
    """
    count = len(info.classes)
    float_model, converted, agreement = (Confusion(info.classes) for _ in range(3))
    by_margin = np.zeros((count, count))
    targets = np.zeros((count, 5), int)
    harm, scene_changes, non_finite = [], [], 0
    for image, reference, labels in examples:
        result = ask(network, image, reference.mask.shape)
        if result is None:
            non_finite += 1
            result = Answer(*np.zeros_like(reference[:3]))
        counted = paint_targets([*reference.reported, *result.reported], info, reference.mask.shape) > 0
        before, after = (paint_targets(one.nearly[::-1], info, counted.shape) * counted for one in (reference, result))
        # A target takes its name from most of its pixels and from its place, so one on the edge may change it.
        after = np.where((before > 0) & (after > 0) & (reference.mask == result.mask), before, after)
        agreement.add(before, after)
        if labels is not None:
            float_model.add(labels, before)
            converted.add(labels, after)
        pairs = np.bincount(before[counted].astype(int) * count + after[counted], reference.margin[counted], count**2)
        by_margin += pairs.reshape(count, count)
        tally = _tally(reference, result, before, after, labels, info)
        targets += tally
        harm.append(float((tally @ (1, -1, 1, -1, 1)).sum() + 1 - (pairs[:: count + 1].sum() + 1) / (pairs.sum() + 1)))
        if reference.scene is not None and result.scene is not None:
            # How far behind the float model's choice it had put the converted one's.
            chosen = np.take_along_axis(reference.scene, result.scene.argmax(axis=0)[None], 0)
            scene_changes.append(float((reference.scene.max(axis=0) - chosen).mean()))

    labelled = bool(float_model.pixels.any())
    classes = {}
    for index, name in list(enumerate(info.classes))[1:]:
        if labelled:
            pixels = float_model.pixels[index, index]
            old, new = _iou(float_model.pixels, index), _iou(converted.pixels, index)
        else:
            pixels = agreement.pixels[index].sum() * by_margin[index].any()
            old, new = 100.0, _iou(by_margin, index)
        small, small_kept, others, others_kept, invented = targets[index].tolist()
        classes[name] = ClassVerdict(gated=name in gated, invented=invented)
        if pixels >= _FEWEST_PIXELS:
            classes[name] = msgspec.structs.replace(
                classes[name],
                float_iou=old,
                iou=new,
                loss=old - new,
                max_loss=None if info.boxes else MAX_LOSS_POINTS,
                agreement=_iou(agreement.pixels, index),
                small_targets=small,
                small_targets_kept=small_kept,
                other_targets=others,
                other_targets_kept=others_kept,
            )
    verdict = Verdict(
        frames=len(harm),
        against_labels=labelled,
        non_finite_frames=non_finite,
        classes=classes,
        scene_change=float(np.mean(scene_changes)) if scene_changes else None,
    )
    return verdict, harm


def _iou(pairs: Array, index: int) -> float:
    both = pairs[index, index]
    return float(100 * both / (pairs[index].sum() + pairs[:, index].sum() - both)) if both else 0.0


def _tally(
    reference: Answer, result: Answer, before: Labels, after: Labels, labels: Labels | None, info: ModelInfo
) -> Array:
    """Per class: the small targets, those kept, the others, those kept, and the invented ones."""

    def covered(target: Target, by: Labels, or_any_class: Mask | None = None) -> bool:
        seen = by[target.box.slices]
        alike = seen == info.classes.index(target.class_name)
        if or_any_class is not None:
            alike |= or_any_class[target.box.slices] & (seen > 0)
        return bool(alike[target.mask].mean() >= _SHARE_TO_KEEP)

    # Where the float model could hardly tell two classes apart, or the pixel's own class stayed, either name will do.
    excused = (reference.margin < _SURE_MARGIN) | (reference.mask == result.mask)

    def is_in(target: Target, others: Sequence[Target], painted: Labels) -> bool:
        if info.boxes:
            return any(_same_instance(target, other) for other in others)
        return covered(target, painted, excused)

    tally = np.zeros((len(info.classes), 5), int)
    for target in reference.reported:
        if labels is None or covered(target, labels):
            column = 0 if _is_small(target) else 2
            tally[info.classes.index(target.class_name), column : column + 2] += 1, is_in(target, result.nearly, after)
    for target in result.reported:
        is_real = is_in(target, reference.nearly, before) or (labels is not None and covered(target, labels))
        tally[info.classes.index(target.class_name), 4] += not is_real
    return tally


def _is_small(target: Target) -> bool:
    return target.box.length <= SIZE_BANDS["small"]


def _same_instance(first: Target, second: Target) -> bool:
    if first.class_name != second.class_name or not first.box.overlap(second.box):
        return False
    either = np.count_nonzero(first.joined(second).mask)
    both = np.count_nonzero(first.mask) + np.count_nonzero(second.mask) - either
    return bool(both >= either * (_SHARE_TO_KEEP if _is_small(first) else _IOU_TO_KEEP))
