"""Simulated frames: `demo` as a source, and stand-ins for the classes that real footage lacks."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from ..datasets.class_names import plain, simulated_numbers
from ..datasets.sample import IGNORE
from ..datasets.simulator import CLASSES, FIRST_TRAINING_SEED, simulate_scene
from ..engines.model_info import ModelInfo
from ..runtime.arrays import Array, Labels
from .examples import Picture, Stored
from .settings import DEFAULT_SIZE_WH

_FIRST_SEED = FIRST_TRAINING_SEED // 2  # neither trained on nor among those that benchmarks score
_FIRST_COVERING_SEED = _FIRST_SEED + 10_000
_FRAMES_PER_CLASS = 48  # with fewer, one doubtful target outweighs the half point that a class may lose
_MOST_SCENES = 400
_MISSES_TO_GIVE_UP = 12


def demo_pictures(count: int, size_wh: tuple[int, int] | None) -> Iterator[Picture]:
    return ((counts, None) for counts, _ in _scenes(_FIRST_SEED, count, size_wh))


def lacking_classes(frames: Sequence[Stored], gated: Collection[str], info: ModelInfo) -> list[str]:
    """Those that the float model reports in too few of the frames to judge by."""
    enough = min(_FRAMES_PER_CLASS // 3, max(2, len(frames) // 4))
    shown = np.sum([frame.class_pixels > 0 for frame in frames], axis=0)
    return [name for name in gated if shown[info.classes.index(name)] < enough]


def covering_frames(
    lacking: Collection[str], info: ModelInfo, size_wh: tuple[int, int], store: Callable[[Picture], Iterator[Stored]]
) -> tuple[list[Stored], list[str]]:
    """Labelled scenes in which the float model finds these classes, and the classes that they show."""
    numbers = simulated_numbers(CLASSES, [plain(name) for name in info.classes], list(map(plain, info.hull_classes)))
    own_number = np.array(numbers + [IGNORE] * (256 - len(numbers)), np.uint8)
    wanted = {number for number in numbers if number != IGNORE and info.classes[number] in lacking}
    hits, misses, covering = Counter[int](), Counter[int](), []
    for counts, simulated in _scenes(_FIRST_COVERING_SEED, _MOST_SCENES if wanted else 0, size_wh):
        labels = own_number[simulated]
        present = [number for number in wanted if (labels == number).any()]
        for frame in store((counts, labels)) if present else ():
            _, reference, truth = frame.load()
            found = [n for n in present if frame.class_pixels[n] and (reference.mask[truth == n] == n).any()]
            hits.update(found)
            misses.update(set(present).difference(found))
            covering += [frame] * bool(found)
        wanted = {n for n in wanted if hits[n] < _FRAMES_PER_CLASS and misses[n] < _MISSES_TO_GIVE_UP * (1 + hits[n])}
        if not wanted:
            break
    return covering, [info.classes[number] for number in sorted(hits)]


def _scenes(first_seed: int, count: int, size_wh: tuple[int, int] | None) -> Iterator[tuple[Array, Labels]]:
    """Unrelated, radiometric and 8-bit by turns, and half of them with swimmers and buoys."""
    for number in range(count):
        scene = simulate_scene(
            first_seed + number, size_wh or DEFAULT_SIZE_WH, video=number % 2 == 1, afloat=number % 4 > 1
        )
        yield scene.frame.counts, scene.labels
