"""What a track's last half minute says: its velocity, and whether it is coming at us."""

import numpy as np

from ..arrays import Array, Mask
from .kernel import fit_line, kernel, quantile

# The columns of a sample. Angles are in radians, sizes and nearness are logarithms, and what is unknown is NaN.
TIME, AZIMUTH, LENGTH, BREADTH, NEARNESS, NORTH, EAST, RANGE_ERROR_M = range(8)

WINDOWS_S = (5.0, 12.0, 30.0)  # a near target is judged by a short time, and a far one needs a long time
_MIN_SAMPLES = 6
_MIN_GROWTH = 0.08  # from the first third of a window to the last
_MISS = 0.1  # of the range: a target that will pass nearer than this is closing
_MAX_SPEED_ERROR = 0.5  # m/s, and a tenth of the speed


@kernel
def closing_window_s(samples: Array, half_width: float, before_s: float) -> float:
    """The window over which it keeps its bearing while its range shrinks or it grows, or 0 if there is none.

    That was `before_s`, and stays so until that window is full again. `half_width` is the angle that it fills.
    The bearing's rate over the rate of growth is the share of the range by which it will miss.
    """
    for window_s in WINDOWS_S:
        growth = _growth(samples[:, TIME], samples[:, NEARNESS], window_s)
        lengthening = _growth(samples[:, TIME], samples[:, LENGTH], window_s)
        # A ship that turns grows in length alone.
        if _rate(samples[:, TIME], samples[:, BREADTH], window_s)[0] > 0.5 * lengthening:
            growth = max(growth, lengthening)
        turn, turn_error = _rate(samples[:, TIME], samples[:, AZIMUTH], window_s)
        if abs(turn) + turn_error < (_MISS + half_width) * growth:
            return window_s
    return before_s if np.isnan(_rate(samples[:, TIME], samples[:, AZIMUTH], before_s)[0]) else 0.0


@kernel
def velocity(samples: Array) -> tuple[float, float, float]:
    """North and east in m/s, and the error, from the shortest window that gives them well. NaN if none does."""
    for window_s in WINDOWS_S:
        north, north_error = _rate(samples[:, TIME], samples[:, NORTH], window_s)
        east, east_error = _rate(samples[:, TIME], samples[:, EAST], window_s)
        ranged = _window(samples[:, TIME], samples[:, RANGE_ERROR_M], window_s)[1]
        if len(ranged):
            # Errors of neighbouring samples are alike, and a range that moves in whole pixels shows none.
            error = 2 * np.hypot(north_error, east_error) + 0.1 * ranged[0] / window_s
            if error <= _MAX_SPEED_ERROR + 0.1 * np.hypot(north, east):
                return north, east, error
    return np.nan, np.nan, np.nan


@kernel
def _window(times: Array, values: Array, window_s: float) -> tuple[Array, Array]:
    """The known values and their times, latest first, or none if they do not fill the window."""
    known_times, known, count = np.empty(len(times)), np.empty(len(times)), 0
    for at in range(len(times) - 1, -1, -1):
        known_times[count], known[count] = times[at], values[at]
        count += times[at] >= times[-1] - window_s and not np.isnan(values[at])
    if count < _MIN_SAMPLES or known_times[0] - known_times[count - 1] < 0.75 * window_s:
        count = 0
    return known_times[:count], known[:count]


@kernel
def _rate(times: Array, values: Array, window_s: float) -> tuple[float, float]:
    """The rate of change and its standard error, or NaN."""
    times, values = _window(times, values, window_s)
    if not len(times):
        return np.nan, np.nan
    rate, _, _, error = fit_line(times, values)
    return rate, error


@kernel
def _growth(times: Array, values: Array, window_s: float) -> float:
    """The rate, or 0 unless it grew in both halves. One step is only a piece that the detector has found."""
    rate, error = _rate(times, values, window_s)
    if not rate > 6 * error:
        return 0.0
    known = _window(times, values, window_s)[1]
    third = len(known) // 3
    last, middle, first = (
        quantile(known[:third], 0.5),
        quantile(known[third:-third], 0.5),
        quantile(known[-third:], 0.5),
    )
    return rate if last - first >= _MIN_GROWTH and min(last - middle, middle - first) >= 0.2 * (last - first) else 0.0


@kernel
def extents(mask: Mask) -> tuple[float, float]:
    """The logarithms of a mask's spread along its long and its short axis, which roll does not change."""
    step = max(1, min(mask.shape) // 24)
    n = sum_x = sum_y = xx = xy = yy = 0.0
    for y in range(0, mask.shape[0], step):
        for x in range(0, mask.shape[1], step):
            if mask[y, x]:
                n, sum_x, sum_y, xx, xy, yy = n + 1, sum_x + x, sum_y + y, xx + x * x, xy + x * y, yy + y * y
    xx, xy, yy = xx / n - (sum_x / n) ** 2, xy / n - sum_x * sum_y / n**2, yy / n - (sum_y / n) ** 2
    mean, half = (xx + yy) / 2 + 1 / 12, np.hypot((xx - yy) / 2, xy)
    return np.log(mean + half) / 2, np.log(mean - half) / 2


@kernel
def waterline_depth(mask: Mask, right: float, below: float) -> float:
    """How far from the mask's middle its lower edge lies, where down runs `right` and `below`. Drips are left out."""
    sideways = abs(right) > abs(below)
    count, length = mask.shape if sideways else mask.shape[::-1]
    along, downward = (below, right) if sideways else (right, below)
    depths, found = np.empty(count), 0
    for line in range(0, count, count // 48 + 1):
        for inward in range(length):
            at = length - 1 - inward if downward > 0 else inward
            if mask[line, at] if sideways else mask[at, line]:
                depths[found] = along * (line + 0.5 - count / 2) + abs(downward) * (length / 2 - inward)
                found += 1
                break
    return quantile(depths[:found], 2 / 3) if found else length / 2
