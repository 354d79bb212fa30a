"""Ships and boats by kind."""

from collections.abc import Callable

import numpy as np

from .chance import Chance
from .heat import hull_profile_k
from .vessel_builder import VesselBuilder
from .world import MOTTLED, PLAIN, RIBS, SHIP, WINDOWS, Body, Point, Span, Weather


def _cargo(builder: VesselBuilder) -> None:
    chance, length = builder.chance, builder.body.length_m
    builder.hull(bow=chance.between(0.1, 0.2), sheer=chance.between(0.1, 0.6))
    aft = chance.between(0.05, 0.1) if chance(0.85) else chance.between(0.3, 0.7)
    roof = builder.house(aft, aft + chance.between(0.06, 0.13), max(2, min(7, int(length / chance.between(20, 35)))))
    builder.funnel(chance.between(0.04, 0.08), roof * chance.between(0.8, 1.1))
    builder.mast(aft + 0.05, roof * 1.3)
    builder.mast(0.95, roof * 0.9)
    bays, stacked, cranes = chance.count(4, 12), chance(0.4), chance(0.35)
    for bay in range(bays):
        start = 0.22 + 0.66 * bay / bays
        z = builder.deck_m
        for _ in range(chance.count(0, 3) if stacked else 1):
            tier = builder.storey_m * (1 + length / 250 if stacked else 0.45)
            builder.block((start, start + 0.6 / bays), 0.9, (z, z + tier), builder.surface(PLAIN, RIBS))
            z += tier
        if cranes and bay % 2:
            builder.crane(start)


def _barge(builder: VesselBuilder) -> None:
    chance = builder.chance
    builder.hull(bow=chance.between(0.05, 0.15), sheer=chance.between(0, 1))
    roof = builder.house(0.03, chance.between(0.13, 0.24), chance.count(1, 3))
    builder.funnel(0.04, roof * 0.8)
    heaps = chance.count(1, 4)
    for heap in range(heaps):
        z = (builder.deck_m, builder.deck_m + builder.storey_m * chance.between(0.2, 1.2))
        places = (0.26 + 0.62 * heap / heaps, 0.25 + 0.62 * (heap + 1) / heaps)
        builder.block(places, 0.8, z, builder.surface(PLAIN, MOTTLED, RIBS), rake=chance.between(0, 2))
    if chance(0.3):
        builder.crane(0.9)


def _ferry(builder: VesselBuilder) -> None:
    chance = builder.chance
    builder.hull(bow=chance.between(0.15, 0.3), sheer=chance.between(0, 0.4))
    storeys = max(1, min(7, int(builder.body.length_m / chance.between(12, 28))))
    roof = builder.house(chance.between(0.02, 0.15), chance.between(0.7, 0.85), storeys, rake=chance.between(0, 1.5))
    if chance(0.7):
        builder.funnel(chance.between(0.2, 0.45), roof * 1.15)
    builder.mast(0.62, roof * 1.4)


def _workboat(builder: VesselBuilder) -> None:
    """Tugs and patrol boats."""
    chance = builder.chance
    builder.hull(bow=chance.between(0.25, 0.45), sheer=chance.between(0.2, 1))
    aft = chance.between(0.12, 0.5)
    fore, storeys = aft + chance.between(0.18, 0.38), chance.count(1, 2) + (builder.body.length_m > 25)
    roof = builder.house(aft, fore, storeys, rake=chance.between(0, 0.8))
    if chance(0.7):
        builder.funnel(aft, roof * chance.between(0.7, 1))
    for _ in range(chance.count(1, 3)):
        builder.mast(chance.between(0.2, 0.7), roof * chance.between(1.2, 1.9), stays=chance(0.2))
    if chance(0.3):
        builder.crane(chance.between(0.1, 0.3))
    builder.gear(chance.count(2, 7))
    if chance(0.5):
        builder.rail()


def _motorboat(builder: VesselBuilder) -> None:
    chance = builder.chance
    builder.hull(bow=chance.between(0.3, 0.55), sheer=chance.between(0.1, 0.6))
    aft, fore = chance.between(0.15, 0.4), chance.between(0.5, 0.72)
    if chance(0.6):
        builder.house(aft, fore, 1 + (builder.body.length_m > 12), rake=chance.between(0.3, 1.6))
    elif chance(0.7):
        builder.awning(aft, fore, chance.between(1.3, 2))
        builder.block((fore - 0.12, fore), 0.4, (builder.deck_m, builder.deck_m + 1.1), builder.surface(), rake=0.3)
    builder.block((-0.03, 0.04), 0.25, (0, builder.deck_m * 1.4), builder.surface(warmth_k=chance.scale(1, 20)))
    builder.gear(chance.count(0, 3))
    builder.gear(chance.count(0, 3), warmth_k=chance.between(4, 12))
    if chance(0.3):
        builder.rail()


def _skiff(builder: VesselBuilder) -> None:
    """Dinghies, canoes and inflatables, where the crew is most of what shows."""
    chance = builder.chance
    builder.hull(bow=chance.between(0.25, 0.5), sheer=chance.between(0, 1.2))
    builder.gear(chance.count(1, 4), warmth_k=chance.between(3, 12))
    builder.gear(chance.count(0, 3))
    if chance(0.6):
        builder.block((-0.04, 0.04), 0.25, (0, builder.deck_m * 1.8), builder.surface(warmth_k=chance.scale(2, 30)))


def _trawler(builder: VesselBuilder) -> None:
    chance = builder.chance
    builder.hull(bow=chance.between(0.3, 0.45), sheer=chance.between(0.5, 1.6))
    aft = chance.between(0.05, 0.5)
    roof = builder.house(aft, aft + chance.between(0.2, 0.35), chance.count(1, 2))
    builder.funnel(aft + 0.03, roof * chance.between(0.9, 1.2))
    for _ in range(chance.count(1, 3)):
        builder.gantry(chance.between(0.02, 0.75), roof * chance.between(0.8, 1.7), 0.01 * builder.body.length_m)
    for _ in range(chance.count(0, 3)):
        builder.crane(chance.between(0.1, 0.8))
    builder.mast(aft + 0.15, roof * chance.between(1.4, 2), stays=chance(0.5))
    builder.gear(chance.count(4, 14))
    if chance(0.3):
        builder.awning(0.02, 0.3, 2)


def _warship(builder: VesselBuilder) -> None:
    chance = builder.chance
    builder.hull(bow=chance.between(0.3, 0.45), sheer=chance.between(0.2, 0.7))
    for aft in (chance.between(0.15, 0.25), chance.between(0.42, 0.52)):
        roof = builder.house(aft, aft + chance.between(0.15, 0.25), chance.count(1, 2 + (aft > 0.4) * 2), rake=0.25)
        tower = (roof, roof * chance.between(1.2, 1.9))
        builder.block((aft + 0.06, aft + 0.12), 0.35, tower, builder.surface(PLAIN, MOTTLED), rake=0.25)
        builder.mast(aft + 0.09, tower[1] * 1.3)
    builder.funnel(0.41, roof)
    builder.block(
        (0.8, 0.84), 0.3, (builder.deck_m, builder.deck_m * 1.3 + builder.storey_m), builder.surface(), rake=0.3
    )
    builder.gear(chance.count(2, 8))


def _sailboat(builder: VesselBuilder) -> None:
    chance, body = builder.chance, builder.body
    builder.hull(bow=0.45, sheer=0.25)
    builder.block((0.28, 0.68), 0.6, (builder.deck_m, builder.deck_m * 1.55), builder.surface(WINDOWS, PLAIN), rake=2)
    top, boom, mast = body.length_m * chance.between(1, 1.35), builder.deck_m + 1.3, builder.x(0.56)
    builder.mast(0.56, top, stays=True)
    body.beam((mast, 0, boom), (builder.x(0.15), 0, boom), 0.3, builder.surface())
    for clew in (0.15, 0.97)[: chance.count(-1, 2) if chance(0.5) else 0]:
        x, y = builder.x(clew), chance.around(0.4) * builder.beam_m
        foot: list[Point] = [(mast, 0, boom), (x, y, boom), (x, y + 0.05, boom), (mast, 0.05, boom)]
        body.loft(foot, [(mast, 0, top)] * 4, builder.surface())
    builder.gear(chance.count(0, 2), warmth_k=chance.between(4, 12))


# Upper works, then the ranges of length in metres, and of beam and freeboard as shares of it.
KINDS: dict[str, tuple[Callable[[VesselBuilder], None], Span, Span, Span]] = {
    "cargo": (_cargo, (60, 330), (0.13, 0.18), (0.03, 0.07)),
    "barge": (_barge, (30, 110), (0.12, 0.22), (0.015, 0.05)),
    "ferry": (_ferry, (18, 220), (0.14, 0.26), (0.04, 0.08)),
    "workboat": (_workboat, (12, 90), (0.17, 0.32), (0.045, 0.09)),
    "trawler": (_trawler, (10, 60), (0.18, 0.3), (0.05, 0.09)),
    "warship": (_warship, (45, 170), (0.11, 0.16), (0.035, 0.06)),
    "skiff": (_skiff, (3.5, 10), (0.17, 0.4), (0.05, 0.1)),
    "motorboat": (_motorboat, (4, 20), (0.24, 0.36), (0.07, 0.14)),
    "sailboat": (_sailboat, (7, 18), (0.27, 0.34), (0.08, 0.11)),
}


def random_vessel(chance: Chance, weather: Weather, kind: str | None = None, worn: bool = False) -> Body:
    """`worn` adds the irregular markings and shading that the network must learn to look past."""
    kind = kind or chance.one_of([*KINDS, "cargo", "cargo", "barge", "motorboat"])
    upper_works, length, beam, freeboard = KINDS[kind]
    hull_k = hull_profile_k(chance.rng, weather.water_k, weather.air_k)
    body = Body(SHIP, kind, chance.scale(*length), hull_k=hull_k, weathering_k=chance.scale(0.1, 0.9))
    body.temperature_k = float(hull_k.mean()) + chance.between(-1, 3)
    body.wake_k = chance.one_of((1, 1, -1)) * chance.scale(0.3, 3) if chance(0.5) else 0.0
    builder = VesselBuilder(
        body, chance, body.length_m * chance.between(*beam), body.length_m * chance.between(*freeboard)
    )
    upper_works(builder)
    builder.fittings()
    if worn:
        builder.markings()
        body.grain_k = builder.contrast_k * chance.scale(0.1, 0.9)
        body.lapse_k = builder.contrast_k * chance.between(-1, 2)
        if chance(0.15):  # moored, with the engine off: no warmer than the shore
            body.temperature_k, body.wake_k = weather.air_k + chance.between(-1, 2.5), 0.0
            body.hull_k = np.full_like(hull_k, body.temperature_k + chance.around(1))
            body.surfaces = [skin._replace(offset_k=min(skin.offset_k, 2)) for skin in body.surfaces]
    return body
