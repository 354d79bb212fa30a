"""Finding the layers that INT8 harms, and leaving as little work as possible in FP16."""

import logging
from collections.abc import Callable, Collection, Sequence

import numpy as np
from tqdm import tqdm

from ..engines.model_info import ModelInfo
from ..engines.network import Network
from .answers import damage
from .calibrator import Calibrator, on_cpu
from .examples import Stored
from .gate import Verdict

log = logging.getLogger(__name__)

Trial = Callable[[Network], tuple[Verdict, list[float]]]
_WORST_FRAMES = 4
_BISECTIONS = 5
_AIM = 0.8  # of the allowed loss


def pass_the_gate(
    calibrator: Calibrator, trial: Trial, frames: Sequence[Stored], info: ModelInfo
) -> tuple[set[str], Verdict]:
    """The layers that can be INT8, and the verdict with them. With none left, the verdict is FP16's."""
    layers = set(calibrator.candidates)
    verdict, harm = trial(on_cpu(calibrator.graph(layers)))
    if verdict.passed or verdict.unmeasured or not layers:
        return layers, verdict

    log.info("INT8 in every layer does not pass the gate. Looking for the layers to blame.")
    blame = _damage_by_layer(calibrator, [frames[index] for index in np.argsort(harm)[-_WORST_FRAMES:]], info)
    budget = too_much = 0.0
    while layers and not verdict.passed:
        # The layers' errors are nearly independent, so their squares add up, and the loss follows the sum.
        too_much = sum(blame[layer] for layer in layers)
        budget = too_much * np.clip(_AIM / verdict.excess, 0.1, 0.7)
        layers = _most_work_within(budget, layers, blame, calibrator.work)
        verdict, _ = trial(on_cpu(calibrator.graph(layers)))

    # One lost target among a few is far over the limit, however narrowly it was lost, so that step may be too long.
    for _ in range(_BISECTIONS if verdict.passed else 0):
        between = (budget + too_much) / 2
        more = _most_work_within(between, calibrator.candidates, blame, calibrator.work)
        tried = verdict if more == layers else trial(on_cpu(calibrator.graph(more)))[0]
        if tried.passed:
            budget, layers, verdict = between, more, tried
        else:
            too_much = between
    return layers, verdict


def _damage_by_layer(calibrator: Calibrator, frames: Sequence[Stored], info: ModelInfo) -> dict[str, float]:
    """When one layer alone is INT8."""
    images, exact = [frame.load().image for frame in frames], on_cpu(calibrator.model)
    references = [exact.outputs(image) for image in images]
    by_layer = {}
    for layer in tqdm(sorted(calibrator.candidates), "Trying each layer", unit="layer", leave=False, disable=None):
        network = on_cpu(calibrator.quantised({layer}))
        by_layer[layer] = sum(
            damage(reference, network.outputs(image), info, frame.class_pixels.sum())
            for image, reference, frame in zip(images, references, frames, strict=True)
        )
    return by_layer


def _most_work_within(
    budget: float, layers: Collection[str], blame: dict[str, float], work: dict[str, int]
) -> set[str]:
    """A greedy knapsack. It leaves at least one layer out, so the search ends."""
    kept = set()
    for layer in sorted(layers, key=lambda layer: (blame[layer] / work[layer], layer)):
        if blame[layer] < budget:
            kept.add(layer)
            budget -= blame[layer]
    return kept
