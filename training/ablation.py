"""Both papers' networks at edge size beside DeepLabV3+, and with one part switched off, at an equal budget."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace
from torch.utils.flop_counter import FlopCounterMode
from tqdm import tqdm

from ..datasets.augmentation import augment
from ..datasets.sample import Sample
from ..datasets.scoring import Confusion, mean
from ..datasets.simulator import CRAFT_CLASSES, FIRST_TRAINING_SEED, simulate_scene
from ..datasets.simulator.chance import Chance
from ..engines.cpu import CpuNetwork
from ..runtime.preparation import prepare
from ..runtime.refinement import refine_scores, unrefined
from .batches import as_batch
from .export import to_onnx
from .learner import Learner
from .networks import Design
from .settings import TrainingSettings
from .start import set_start

_BATCH, _CROP_WH, _SCENE_WH = 8, (160, 128), (256, 192)
_FIRST_HELD_OUT = 9000
_GLOBAL_EDGE = TrainingSettings(start="imagenet")
_IERNET, _DEEPLAB = (replace(_GLOBAL_EDGE, network=network) for network in ("iernet", "deeplabv3+"))
_MAIN = {"DeepLabV3+": _DEEPLAB, "Global-edge": _GLOBAL_EDGE, "IERNet": _IERNET}
_ABLATED = {
    "Global-edge without local contrast": replace(_GLOBAL_EDGE, without=("contrast",)),
    "Global-edge without DGAP": replace(_GLOBAL_EDGE, without=("dgap",)),
    "Global-edge without CFC": replace(_GLOBAL_EDGE, without=("cfc",)),
    "Global-edge without edge feedback": replace(_GLOBAL_EDGE, without=("feedback",)),
    "IERNet without Fusion Units": replace(_IERNET, without=("fusion",)),
    "IERNet without polarity": replace(_IERNET, without=("polarity",)),
    "IERNet without ASPP": replace(_IERNET, without=("aspp",)),
    "IERNet without edge weighting": replace(_IERNET, loss="ce-dice"),
}


@dataclass(frozen=True)
class Trained:
    network: CpuNetwork
    multiply_adds: float  # at 640x512
    scores: list[float]  # in per cent: mIoU without and with refinement, then each target class's IoU without


def ablate(steps: int, seeds: int, scenes: int) -> dict[str, list[Trained]]:
    """Every row of a seed sees the same batches. Only the main rows are run with every seed."""
    training, held_out = _samples(FIRST_TRAINING_SEED, 6 * scenes), _samples(_FIRST_HELD_OUT, scenes, video=True)
    runs: dict[str, list[Trained]] = {}
    for seed in range(seeds):
        chance = Chance(seed)
        batches = [
            as_batch(augment(chance.one_of(training), _CROP_WH, chance) for _ in range(_BATCH)) for _ in range(steps)
        ]
        for name, settings in (_MAIN if seed else _MAIN | _ABLATED).items():
            learner = _learner(replace(settings, steps=steps, seed=seed))
            for batch in tqdm(batches, f"{name}, seed {seed}", leave=False, disable=None):
                learner.learn(*batch)
            network = CpuNetwork(to_onnx(learner.design, learner.network.eval()), Path(name), threads=1)
            runs.setdefault(name, []).append(
                Trained(network, _multiply_adds(learner.network), _score(network, held_out))
            )
            tqdm.write(f"{name}, seed {seed}: mIoU {runs[name][-1].scores[0]:.1f}")
    return runs


def _samples(first_seed: int, count: int, video: bool = False) -> list[Sample]:
    """With `video`, every second scene is 8-bit."""
    scenes = (simulate_scene(first_seed + n, _SCENE_WH, video=video and n % 2 == 1) for n in range(count))
    return [Sample(scene.frame.counts, scene.craft_labels) for scene in scenes]


def _learner(settings: TrainingSettings) -> Learner:
    design = replace(Design.of(settings, CRAFT_CLASSES), compact=False)  # every part where its paper has it
    learner = Learner(design, settings, torch.device("cpu"))
    set_start(learner.network, learner.design, learner.start)
    return learner


def _score(network: CpuNetwork, samples: list[Sample]) -> list[float]:
    plain, refined = Confusion(CRAFT_CLASSES), Confusion(CRAFT_CLASSES)
    for counts, truth, _ in samples:
        image = prepare(counts)
        logits = network(image)
        plain.add(truth, unrefined(logits, logits=True)[0])
        refined.add(truth, refine_scores(image, logits, logits=True)[0])
    ious = list(plain.iou().values())
    return [100 * (iou or 0) for iou in (mean(ious), mean(refined.iou().values()), *ious[1:])]


def _multiply_adds(network: torch.nn.Module) -> float:
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 1, 512, 640))
    return float(counter.get_total_flops() / 2)


def feedback_share(steps: int) -> float:
    """Of a training step. Two learners take turns on batches of the size that `train` mostly uses."""
    learners = [_learner(TrainingSettings(without=parts)) for parts in ((), ("feedback",))]
    samples, chance, seconds = _samples(_FIRST_HELD_OUT, 4 * steps), Chance(0), np.zeros((steps, 2))
    for step, turn in np.ndindex(seconds.shape):
        batch = as_batch(augment(chance.one_of(samples), _SCENE_WH, chance) for _ in range(_BATCH))
        start_s = time.process_time()
        learners[turn].learn(*batch)
        seconds[step, turn] = time.process_time() - start_s
    with_s, without_s = np.median(seconds, axis=0)
    return float(1 - without_s / with_s)
