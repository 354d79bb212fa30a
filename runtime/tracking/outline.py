"""A ship's mask turned so that the ship lies level, whether it is seen from the side or from above."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array, Mask
from ..jit import jit
from ..targets import Box

_MAX_COLUMNS = 200  # a longer ship is sampled more sparsely, so that every ship costs the same
_MAX_SKEW = 0.3  # the slope of the waterline against the long axis
_MAX_ROUGH_ANGLE = math.radians(35)
_MARGIN = 10  # samples of the surroundings on each side


@dataclass(frozen=True)
class Outline:
    """Columns run along the ship. From the side, the bottom edge is the waterline."""

    inside: Mask
    to_frame: Array  # 2x3: (column, row, 1) -> (x, y)
    thickness: Array  # of each column
    bottom: Array  # the row just below each column's lowest sample
    symmetric: bool  # alike on both sides of its axis, as a ship is from above

    @property
    def pixels_per_sample(self) -> float:
        return math.hypot(self.to_frame[0, 0], self.to_frame[1, 0])

    @property
    def tilt_deg(self) -> float:
        return abs(math.degrees(math.asin(self.to_frame[1, 0] / self.pixels_per_sample)))

    def sample(self, image: Array) -> Array:
        """The frame's pixels on the same grid."""
        return _warp(image, self.to_frame, self.inside.shape, cv2.BORDER_REPLICATE)

    def box(self, columns: tuple[float, float], rows: tuple[float, float]) -> Box:
        """The upright box in the frame around a range of columns and rows."""
        corners = self.to_frame @ np.array([(u - 0.5, v - 0.5, 1) for u in columns for v in rows]).T + 0.5
        (x, y), (right, below) = np.rint(corners.min(axis=1)).clip(0), np.rint(corners.max(axis=1))
        return Box(int(x), int(y), max(1, int(right - x)), max(1, int(below - y)))


def level(box: Box, mask: Mask) -> Outline:
    """Take the mask's long axis. From the side, upper works pull that askew, so correct it by the waterline."""
    pixels = np.ascontiguousarray(mask).view(np.uint8)
    moments = cv2.moments(pixels, binaryImage=True)
    angle = math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    rough = _turn(box, pixels, angle)
    if rough.symmetric:
        return rough
    if abs(angle) > _MAX_ROUGH_ANGLE:  # masts, sails or a crane are its long axis
        angle, rough = 0.0, _turn(box, pixels, 0.0)
    return _turn(box, pixels, angle + math.atan(_lower_edge_slope(rough.inside)))


@jit
def _lower_edge_slope(inside: Mask) -> float:
    """Of the straight line that most lower edges lie on. A reflection or a bite out of the mask is outvoted."""
    height, width = inside.shape
    reach = int(_MAX_SKEW * width)
    votes = np.zeros(
        (2 * reach + 1, height + reach + 4), np.float32
    )  # by the line's fall over the whole width, and its row
    for row in range(height - 1):
        for column in range(width):
            if inside[row, column] and not inside[row + 1, column]:
                for fall in range(-reach, reach + 1):
                    place = row + reach / 2 + 1 - fall * (column / width - 0.5)
                    votes[fall + reach, int(place)] += 1 - (place - int(place))
                    votes[fall + reach, int(place) + 1] += place - int(place)
    blurred = votes[:, :-2] + 2 * votes[:, 1:-1] + votes[:, 2:]
    return float((blurred.argmax() // blurred.shape[1] - reach) / width)


def middle_value(values: Array, share: float = 0.5) -> float:
    """A quantile without interpolation, at a tenth of NumPy's cost on small arrays."""
    ranked = values.flatten()
    ranked.sort()
    return float(ranked[int(share * values.size)])


def _turn(box: Box, pixels: Array, angle: float) -> Outline:
    step = max(1.0, math.hypot(box.w, box.h) / _MAX_COLUMNS)
    cos, sin = math.cos(angle), math.sin(angle)
    columns = int((box.w * abs(cos) + box.h * abs(sin)) / step) + 2 * _MARGIN
    rows = int((box.w * abs(sin) + box.h * abs(cos)) / step) + 2 * _MARGIN
    dx, dy = step * cos, step * sin
    x = box.w // 2 - dx * (columns // 2) + dy * (rows // 2)
    y = box.h // 2 - dy * (columns // 2) - dx * (rows // 2)
    inside = _warp(pixels, np.array([[dx, -dy, x], [dy, dx, y]]), (rows, columns), cv2.BORDER_CONSTANT)
    return Outline(inside.view(np.bool_), np.array([[dx, -dy, x + box.x], [dy, dx, y + box.y]]), *_columns(inside))


@jit
def _columns(inside: Array) -> tuple[Array, Array, bool]:
    thickness, bottom = np.zeros(inside.shape[1], np.int32), np.zeros(inside.shape[1], np.int32)
    for row in range(len(inside)):
        for column in range(inside.shape[1]):
            thickness[column] += inside[row, column]
            bottom[column] = max(bottom[column], inside[row, column] * (row + 1))
    filled = thickness > 0
    if not filled.any():
        return thickness, bottom, False
    middles = bottom[filled] - thickness[filled] / 2
    skews = np.abs(middles - np.median(middles))
    return thickness, bottom, (skews > max(1, 0.12 * np.median(thickness[filled]))).mean() < 0.05


def _warp(image: Array, matrix: Array, shape: tuple[int, ...], border: int) -> Array:
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(image, matrix, shape[::-1], flags=flags, borderMode=border))
