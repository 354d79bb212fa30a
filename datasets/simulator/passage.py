"""Sequences: a ship passes side-on, and may develop a hot or cold zone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...runtime.arrays import Floats
from ...runtime.frame import Frame
from .chance import Chance
from .rendering import Scene, render
from .sensor import SCALE, Sensor
from .vessels import random_vessel
from .world import Camera, Point, Surface, Weather

_SHUTTER_S = 0.5


@dataclass(frozen=True)
class HullZone:
    delta_k: float
    centre: float = 0.6  # from the stern, as a share of the length
    length: float = 0.1
    start_s: float = 0.0
    ramp_s: float = 0.0


class Passage:
    """One ship crosses a quarter of the picture, seen from a rolling deck.

    `harsh` adds what tempts false alarms: an exhaust of up to 250 °C with its plume, sun on most ships, sparkling
    glints of up to 300 °C, and a shutter that freezes the picture and then steps its level.
    """

    def __init__(
        self,
        seed: int,
        size_wh: tuple[int, int] = (640, 512),
        seconds: float = 10.0,
        zone: HullZone | None = None,
        harsh: bool = False,
    ) -> None:
        self._size_wh, self._seconds, self._zone = size_wh, seconds, zone
        chance = self._chance = Chance(seed, 1)
        self._weather = Weather.random(chance)
        ship = self.ship = random_vessel(chance, self._weather, chance.one_of(("cargo", "cargo", "ferry", "workboat")))
        self._range_m = ship.length_m * chance.between(4, 10)
        self._focal_px = chance.between(0.4, 0.6) * size_wh[0] * self._range_m / ship.length_m
        self._mast_m, self._heading = chance.between(4, 15), chance.one_of((-1, 1))
        ship.yaw = chance.around(0.25) + (math.pi if self._heading < 0 else 0)
        self._sensor, self._normal_k = Sensor.random(chance, size_wh), np.asarray(ship.hull_k)

        self._shutter_s, self._step_k, self._sparkles, self._plume_k = math.inf, 0.0, 0, 0.0
        self._exhaust: Point = (0, 0, 0)
        if harsh:
            self._harden(Chance(seed, 2))

    def scenes(self, fps: float) -> Iterator[Scene]:
        scene = None
        for index in range(round(fps * self._seconds)):
            time_s = index / fps
            if scene and 0 <= time_s - self._shutter_s < _SHUTTER_S:
                yield replace(scene, frame=replace(scene.frame, time_s=time_s, index=index))
            else:
                yield (scene := self.scene(time_s, index))

    def scene(self, time_s: float, index: int = 0) -> Scene:
        camera = self._pose(time_s)
        if (zone := self._zone) and time_s >= zone.start_s:
            grown = min(1.0, (time_s - zone.start_s) / zone.ramp_s) if zone.ramp_s else 1.0
            inside = abs((np.arange(len(self._normal_k)) + 0.5) / len(self._normal_k) - zone.centre) < zone.length / 2
            self.ship.hull_k = self._normal_k + np.float32(grown * zone.delta_k) * inside
        else:
            self.ship.hull_k = self._normal_k
        kelvin, labels, objects = render([self.ship], camera, self._weather, time_s)
        if self._plume_k:
            self._add_plume(kelvin, camera)
        for _ in range(self._sparkles):
            x, y = (int(self._chance.between(low, 1) * side) for low, side in zip((0, 0.5), self._size_wh, strict=True))
            if not labels[y, x]:
                kelvin[y : y + self._chance.count(1, 2), x : x + self._chance.count(1, 4)] += self._chance.scale(
                    20, 280
                )
        if time_s >= self._shutter_s:
            kelvin += self._step_k
        return Scene(Frame(self._sensor.counts(kelvin, self._chance), time_s, index, SCALE), labels, objects)

    def column(self, time_s: float, along: float) -> float:
        """Where a place on the near side lies across the picture; `along` is its share of the length from the stern."""
        camera, ship = self._pose(time_s), self.ship
        side_m = -self._heading * max(y for _, y, _ in ship.solids[1])
        return self._project(((along - 0.5) * ship.length_m, side_m, 0), camera)[0]

    def _project(self, aboard: Point, camera: Camera) -> tuple[float, float]:
        point = self.ship.rotation() @ aboard + self.ship.position - (0, 0, self._mast_m)
        x, y, depth = np.linalg.solve(camera.rays(), point).tolist()
        return x / depth, y / depth

    def _pose(self, time_s: float) -> Camera:
        (width, height), range_m, focal_px = self._size_wh, self._range_m, self._focal_px
        across_px = self._heading * 0.25 * (time_s / self._seconds - 0.5) * width
        self.ship.position = (across_px * range_m / focal_px, range_m, 0.0)
        depression = self._mast_m / range_m + height / focal_px * (0.01 * math.sin(1.1 * time_s) - 0.1)
        return Camera(self._size_wh, focal_px, self._mast_m, depression, 0.015 * math.sin(0.8 * time_s))

    def _harden(self, chance: Chance) -> None:
        for index, surface in enumerate(self.ship.surfaces):
            if surface == Surface(surface.offset_k):  # only a funnel's top is so plain
                self.ship.surfaces[index] = Surface(chance.scale(40, 235))
                self._plume_k, self._exhaust = chance.scale(3, 30), self.ship.solids[index][-1]
        if chance(0.5):
            self._weather = self._weather._replace(sun_k=chance.between(3, 10))
        if chance(0.4):
            self._weather, self._sparkles = (
                self._weather._replace(glint_level=chance.between(1.8, 3)),
                chance.count(1, 12),
            )
        self._shutter_s, self._step_k = chance.between(0.1, 0.9) * self._seconds, chance.around(3)

    def _add_plume(self, kelvin: Floats, camera: Camera) -> None:
        column, row = self._project(self._exhaust, camera)
        reach_px = 0.1 * self._size_wh[0] * self._chance.between(0.8, 1.2)
        aft = self._heading * (column - np.arange(kelvin.shape[1], dtype=np.float32)) / reach_px
        up = (row - np.arange(kelvin.shape[0], dtype=np.float32)[:, None]) / reach_px - 0.3 * aft
        kelvin += self._plume_k * (aft > 0) * np.exp(-np.abs(aft) - (up / (0.06 + 0.15 * np.abs(aft))) ** 2)


def passage(
    seed: int,
    size_wh: tuple[int, int] = (640, 512),
    fps: float = 10.0,
    seconds: float = 10.0,
    zone: HullZone | None = None,
) -> Iterator[Scene]:
    return Passage(seed, size_wh, seconds, zone).scenes(fps)


def harsh_moment(seed: int, size_wh: tuple[int, int], chance: Chance) -> Scene:
    """A side-on ship with a plume, glints and often a hot or cold zone. The hull check needs such ships whole."""
    zone = HullZone(chance.around(15), chance.between(0, 1)) if chance(0.6) else None
    return Passage(seed, size_wh, zone=zone, harsh=True).scene(chance.between(0, 10))


DEMO_FPS, DEMO_FRAME_COUNT = 10.0, 120


def demo_frames() -> Iterator[Frame]:
    zone = HullZone(delta_k=15, start_s=4, ramp_s=3)
    return (scene.frame for scene in passage(1, fps=DEMO_FPS, seconds=DEMO_FRAME_COUNT / DEMO_FPS, zone=zone))
