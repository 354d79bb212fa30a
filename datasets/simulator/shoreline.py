"""Inshore waters with buoys, birds and perhaps a swimmer, all at their true sizes and temperatures."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ...runtime.frame import Frame
from .afloat import random_afloat
from .chance import Chance
from .clutter import random_shore
from .rendering import Scene, render
from .sensor import SCALE, Sensor
from .world import Camera, Weather

_SIZE_WH = (320, 256)


def shoreline(seed: int, times_s: list[float], *, swimmer: bool = False) -> Iterator[Scene]:
    """From a mast or a low UAV. A metre at the middle of the picture is 7 to 30 pixels."""
    chance, (width, height) = Chance(seed, 8), _SIZE_WH
    weather, sensor = Weather.random(chance), Sensor.random(chance, _SIZE_WH)
    focal_px = width * chance.scale(1.5, 5)
    range_m = focal_px / chance.scale(7, 30)
    depression = math.asin(min(chance.scale(3, 40) / range_m, 0.9))
    camera = Camera(_SIZE_WH, focal_px, range_m * math.sin(depression), depression)

    def on_the_water(x: float, y: float) -> tuple[float, float, float]:
        right, away, up = camera.sight(x * width, y * height).tolist()
        return right * camera.height_m / -up, away * camera.height_m / -up, 0.0

    shore = random_shore(chance, weather, camera, on_the_water(0.5, 0.45)[1] * chance.scale(1.2, 6))
    kinds = ["swimmer"] * swimmer + [chance.one_of(("buoy", "bird")) for _ in range(chance.count(1, 4))]
    things = [random_afloat(chance, weather, kind) for kind in kinds]
    for number, thing in enumerate(things):
        thing.position = on_the_water((0.15 + 0.7 * (seed / 7 + number / len(things)) % 0.7), chance.between(0.5, 0.9))
    for index, time_s in enumerate(times_s):
        swaying = replace(
            camera, depression=depression + 3 / focal_px * math.sin(time_s), roll=0.02 * math.sin(0.8 * time_s)
        )
        for thing in things:
            thing.yaw += chance.around(0.1)
        kelvin, labels, objects = render([shore, *things], swaying, weather, time_s)
        yield Scene(
            Frame(sensor.counts(kelvin, chance), time_s, index, SCALE, still=len(times_s) == 1), labels, objects
        )
