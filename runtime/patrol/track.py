"""The track sailed, and its drawing."""

from collections.abc import Sequence
from itertools import pairwise
from math import cos, floor, hypot, log10, radians
from typing import NamedTuple

from ..navigation import Position
from ..navigation.geometry import EARTH_RADIUS_M, METRES_PER_MILE

Leg = list[Position]

WIDTH, HEIGHT = 720, 380
_MARGIN = 36
_BREAK_S = 60.0  # with no position for longer, the way between is not known
_STEP_M = 25.0  # a receiver at rest wanders by less
_LEAST_SPAN_M = 500.0


class Chart(NamedTuple):
    """In the units of its drawing, north up."""

    legs: list[str]  # each as the points of a polyline
    start: tuple[int, int]
    end: tuple[int, int]
    marks: list[tuple[int, int, int]]  # a number and its place
    scale_nm: float
    scale_length: int


def legs_of(fixes: Sequence[tuple[float, Position]]) -> list[Leg]:
    legs: list[Leg] = []
    last_s = None
    for time_s, position in fixes:
        if last_s is None or time_s - last_s > _BREAK_S:
            legs.append([position])
        elif hypot(*_offset_m(legs[-1][-1], position)) >= _STEP_M:
            legs[-1].append(position)
        last_s = time_s
    return legs


def length_nm(legs: Sequence[Leg]) -> float:
    return sum(hypot(*_offset_m(*step)) for leg in legs for step in pairwise(leg)) / METRES_PER_MILE


def chart_of(legs: Sequence[Leg], marks: Sequence[tuple[int, Position]]) -> Chart:
    origin = legs[0][0]
    places = [*(position for leg in legs for position in leg), *(position for _, position in marks)]
    easts, norths = zip(*(_offset_m(origin, position) for position in places), strict=True)
    scale = min(
        (side - 2 * _MARGIN) / max(max(metres) - min(metres), _LEAST_SPAN_M)
        for side, metres in ((WIDTH, easts), (HEIGHT, norths))
    )
    middle_east, middle_north = (max(easts) + min(easts)) / 2, (max(norths) + min(norths)) / 2

    def at(position: Position) -> tuple[int, int]:
        east, north = _offset_m(origin, position)
        return round(WIDTH / 2 + (east - middle_east) * scale), round(HEIGHT / 2 - (north - middle_north) * scale)

    def points(leg: Leg) -> str:
        drawn = [at(position) for position in leg]
        return " ".join(f"{x},{y}" for (x, y), before in zip(drawn, [None, *drawn], strict=False) if (x, y) != before)

    most_nm = WIDTH / 4 / scale / METRES_PER_MILE
    scale_nm = max(step for times in (1, 2, 5) if (step := times * 10.0 ** floor(log10(most_nm))) <= most_nm)
    spots = {at(position): number for number, position in reversed(marks)}
    return Chart(
        [points(leg) for leg in legs],
        at(origin),
        at(legs[-1][-1]),
        [(number, x, y) for (x, y), number in spots.items()],
        scale_nm,
        round(scale_nm * METRES_PER_MILE * scale),
    )


def _offset_m(origin: Position, position: Position) -> tuple[float, float]:
    """East and north, on a flat map around the origin."""
    east_deg = (position.longitude - origin.longitude + 180) % 360 - 180
    east_m = radians(east_deg) * EARTH_RADIUS_M * cos(radians(origin.latitude))
    return east_m, radians(position.latitude - origin.latitude) * EARTH_RADIUS_M
