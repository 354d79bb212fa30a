"""The sensor correction in one pass over memory."""

import numpy as np
from numba import njit

from ...arrays import Array, Floats


@njit(cache=True, nogil=True, fastmath=True)
def correct(
    raw: Array,
    gain: Floats,
    offset: Floats,
    bad_at: Array,
    neighbours_at: Array,
    rounding: float,
    lowest: float,
    highest: float,
    out: Array,
) -> None:
    half, low, high = np.float32(rounding), np.float32(lowest), np.float32(highest)
    for at in range(raw.size):
        out[at] = np.minimum(np.maximum(np.float32(raw[at]) * gain[at] + offset[at] + half, low), high)
    # The mean of the neighbours but the two extremes, so that a glint does not spread.
    for bad in range(bad_at.size):
        total, least, most = 0.0, highest, lowest
        for neighbour in neighbours_at[bad]:
            value = float(out[neighbour])
            total, least, most = total + value, min(least, value), max(most, value)
        out[bad_at[bad]] = (total - least - most) / (neighbours_at.shape[1] - 2) + rounding
