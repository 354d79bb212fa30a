"""The surroundings of the targets: shores, towns, bridges, piers, marks, rocks and the carrier's own rail."""

import math
from itertools import pairwise

import numpy as np

from .chance import FRACTAL, Chance, noise_tiles
from .world import MOTTLED, OBJECT, PLAIN, RIBS, WINDOWS, Body, Camera, Point, Surface, Weather


def _stone(chance: Chance, pixel_m: float, *patterns: int) -> Surface:
    """A land surface whose pattern is coarse enough to be seen from here."""
    pattern = chance.one_of(patterns)
    pattern_k = chance.scale(0.2, 1.6) if pattern == MOTTLED else chance.around(3.5)
    size_m = pixel_m * chance.scale(2.5, 14)
    return Surface(chance.between(-3, 4), chance.between(0.85, 0.98), pattern, pattern_k, size_m)


def _land(chance: Chance, weather: Weather, position: Point, span_m: float, yaw: float = 0.0) -> Body:
    temperature_k = weather.air_k + chance.between(-1.5, 6)
    grain_k = chance.scale(0.1, 2)
    return Body(length_m=span_m, temperature_k=temperature_k, position=position, yaw=yaw, grain_k=grain_k)


def random_shore(chance: Chance, weather: Weather, camera: Camera, distance_m: float) -> Body:
    """A coast across the view, or across a part of it, that starts `distance_m` ahead."""
    pixel_m = math.hypot(distance_m, camera.height_m) / camera.focal_px
    view_m = pixel_m * camera.size_wh[0]
    shore = _land(chance, weather, (0, distance_m, 0), view_m, chance.around(0.25))
    left, right = -0.9 * view_m, 0.9 * view_m
    if chance(0.25):
        left, right = chance.one_of(((left, chance.around(0.4) * view_m), (chance.around(0.4) * view_m, right)))
    tallest_m = pixel_m * chance.scale(5, 0.7 * camera.size_wh[1])
    bank_m = min(chance.between(0.5, 4), tallest_m / 3)
    shore.block((left, right), (0, 5 * view_m), (0, bank_m), _stone(chance, pixel_m, MOTTLED, MOTTLED, RIBS))
    depth_m = view_m * (0.1 + max(0.0, math.sin(camera.depression)))
    for _ in range(chance.count(0, 2)):
        _ridge(
            shore, chance, left, right, chance.between(0.3, 2) * depth_m, tallest_m * chance.between(0.2, 0.8), pixel_m
        )
    for _ in range(chance.count(4, 25) if chance(0.35) else 0):
        _tree(shore, chance, chance.between(left, right), chance.between(0, depth_m), tallest_m / 2, pixel_m)
    for _ in range(chance.count(5, 60) if chance(0.65) else 0):
        x, y, tall = chance.between(left, right), chance.between(0, depth_m), tallest_m * chance.scale(0.15, 1)
        wide, surface = tallest_m * chance.scale(0.15, 1.2), _stone(chance, pixel_m, WINDOWS, WINDOWS, PLAIN, RIBS)
        shore.block((x, x + wide), (y, y + wide), (0, tall), surface)
        if chance(0.4):
            roof = (tall, tall + min(tall, wide) * 0.3)
            shore.block((x, x + wide), (y, y + wide), roof, _stone(chance, pixel_m, PLAIN), chance.between(0.2, 0.9))
    for _ in range(chance.count(1, 4) if chance(0.35) else 0):
        _hall(shore, chance, chance.between(left, right), bank_m, tallest_m * chance.between(0.2, 0.7), pixel_m)
    for _ in range(chance.count(1, 6) if chance(0.35) else 0):
        _pylon(shore, chance, chance.between(left, right), tallest_m * chance.between(0.5, 1.6), pixel_m)
    for _ in range(chance.count(2, 14) if chance(0.35) else 0):  # lamps, vents and cars
        x, z, size = chance.between(left, right), bank_m * chance.between(0.5, 2), pixel_m * chance.scale(1, 5)
        shore.block((x, x + size), (-0.1, size), (z, z + size * 0.6), Surface(chance.scale(3, 25)))
    for _ in range(chance.count(1, 3) if chance(0.3) else 0):
        _pier(shore, chance, chance.between(left, right), view_m * chance.scale(0.05, 0.4), bank_m, pixel_m)
    return shore


def _ridge(shore: Body, chance: Chance, left: float, right: float, y: float, tall: float, pixel_m: float) -> None:
    """Hills when smooth, a line of trees when rough."""
    steps, surface = 90, _stone(chance, pixel_m, MOTTLED)
    outline = np.roll(noise_tiles()[FRACTAL, chance.count(0, 255)], chance.count(0, 255))[:steps]
    heights = np.clip(0.6 + 0.3 * outline + chance.scale(0.003, 0.12) * chance.rng.standard_normal(steps), 0.02, None)
    heights *= tall * np.minimum(1, 5 - 5 * np.abs(np.linspace(-1, 1, steps)))
    sections: list[list[Point]] = [
        [(x, y, 0), (x, y + z, z), (x, y + 1.5 * z, z), (x, y + 3 * z, 0)]
        for x, z in zip(np.linspace(left, right, steps).tolist(), heights.tolist(), strict=True)
    ]
    for first, second in pairwise(sections):
        shore.loft(first, second, surface)


def _hall(shore: Body, chance: Chance, x: float, z: float, tall: float, pixel_m: float) -> None:
    """A long, stepped building on the quay, which has a ship's proportions."""
    wide, storeys = tall * chance.scale(1.5, 7), chance.count(1, 4)
    for _ in range(storeys):
        surface = _stone(chance, pixel_m, WINDOWS, WINDOWS, PLAIN, RIBS)._replace(
            pattern_m=tall * chance.scale(0.1, 0.6)
        )
        shore.block((x, x + wide), (0, tall), (z, z + tall / storeys), surface)
        x, z, wide = x + wide * chance.between(0, 0.3), z + tall / storeys, wide * chance.between(0.3, 0.7)


def _tree(shore: Body, chance: Chance, x: float, y: float, tall: float, pixel_m: float) -> None:
    surface, fork = _stone(chance, pixel_m, MOTTLED), (x, y, tall * 0.3)
    thick = max(pixel_m * 0.6, tall * chance.scale(0.02, 0.35))  # from bare twigs to a full crown
    shore.beam((x, y, 0), fork, tall * 0.06, surface)
    for _ in range(6):
        tip = (x + chance.around(0.4) * tall, y + chance.around(0.4) * tall, tall * chance.between(0.5, 1))
        shore.beam(fork, tip, thick, surface)


def _pylon(body: Body, chance: Chance, x: float, tall: float, pixel_m: float) -> None:
    """A mast, a chimney, a lattice tower, a dock crane or a wind turbine."""
    width, surface = max(pixel_m * 0.7, tall * chance.scale(0.01, 0.06)), _stone(chance, pixel_m, PLAIN)
    splay = tall * chance.one_of((0, 0, 0.1, 0.2))
    for foot in (x - splay, x + splay):
        body.beam((foot, 1, 0), (x, 1, tall), width, surface)
    for _ in range(chance.count(0, 3)):
        angle, reach = chance.around(math.pi), tall * chance.between(0.15, 0.6)
        body.beam((x, 1, tall), (x + reach * math.cos(angle), 1, tall + reach * math.sin(angle)), width * 0.7, surface)


def _pier(body: Body, chance: Chance, x: float, reach: float, deck: float, pixel_m: float) -> None:
    wide, surface = reach * chance.scale(0.1, 1.2), _stone(chance, pixel_m, PLAIN, RIBS, MOTTLED)
    reach = min(reach, 0.1 * abs(body.position[1]) + 5)
    body.block((x, x + wide), (-reach, 0), (deck * chance.between(0, 0.8), deck), surface)
    for pile in np.linspace(x, x + wide, chance.count(3, 12)).tolist():
        body.beam((pile, -reach, 0), (pile, -reach, deck * 1.3), max(0.4, pixel_m), surface)


def random_bridge(chance: Chance, weather: Weather, camera: Camera, distance_m: float) -> Body:
    pixel_m = math.hypot(distance_m, camera.height_m) / camera.focal_px
    view_m, surface = pixel_m * camera.size_wh[0], _stone(chance, pixel_m, PLAIN, RIBS)
    bridge = _land(chance, weather, (chance.around(view_m / 4), distance_m, 0), view_m, chance.around(0.5))
    deck = pixel_m * chance.scale(8, 0.35 * camera.size_wh[1])
    thick, span = deck * chance.between(0.08, 0.3), max(deck * chance.between(1.5, 7), view_m / 8)
    bridge.block((-view_m, view_m), (0, deck / 2), (deck - thick, deck), surface)
    tower = deck * chance.one_of((1, 1, 2, 3))
    for x in np.arange(-view_m, view_m, span).tolist():
        bridge.beam((x, 0, 0), (x, 0, tower), thick * 1.2, surface)
        for anchor in (-0.5, -0.3, -0.15, 0.15, 0.3, 0.5):
            bridge.beam((x, 0, tower), (x + anchor * span, 0, deck), pixel_m * 0.7, surface)
    return bridge


def random_tower(chance: Chance, weather: Weather, position: Point, pixel_m: float) -> Body:
    """A bridge's pier on its footing, with or without the deck."""
    half, surface = pixel_m * chance.scale(2.5, 20), _stone(chance, pixel_m, PLAIN, PLAIN, RIBS, MOTTLED)
    tower, tall = _land(chance, weather, position, 30 * half, chance.around(0.5)), half * chance.scale(12, 50)
    foot = half * chance.between(1, 2)
    tower.block((-foot, foot), (-foot, foot), (0, half * chance.scale(0.7, 6)), _stone(chance, pixel_m, PLAIN))
    tower.block((-half, half), (-half, half), (0, tall), surface, chance.between(0, 0.6))
    if chance(0.6):
        deck = tall * chance.between(0.3, 0.9)
        tower.block((-600 * pixel_m, 600 * pixel_m), (0, half), (deck, deck + half * chance.scale(0.3, 1.2)), surface)
    return tower


def random_mark(chance: Chance, weather: Weather, position: Point, pixel_m: float) -> Body:
    """A buoy, a pile, or a rock or islet."""
    size = pixel_m * chance.scale(3, 24)
    mark = _land(chance, weather, position, 8 * size, chance.around(math.pi))
    if chance(0.3):
        _ridge(mark, chance, -2.5 * size, 2.5 * size, 0, size * chance.between(0.4, 1.2), pixel_m)
        return mark
    half, surface = size * chance.between(0.08, 0.35), _stone(chance, pixel_m, PLAIN)
    mark.label, mark.kind = OBJECT, "buoy"
    mark.roll = chance.around(0.12)
    mark.block((-half, half), (-half, half), (0, size * 0.3), surface)
    mark.block((-half * 0.7, half * 0.7), (-half * 0.7, half * 0.7), (0, size * 1.3), surface, chance.between(0, 0.8))
    return mark


def own_rail(chance: Chance, weather: Weather, camera: Camera) -> Body:
    """The carrier's rail, stays or foredeck, a few metres from the lens."""
    width, height = camera.size_wh
    rail, thick = _land(chance, weather, (0, 0, camera.height_m), 3), chance.scale(2, 14) / camera.focal_px

    def at(x: float, y: float) -> Point:
        right, away, up = camera.sight(x * width, y * height).tolist()
        return right, away, up

    surface, left, right = Surface(chance.between(-2, 7)), chance.between(0.7, 1.1), chance.between(0.7, 1.1)
    if chance(0.4):  # the bow, with its anchor and cleats
        x, y, half = chance.between(0.1, 0.9), chance.between(0.72, 0.95), chance.between(0.15, 0.7)
        deck = [at(x - 0.01, y), at(x + 0.01, y), at(x + half, 1.1), at(x - half, 1.1)]
        rail.loft(deck, [(1.1 * a, 1.1 * b, 1.1 * c) for a, b, c in deck], surface)
        for _ in range(chance.count(0, 8)):
            ends = (at(x + chance.around(0.07), y + chance.around(0.09)) for _ in range(2))
            rail.beam(next(ends), next(ends), thick * chance.scale(0.3, 1.5), Surface(chance.between(-5, 7)))
        return rail
    rail.beam(at(-0.1, left), at(1.1, right), thick * chance.one_of((1, 1, 4)), surface)
    for _ in range(chance.count(0, 5)):
        x = chance.between(0, 1)
        top = at(x + chance.around(0.3), -0.1) if chance(0.15) else at(x, left + x * (right - left))
        rail.beam(top, at(x, 1.2), thick * 0.7, surface)
    return rail
