"""Small things on the water: swimmers, and what may be taken for one."""

import math

from .chance import Chance
from .world import OBJECT, PERSON, Body, Surface, Weather


def random_afloat(chance: Chance, weather: Weather, kind: str | None = None) -> Body:
    kind = kind or chance.one_of(("swimmer", "swimmer", "swimmer", "buoy", "buoy", "bird", "bird", "raft"))
    body = Body(PERSON if kind == "swimmer" else OBJECT, kind, yaw=chance.around(math.pi))
    body.temperature_k = weather.air_k + chance.between(0, 5)
    {"swimmer": _swimmer, "buoy": _buoy, "bird": _bird, "raft": _raft}[kind](body, chance, weather)
    return body


def _round(body: Body, x: float, radius: float, low: float, high: float, surface: Surface) -> None:
    """A ball or a dome, as two boxes that taper away from its middle."""
    span, middle = (x - radius, x + radius), low + 0.5 * (high - low)
    for end in (low, high):
        body.block(span, (-radius, radius), (middle, end), surface, taper=0.4)


def _swimmer(body: Body, chance: Chance, weather: Weather) -> None:
    """The head is dry and near body heat. The rest is wet, and nearer the water's temperature."""
    body.temperature_k = max(chance.between(298, 307), weather.water_k + 4)
    wet = Surface((weather.water_k - body.temperature_k) * chance.between(0.3, 0.7))
    neck = chance.between(0, 0.14)
    _round(body, 0, 0.105, neck, neck + 0.26, Surface())
    if chance(0.45):  # swimming, or floating on the back
        body.length_m = chance.between(0.8, 1.5)
        body.block((0.1 - body.length_m, -0.08), (-0.2, 0.2), (0, chance.between(0.06, 0.16)), wet, taper=0.3)
    else:  # upright, perhaps in a life jacket
        body.length_m = 0.7
        body.block((-0.17, 0.17), (-0.29, 0.29), (0, neck + 0.07), wet, taper=0.25)
    for side in (-1, 1):
        raised = chance.between(0.3, 0.65) * chance(0.3)
        hand = (chance.between(-0.2, 0.5), side * (chance.between(0.35, 0.7) - 0.3 * raised), 0.03 + raised)
        body.beam((0, side * 0.2, neck / 2), hand, 0.09, wet._replace(offset_k=wet.offset_k * chance.between(0.4, 1)))


def _buoy(body: Body, chance: Chance, _: Weather) -> None:
    body.length_m, body.roll, half = 1.0, chance.around(0.15), chance.between(0.12, 0.4)
    if chance(0.35):
        _round(body, 0, 0.45, -0.2, 0.65, Surface())
        return
    body.block((-half, half), (-half, half), (0, chance.between(0.15, 0.4)), Surface(chance.around(1.5)))
    tower = (-0.7 * half, 0.7 * half)
    body.block(tower, tower, (0, 1), Surface(chance.around(1.5)), chance.between(0, 0.85))


def _bird(body: Body, chance: Chance, _: Weather) -> None:
    """Feathers keep the warmth in, so only the head is much warmer than the air."""
    body.length_m, neck = 0.5, chance.between(0.14, 0.3)
    body.block((-0.22, 0.18), (-0.09, 0.09), (0, 0.12), Surface(1), taper=0.3)
    body.beam((-0.15, 0, 0.08), (-0.3, 0, 0.14), 0.05, Surface())
    body.beam((0.13, 0, 0.08), (0.17, 0, neck), 0.05, Surface(chance.between(1, 4)))
    body.beam((0.13, 0, neck), (0.24, 0, neck), 0.06, Surface(chance.between(2, 8)))


def _raft(body: Body, chance: Chance, _: Weather) -> None:
    """A life raft with its canopy, or a flat piece of flotsam."""
    body.length_m, half = 2.4, chance.between(0.4, 1.2)
    body.block((-1.2, 1.2), (-half, half), (0, chance.between(0.2, 0.5)), Surface(), taper=0.08)
    if chance(0.6):
        body.block((-1.1, 1.1), (-half, half), (0.2, 1.3), Surface(chance.between(0, 5)), chance.between(0.5, 0.9))
