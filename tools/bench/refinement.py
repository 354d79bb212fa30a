"""What refinement does to a network's masks, by class and by the size of the target."""

from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from ...datasets.sample import IGNORE
from ...datasets.scoring import SIZE_BANDS, Confusion, mean
from ...datasets.simulator import CLASSES
from ...engines.model_info import ModelInfo
from ...runtime.arrays import Labels
from ...runtime.detection import find_targets
from ...runtime.refinement import refine_scores
from ._scenes import Cases

_SCENES = 200
_SURROUNDINGS = np.ones((17, 17), np.uint8)
_INFO = ModelInfo(classes=CLASSES, output="probabilities")


def run(model: Path | None = None, scenes: int = _SCENES) -> None:
    confusions = {area: (Confusion(CLASSES), Confusion(CLASSES)) for area in ("all", *SIZE_BANDS)}
    tally: Counter[object] = Counter()
    for image, probabilities, truth in Cases(model).simulated(scenes):
        before, after = (refine_scores(image, probabilities, logits=False, refine=on) for on in (False, True))
        for area, known in {"all": truth, **_by_size(truth)}.items():
            for confusion, (mask, _) in zip(confusions[area], (before, after), strict=True):
                confusion.add(known, mask)
        for change, (one, other) in {"erased": (before, after), "invented": (after, before)}.items():
            count, pieces = cv2.connectedComponents(one[0])
            tally[change] += count - 1 - len(np.unique(pieces[(one[0] > 0) & (one[0] == other[0])]))
            reported = np.zeros(truth.shape, bool)
            for target in find_targets(*other, _INFO):
                reported[target.box.slices] = True
            for target in find_targets(*one, _INFO):
                tally[change, bool(truth[target.box.slices].any())] += not reported[target.box.slices].any()

    plain, refined = (confusion.iou() for confusion in confusions.pop("all"))
    rows = {"mIoU": (mean(plain.values()), mean(refined.values()))}
    rows |= {f"IoU {name}": (plain[name] or 0, refined[name] or 0) for name in CLASSES}
    for band, pair in confusions.items():
        rows[f"IoU around {band} targets"] = _target_iou(pair[0]), _target_iou(pair[1])
    print(f"{f'{scenes} simulated scenes':28}{'network':>9}{'refined':>9}{'gain':>7}")
    for name, (first, second) in rows.items():
        print(f"{name:28}{100 * first:9.2f}{100 * second:9.2f}{100 * (second - first):+7.2f}")
    print(f"Pieces of the mask: {tally['erased']} erased, {tally['invented']} invented")
    for change, verb in {"erased": "no longer", "invented": "newly"}.items():
        print(f"Targets {verb} reported: {tally[change, True]} true, {tally[change, False]} false")


def _by_size(truth: Labels) -> dict[str, Labels]:
    """For each size band, the truth within 8 px of its targets, and IGNORE elsewhere."""
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(((truth > 0) & (truth != IGNORE)).view(np.uint8))
    bands = (1 + np.searchsorted(list(SIZE_BANDS.values()), stats[:, 2:4].max(1))).astype(np.uint8)
    bands[0] = 0
    around = cv2.dilate(bands[pieces], _SURROUNDINGS)
    return {name: np.where(around == band, truth, np.uint8(IGNORE)) for band, name in enumerate(SIZE_BANDS, 1)}


def _target_iou(confusion: Confusion) -> float:
    pixels = confusion.pixels
    return float(pixels.diagonal()[1:].sum() / max(1, pixels.sum() - pixels[0, 0]))
