"""Measuring the temperature along a hull, from the side or from above."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from ..frame import Frame, Radiometry
from ..targets import Box, Target
from ..tracking.outline import Outline, level, middle_value
from . import limits
from .features import SECTIONS, HullSample


@dataclass(frozen=True)
class Strip:
    """The part of a hull that was measured."""

    reading: HullSample
    outline: Outline
    columns: tuple[int, int]
    rows: tuple[int, int]  # the hull's whole depth
    kelvin: Array  # on the outline's grid
    from_above: bool
    incomplete: str | None  # why it is not the whole of one hull

    @property
    def length_px(self) -> float:
        return (self.columns[1] - self.columns[0]) * self.outline.pixels_per_sample

    def box(self, start: int, end: int) -> Box:
        """Where a span of sections lies in the frame."""
        return self.outline.box((self._column(start), self._column(end)), self.rows)

    def has_other_cause(self, start: int, end: int, delta_k: float) -> bool:
        """Whether a zone may well be a hatch or a roof, or a buoy, pile or boat that stands in front of the hull."""
        if self.from_above:
            return abs(delta_k) < limits.STRIP_MIN_DECK_ZONE_K
        if delta_k < -limits.STRIP_MAX_COLD_OBJECT_K:
            return False
        # What stands in front reaches below the waterline at full strength; a zone's reflection is fainter.
        first, last = int(self._column(start)), int(self._column(end)) + 1
        bottoms = np.r_[self.outline.bottom[max(0, first - 6) : first - 1], self.outline.bottom[last + 1 : last + 6]]
        waterline = max(self.rows[1], int(bottoms.max(initial=0)))
        below_k = self.kelvin[waterline + 1 : waterline + 4].mean(axis=0)
        flanks_k = np.r_[below_k[max(0, first - 6) : first - 1], below_k[last + 1 : last + 6]]
        return (middle_value(below_k[first:last]) - middle_value(flanks_k)) / delta_k > 0.85

    def _column(self, section: int) -> float:
        return self.columns[0] + section * (self.columns[1] - self.columns[0]) / SECTIONS


def measure_hull(frame: Frame, radiometry: Radiometry, target: Target) -> Strip | str:
    """The strip, or why there is none.

    The mask only says where the hull lies. Every pixel of the strip counts, since a zone may have holed the mask.
    """
    box = target.box
    if np.hypot(box.w, box.h) < limits.STRIP_MIN_LENGTH_PX:
        return "too small"
    outline = level(box, target.mask)
    length = int(np.count_nonzero(outline.thickness))
    if length * outline.pixels_per_sample < limits.STRIP_MIN_LENGTH_PX:
        return "too small"
    kelvin = radiometry.kelvin(outline.sample(frame.counts))
    deck = _deck_rows(outline, length)
    # From the side, the top of the frame cuts off only masts.
    whole = (box if deck else box._replace(y=box.y + 1, h=box.h - 1)).clear_of_edges(frame)
    incomplete = "crossing another target" if target.crossing else None if whole else "cut by the frame"
    found = deck or _side_rows(outline, length, kelvin)
    if isinstance(found, str):
        return incomplete or found
    rows, band = found
    if (rows[1] - rows[0]) * outline.pixels_per_sample < limits.STRIP_MIN_DEPTH_PX:
        return "too small"

    covered = np.flatnonzero(outline.inside[band].mean(axis=0) >= 0.5)
    if len(covered) < 0.6 * length:
        return incomplete or "no clear waterline"
    ranked = np.sort(kelvin[band], axis=0)
    # The median of each column, or on deck its cooler third, which leaves out the funnel and its plume.
    rank = (len(ranked) - 1) * (0.3 if deck else 0.5)
    along_k = (ranked[math.floor(rank)] + ranked[math.ceil(rank)]) / 2
    along_k = cv2.medianBlur(along_k[None], 3)[0]  # against dead pixels
    start, end = int(covered[0]), int(covered[-1]) + 1
    start += _overreach(along_k, start, end)
    end -= _overreach(along_k[::-1], len(along_k) - end, len(along_k) - start)
    # A hull that looks deep is a small boat or is turned away: more of its end is transom, or an outboard motor.
    stubby = 0 if deck else max(0, rows[1] - rows[0] - limits.STRIP_SLIM_FREEBOARD * length)
    trim = 1 + round(limits.STRIP_END_SHARE * length + 1.5 * stubby)
    start, end = start + trim, end - trim
    profile_k = cv2.resize(along_k[None, start:end], (SECTIONS, 1), interpolation=cv2.INTER_AREA)[0]
    reading = HullSample(np.asarray(profile_k, np.float32), middle_value(kelvin[-3:]), middle_value(kelvin[:3]))
    return Strip(reading, outline, (start, end), rows, kelvin, bool(deck), incomplete)


def _deck_rows(outline: Outline, length: int) -> tuple[tuple[int, int], slice] | None:
    """For a ship seen from above, the rows of its beam, and those clear of the edges."""
    if not outline.symmetric:
        return None
    filled = outline.thickness > 0
    beam = middle_value(outline.thickness[filled])
    axis = middle_value(outline.bottom[filled] - outline.thickness[filled] / 2)
    if not limits.STRIP_MIN_BEAM * length <= beam <= limits.STRIP_MAX_BEAM * length:
        return None
    return (round(axis - beam / 2), round(axis + beam / 2)), slice(round(axis - 0.35 * beam), round(axis + 0.35 * beam))


def _side_rows(outline: Outline, length: int, kelvin: Array) -> tuple[tuple[int, int], slice] | str:
    """The rows from deck to waterline, and those clear of both. Edges in the picture correct the mask."""
    inside = outline.inside
    lower_edges = np.convolve((inside[:-1] > inside[1:]).sum(axis=1), (1, 1.1, 1), "same")
    bottom = int(lower_edges.argmax()) + 1
    filled = inside[max(0, bottom - round(limits.STRIP_MAX_FREEBOARD * length)) : bottom].any(axis=0)  # without a plume
    thickness, length = inside[:bottom, filled].sum(axis=0), int(np.count_nonzero(filled))
    if outline.tilt_deg > limits.STRIP_MAX_HEEL_DEG or middle_value(thickness, 0.25) > limits.STRIP_MAX_HEIGHT * length:
        return "end-on"
    if length * outline.pixels_per_sample < limits.STRIP_MIN_LENGTH_PX:
        return "too small"
    if lower_edges.max() < limits.STRIP_MIN_WATERLINE * length:
        return "no clear waterline"
    # edges[row] is the step between this row and the one above, over most of the length.
    steps = np.sort(np.abs(np.diff(kelvin[:, filled], axis=0, prepend=kelvin[:1, filled])), axis=1)
    edges = steps[:, : 3 * length // 4].mean(axis=1)

    depth = int(middle_value(thickness, 0.25))
    reach = max(1, min(depth // 3, length // 50))
    waterline = bottom - reach + int(edges[bottom - reach : bottom + reach + 1].argmax())

    lowest = max(3, round(limits.STRIP_MIN_FREEBOARD * length))
    highest = min(waterline - (bottom - depth), round(limits.STRIP_MAX_FREEBOARD * length))
    if thickness.max() >= 2 * lowest:  # of a faint hull under plain upper works, the mask may keep only a line
        highest = max(highest, lowest)
    above = edges[waterline - highest : waterline - lowest + 1][::-1]
    if len(above) > 1:
        # The deck is the first plain edge on the way up; containers and deckhouses have their own, higher.
        peaks = np.flatnonzero((above[:-1] >= above[1:]) & (above[:-1] > 2 * np.minimum.accumulate(above[:-1])))
        highest = lowest + int(peaks[0]) if len(peaks) else highest
    clear = max(1, round(0.25 * highest))
    band = slice(waterline - max(clear + 1, round(0.65 * highest)), waterline - clear)
    return (waterline - highest, waterline), band


def _overreach(along_k: Array, start: int, end: int) -> int:
    """How many columns from `start` on look like the surroundings that the mask ran into."""
    outside_k = middle_value(along_k[max(0, start - 8) : start - 2])
    reach = int(limits.STRIP_MAX_OVERREACH * (end - start)) + 1
    contrast_k = abs(middle_value(along_k[start:end]) - outside_k)
    count = int(
        (np.abs(along_k[start : start + reach] - outside_k) > min(contrast_k / 2, limits.STRIP_MAX_WAKE_K)).argmax()
    )
    # Plating may be as cold as the water. It is only left out if the hull then stays clearly different.
    return (
        count
        if abs(middle_value(along_k[start + count :][:reach]) - outside_k) > limits.STRIP_MIN_HULL_CONTRAST_K
        else 0
    )
