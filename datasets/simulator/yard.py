"""Ships and boats: a lofted hull, and upper works by kind."""

from collections.abc import Callable
from itertools import pairwise

from .chance import Chance
from .heat import hull_profile_k
from .world import HULL, MOTTLED, PLAIN, RIBS, SHIP, WINDOWS, Body, Point, Span, Surface, Weather


class _Yard:
    """Builds on one hull. Places are shares of its length from the stern, widths shares of its beam."""

    def __init__(self, body: Body, chance: Chance, beam_m: float, deck_m: float) -> None:
        self.body, self.chance, self.beam_m, self.deck_m = body, chance, beam_m, deck_m
        self.storey_m = min(2.7, max(1.2, body.length_m * 0.1))
        self.contrast_k = chance.scale(0.6, 4.5)

    def x(self, place: float) -> float:
        return (place - 0.5) * self.body.length_m

    def surface(self, *patterns: int, warmth_k: float = 0.0) -> Surface:
        chance = self.chance
        pattern = chance.one_of(patterns or (PLAIN,))
        pattern_k = self.contrast_k * chance.one_of((-1, 1)) * chance.between(0.3, 0.6 if pattern == MOTTLED else 1.6)
        emissivity = chance.between(0.5, 0.85) if chance(0.12) else chance.between(0.88, 0.97)
        offset_k = warmth_k + self.contrast_k * chance.between(-0.7, 1)
        return Surface(offset_k, emissivity, pattern, pattern_k, self.storey_m * chance.between(0.45, 0.9))

    def hull(self, bow: float, sheer: float) -> None:
        """`bow` is the share of the length over which the hull narrows."""
        chance = self.chance
        stern, flare = chance.between(0.65, 1), chance.between(0.7, 1)
        overhang = chance.between(0.1, 1.1) * self.deck_m
        stations = [(0, stern, 0.1), (0.12, 1, 0), (1 - bow, 1, 0), (1 - bow / 2, 0.74, 0.4), (1, 0.04, 1)]
        sections: list[list[Point]] = []
        for place, width, lift in stations:
            top_x, half, top = self.x(place), width * self.beam_m / 2, self.deck_m * (1 + sheer * lift)
            low_x, low = top_x - min(overhang, 0.3 * bow * self.body.length_m) * lift, half * flare
            sections.append([(low_x, -low, 0), (low_x, low, 0), (top_x, half, top), (top_x, -half, top)])
        for aft, fore in pairwise(sections):
            self.body.loft(aft, fore, Surface(0, 0.95, HULL))

    def block(self, places: Span, width: float, z: Span, surface: Surface, rake: float = 0.0) -> None:
        half = width * self.beam_m / 2
        x = (self.x(places[0]), self.x(places[1]))
        self.body.block(x, (-half, half), z, surface, taper=rake * (z[1] - z[0]) / (x[1] - x[0]), rake=rake * 0.3)

    def house(self, aft: float, fore: float, storeys: int, rake: float = 0.0) -> float:
        """A deckhouse that steps in as it rises. Gives the height of its roof."""
        chance, z, width = self.chance, self.deck_m, self.chance.between(0.65, 0.98)
        surface, step = self.surface(WINDOWS, WINDOWS, PLAIN, RIBS), chance.between(0, 0.5 / storeys)
        for _ in range(storeys):
            surface = self.surface(WINDOWS, PLAIN) if chance(0.3) else surface
            self.block((aft, fore), width, (z, z + self.storey_m), surface, rake)
            z += self.storey_m
            if chance(0.5):
                self.block((aft - 0.01, fore), width + 0.05, (z - 0.08 * self.storey_m, z), self.surface())
            aft, fore = aft + step * (fore - aft) * chance.between(0, 1), fore - step * (fore - aft)
            width *= 1 - step / 2
        return z

    def funnel(self, place: float, top: float) -> None:
        size, hot_k = self.chance.between(0.012, 0.03), self.chance.scale(6, 45)
        places, width = (place - size, place + size), self.chance.between(0.15, 0.35)
        self.block(places, width, (self.deck_m, top), self.surface(warmth_k=hot_k * self.chance.between(0, 0.5)))
        self.block(places, width * 0.7, (top, top + 0.5 * self.storey_m), Surface(hot_k))

    def mast(self, place: float, top: float, stays: bool = False) -> None:
        x, width, surface = self.x(place), 0.05 + 0.004 * self.body.length_m, self.surface()
        self.body.beam((x, 0, self.deck_m), (x, 0, top), width, surface)
        self.body.beam((x, -self.beam_m / 4, top * 0.85), (x, self.beam_m / 4, top * 0.85), width, surface)
        for end in (0.02, 0.98) if stays else ():
            self.body.beam((x, 0, top), (self.x(end), 0, self.deck_m), width / 3, surface)

    def crane(self, place: float) -> None:
        top, surface = self.deck_m + self.storey_m * self.chance.between(2, 4), self.surface()
        x, width = self.x(place), 0.014 * self.body.length_m
        self.body.beam((x, 0, self.deck_m), (x, 0, top), width, surface)
        tip = (x + self.chance.around(0.2) * self.body.length_m, 0, top * self.chance.between(0.9, 1.7))
        self.body.beam((x, 0, top * 0.85), tip, width / 2, surface)

    def gear(self, count: int, warmth_k: float = 0.0) -> None:
        """Winches, lockers and boats on deck or, when warm and slim, people."""
        chance = self.chance
        for _ in range(count):
            x, y = self.x(chance.between(0.05, 0.8)), chance.around(0.3) * self.beam_m
            half = 0.25 if warmth_k else chance.between(0.01, 0.04) * self.body.length_m
            tall = chance.between(0.8, 1.6) if warmth_k else chance.between(0.2, 0.8) * self.storey_m
            z, wide = (self.deck_m, self.deck_m + tall), min(half, 0.18 * self.beam_m)
            self.body.block((x - half, x + half), (y - wide, y + wide), z, self.surface(warmth_k=warmth_k), 0.3)

    def fittings(self) -> None:
        """Vents, lamps, hatches and aerials on the upper works: real ships are never smooth."""
        chance, length_m = self.chance, self.body.length_m
        bulky = [
            s for s, skin in zip(self.body.solids, self.body.surfaces, strict=True) if skin.pattern in (WINDOWS, RIBS)
        ]
        for _ in range(chance.count(0, 24) if bulky else 0):
            solid, along, size = chance.one_of(bulky), chance.between(0, 1), length_m * chance.scale(0.005, 0.02)
            start, end = chance.one_of(((4, 5), (6, 7), (5, 6), (7, 4), (0, 5), (3, 6)))
            x, y, z = (a + along * (b - a) for a, b in zip(solid[start], solid[end], strict=True))
            thin = chance(0.25)
            top = (x, y, z + size * (chance.between(2, 7) if thin else 1))
            self.body.beam((x, y, z), top, size * (0.2 if thin else 1.5), self.surface(warmth_k=chance.around(3)))

    def rail(self) -> None:
        surface, top = self.surface(), self.deck_m + min(1.0, 0.08 * self.body.length_m)
        for y in (-0.48 * self.beam_m, 0.48 * self.beam_m):
            self.body.beam((self.x(0.1), y, top), (self.x(0.7), y, top), 0.06, surface)
            for post in range(1, 8):
                self.body.beam((self.x(post / 10), y, self.deck_m), (self.x(post / 10), y, top), 0.06, surface)


def _cargo(yard: _Yard) -> None:
    chance, length = yard.chance, yard.body.length_m
    yard.hull(bow=chance.between(0.1, 0.2), sheer=chance.between(0.1, 0.6))
    aft = chance.between(0.05, 0.1) if chance(0.85) else chance.between(0.3, 0.7)
    roof = yard.house(aft, aft + chance.between(0.06, 0.13), max(2, min(7, int(length / chance.between(20, 35)))))
    yard.funnel(chance.between(0.04, 0.08), roof * chance.between(0.8, 1.1))
    yard.mast(aft + 0.05, roof * 1.3)
    yard.mast(0.95, roof * 0.9)
    bays, stacked, cranes = chance.count(4, 12), chance(0.4), chance(0.35)
    for bay in range(bays):
        start = 0.22 + 0.66 * bay / bays
        z = yard.deck_m
        for _ in range(chance.count(0, 3) if stacked else 1):
            tier = yard.storey_m * (1 + length / 250 if stacked else 0.45)
            yard.block((start, start + 0.6 / bays), 0.9, (z, z + tier), yard.surface(PLAIN, RIBS))
            z += tier
        if cranes and bay % 2:
            yard.crane(start)


def _barge(yard: _Yard) -> None:
    chance = yard.chance
    yard.hull(bow=chance.between(0.05, 0.15), sheer=chance.between(0, 1))
    roof = yard.house(0.03, chance.between(0.13, 0.24), chance.count(1, 3))
    yard.funnel(0.04, roof * 0.8)
    heaps = chance.count(1, 4)
    for heap in range(heaps):
        z = (yard.deck_m, yard.deck_m + yard.storey_m * chance.between(0.2, 1.2))
        places = (0.26 + 0.62 * heap / heaps, 0.25 + 0.62 * (heap + 1) / heaps)
        yard.block(places, 0.8, z, yard.surface(PLAIN, MOTTLED, RIBS), rake=chance.between(0, 2))
    if chance(0.3):
        yard.crane(0.9)


def _ferry(yard: _Yard) -> None:
    chance = yard.chance
    yard.hull(bow=chance.between(0.15, 0.3), sheer=chance.between(0, 0.4))
    storeys = max(1, min(7, int(yard.body.length_m / chance.between(12, 28))))
    roof = yard.house(chance.between(0.02, 0.15), chance.between(0.7, 0.85), storeys, rake=chance.between(0, 1.5))
    if chance(0.7):
        yard.funnel(chance.between(0.2, 0.45), roof * 1.15)
    yard.mast(0.62, roof * 1.4)


def _workboat(yard: _Yard) -> None:
    """Tugs, trawlers, patrol boats and warships."""
    chance = yard.chance
    yard.hull(bow=chance.between(0.25, 0.45), sheer=chance.between(0.2, 1))
    aft = chance.between(0.12, 0.5)
    fore, storeys = aft + chance.between(0.18, 0.38), chance.count(1, 2) + (yard.body.length_m > 25)
    roof = yard.house(aft, fore, storeys, rake=chance.between(0, 0.8))
    if chance(0.7):
        yard.funnel(aft, roof * chance.between(0.7, 1))
    for _ in range(chance.count(1, 3)):
        yard.mast(chance.between(0.2, 0.7), roof * chance.between(1.2, 1.9), stays=chance(0.2))
    if chance(0.3):
        yard.crane(chance.between(0.1, 0.3))
    yard.gear(chance.count(2, 7))
    if chance(0.5):
        yard.rail()


def _motorboat(yard: _Yard) -> None:
    chance = yard.chance
    yard.hull(bow=chance.between(0.3, 0.55), sheer=chance.between(0.1, 0.6))
    aft, fore = chance.between(0.15, 0.4), chance.between(0.5, 0.72)
    if chance(0.6):
        yard.house(aft, fore, 1 + (yard.body.length_m > 12), rake=chance.between(0.3, 1.6))
    elif chance(0.5):
        top, surface = yard.deck_m + 1.8, yard.surface()
        yard.block((aft, fore), 0.8, (top, top + 0.15), surface)
        for place in (aft, fore):
            for y in (-0.3 * yard.beam_m, 0.3 * yard.beam_m):
                yard.body.beam((yard.x(place), y, yard.deck_m), (yard.x(place), y, top), 0.1, surface)
    yard.block((-0.03, 0.04), 0.25, (0, yard.deck_m * 1.4), yard.surface(warmth_k=chance.scale(1, 20)))
    yard.gear(chance.count(0, 3))
    yard.gear(chance.count(0, 3), warmth_k=chance.between(4, 12))
    if chance(0.3):
        yard.rail()


def _sailboat(yard: _Yard) -> None:
    chance, body = yard.chance, yard.body
    yard.hull(bow=0.45, sheer=0.25)
    yard.block((0.28, 0.68), 0.6, (yard.deck_m, yard.deck_m * 1.55), yard.surface(WINDOWS, PLAIN), rake=2)
    top, boom, mast = body.length_m * chance.between(1, 1.35), yard.deck_m + 1.3, yard.x(0.56)
    yard.mast(0.56, top, stays=True)
    body.beam((mast, 0, boom), (yard.x(0.15), 0, boom), 0.3, yard.surface())
    for clew in (0.15, 0.97)[: chance.count(-1, 2) if chance(0.5) else 0]:
        x, y = yard.x(clew), chance.around(0.4) * yard.beam_m
        foot: list[Point] = [(mast, 0, boom), (x, y, boom), (x, y + 0.05, boom), (mast, 0.05, boom)]
        body.loft(foot, [(mast, 0, top)] * 4, yard.surface())
    yard.gear(chance.count(0, 2), warmth_k=chance.between(4, 12))


# Upper works, then the ranges of length in metres, and of beam and freeboard as shares of it.
KINDS: dict[str, tuple[Callable[[_Yard], None], Span, Span, Span]] = {
    "cargo": (_cargo, (60, 330), (0.13, 0.18), (0.03, 0.07)),
    "barge": (_barge, (30, 110), (0.12, 0.22), (0.015, 0.05)),
    "ferry": (_ferry, (18, 220), (0.14, 0.26), (0.04, 0.08)),
    "workboat": (_workboat, (12, 90), (0.17, 0.32), (0.045, 0.09)),
    "motorboat": (_motorboat, (4, 20), (0.24, 0.36), (0.07, 0.14)),
    "sailboat": (_sailboat, (7, 18), (0.27, 0.34), (0.08, 0.11)),
}


def random_vessel(chance: Chance, weather: Weather, kind: str | None = None) -> Body:
    kind = kind or chance.one_of([*KINDS, "cargo", "workboat", "motorboat"])
    upper_works, length, beam, freeboard = KINDS[kind]
    hull_k = hull_profile_k(chance.rng, weather.water_k, weather.air_k)
    body = Body(SHIP, kind, chance.scale(*length), hull_k=hull_k, weathering_k=chance.scale(0.1, 0.9))
    body.temperature_k = float(hull_k.mean()) + chance.between(-1, 3)
    body.wake_k = chance.one_of((1, 1, -1)) * chance.scale(0.3, 3) if chance(0.5) else 0.0
    yard = _Yard(body, chance, body.length_m * chance.between(*beam), body.length_m * chance.between(*freeboard))
    upper_works(yard)
    yard.fittings()
    return body
