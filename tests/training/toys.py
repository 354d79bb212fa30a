"""A task that any working network learns in moments: a warm rectangle on a noisy sea."""

import numpy as np

from thermwatch.datasets.sample import Sample

TOY_CLASSES = ("background", "raft")


def toy(rng):
    labels = np.zeros((64, 64), np.uint8)
    x, y = rng.integers(4, 32, 2)
    labels[y : y + 20, x : x + 28] = 1
    return Sample((rng.normal(80, 2, labels.shape) + 90 * labels).astype(np.uint8), labels)
