"""Simulated boats seen from a deck that rolls, pitches, yaws and heaves, with the truth about each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...datasets.simulator.chance import Chance
from ...datasets.simulator.rendering import render
from ...datasets.simulator.sensor import SCALE, Sensor
from ...datasets.simulator.vessels import random_vessel
from ...datasets.simulator.world import Body, Camera, Weather
from ...runtime.arrays import Array
from ...runtime.frame import Frame
from ...runtime.navigation.geometry import EARTH_RADIUS_M, dip_deg
from ...runtime.navigation.view import focal_px
from ...runtime.targets import Box, Target

HEIGHT_M = 6.0
_HEAVE_M = 0.25
_KINDS = "motorboat", "workboat", "trawler", "sailboat"


class Deck(NamedTuple):
    """The lens, and how far the camera swings each way, in degrees."""

    fov_deg: float
    roll: float
    pitch: float
    yaw: float
    sweep: float = 0.0


class Glimpse(NamedTuple):
    frame: Frame
    heading_deg: float  # as a compass gives it: late and noisy
    truth: list[Target]  # numbered by boat
    ranges_m: dict[int, float]


@dataclass(frozen=True)
class _TurningCamera(Camera):
    yaw: float = 0.0  # clockwise

    def rotation(self) -> Array:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.asarray(np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ super().rotation())


def voyage(
    seed: int,
    deck: Deck,
    fps: float,
    seconds: float,
    boats: int,
    size_wh: tuple[int, int] = (640, 512),
    rough: bool = False,
) -> Iterator[Glimpse]:
    """Boats lie 150 to 800 m away, spread over all that the camera sweeps, and make up to 3 m/s."""
    chance = Chance(seed, 3)
    weather, sensor = Weather.random(chance), Sensor.random(chance, size_wh)
    if rough:
        weather = weather._replace(
            wave_slope=chance.between(0.08, 0.13), foam_level=chance.between(0.8, 1.6), foam_k=chance.between(1.5, 3)
        )
    phases, spread_deg = chance.rng.uniform(0, math.tau, 5), deck.sweep + 0.4 * deck.fov_deg
    fleet = []
    for number in range(1, boats + 1):
        boat = random_vessel(chance, weather, chance.one_of(_KINDS))
        range_m = chance.between(min(700, max(150, 12 * boat.length_m)), 800)
        bearing = math.radians(spread_deg * ((2 * number - 1 + chance.around(0.5)) / boats - 1))
        boat.kind, boat.yaw = str(number), chance.between(0, math.tau)
        velocity = chance.between(0, 3) * complex(math.cos(boat.yaw), math.sin(boat.yaw))
        fleet.append((boat, range_m * complex(math.sin(bearing), math.cos(bearing)), velocity))

    def swing(index: int, period_s: float, time_s: float) -> float:
        return math.sin(math.tau * time_s / period_s + phases[index])

    def heading_deg(time_s: float) -> float:
        return deck.yaw * swing(2, 9.1, time_s) + deck.sweep * swing(3, 15.0, time_s)

    for index in range(round(fps * seconds)):
        time_s = index / fps
        height_m = HEIGHT_M + _HEAVE_M * swing(4, 6.3, time_s)
        angles = map(
            math.radians, (deck.pitch * swing(1, 6.7, time_s), deck.roll * swing(0, 5.3, time_s), heading_deg(time_s))
        )
        camera = _TurningCamera(size_wh, focal_px(deck.fov_deg, size_wh[0]), height_m, *angles)
        places = {int(boat.kind): start + velocity * time_s for boat, start, velocity in fleet}
        bodies = [_on_flat_sea(boat, places[int(boat.kind)], height_m) for boat, _, _ in fleet]
        kelvin, labels, objects = render([b for b in bodies if _is_ahead(b, camera)], camera, weather, time_s)[:3]
        truth = [
            Target("ship", one.box, 1.0, labels[one.box.slices] > 0, True, int(one.kind), afloat=True)
            for one in objects
        ]
        frame = Frame(sensor.counts(kelvin, chance), time_s, index, SCALE)
        compass_deg = heading_deg(time_s - 0.05) + 0.1 * float(chance.rng.standard_normal())
        yield Glimpse(frame, compass_deg % 360, truth, {number: abs(place) for number, place in places.items()})


def imperfect(glimpse: Glimpse, rng: np.random.Generator) -> list[Target]:
    """What a detector might give: a tenth missed, a fifth weak, edges a pixel off, a false one every other frame."""
    height, width = glimpse.frame.counts.shape
    found = []
    for boat in glimpse.truth:
        luck, (x, y, w, h) = rng.random(), boat.box
        left, top, right, bottom = (
            np.clip(
                np.rint((x, y, x + w, y + h) + rng.normal(0, 0.7, 4) * (x > 0, y > 0, x + w < width, y + h < height)),
                0,
                (width, height) * 2,
            )
            .astype(int)
            .tolist()
        )
        if luck > 0.1 and right > left and bottom > top:
            score = rng.uniform(0.35, 0.7) if luck < 0.3 else rng.uniform(0.8, 1)
            found.append(solid(Box(left, top, right - left, bottom - top), score))
    for _ in range(rng.poisson(0.5)):
        box = Box(*rng.integers((0, 0, 4, 3), (width - 20, height - 10, 20, 10)).tolist())
        found.append(solid(box, rng.uniform(0.35, 0.95)))
    return found


def solid(box: Box, score: float) -> Target:
    return Target("ship", box, score, np.ones((box.h, box.w), np.bool_), afloat=True, weak=score < 0.7)


def _on_flat_sea(boat: Body, place: complex, height_m: float) -> Body:
    """The simulator's sea is flat, so a boat is put where it lies as far below the horizon as on a round one."""
    drop = height_m / abs(place) + 0.87 * abs(place) / (2 * EARTH_RADIUS_M) - math.radians(dip_deg(height_m))
    shown = place / abs(place) * height_m / drop
    return replace(boat, position=(shown.real, shown.imag, 0.0))


def _is_ahead(boat: Body, camera: _TurningCamera) -> bool:
    return abs(math.atan2(*boat.position[:2]) - camera.yaw) < 0.8 * camera.size_wh[0] / camera.focal_px + 0.1
