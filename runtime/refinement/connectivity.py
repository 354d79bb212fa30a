"""Making every superpixel one 4-connected piece, by union-find over runs of equal labels."""

import numpy as np
from numpy import int32, uint32

from ..arrays import Array
from .jit import compiled


@compiled
def _root(parent: Array, run: uint32) -> uint32:
    while parent[run] != run:
        run = parent[run]
    return run


@compiled
def connect(labels: Array, centres: Array, semantic_ratio: np.float32) -> None:
    """Each label keeps its largest piece. Another piece joins the most similar piece that it touches.

    That piece must be kept or begin earlier in reading order, so that joins form no cycle.
    """
    height, width = labels.shape
    flat = labels.reshape(-1)
    starts = np.empty(labels.size + 1, uint32)
    contacts = np.empty((labels.size + 1, 2), uint32)  # (run, run above it)
    run_above = np.zeros(width, uint32)
    runs = touching = np.uint64(0)
    for y in range(height):
        row, label, previous = labels[y], -1, uint32(0)
        for x in range(width):  # free of branches: where a run begins cannot be predicted
            begins = row[x] != label
            label, above = row[x], run_above[x]
            starts[runs] = y * width + x
            runs += np.uint64(begins)
            run_above[x] = contacts[touching, 0] = runs - np.uint64(1)
            contacts[touching, 1] = above
            touching += np.uint64((begins | (above != previous)) & (y > 0))
            previous = above
    starts[runs] = labels.size

    label_of = flat[starts[:runs]]
    parent = np.arange(0, np.int64(runs), 1, uint32)
    for i in range(touching):
        if label_of[contacts[i, 0]] == label_of[contacts[i, 1]]:
            a, b = _root(parent, contacts[i, 0]), _root(parent, contacts[i, 1])
            parent[max(a, b)] = min(a, b)
    size = np.zeros(runs, uint32)
    for run in range(runs):
        parent[run] = parent[parent[run]]
        size[parent[run]] += starts[run + np.uint64(1)] - starts[run]
    size[0] = labels.size  # nothing begins earlier, so the first piece is kept

    kept, kept_size = np.zeros(len(centres), uint32), np.zeros(len(centres), uint32)
    for run in range(runs):
        if size[run] > kept_size[label_of[run]]:
            kept[label_of[run]], kept_size[label_of[run]] = run, size[run]
    join = np.full(runs, 2**62)  # difference << 32 | piece
    for label in np.flatnonzero(kept_size):
        join[kept[label]] = -1

    def offer(stray: uint32, piece: uint32) -> None:
        if join[stray] >= 0 and stray != piece and (piece < stray or join[piece] < 0):
            a, b = label_of[stray], label_of[piece]
            dl, du, dv = centres[a, 2] - centres[b, 2], centres[a, 4] - centres[b, 4], centres[a, 5] - centres[b, 5]
            difference = int32(min(dl * dl + (du * du + dv * dv) * semantic_ratio, np.float32(1e9)))
            join[stray] = min(join[stray], np.int64(difference) << 32 | piece)

    for i in range(touching):
        offer(parent[contacts[i, 0]], parent[contacts[i, 1]])
        offer(parent[contacts[i, 1]], parent[contacts[i, 0]])
    for run in range(1, np.int64(runs)):
        if starts[run] % uint32(width):
            offer(parent[run], parent[run - 1])
            offer(parent[run - 1], parent[run])

    for run in range(runs):
        piece = parent[run]
        if join[piece] >= 0:
            if piece == run:
                label_of[run] = label_of[join[run] & 0xFFFFFFFF]
            for i in range(starts[run], starts[run + np.uint64(1)]):
                flat[uint32(i)] = label_of[piece]
