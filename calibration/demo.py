"""`demo` as a source of calibration frames."""

from collections.abc import Iterator

from ..datasets.simulator import FIRST_TRAINING_SEED, simulate_scene
from .examples import Picture
from .settings import DEFAULT_SIZE_WH

_FIRST_SEED = FIRST_TRAINING_SEED // 2  # neither trained on nor among those that benchmarks score


def demo_pictures(count: int, size_wh: tuple[int, int] | None) -> Iterator[Picture]:
    """Unrelated simulated scenes, radiometric and 8-bit by turns."""
    for number in range(count):
        scene = simulate_scene(_FIRST_SEED + number, size_wh or DEFAULT_SIZE_WH, video=number % 2 == 1)
        yield scene.frame.counts, None
