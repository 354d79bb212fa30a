"""Training batches. Each depends only on the seed and its number, so a resumed run sees what it would have seen."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from ..common.errors import InputError
from ..datasets.augmentation import augment
from ..datasets.class_names import simulated_numbers
from ..datasets.labelled import Entry
from ..datasets.sample import IGNORE, Sample
from ..datasets.simulator import CLASSES, FIRST_TRAINING_SEED, simulate_scene
from ..datasets.simulator.backdrops import Backdrops
from ..datasets.simulator.chance import Chance
from ..datasets.simulator.composites import composite
from ..datasets.simulator.passage import harsh_moment
from ..datasets.splits import source_of
from ..runtime.arrays import Array
from .networks import Design
from .settings import TrainingSettings

# Mostly small crops, which teach fastest; the large ones show ships that fill a frame.
_SHAPES = [((256, 192), 8), ((384, 288), 4)] * 2 + [((256, 192), 8)] * 2 + [((640, 512), 2)]
_COMPOSITE_SHARE = 0.68  # of simulated scenes, when there are backdrops
_PASSAGE_SHARE = 0.13  # of the rest
_FRAMES_KEPT = 1500  # decoded: a small set whole, at about 1 MB a frame
LANES = 2 * len(_SHAPES)
_SAMPLES_IN_USE, _SHOWINGS = 80, 3  # per lane; each is shown again, varied anew, since making it is costly
Batch = tuple[Tensor, Tensor, Tensor]  # images, labels, scene maps


def as_batch(augmented: Iterable[tuple[Array, ...]]) -> Batch:
    images, labels, scene_maps = (torch.from_numpy(np.stack(part)) for part in zip(*augmented, strict=True))
    return images[:, None], labels, scene_maps


class Batches(Dataset[Batch]):
    def __init__(self, entries: Sequence[Entry], design: Design, settings: TrainingSettings, seed: int) -> None:
        sources = defaultdict(list)
        for number, entry in enumerate(entries):
            sources[source_of(entry)].append(number)
        self._load = lru_cache(_FRAMES_KEPT)(lambda number: entries[number].load())
        self.sources = list(sources.values())
        # Between equal shares per frame and per source, so that one long clip does not drown the rest.
        given = dict(settings.shares)
        if missing := set(given) - set(sources):
            raise InputError(f"--share names '{missing.pop()}', but the folders to train on are: {', '.join(sources)}.")
        free = np.sqrt([len(source) * (name not in given) for name, source in sources.items()])
        weights = free / max(free.sum(), 1) * max(1 - sum(given.values()), 0) + [given.get(name, 0) for name in sources]
        self.shares = weights / weights.sum()
        self.simulated, self.seed, self.batch = settings.simulated, seed, settings.batch
        self.backdrops = Backdrops.read(Path(settings.backdrops)) if settings.backdrops else None
        self.renumber = np.full(256, IGNORE, np.uint8)
        self.renumber[: len(CLASSES)] = simulated_numbers(CLASSES, design.classes, design.hull_classes)
        self._sample = lru_cache(3 * _SAMPLES_IN_USE // 2 * LANES)(self._make)

    def __getitem__(self, number: int) -> Batch:
        """A lane has one shape and its own samples, so each of as many workers makes a sample only once."""
        chance, (turn, lane) = Chance(self.seed, number), divmod(number, LANES)
        size_wh, count = _SHAPES[lane % len(_SHAPES)]
        first = turn * count * self.batch // _SHOWINGS
        drawn = ((first + chance.count(0, _SAMPLES_IN_USE)) * LANES + lane for _ in range(count * self.batch))
        return as_batch(augment(self._sample(sample, size_wh), size_wh, chance) for sample in drawn)

    def _make(self, number: int, size_wh: tuple[int, int]) -> Sample:
        seed = FIRST_TRAINING_SEED * (2 + self.seed) + number
        chance = Chance(seed, 4)
        return self._simulate(seed, size_wh, chance) if chance(self.simulated) else self._real(chance)

    def _real(self, chance: Chance) -> Sample:
        return self._load(chance.one_of(self.sources[chance.rng.choice(len(self.sources), p=self.shares)]))

    def _simulate(self, seed: int, size_wh: tuple[int, int], chance: Chance) -> Sample:
        if self.backdrops and chance(_COMPOSITE_SHARE):
            counts, labels, scene_map = composite(seed, size_wh, self.backdrops)
            return Sample(counts, self.renumber[labels], scene_map)
        if chance(_PASSAGE_SHARE):
            scene = harsh_moment(seed, size_wh, chance)
        else:
            texture = self._real(chance).counts if chance(0.7) else None
            scene = simulate_scene(seed, size_wh, texture=texture, afloat=chance(0.4))
        return Sample(scene.frame.counts, self.renumber[scene.labels], scene.scene_map)
