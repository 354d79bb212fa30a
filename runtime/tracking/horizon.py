"""The line between sea and sky: the highest straight edge that has only sky above it.

The strongest straight edge will not do, since that is often surf, a wake or a shore.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, Floats
from ..navigation.geometry import Horizon
from ..targets import Box
from .edges import FIRST_ROW, GAP, STRIPS, find_steps, read_strips, straight_lines
from .kernel import fit_line, kernel, quantile

__all__ = ["Horizon", "find_horizon"]

_MAX_ROWS = 600  # a taller picture is read in rows that are means of several
_MIN_SIDE_PX = 48
_MIN_STRIPS, _MIN_SEEN, _MIN_OPEN = 8, 0.65, 0.5
_MIN_STEP = 0.012  # of the picture's range; fainter ones are bands that compression left in the sky
_FAINT, _CLEAR, _STARK = 3, 15, 25  # steps, as multiples of the roughness above them
_QUIET_BAR = 5e-4  # a black bar varies by less than this from strip to strip
_MAX_UNEVEN = 1.2  # of the step: sky and distant sea are even along the line, and a coast is not
_BELOW = 24  # the rows of sea that are looked at
_LOW_SHORE = 7  # the rows of sky that are looked at
_OTHER_SIDE = 0.35  # of the step: an opposite one of this size makes it the side of a band
_WATER, _SKY, _LAND = range(3)


def find_horizon(
    image: Floats, scene: Array | None = None, inverted: bool = False, ships: Sequence[Box] = ()
) -> Horizon | None:
    """In a prepared picture. `scene` is a coarse map (3, h, w) of water, sky and land, which tells cloud from coast.

    What the boxes of `ships` hide counts neither way.
    """
    height, width = image.shape
    if min(height, width) < _MIN_SIDE_PX:
        return None
    if inverted:  # the camera hangs upside down
        upright = find_horizon(
            image[::-1],
            None if scene is None else np.ascontiguousarray(scene[:, ::-1]),
            ships=[box._replace(y=height - box.y - box.h) for box in ships],
        )
        return upright and upright._replace(left=height - upright.left, right=height - upright.right)
    rows = -(-height // _MAX_ROWS)
    profiles = read_strips(np.ascontiguousarray(image), rows)
    steps, roughness, evidence = find_steps(profiles)
    hidden = np.array(ships, float).reshape(-1, 4) / (width / STRIPS, rows, width / STRIPS, rows)
    for rough_middle, rough_fall, sign in straight_lines(evidence, width / rows):
        middle, fall, seen, spread = _fit(steps, roughness, hidden, rough_middle, rough_fall, sign)
        if seen < _MIN_SEEN or not _looks_like_sea(
            profiles, steps, roughness, hidden, middle, fall, sign, scene is None
        ):
            continue
        if scene is None or _open_share(scene, rows * middle / height, rows * fall / height) >= _MIN_OPEN:
            half = fall * (width - 1) / width / 2
            return Horizon(rows * (middle - half), rows * (middle + half), width, seen, rows * (0.2 + spread))
    return None


@kernel
def _fit(steps: Floats, roughness: Floats, hidden: Array, middle: float, fall: float, sign: float) -> tuple[float, ...]:
    """Fit a line to each strip's own peak, leaving out strips where a ship or a coast hides it.

    Gives its middle row, its fall over the width, the share of it that is seen, and its error.
    """
    alongs, peaks, found, inside = np.empty(STRIPS), np.empty(STRIPS), 0, 0
    for s in range(STRIPS):
        y = _row_in(s, middle, fall, len(steps), hidden)
        if y:
            inside, peak = inside + 1, y - 2
            for row in range(y - 1, y + 4):
                peak = row if sign * steps[row, s] > sign * steps[peak, s] else peak
            up, top, down = sign * steps[peak - 1, s], sign * steps[peak, s], sign * steps[peak + 1, s]
            if top > 2 * roughness[peak, s] and top >= max(up, down):
                alongs[found] = (s + 0.5) / STRIPS - 0.5
                peaks[found], found = peak + 0.5 * (down - up) / (2 * top - up - down + 1e-9), found + 1
    xs, ys = np.empty(STRIPS), np.empty(STRIPS)
    for reach in (4.0, 2.5, 1.5, 1.5):
        used = 0
        for at in range(found):
            xs[used], ys[used] = alongs[at], peaks[at]
            used += abs(peaks[at] - middle - fall * alongs[at]) < reach
        if used < _MIN_STRIPS:
            return 0.0, 0.0, 0.0, 0.0
        fall, middle, spread, fall_error = fit_line(xs[:used], ys[:used])
    return middle, fall, used / inside, spread + fall_error / 4


@kernel
def _row_in(strip: int, middle: float, fall: float, height: int, hidden: Array) -> int:
    """Where a line crosses a strip, or 0 if that is too near the frame's edge, or hidden."""
    y = round(middle + fall * ((strip + 0.5) / STRIPS - 0.5))
    for box in hidden:
        if box[0] < strip + 0.5 < box[0] + box[2] and box[1] < y < box[1] + box[3]:
            return 0
    return y if FIRST_ROW + 4 <= y < height - 5 else 0


@kernel
def _looks_like_sea(
    profiles: Floats,
    steps: Floats,
    roughness: Floats,
    hidden: Array,
    middle: float,
    fall: float,
    sign: float,
    unmapped: bool,
) -> bool:
    """Rule out noise, a black bar, a quay or a bridge, and a waterline with land behind it."""
    height, count = len(profiles), 0
    own, above, beneath, below = np.empty(STRIPS), np.empty(STRIPS), np.zeros(STRIPS), np.empty((_BELOW, STRIPS))
    uneven, neighbours = np.empty((2, STRIPS)), 0
    highest, quietest, rim = np.zeros(STRIPS), np.zeros(STRIPS), np.empty((_LOW_SHORE, STRIPS))
    for s in range(STRIPS):
        row = _row_in(s, middle, fall, height, hidden)
        if not row:
            continue
        own[count], above[count], quietest[count] = sign * steps[row, s], roughness[row, s], roughness[row, s]
        for depth in range(_BELOW):
            y = min(row + 3 + depth, height - 2)
            below[depth, count] = (profiles[y, s] + profiles[y + 1, s] - profiles[y - 1, s] - profiles[y - 2, s]) / 2
            beneath[count] += abs(below[depth, count]) * (depth >= 3) / (_BELOW - 3)
        haze = (profiles[row - 10, s] - profiles[row - 18, s]) / 4  # the sky's own slope, over two rows
        for up in range(_LOW_SHORE):
            y = row - 2 - up
            rim[up, count] = (profiles[y, s] + profiles[y + 1, s] - profiles[y - 1, s] - profiles[y - 2, s]) / 2 - haze
        for y in range(FIRST_ROW + 4, row - GAP if unmapped else 0):
            highest[count], quietest[count] = (
                max(highest[count], abs(steps[y, s])),
                min(quietest[count], roughness[y, s]),
            )
        left, right = _row_in(s - 1, middle, fall, height, hidden), _row_in(s + 1, middle, fall, height, hidden)
        if 0 < s < STRIPS - 1 and left and right:
            for side, down in enumerate((-GAP, GAP - 1)):
                bend = profiles[left + down, s - 1] - 2 * profiles[row + down, s] + profiles[right + down, s + 1]
                uneven[side, neighbours] = abs(bend)
            neighbours += 1
        count += 1
    if not neighbours:
        return False
    step, sky, sea = quantile(own[:count], 0.5), quantile(above[:count], 0.5), quantile(beneath[:count], 0.5)
    if step < max(_MIN_STEP, _FAINT * sky) or (step < _STARK * sky and sea < 1.65 * sky):
        return False
    for up in range(_LOW_SHORE):  # a waterline has the top of its shore just above it
        if -sign * quantile(rim[up, :count], 0.5) > _OTHER_SIDE * step:
            return False
    if max(quantile(uneven[0, :neighbours], 0.5), quantile(uneven[1, :neighbours], 0.5)) > _MAX_UNEVEN * step:
        return False
    if abs(fall) < 0.3 and abs(middle - height / 2) > 0.3 * height:
        beyond, flat = profiles[min(height - 1, int(middle + (4 if 2 * middle > height else -4)))], 0
        for s in range(1, STRIPS):
            flat += abs(beyond[s] - beyond[s - 1]) < _QUIET_BAR
        if flat > 0.7 * STRIPS:
            return False
    against = 0
    if step >= _CLEAR * sky:  # a band has a second side
        for depth in range(_BELOW):
            against += -sign * quantile(below[depth, :count], 0.5) > _OTHER_SIDE * step
        return not against
    for at in range(count):  # with no map, any sharp edge further up may be a skyline
        against += highest[at] > max(0.4 * step, 12 * quietest[at])
    return against <= count / 2


@kernel
def _open_share(scene: Array, middle: float, fall: float) -> float:
    """The share of a line, given in heights of the frame, that has sky above, water below and no land beside it."""
    _, rows, columns = scene.shape
    clear = inside = 0
    for x in range(columns):
        y = int(rows * (middle + fall * ((x + 0.5) / columns - 0.5)))
        if 0 <= y < rows:
            land = False
            for row in range(max(0, y - 2), min(rows, y + 2)):
                land |= scene[_LAND, row, x] > max(scene[_WATER, row, x], scene[_SKY, row, x])
            high, low = max(0, y - 4), min(rows - 1, y + 4)
            parted = scene[_SKY, high, x] > scene[_WATER, high, x] and scene[_WATER, low, x] > scene[_SKY, low, x]
            inside, clear = inside + 1, clear + (parted and not land)
    return clear / max(1, inside)
