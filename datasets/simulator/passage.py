"""Sequences: a ship passes side-on, and may develop a hot or cold zone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...runtime.frame import Frame
from .chance import Chance
from .rendering import Scene, render
from .sensor import SCALE, Sensor
from .vessels import random_vessel
from .world import Camera, Weather


@dataclass(frozen=True)
class HullZone:
    delta_k: float
    centre: float = 0.6  # from the stern, as a share of the length
    length: float = 0.1
    start_s: float = 0.0
    ramp_s: float = 0.0


def passage(
    seed: int,
    size_wh: tuple[int, int] = (640, 512),
    fps: float = 10.0,
    seconds: float = 10.0,
    zone: HullZone | None = None,
) -> Iterator[Scene]:
    chance = Chance(seed, 1)
    weather = Weather.random(chance)
    ship = random_vessel(chance, weather, chance.one_of(("cargo", "cargo", "ferry", "workboat")))
    width, height = size_wh
    range_m = ship.length_m * chance.between(4, 10)
    focal_px = chance.between(0.4, 0.6) * width * range_m / ship.length_m
    mast_m, heading = chance.between(4, 15), chance.one_of((-1, 1))
    ship.yaw = chance.around(0.25) + (math.pi if heading < 0 else 0)
    sensor, normal_k = Sensor.random(chance, size_wh), np.asarray(ship.hull_k)
    sections = (np.arange(len(normal_k)) + 0.5) / len(normal_k)
    for index in range(round(fps * seconds)):
        time_s = index / fps
        ship.position = (heading * 0.25 * (time_s / seconds - 0.5) * width * range_m / focal_px, range_m, 0.0)
        if zone and time_s >= zone.start_s:
            grown = min(1.0, (time_s - zone.start_s) / zone.ramp_s) if zone.ramp_s else 1.0
            ship.hull_k = normal_k + np.float32(grown * zone.delta_k) * (abs(sections - zone.centre) < zone.length / 2)
        depression = mast_m / range_m + height / focal_px * (0.01 * math.sin(1.1 * time_s) - 0.1)
        camera = Camera(size_wh, focal_px, mast_m, depression, 0.015 * math.sin(0.8 * time_s))
        kelvin, labels, objects = render([ship], camera, weather, time_s)
        yield Scene(Frame(sensor.counts(kelvin, chance), time_s, index, SCALE), labels, objects)


DEMO_FPS, DEMO_FRAME_COUNT = 10.0, 120


def demo_frames() -> Iterator[Frame]:
    zone = HullZone(delta_k=15, start_s=4, ramp_s=3)
    return (scene.frame for scene in passage(1, fps=DEMO_FPS, seconds=DEMO_FRAME_COUNT / DEMO_FPS, zone=zone))
