"""Semantic refinement: the superpixels around a pixel vote on its class, against the network's confidence.

A superpixel's vote is its mean probabilities, weighted by its size, its nearness and how alike it is in intensity to
the pixel. The same vote regardless of intensity is the prior: a class gains where its vote exceeds its prior, which
lets a thin mast or a small target win although it is outnumbered. A class with little backing is marked down, which
closes holes. Against the background a target needs less, or every convex outline would be worn away.
"""

from typing import Any

import numpy as np
from numpy import float32, int32, uint8, uint64

from ..arrays import Array, Labels
from .clustering import LEVEL, OFFSETS, X, Y, neighbours
from .grid import Grid, Weights
from .jit import compiled
from .simd import LANES, as_floats, load, spread, store, where

_AMBIGUOUS = -1
_NEARNESS = float32(0.5)  # a superpixel one cell away has a weight of 1 / (1 + this)^2
_CONTRAST_SHARE = float32(0.3)  # of the local variance in intensity, by which pixels may differ and still be alike
_FLOOR = float32(0.02)  # no class is ruled out by its vote alone
_ENOUGH, _BACKING_POWER = float32(0.45), 6  # a class with less backing than this is steeply marked down
_TARGET_CREDIT = float32(2.5)  # how many times its own vote a target may claim, out of the background's


def vote(
    mask: Labels,
    probabilities: Array,
    features: Array,
    labels: Array,
    centres: Array,
    grid: Grid,
    active: Array,
    boxes: Array,
) -> None:
    """Change the network's mask into the one that the superpixels propose."""
    cells = np.flatnonzero(active)
    shares, verdicts = np.zeros((active.size, grid.classes + 1), int32), np.empty(active.size, int32)
    _tally(probabilities, labels, boxes, cells, grid.weights.ambiguity, shares, verdicts)
    scratch = (
        np.empty(9, int32),
        np.empty((9, grid.classes + 1), float32),
        np.empty((2, 9, LANES), float32),
        np.empty(LANES, int32),
    )
    _propose(
        probabilities,
        features,
        labels,
        centres,
        shares,
        verdicts,
        grid.edges(),
        active,
        cells,
        grid.weights,
        scratch,
        mask,
    )


@compiled
def _tally(
    probabilities: Array, labels: Array, boxes: Array, cells: Array, ambiguity: float32, shares: Array, verdicts: Array
) -> None:
    """Sum each superpixel's probabilities, with their total last. Its verdict is its class, if that is clear."""
    classes = len(probabilities)
    for top, bottom, left, right in boxes:
        for y in range(top, bottom):
            for x in range(left, right):
                for c in range(classes):
                    shares[uint64(labels[uint64(y), uint64(x)]), c] += probabilities[c, uint64(y), uint64(x)]
    for cell in cells:
        leader = 0
        for c in range(classes):
            shares[cell, classes] += shares[cell, c]
            leader = c if shares[cell, c] > shares[cell, leader] else leader
        clear = float32(shares[cell, leader]) >= ambiguity * float32(shares[cell, classes])
        verdicts[cell] = leader if clear else _AMBIGUOUS


@compiled
def _weigh(
    x: Any, y: float32, level: Any, ids: Array, centres: Array, ballots: Array, weights: Weights, kernels: Array
) -> tuple[Any, Any]:
    """Fill kernels (2, 9, LANES) with each superpixel's weight in the prior and in the vote, and give their totals."""
    prior_total, vote_total, mean, square = spread(0.0), spread(0.0), spread(0.0), spread(0.0)
    for j in range(9):
        centre = centres[uint64(ids[j])]
        across, down, step = x - centre[X], y - centre[Y], level - centre[LEVEL]
        distance = (across * across + down * down) * (weights.space * _NEARNESS) + 1.0
        near = 1.0 / (distance * distance)
        store(kernels, j * LANES, near)
        mass = near * ballots[j, -1]
        prior_total, mean, square = prior_total + mass, mean + mass * step, square + mass * step * step
    mean = mean / prior_total
    # Alike is judged against the local contrast, so that a faint target is treated as a bright one is.
    per_tolerance = 1.0 / ((square / prior_total - mean * mean) * _CONTRAST_SHARE + weights.tolerance)
    for j in range(9):
        step = level - centres[uint64(ids[j]), LEVEL]
        distance = step * step * per_tolerance + 1.0
        alike = load(kernels, j * LANES) / (distance * distance)
        store(kernels, (9 + j) * LANES, alike)
        vote_total = vote_total + alike * ballots[j, -1]
    return prior_total, vote_total


@compiled
def _least(first: Any, second: Any) -> Any:
    return where(first < second, first, second)


@compiled
def _elect(probabilities: Array, at: int, ballots: Array, kernels: Array, prior_total: Any, vote_total: Any) -> Any:
    best, winner, background = spread(0.0), spread(0), spread(0.0)
    for c in range(len(probabilities)):
        prior, votes = spread(0.0), spread(0.0)
        for j in range(9):
            prior = prior + load(kernels, j * LANES) * ballots[j, c]
            votes = votes + load(kernels, (9 + j) * LANES) * ballots[j, c]
        prior, votes = prior / prior_total + _FLOOR, votes / vote_total + _FLOOR
        gain, backing = votes / prior, _least(_least(votes + background, votes * _TARGET_CREDIT), spread(_ENOUGH))
        background = background if c else votes
        score = (as_floats(load(probabilities[c], at)) + 1.0) * gain * gain
        for _ in range(_BACKING_POWER):
            score = score * backing
        winner, best = where(best < score, c, winner), where(best < score, score, best)
    return winner


@compiled
def _propose(
    probabilities: Array,
    features: Array,
    labels: Array,
    centres: Array,
    shares: Array,
    verdicts: Array,
    edges: tuple[Array, Array],
    active: Array,
    cells: Array,
    weights: Weights,
    scratch: tuple[Array, ...],
    mask: Labels,
) -> None:
    """Only a pixel that differs from its superpixel's verdict is put to the vote."""
    (row_edges, column_edges), (ids, ballots, kernels, winners) = edges, scratch
    for cell in cells:
        row, column = divmod(cell, active.shape[1])
        left, right, fetched = column_edges[column], column_edges[column + 1], False
        for y in range(row_edges[row], row_edges[row + 1]):
            for start in range(left, right, LANES):
                owners, classes, doubtful = labels[y, start:right][:LANES], mask[y, start:], False
                for i in range(len(owners)):
                    doubtful |= verdicts[uint64(owners[i])] != classes[i]
                if not doubtful:
                    continue
                if not fetched:
                    neighbours(active, cell, ids)
                    for j in range(9):
                        for c in range(shares.shape[1]):
                            ballots[j, c] = shares[ids[j], c] if j == 4 or ids[j] != cell else 0
                    fetched = True
                at, x = y * mask.shape[1] + start, as_floats(load(OFFSETS, 0) + start)
                level = as_floats(load(features, at) & 2047)
                prior_total, vote_total = _weigh(x, float32(y), level, ids, centres, ballots, weights, kernels)
                store(winners, 0, _elect(probabilities, at, ballots, kernels, prior_total, vote_total))
                for i in range(len(owners)):
                    classes[i] = uint8(winners[i]) if verdicts[uint64(owners[i])] != classes[i] else classes[i]
