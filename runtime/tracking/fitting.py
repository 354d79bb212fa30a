"""One robust fit of the camera's motion to all that is known of it.

The six terms are shift across and down, roll, zoom, and two of perspective. Each is in the pixels by which it moves
the frame's side. An equation is a row of six factors, the value that they should give, and that value's error.
"""

import numpy as np

from ..arrays import Array
from .kernel import kernel, put

TERMS = 6
_VALUE, _ERROR = TERMS, TERMS + 1
_CONSENSUS_PX = 3.0


@kernel
def point_equations(pairs: Array, height: int, width: int) -> Array:
    """Two for each pair of points."""
    rows, half = np.empty((2 * len(pairs), TERMS + 2)), width / 2
    for at, pair in enumerate(pairs):
        x, y, new_x, new_y, error = pair[0], pair[1], pair[2], pair[3], pair[4]
        u, v, new_u, new_v = x / half - 1, (y - height / 2) / half, new_x / half - 1, (new_y - height / 2) / half
        put(rows[2 * at], (1.0, 0.0, -v, u, new_u * u, new_u * v, new_x - x, error))
        put(rows[2 * at + 1], (0.0, 1.0, u, v, new_v * u, new_v * v, new_y - y, error))
    return rows


def line_equations(pairs: Array, slope: float, height: int, width: int) -> Array:
    """One for each point that is only known to have moved onto a line, which passes through the pair's second point."""
    rows = point_equations(pairs, height, width)
    across: Array = rows[1::2] - slope * rows[::2]
    across[:, _ERROR] = pairs[:, 4]
    return across


@kernel
def homography(terms: Array, height: int, width: int) -> Array:
    half, middle_y = width / 2, height / 2
    roll, zoom, a, b = terms[2] / half, 1 + terms[3] / half, terms[4] / half**2, terms[5] / half**2
    matrix = np.array(((zoom, -roll, terms[0]), (roll, zoom, terms[1]), (-a, -b, 1.0)))
    for row in range(3):  # from about the frame's middle to about its corner
        matrix[row, 2] -= half * matrix[row, 0] + middle_y * matrix[row, 1]
    for column in range(3):
        matrix[0, column] += half * matrix[2, column]
        matrix[1, column] += middle_y * matrix[2, column]
    return matrix


def solve(priors: Array, others: Array) -> tuple[Array, float]:
    """Weighted least squares. Gives the terms, and the larger error of the two shifts."""
    return _weighted(np.concatenate((priors, others)), np.ones(len(priors) + len(others)))


def solve_robustly(priors: Array, others: Array, points: Array, guess: Array) -> tuple[Array, float]:
    """Start from the shift that most points share, then let whatever disagrees with the rest count less and less."""
    rows = np.concatenate((points, others, priors))
    return _reweighted(rows, len(points), len(points) + len(others), _consensus(points, guess), np.ones(len(rows)))


@kernel
def _consensus(points: Array, guess: Array) -> Array:
    terms, most, misses = guess.copy(), 0.0, np.empty(len(points))
    for at in range(len(points)):
        misses[at] = _miss(points[at], guess)
    for at in range(0, len(points), 2):
        support = 0.0
        for other in range(0, len(points), 2):
            apart = (misses[at] - misses[other]) ** 2 + (misses[at + 1] - misses[other + 1]) ** 2
            support += 1 / (1 + apart / _CONSENSUS_PX**2) / max(0.7, points[other, _ERROR])
        support /= 1 + 0.02 * np.hypot(misses[at], misses[at + 1]) ** 0.5
        if support > most:
            most, terms[0], terms[1] = support, guess[0] + misses[at], guess[1] + misses[at + 1]
    return terms


@kernel
def _reweighted(rows: Array, paired: int, doubted: int, terms: Array, trust: Array) -> tuple[Array, float]:
    """The first `doubted` rows may be wrong, and the first `paired` of them are wrong two at a time."""
    error = 0.0
    for slack in (_CONSENSUS_PX, 1.5, 0.5, 0.0):
        for at in range(doubted):
            miss = _miss(rows[at], terms) ** 2
            if at < paired:
                miss += _miss(rows[at ^ 1], terms) ** 2
            trust[at] = 1 / (1 + miss / (slack + 3 * rows[at, _ERROR]) ** 2) ** 2
        terms, error = _weighted(rows, trust)
    return terms, error


@kernel
def _miss(row: Array, terms: Array) -> float:
    miss: float = row[_VALUE]
    for term in range(TERMS):
        miss -= row[term] * terms[term]
    return miss


@kernel
def _weighted(rows: Array, trust: Array) -> tuple[Array, float]:
    """Gauss-Jordan on the normal equations. Two more columns give the shifts' variances."""
    system = np.zeros((TERMS, TERMS + 3))
    system[0, TERMS + 1] = system[1, TERMS + 2] = 1
    for at in range(len(rows)):
        weight = trust[at] / rows[at, _ERROR] ** 2
        for i in range(TERMS):
            for j in range(TERMS + 1):
                system[i, j] += weight * rows[at, i] * rows[at, j]
    for pivot in range(TERMS):
        for i in range(TERMS):
            factor = system[i, pivot] / system[pivot, pivot]
            for j in range(TERMS + 3 if i != pivot else 0):
                system[i, j] -= factor * system[pivot, j]
    terms = np.empty(TERMS)
    for i in range(TERMS):
        terms[i] = system[i, TERMS] / system[i, i]
    return terms, np.sqrt(max(system[0, TERMS + 1] / system[0, 0], system[1, TERMS + 2] / system[1, 1]))
