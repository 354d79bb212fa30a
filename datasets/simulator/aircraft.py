"""Airplanes, helicopters and multirotor drones."""

import math
from itertools import pairwise

from .chance import Chance
from .world import AIRCRAFT, Body, Point, Surface, Weather


def random_aircraft(chance: Chance, weather: Weather) -> Body:
    kind, build, shortest_m, longest_m = chance.one_of(
        [("airplane", _airplane, 7, 65), ("helicopter", _helicopter, 9, 20), ("drone", _drone, 0.3, 1.4)]
    )
    body = Body(AIRCRAFT, kind, chance.scale(shortest_m, longest_m), weather.air_k + chance.between(-2, 10))
    body.weathering_k = chance.scale(0.3, 2)
    body.yaw, body.pitch, body.roll = chance.around(math.pi), chance.around(0.2), chance.around(0.35)
    build(body, chance, Surface(0, chance.between(0.7, 0.95)), Surface(chance.scale(5, 50)))
    return body


def _tube(body: Body, stations: list[Point], surface: Surface, y: float = 0.0) -> None:
    """Stations are x, radius and height, as shares of the length. Two crossed boxes round the section."""
    for wide, tall in ((1.0, 0.55), (0.55, 1.0)):
        corners = [(-wide, -tall), (wide, -tall), (wide, tall), (-wide, tall)]
        rings = [[_scaled(body, x, y + a * r, z + b * r) for a, b in corners] for x, r, z in stations]
        for aft, fore in pairwise(rings):
            body.loft(aft, fore, surface)


def _wing(body: Body, root: Point, tip: Point, chord: float, surface: Surface) -> None:
    def section(at: Point, length: float) -> list[Point]:
        corners = ((0, -0.06), (0, 0.06), (-1, 0.02), (-1, -0.02))
        return [_scaled(body, at[0] + a * length, at[1] + b * length, at[2] + b * length) for a, b in corners]

    body.loft(section(root, chord), section(tip, chord * 0.45), surface)


def _scaled(body: Body, x: float, y: float, z: float) -> Point:
    return x * body.length_m, y * body.length_m, z * body.length_m


def _airplane(body: Body, chance: Chance, skin: Surface, engine: Surface) -> None:
    girth, span, sweep = chance.between(0.045, 0.075), chance.between(0.35, 0.7), chance.between(0, 0.28)
    _tube(body, [(-0.5, 0.015, 0.03), (-0.2, girth, 0), (0.36, girth, 0), (0.5, 0.015, -0.01)], skin)
    _wing(body, (-0.32, 0, 0.02), (-0.45, 0, chance.between(0.15, 0.24)), 0.17, skin)
    mount, chord, twin = chance.one_of((-girth / 2, girth)), chance.between(0.14, 0.3), chance(0.65)
    for side in (-1, 1):
        _wing(body, (0.16, 0, mount), (0.14 - sweep, side * span, mount + 0.03), chord, skin)
        _wing(body, (-0.37, 0, 0.03), (-0.44, side * span / 3, 0.04), 0.12, skin)
        if twin:
            _tube(body, [(0.02, 0.02, mount - 0.03), (0.18, 0.03, mount - 0.03)], engine, side * 0.17)
    if not twin:
        x = chance.one_of((-0.52, 0.38))
        _tube(body, [(x, girth * 0.8, 0), (x + 0.1, girth * 0.8, 0)], engine)


def _helicopter(body: Body, chance: Chance, skin: Surface, engine: Surface) -> None:
    girth = chance.between(0.07, 0.11)
    _tube(body, [(-0.5, 0.012, 0.05), (-0.1, 0.03, 0.03), (0.05, girth, 0), (0.3, girth, 0), (0.44, 0.03, -0.03)], skin)
    _tube(body, [(-0.02, 0.03, girth), (0.22, 0.04, girth)], engine)
    _wing(body, (-0.42, 0, 0.03), (-0.5, 0, 0.19), 0.08, skin)
    hub, blades, turn = _scaled(body, 0.14, 0, girth + 0.07), chance.count(2, 5), chance.around(math.pi)
    body.beam(_scaled(body, 0.14, 0, 0), hub, 0.025 * body.length_m, skin)
    for blade in range(blades):
        angle = turn + math.tau * blade / blades
        tip = _scaled(body, 0.14 + 0.48 * math.cos(angle), 0.48 * math.sin(angle), girth + 0.09)
        body.beam(hub, tip, 0.012 * body.length_m, Surface(-2))
    for y in (-girth, girth):
        body.beam(
            _scaled(body, 0, y, -girth - 0.03), _scaled(body, 0.33, y, -girth - 0.03), 0.012 * body.length_m, skin
        )


def _drone(body: Body, chance: Chance, skin: Surface, engine: Surface) -> None:
    girth, arms, legs = chance.between(0.07, 0.14), chance.one_of((4, 4, 6, 8)), chance.between(0, 0.35)
    _tube(body, [(-0.17, girth, 0), (0.17, girth, 0)], Surface(engine.offset_k * chance.between(0.1, 0.6)))
    for arm in range(arms):
        x, y = 0.48 * math.cos(math.tau * arm / arms), 0.48 * math.sin(math.tau * arm / arms)
        body.beam((0, 0, 0), _scaled(body, x, y, 0.03), 0.05 * body.length_m, skin)
        body.beam(_scaled(body, x, y, 0), _scaled(body, x, y, 0.1), 0.08 * body.length_m, engine)
        body.beam(_scaled(body, x / 4, y / 4, 0), _scaled(body, x / 2, y / 2, -legs), 0.025 * body.length_m, skin)
