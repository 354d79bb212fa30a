"""Finding the layers that INT8 harms, and leaving as little work as possible in FP16."""

import logging
from collections.abc import Callable, Collection, Sequence

import numpy as np
from tqdm import tqdm

from ..engines.model_info import ModelInfo
from .calibrator import Calibrator, on_cpu
from .examples import Network, Stored, probabilities
from .gate import Verdict

log = logging.getLogger(__name__)

Trial = Callable[[Network], tuple[Verdict, list[float]]]
_WORST_FRAMES = 4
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
    damage = _damage_by_layer(calibrator, [frames[index] for index in np.argsort(harm)[-_WORST_FRAMES:]], info)
    while layers and not verdict.passed:
        # The layers' errors are nearly independent, so their squares add up, and the loss follows the sum.
        budget = sum(damage[layer] for layer in layers) * np.clip(_AIM / verdict.excess, 0.1, 0.7)
        layers = _most_work_within(budget, layers, damage, calibrator.work)
        verdict, _ = trial(on_cpu(calibrator.graph(layers)))
    return layers, verdict


def _damage_by_layer(calibrator: Calibrator, frames: Sequence[Stored], info: ModelInfo) -> dict[str, float]:
    """The squared change in probability, per target pixel, when one layer alone is INT8."""
    images, exact = [frame.load().image for frame in frames], on_cpu(calibrator.model)
    references = [probabilities(exact(image), info) for image in images]
    areas = [max(frame.class_pixels.sum(), 10) for frame in frames]
    damage = {}
    for layer in tqdm(sorted(calibrator.candidates), "Trying each layer", unit="layer", leave=False, disable=None):
        network = on_cpu(calibrator.quantised({layer}))
        damage[layer] = sum(
            float(np.square(probabilities(network(image), info) - reference).sum() / area)
            for image, reference, area in zip(images, references, areas, strict=True)
        )
    return damage


def _most_work_within(
    budget: float, layers: Collection[str], damage: dict[str, float], work: dict[str, int]
) -> set[str]:
    """A greedy knapsack. It leaves at least one layer out, so the search ends."""
    kept = set()
    for layer in sorted(layers, key=lambda layer: (damage[layer] / work[layer], layer)):
        if damage[layer] < budget:
            kept.add(layer)
            budget -= damage[layer]
    return kept
