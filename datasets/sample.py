"""One labelled picture."""

from typing import NamedTuple

from ..runtime.arrays import Array, Labels

IGNORE = 255  # a label that counts neither in a loss nor in a score
# A scene label is the sum of the surfaces that a pixel may show, or that may lie behind the target there.
WATER, SKY, LAND = 1, 2, 4
ANY_SURFACE = WATER | SKY | LAND


class Sample(NamedTuple):
    counts: Array
    labels: Labels
    scene_map: Labels | None = None
