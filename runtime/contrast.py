"""A constant-false-alarm-rate detector: small things that stand out from the clutter of their own rows.

Waves, haze and the horizon change from row to row, and little along one. It knows no classes and needs no network.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from .arrays import Array, Floats, Labels, Mask
from .targets import Box

_CELLS_WH = ((2, 2), (4, 2), (8, 4), (16, 4))  # boats are wider than tall; each size finds those of 1 to 5 cells
_SHADING_ROWS = 32
_BORDER_PX = 12  # a frame's edge holds text, and things that are cut off
_GAP = 3  # cells between a place and those that it is compared with
_FLOOR = 0.0015  # of the prepared range: the clutter of a row that is clipped or has one grey level
_PEAK_Z, _HIGHEST_WAVE_Z = 4.0, 20.0  # stronger rivals are other boats
_RIVAL = 3  # a spot is compared with the third strongest in nearby rows, so two boats beside it do not hide it
_APART, _ROUGH_Z = 1.6, 6.0  # how far a small target must exceed its rival, once rivals are this strong
_MOST_PEAKS, _MOST_SPOTS = 200, 8  # more are clutter, and the time stays bounded
_FEWEST_PIXELS = 6  # fewer are more often dead pixels or glints
_MOST_ISOLATION = 5.0
_GUARD = np.ones((7, 9), np.uint8)


class Spot(NamedTuple):
    box: Box
    mask: Mask  # within the box
    zone: int
    strength: float  # about 1 for the highest waves of a sea, and 3 or more for a plain boat


class Peaks:
    """The peaks of a prepared image. Dark and bright count alike, since the camera may be black-hot.

    `zones` and `named` have a cell for every 8×8 pixels. Zone 0 is not searched. A peak's rivals are those of its own
    zone, apart from those in the cells that are `named`, which hold known targets.
    """

    def __init__(self, image: Floats, zones: Labels, named: Mask) -> None:
        self._image, self._shading, self._band_px = image, _column_shading(image), len(image) // 6
        peaks = _all_peaks(image, self._shading, zones)
        peaks = peaks[np.argsort(-np.abs(peaks[:, 0]))]
        known = named[peaks[:, 2].astype(int) // 8, peaks[:, 1].astype(int) // 8]
        self._known, self._others = peaks[known][:_MOST_PEAKS], _one_a_place(peaks[~known][:_MOST_PEAKS])

    def spots(self, least: Array) -> list[Spot]:
        """The unknown ones that have the `least` strength for their zone."""
        peaks, spots = self._others, list[Spot]()
        excesses = np.abs(peaks[:, 0]) / _rivals(peaks, peaks, self._band_px)
        hopeful = excesses * _MOST_ISOLATION**0.5 >= least[peaks[:, 5].astype(int)]
        for index in np.flatnonzero(hopeful)[:_MOST_SPOTS]:
            x, y, cell_w, cell_h, zone = map(int, peaks[index, 1:])
            if not any(spot.box.grown(8, 4).overlap(Box(x, y, 1, 1)) for spot in spots):
                box, mask, isolation = _outline(self._image, self._shading, peaks[index, 0] > 0, x, y, cell_w, cell_h)
                # What is no stronger than its neighbours is a piece of something larger, such as a town or some text.
                strength = excesses[index] * min(isolation, _MOST_ISOLATION) ** 0.5 * min(1, isolation / 1.5) ** 2
                if strength >= least[zone]:
                    spots.append(Spot(box, mask, zone, float(strength)))
        return spots

    def is_one_of_many(self, box: Box) -> bool:
        """Whether a known target's peak is hardly higher than several unknown ones, as a whitecap's is."""
        if np.abs(self._image[box.slices] - 0.5).max() >= 0.5:
            return False  # it is clipped, so its height is not known
        x, y = self._known[:, 1] - box.x, self._known[:, 2] - box.y
        own = self._known[(x >= -2) & (x < box.w + 2) & (y >= -2) & (y < box.h + 2)][:1]
        return bool(
            len(own)
            and abs(own[0, 0]) < _APART * (rival := _rivals(own, self._others, self._band_px)[0])
            and rival > _ROUGH_Z
        )


def _column_shading(image: Floats) -> Floats:
    """What most rows have in common: vignetting and column noise."""
    rows = image[:: max(1, len(image) // _SHADING_ROWS)]
    ordered = np.sort((rows - rows.mean(1, keepdims=True)).T.copy())
    return np.asarray((ordered[:, (len(rows) - 1) // 2] + ordered[:, len(rows) // 2]) / 2, np.float32)


def _all_peaks(image: Floats, shading: Floats, zones: Labels) -> Array:
    """A row for each: its signed z-score, x, y, its cell's width and height, and its zone."""
    found, cells, (last_w, last_h) = [], _halved(image, shading), _CELLS_WH[0]
    for cell_w, cell_h in _CELLS_WH:
        if cell_w > last_w:
            cells, last_w, last_h = _widened(cells, cell_h // last_h), cell_w, cell_h
        found.append(_peaks(cells, zones, cell_w, cell_h))
    return np.concatenate(found)


@njit(cache=True, nogil=True)
def _one_a_place(peaks: Array) -> Array:
    """They come strongest first."""
    kept = np.ones(len(peaks), np.bool_)
    for index in range(len(peaks)):
        for other in range(index):
            reach = 2 * max(peaks[index, 3], peaks[other, 3]) + 8
            across, down = abs(peaks[index, 1] - peaks[other, 1]), abs(peaks[index, 2] - peaks[other, 2])
            if kept[other] and across <= reach and down <= reach / 2:
                kept[index] = False
                break
    return peaks[kept]


@njit(cache=True, nogil=True)
def _rivals(peaks: Array, others: Array, band_px: int) -> Array:
    """The z-score that each must beat, as in ordered-statistic CFAR. `others` come strongest first."""
    levels = np.full(len(peaks), _PEAK_Z)
    for index in range(len(peaks)):
        count = 0
        for other in range(len(others)):
            across, down = abs(peaks[index, 1] - others[other, 1]), abs(peaks[index, 2] - others[other, 2])
            count += others[other, 5] == peaks[index, 5] and down < band_px and across > 24
            if count == _RIVAL:
                levels[index] = min(abs(others[other, 0]), _HIGHEST_WAVE_Z)
                break
    return levels


@njit(cache=True, nogil=True, fastmath=True)
def _halved(image: Floats, shading: Floats) -> Floats:
    """The median of each 2×2 pixels, which removes dead ones, less the shading."""
    cells = np.empty((len(image) // 2, image.shape[1] // 2), np.float32)
    for y in range(len(cells)):
        upper, lower, row = image[2 * y], image[2 * y + 1], cells[y]
        for x in range(len(row)):
            a, b = upper[2 * x] - shading[2 * x], lower[2 * x] - shading[2 * x]
            c, d = upper[2 * x + 1] - shading[2 * x + 1], lower[2 * x + 1] - shading[2 * x + 1]
            row[x] = np.float32(0.5) * (max(min(a, b), min(c, d)) + min(max(a, b), max(c, d)))
    return cells


@njit(cache=True, nogil=True, fastmath=True)
def _widened(cells: Floats, down: int) -> Floats:
    """The means of two cells across, and one or two down."""
    wider = np.empty((len(cells) // down, cells.shape[1] // 2), np.float32)
    for y in range(len(wider)):
        upper, lower, row = cells[down * y], cells[down * y + down - 1], wider[y]
        for x in range(len(row)):
            row[x] = np.float32(0.25) * (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1])
    return wider


@njit(cache=True, nogil=True, fastmath=True)
def _peaks(cells: Floats, zones: Labels, cell_w: int, cell_h: int) -> Array:
    """The cells that differ in one direction from both their sides."""
    height, width = cells.shape
    peaks, found, count = np.empty((cells.size // 16, 6)), 0, width - 2 * _GAP
    if count < 4:
        return peaks[:0]
    clutter, contrast = np.empty(height, np.float32), np.empty((height, count), np.float32)
    for y in range(height):
        left, middle, right, line = cells[y, :count], cells[y, _GAP:], cells[y, 2 * _GAP :], contrast[y]
        for x in range(count):
            a, b = middle[x] - left[x], middle[x] - right[x]
            line[x] = max(min(a, b), np.float32(0)) + min(max(a, b), np.float32(0))
        # A long boat would fill most comparisons across the gap in a row of wide cells, and hide itself.
        clutter[y] = _deviation(cells[y], _GAP if cell_w < 8 else 1) + _FLOOR
    for y in range(2, height - 2):
        deviation = max(clutter[y], (clutter[y - 2] + clutter[y] + clutter[y + 2]) / 3)
        line, least, strong = contrast[y], np.float32(_PEAK_Z * deviation), np.int32(0)
        for x in range(count):  # this loop vectorises, and spares most rows the next
            strong = np.int32(strong + (abs(line[x]) > least))
        for x in range(count if strong else 0):
            if abs(line[x]) > least and found < len(peaks):
                column, row = (x + _GAP) * cell_w + cell_w // 2, y * cell_h + cell_h // 2
                if zones[row // 8, column // 8] and _is_peak(contrast, y, x):
                    peak = peaks[found]
                    peak[0], peak[1], peak[2] = contrast[y, x] / deviation, column, row
                    peak[3], peak[4], peak[5] = cell_w, cell_h, zones[row // 8, column // 8]
                    found += 1
    return peaks[:found]


@njit(cache=True, nogil=True, fastmath=True)
def _deviation(row: Floats, gap: int) -> float:
    """From the second differences, clipped twice so that a target does not raise it."""
    count, limit, mean = len(row) - 2 * gap, np.float32(9), np.float32(0)
    middle, right = row[gap:], row[2 * gap :]
    for _ in range(3):
        total = np.float32(0)
        for x in range(count):
            total += min(abs(middle[x] + middle[x] - row[x] - right[x]), limit)
        mean = total / np.float32(count)
        limit = np.float32(3) * mean
    return 0.6 * float(mean)


@njit(cache=True, nogil=True)
def _is_peak(contrast: Floats, y: int, x: int) -> bool:
    for row in range(y - 1, y + 2):
        for column in range(x - 2, x + 3):
            if 0 <= column < contrast.shape[1] and abs(contrast[row, column]) > abs(contrast[y, x]):
                return False
    return True


def _outline(
    image: Floats, shading: Floats, bright: bool, x: int, y: int, cell_w: int, cell_h: int
) -> tuple[Box, Mask, float]:
    """The last is its isolation: its contrast over that of the strongest thing near it.

    That is 0 for a speck, and for what runs on out of its surroundings, such as a pier, a stripe or a headland.
    """
    across, down = 5 * cell_w + 8, 4 * cell_h + 10
    left, top = max(0, x - across), max(0, y - down)
    patch: Array = image[top : y + down, left : x + across] - shading[left : x + across]
    level = np.sort(patch)[:, (patch.shape[1] - 1) // 2 : patch.shape[1] // 2 + 1].mean(1, keepdims=True)
    sharp = patch - level if bright else level - patch
    detail: Array = cv2.GaussianBlur(sharp, (3, 3), 0.6)
    cell = Box(x - left - cell_w // 2, y - top - cell_h // 2, cell_w, cell_h)
    _, highest, _, (column, row) = cv2.minMaxLoc(detail[cell.slices])
    peak = (highest + cv2.mean(detail[cell.slices])[0]) / 2
    parts = cv2.connectedComponents((detail > 0.4 * peak).view(np.uint8))[1]
    own = parts == parts[cell.y + row, cell.x + column]
    box = Box(*cv2.boundingRect(own.view(np.uint8)))
    inside = min(left + box.x, top + box.y, image.shape[1] - left - box.x - box.w, len(image) - top - box.y - box.h)
    enclosed = inside >= _BORDER_PX and min(box.x, box.y, own.shape[1] - box.x - box.w, len(own) - box.y - box.h) > 0
    around = np.abs(detail[cv2.dilate(own.view(np.uint8), _GUARD) == 0])
    isolation = 0.0
    if enclosed and len(around) and np.count_nonzero(sharp[own] > 0.3 * peak) >= _FEWEST_PIXELS:
        rank = -1 - len(around) // 100
        isolation = max(peak, 0) / (float(np.partition(around, rank)[rank]) + _FLOOR)
    return box._replace(x=box.x + left, y=box.y + top), own[box.slices], isolation
