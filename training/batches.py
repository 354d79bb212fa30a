"""Training batches. Each depends only on the seed and its number, so a resumed run sees what it would have seen."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from ..datasets.augmentation import augment
from ..datasets.labelled import Entry
from ..datasets.sample import IGNORE, Sample
from ..datasets.simulator import CLASSES, FIRST_TRAINING_SEED, simulate_scene
from ..datasets.simulator.chance import Chance
from ..datasets.simulator.passage import HullZone, Passage
from ..datasets.splits import source_of
from ..runtime.arrays import Floats, Labels

# Mostly small crops, which teach fastest; the large ones show ships that fill a frame.
_SHAPES = [((256, 192), 8), ((384, 288), 4)] * 2 + [((256, 192), 8)] * 2 + [((640, 512), 2)]
_PASSAGE_SHARE = 0.08  # side-on ships with plumes and glints, which the hull check depends on
_FRAMES_KEPT = 300  # decoded: a small set whole, at about 1 MB a frame
_SCENES_IN_USE, _SHOWINGS = 120, 3  # per shape; each is shown again, varied anew, since simulating is costly


def as_batch(pairs: Iterable[tuple[Floats, Labels]]) -> tuple[Tensor, Tensor]:
    images, labels = zip(*pairs, strict=True)
    return torch.from_numpy(np.stack(images))[:, None], torch.from_numpy(np.stack(labels))


class Batches(Dataset[tuple[Tensor, Tensor]]):
    def __init__(self, entries: Sequence[Entry], classes: Sequence[str], simulated: float, seed: int) -> None:
        sources = defaultdict(list)
        for number, entry in enumerate(entries):
            sources[source_of(entry)].append(number)
        self._load = lru_cache(_FRAMES_KEPT)(lambda number: entries[number].load())
        self.sources = list(sources.values())
        # Between equal shares per frame and per source, so that one long clip does not drown the rest.
        weights = np.sqrt([len(source) for source in self.sources])
        self.shares = weights / weights.sum()
        self.simulated, self.seed = simulated, seed
        self.renumber = np.full(256, IGNORE, np.uint8)
        self.renumber[: len(CLASSES)] = [classes.index(name) if name in classes else 0 for name in CLASSES]
        self._scene = lru_cache(2 * _SCENES_IN_USE * len(_SHAPES))(self._simulate)

    def __getitem__(self, number: int) -> tuple[Tensor, Tensor]:
        chance = Chance(self.seed, number)
        size_wh, count = _SHAPES[number % len(_SHAPES)]
        return as_batch(augment(self._draw(chance, number), size_wh, chance) for _ in range(count))

    def _draw(self, chance: Chance, number: int) -> Sample:
        if not chance(self.simulated):
            return self._real(chance)
        turn, shape = divmod(number, len(_SHAPES))
        size_wh, count = _SHAPES[shape]
        scene = turn * count // _SHOWINGS + chance.count(0, _SCENES_IN_USE)
        return self._scene(FIRST_TRAINING_SEED * (2 + self.seed) + scene * len(_SHAPES) + shape, size_wh)

    def _real(self, chance: Chance) -> Sample:
        return self._load(chance.one_of(self.sources[chance.rng.choice(len(self.sources), p=self.shares)]))

    def _simulate(self, seed: int, size_wh: tuple[int, int]) -> Sample:
        chance = Chance(seed, 4)
        if chance(_PASSAGE_SHARE):
            zone = HullZone(chance.around(15), chance.between(0, 1)) if chance(0.6) else None
            scene = Passage(seed, size_wh, zone=zone, harsh=True).scene(chance.between(0, 10))
        else:
            scene = simulate_scene(seed, size_wh, texture=self._real(chance).counts if chance(0.7) else None)
        return Sample(scene.frame.counts, self.renumber[scene.labels])
