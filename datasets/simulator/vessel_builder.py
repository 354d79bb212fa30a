"""The parts that ships and boats are built from."""

from itertools import pairwise

from .chance import Chance
from .world import HULL, MOTTLED, PLAIN, RIBS, WINDOWS, Body, Point, Span, Surface


class VesselBuilder:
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

    def awning(self, aft: float, fore: float, height_m: float) -> None:
        """A roof on posts."""
        top, surface = self.deck_m + height_m, self.surface()
        self.block((aft, fore), 0.8, (top, top + self.chance.between(0.1, 0.35)), surface, self.chance.between(0, 3))
        for place in (aft, (aft + fore) / 2, fore):
            self.gantry(place, top, 0.1)

    def gantry(self, place: float, top: float, width_m: float) -> None:
        x, lean, surface = self.x(place), self.chance.around(0.2) * (top - self.deck_m), self.surface()
        left, right = ((x + lean, side * 0.3 * self.beam_m, top) for side in (-1, 1))
        for corner in (left, right):
            self.body.beam((x, corner[1] * 1.3, self.deck_m), corner, width_m, surface)
        self.body.beam(left, right, width_m, surface)

    def markings(self) -> None:
        """Strakes, fenders and openings, which break up the hull's side."""
        chance, half = self.chance, self.beam_m * 0.51
        for _ in range(chance.count(0, 2)):
            z = self.deck_m * chance.between(0, 0.9)
            self.block(
                (0.06, chance.between(0.5, 0.75)), 1.01, (z, z + self.deck_m * chance.scale(0.05, 0.4)), self.surface()
            )
        size, surface = self.deck_m * chance.between(0.15, 0.45), self.surface(warmth_k=chance.around(3))
        for _ in range(chance.count(0, 8)):
            x = self.x(chance.between(0.1, 0.7))
            self.body.block((x, x + size), (-half, half), (0.5 * self.deck_m, 0.5 * self.deck_m + size), surface)

    def rail(self) -> None:
        surface, top = self.surface(), self.deck_m + min(1.0, 0.08 * self.body.length_m)
        for y in (-0.48 * self.beam_m, 0.48 * self.beam_m):
            self.body.beam((self.x(0.1), y, top), (self.x(0.7), y, top), 0.06, surface)
            for post in range(1, 8):
                self.body.beam((self.x(post / 10), y, self.deck_m), (self.x(post / 10), y, top), 0.06, surface)
