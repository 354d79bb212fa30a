"""Simulated ships in real backgrounds, so that a network cannot tell a target by its being simulated."""

import math

import cv2
import numpy as np

from ...runtime.arrays import Array
from ..sample import Sample
from .chance import Chance, tiles_with_grain_of
from .rendering import render
from .scenes import add_aircraft, add_vessel, launch
from .sensor import Sensor
from .vessels import random_vessel
from .world import Camera, Weather


def ships_on_sea(seed: int, picture: Array, horizon_row: float, land: Array) -> Sample:
    """Ships below the horizon of a real, empty 8-bit sea, with the grain of a real picture of `land`."""
    chance = Chance(seed, 2)
    weather = Weather.random(chance)
    sea_level = float(np.median(picture[int(horizon_row) :]))
    backdrop_k = weather.water_k + (picture.astype(np.float32) - sea_level) * chance.scale(0.02, 0.2)
    return _composite(chance, weather, backdrop_k, horizon_row, horizon_row, land)


def ships_before_land(seed: int, land: Array, smooth: Array) -> Sample:
    """A real 8-bit picture as the far shore. The water is simulated, or the top of `smooth` pressed flat."""
    chance = Chance(seed, 3)
    weather = Weather.random(chance)
    height, width = land.shape
    zoom = chance.scale(0.3, 1.3)
    shore = cv2.resize(
        land[: int(height * chance.between(0.8, 1))],
        None,
        fx=zoom,
        fy=zoom * chance.scale(0.5, 1),
        interpolation=cv2.INTER_AREA,
    )
    waterline = int(height * chance.between(0.08, 0.8))
    shore = np.pad(np.hstack([shore, shore[:, ::-1]] * 4), ((height, 0), (0, 0)), "edge")
    shore = shore[-waterline:, chance.count(0, width) :][:, :width]
    backdrop_k = np.full(land.shape, np.nan, np.float32)
    backdrop_k[:waterline] = weather.water_k + (shore - np.float32(chance.between(30, 170))) * chance.scale(0.015, 0.1)
    if chance(0.5):
        sky = smooth[: len(smooth) // 2].astype(np.float32)
        water = cv2.resize(
            np.vstack([sky, sky[::-1]] * 2)[: int(len(sky) * chance.scale(1, 4))], (width, height - waterline)
        )
        backdrop_k[waterline:] = weather.water_k + (water - water.mean()) * chance.scale(0.1, 0.8) / (water.std() + 3)
    return _composite(chance, weather, backdrop_k, waterline - chance.scale(1, 150), waterline, land)


def _composite(
    chance: Chance, weather: Weather, backdrop_k: Array, horizon_row: float, waterline: float, land: Array
) -> Sample:
    """The camera's height is chosen to give a first vessel its size, as in a simulated scene."""
    height, width = backdrop_k.shape
    focal_px, first = width * chance.scale(1.2, 6), random_vessel(chance, weather, worn=True)
    range_m = focal_px * first.length_m / chance.scale(12, width)
    row = waterline + chance.scale(2, height - waterline)
    depression = math.atan((height / 2 - horizon_row) / focal_px)
    camera = Camera((width, height), focal_px, range_m * (row - horizon_row) / focal_px, depression)
    launch(first, chance, (chance.around(0.45) * width * range_m / focal_px, range_m, 0))
    bodies = [first] if chance(0.85) else []
    shore_m = camera.height_m * focal_px / max(waterline - horizon_row, 1e-3)
    for _ in range(chance.count(0, 3)):
        add_vessel(bodies, chance, weather, camera, shore_m)
    if chance(0.3):
        add_aircraft(bodies, chance, weather, camera)
    backdrop_k, tiles = np.asarray(backdrop_k, np.float32), tiles_with_grain_of(land, chance)
    kelvin, labels, _ = render(bodies, camera, weather, backdrop_k=backdrop_k, tiles=tiles)
    return Sample(Sensor.random(chance, (width, height)).counts(kelvin, chance), labels)
