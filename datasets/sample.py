"""One labelled picture."""

from typing import NamedTuple

from ..runtime.arrays import Array, Labels

IGNORE = 255  # a label that counts neither in a loss nor in a score


class Sample(NamedTuple):
    counts: Array
    labels: Labels
