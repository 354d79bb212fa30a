"""Making every superpixel one 4-connected piece, by union-find over runs of equal labels.

Each centre keeps its largest piece. A stray piece joins the most similar piece beside it, unless it is among the most
distinct strays, which become superpixels of their own until the count is reached. A piece is named by its first run,
and a stray may join only a kept piece or an earlier one, so joins form no cycle.
"""

import numpy as np
from numpy import float32, int32, int64, uint32, uint64

from ..arrays import Array, Mask
from .clustering import LEVEL, U, V
from .grid import RANKS, Grid, Weights
from .jit import compiled
from .simd import LANES, count_ones, store

_KEPT = -1  # in `joins`, which otherwise holds the difference's bits << 32 | the piece to join
_UNJOINED = 2**63 - 1
_FEWEST_PIXELS = 3  # of a stray that may stand alone


def connect(labels: Array, centres: Array, grid: Grid) -> None:
    """Renumber the labels in place, from 0 in reading order and without gaps."""
    flat, width = labels.reshape(-1), grid.width
    begins = np.ones(flat.size + 1, bool)
    np.not_equal(flat[1:], flat[:-1], out=begins[1:-1])
    begins[::width] = True
    runs, begin_bits = np.count_nonzero(begins) - 1, _words(begins)
    link_bits = _words(flat[width:] == flat[:-width]) & _words(begins[width:-1] | begins[: -width - 1])

    index = begin_bits, np.empty(len(begin_bits), int64)
    starts, centre_of, pieces, strays = (np.empty(runs + 1, uint32) for _ in range(4))
    sizes, joins, histogram = np.zeros(runs, uint32), np.full(runs, _UNJOINED), np.zeros(RANKS, int64)
    _find_pieces(index, link_bits, width, starts, pieces)
    count = _keep_largest(flat, starts, pieces, centre_of, sizes, np.zeros(len(centres), int64), joins, strays)
    _choose_joins(index, width, starts, strays[:count], centre_of, pieces, centres, grid.weights, joins)
    _rank(joins, strays[:count], sizes, histogram)
    histogram[-1] = np.count_nonzero(joins == _KEPT)
    lowest_rank = min(max(1, int(np.count_nonzero(histogram[::-1].cumsum() > grid.count))), RANKS - 1)
    _renumber(starts, pieces, joins, sizes, lowest_rank, centre_of, flat)


def _words(bits: Mask) -> Array:
    packed = np.packbits(bits, bitorder="little")
    return np.concatenate([packed, np.zeros(-len(packed) % 8, np.uint8)]).view(uint64)


@compiled
def _lowest_one(word: uint64) -> int:
    return int(count_ones(~word & (word - uint64(1))))


@compiled
def _run_at(index: tuple[Array, Array], pixel: int | int64) -> uint32:
    """`index` holds a bit for each pixel that begins a run, and the number of runs before each word of them."""
    word = uint64(pixel >> 6)
    return uint32(index[1][word] + count_ones(index[0][word] << uint64(63 - (pixel & 63))) - 1)


@compiled
def _root(pieces: Array, run: uint32) -> uint32:
    run = pieces[pieces[run]]  # nearly always far enough, so that the loop is predictable
    while pieces[run] != run:
        pieces[run] = pieces[pieces[run]]
        run = pieces[run]
    return uint32(run)


@compiled
def _find_pieces(index: tuple[Array, Array], link_bits: Array, width: int, starts: Array, pieces: Array) -> None:
    """A link is a pixel at which a run first touches one of the same label below it."""
    runs = 0
    for i, word in enumerate(index[0]):
        index[1][i] = runs
        while word:
            starts[uint64(runs)], pieces[uint64(runs)] = 64 * i + _lowest_one(word), runs
            runs, word = runs + 1, word & (word - uint64(1))
    for i, word in enumerate(link_bits):
        while word:
            pixel, word = 64 * i + _lowest_one(word), word & (word - uint64(1))
            a, b = _root(pieces, _run_at(index, pixel)), _root(pieces, _run_at(index, pixel + width))
            pieces[max(a, b)] = min(a, b)


@compiled
def _keep_largest(
    labels: Array,
    starts: Array,
    pieces: Array,
    centre_of: Array,
    sizes: Array,
    largest: Array,
    joins: Array,
    strays: Array,
) -> int:
    """List the runs of all other pieces in `strays`, and give their number."""
    sizes[0] = 2**30  # nothing begins earlier, so the first piece must be kept
    for run in range(len(sizes)):
        piece = pieces[run] = pieces[pieces[run]]
        centre = centre_of[run] = uint32(labels[starts[run]])
        sizes[piece] += starts[run + 1] - starts[run]
        largest[centre] = max(largest[centre], int64(sizes[piece]) << 32 | int64(piece))
    for entry in largest:
        if entry:
            joins[uint32(entry)], sizes[uint32(entry)] = _KEPT, RANKS - 1
    count = 0
    for run in range(len(sizes)):
        strays[uint64(count)] = run
        count += joins[pieces[run]] != _KEPT
    return count


@compiled
def _choose_joins(
    index: tuple[Array, Array],
    width: int,
    starts: Array,
    strays: Array,
    centre_of: Array,
    pieces: Array,
    centres: Array,
    weights: Weights,
    joins: Array,
) -> None:
    """Each run of a stray looks past both its ends, and above and below its first pixel."""
    for run in strays:
        stray, own, start, end = pieces[run], centres[centre_of[run]], int64(starts[run]), int64(starts[run + 1])
        best, x = joins[stray], int64(starts[run] % uint32(width))
        for other in (
            uint32(run - (x > 0)),
            uint32(run + (x + end - start < width)),
            _run_at(index, start - width if start >= width else start),
            _run_at(index, start + width if start + width < starts[-1] else start),
        ):
            piece, centre = pieces[other], centres[centre_of[other]]
            level, u, v = own[LEVEL] - centre[LEVEL], own[U] - centre[U], own[V] - centre[V]
            difference = float32(level * level * weights.level + (u * u + v * v) * weights.semantic)
            barred = int64((piece >= stray) & (joins[piece] != _KEPT)) * _UNJOINED
            best = min(best, int64(difference.view(int32)) << 32 | int64(piece) | barred)
        joins[stray] = best


@compiled
def _rank(joins: Array, strays: Array, sizes: Array, histogram: Array) -> None:
    """Replace each stray's size by what joining would cost, size x difference, in eighths of an octave."""
    for run in strays:
        worth = float32(int32(joins[run] >> 32).view(float32) * float32(sizes[run]))
        sizes[run] = min(max((worth.view(int32) >> 20) - 8 * 115, 0), RANKS - 2) * (sizes[run] >= _FEWEST_PIXELS)
        histogram[sizes[run]] += 1


@compiled
def _renumber(
    starts: Array, pieces: Array, joins: Array, ranks: Array, lowest_rank: int, numbers: Array, labels: Array
) -> None:
    count = 0
    for run in range(len(ranks)):
        numbers[run] = count
        count += ranks[run] >= lowest_rank
    for run in range(len(ranks)):
        joining = (pieces[run] == run) & (ranks[run] < lowest_rank)
        number = numbers[run] = numbers[uint32(joins[run]) if joining else pieces[run]]
        for start in range(starts[run], starts[run + 1], 2 * LANES):  # later runs overwrite the excess
            store(labels, start, number)
            store(labels, start + LANES, number)
