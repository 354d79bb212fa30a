"""Labelled frames with a network's scores, for the benchmarks of ESSG and refinement."""

import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ...common.errors import InputError
from ...datasets.massmind import harbour_frames
from ...datasets.simulator import CRAFT_CLASSES, simulate_scene
from ...engines.cpu import CpuNetwork
from ...engines.model_info import BUNDLED_MODEL
from ...runtime.arrays import Array, Floats, Labels
from ...runtime.preparation import prepare

_FIRST_SEED = 7000  # ESSG was tuned on seeds from 500,000


class Case(NamedTuple):
    image: Floats
    probabilities: Floats
    truth: Labels


class Cases:
    def __init__(self, model: Path | None) -> None:
        path = model or BUNDLED_MODEL
        self._network = CpuNetwork(path.read_bytes(), path, threads=1)
        if self._network.info.classes[:3] != CRAFT_CLASSES:
            raise InputError(f"The benchmark scenes hold {', '.join(CRAFT_CLASSES)}; {path} has other classes.")

    def simulated(self, count: int) -> Iterator[Case]:
        """Every second scene is compressed 8-bit video."""
        for seed in range(_FIRST_SEED, _FIRST_SEED + count):
            scene = simulate_scene(seed, video=seed % 2 == 1)
            yield self._case(scene.frame.counts, scene.craft_labels)

    def massmind(self, data: Path) -> Iterator[Case]:
        return (self._case(frame.counts, frame.obstacles.astype(np.uint8)) for frame in harbour_frames(data))

    def _case(self, counts: Array, truth: Labels) -> Case:
        image = prepare(counts)
        scores = self._network(image)
        return Case(image, softmax(scores, axis=0) if self._network.info.output == "logits" else scores, truth)


def best_ms(work: Callable[[], object], repeats: int, clock_s: Callable[[], float] = time.process_time) -> float:
    best_s = math.inf
    for _ in range(repeats):
        start_s = clock_s()
        work()
        best_s = min(best_s, clock_s() - start_s)
    return 1000 * best_s
