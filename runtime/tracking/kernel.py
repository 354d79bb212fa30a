"""How this folder's inner loops are compiled, and stand-ins for NumPy calls that take Numba seconds to compile."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ..arrays import Array
from ..jit import jit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning."""
    return jit(function, fastmath={"reassoc", "contract", "arcp", "nsz"}, error_model="numpy", no_cfunc_wrapper=True)


@kernel
def put(row: Array, values: tuple[float, ...]) -> None:
    for at, value in enumerate(values):
        row[at] = value


@kernel
def quantile(values: Array, share: float) -> float:
    """Of a few values, which it sorts in place."""
    for end in range(1, len(values)):
        at, value = end, values[end]
        while at and values[at - 1] > value:
            values[at], at = values[at - 1], at - 1
        values[at] = value
    middle: float = values[int(share * len(values))]
    return middle


@kernel
def fit_line(xs: Array, ys: Array) -> tuple[float, float, float, float]:
    """Least squares. The slope, the value at x = 0, the points' spread about the line, and the slope's error."""
    n = len(xs)
    x = y = xx = xy = yy = 0.0
    for at in range(n):
        dx, dy = xs[at] - xs[0], ys[at] - ys[0]
        x, y, xx, xy, yy = x + dx, y + dy, xx + dx * dx, xy + dx * dy, yy + dy * dy
    xx, xy, yy = xx - x * x / n, xy - x * y / n, yy - y * y / n
    slope = xy / xx
    spread = (max(0.0, yy - slope * xy) / (n - 2)) ** 0.5
    return slope, ys[0] + y / n - slope * (xs[0] + x / n), spread, spread / xx**0.5


@kernel
def nowhere(count: int) -> Array:
    """Indices that point to nothing yet."""
    return np.full(count, -1)
