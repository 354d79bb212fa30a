"""Simulated targets in real backgrounds, so that a network cannot tell a target by its being simulated."""

import math

import cv2
import numpy as np

from ...runtime.arrays import Array
from ..sample import Sample
from .chance import Chance
from .rendering import render
from .scenes import add_aircraft, add_vessel
from .sensor import Sensor
from .world import AIRCRAFT, Body, Camera, Weather


def ships_on_sea(seed: int, picture: Array, horizon_row: float) -> Sample:
    """Ships below the horizon of a real, empty 8-bit sea."""
    chance = Chance(seed, 2)
    weather = Weather.random(chance)
    sea_level = float(np.median(picture[int(horizon_row) :]))
    backdrop_k = weather.water_k + (picture.astype(np.float32) - sea_level) * chance.scale(0.03, 0.3)
    return _composite(chance, weather, backdrop_k, horizon_row)


def ships_before_land(seed: int, picture: Array) -> Sample:
    """A real 8-bit picture of land and sky, as the far shore of a simulated sea."""
    chance = Chance(seed, 3)
    weather = Weather.random(chance)
    height, width = picture.shape
    zoom = chance.scale(0.5, 1.3)
    land = cv2.resize(picture[: int(height * chance.between(0.85, 1))], None, fx=zoom, fy=zoom)
    waterline = int(min(len(land), height * chance.between(0.3, 0.8)))
    land = np.hstack([land, land[:, ::-1]] * 2)[-waterline:, chance.count(0, land.shape[1]) :][:, :width]
    backdrop_k = np.full(picture.shape, np.nan, np.float32)
    backdrop_k[:waterline] = weather.water_k + (land - np.float32(chance.between(60, 170))) * chance.scale(0.02, 0.1)
    return _composite(chance, weather, backdrop_k, waterline - chance.between(0, 10))


def distant_aircraft(seed: int, picture: Array) -> Sample:
    """Aircraft too far away to have a shape, in the calm, dark parts of a real white-hot sky."""
    chance = Chance(seed, 5)
    image, labels = picture.astype(np.float32), np.zeros_like(picture)
    brightest = cv2.dilate(picture, np.ones((9, 9), np.uint8))
    calm = (brightest < 150) & (brightest - cv2.erode(picture, np.ones((9, 9), np.uint8)) < 60)
    places = np.argwhere(calm[: int(0.75 * len(picture))])
    # Most go near clouds and trees, where they are hardest to tell.
    busy = cv2.blur(cv2.absdiff(brightest, picture), (31, 31))[tuple(places.T)] + 1.0
    rows, columns = np.ogrid[: picture.shape[0], : picture.shape[1]]
    for row, column in chance.rng.choice(places, chance.count(2, 7), p=busy / busy.sum()) if len(places) else ():
        tall = chance.scale(1, 2)
        wide = tall * chance.scale(1, 2.2)
        spot = np.exp(
            -(((columns - column - chance.around(0.5)) / wide) ** 2) - ((rows - row - chance.around(0.5)) / tall) ** 2
        )
        image += spot * chance.scale(50, 300)
        labels[spot > 0.3] = AIRCRAFT
    return Sample(np.clip(image, 0, 255).astype(np.uint8), labels)


def _composite(chance: Chance, weather: Weather, backdrop_k: Array, horizon_row: float) -> Sample:
    height, width = backdrop_k.shape
    focal_px = width * chance.scale(1, 6)
    camera = Camera((width, height), focal_px, chance.scale(3, 30), math.atan((height / 2 - horizon_row) / focal_px))
    bodies: list[Body] = []
    for _ in range(chance.count(0, 4)):
        add_vessel(bodies, chance, weather, camera)
    if chance(0.4):
        add_aircraft(bodies, chance, weather, camera)
    kelvin, labels, _ = render(bodies, camera, weather, backdrop_k=np.asarray(backdrop_k, np.float32))
    return Sample(Sensor.random(chance, (width, height)).counts(kelvin, chance), labels)
