"""Simulated targets among real water, sky and land, so that a network cannot tell a target by its being simulated.

These scenes keep no physical scale. Any target may have any size, and any contrast with the clutter around it.
"""

import math
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import find_objects

from ...runtime.arrays import Array, Floats, Labels
from ..sample import IGNORE, LAND, SKY, WATER, Sample
from .afloat import random_afloat
from .aircraft import random_aircraft
from .backdrops import Backdrops, land_texture, noise_field, ripples, skyline, texture
from .chance import SMOOTH, Chance, tiles_with_grain_of
from .clutter import own_rail, random_bridge, random_tower
from .confusers import add_hillside, add_lone_clouds, add_whitecaps
from .raster import Layer, draw
from .rendering import label, sea_and_sky
from .scenes import launch
from .sensor import Sensor
from .vessels import random_vessel
from .world import AIRCRAFT, OBJECT, PERSON, SHIP, Body, Camera, Weather

_MAST_M = 10.0
_CONTRASTS = {PERSON: (10, 60), OBJECT: (3, 22)}  # in deviations of the clutter


class _View(NamedTuple):
    camera: Camera
    horizon: float  # a row, which may lie outside the picture
    waterline: float  # the row of the far shore
    land: Floats  # its share of each pixel
    from_above: bool = False


def composite(seed: int, size_wh: tuple[int, int], backdrops: Backdrops, confusing: bool = False) -> Sample:
    """A `confusing` one has a faint hillside with warm houses, whitecaps or lone clouds."""
    chance = Chance(seed, 2)
    weather = Weather.random(chance)._replace(visibility_m=1e9, mirror=0.0, slick_k=chance.scale(0.03, 0.5))
    view = (_from_above if chance(0.2) else _from_the_side)(size_wh, chance)
    hillside = confusing and 20 < view.horizon < 0.85 * size_wh[1] and chance(0.7)
    view = view._replace(land=0 * view.land, waterline=view.horizon) if hillside else view
    bodies, sensor = _bodies(view, weather, chance), Sensor.random(chance, size_wh)
    tiles = tiles_with_grain_of(chance.one_of(backdrops.aerial), chance)
    direct, mirrored = draw(bodies, view.camera, weather, tiles)
    simulated = sea_and_sky(bodies, view.camera, weather, 0.0, mirrored, tiles) - weather.water_k
    kelvin, scene_map, waves = _background(view, simulated, backdrops, chance)
    if hillside:
        add_hillside(kelvin, scene_map, view.horizon, backdrops, sensor.noise_k, chance)
    if confusing:
        add_whitecaps(kelvin, scene_map, sensor.noise_k, chance)
        add_lone_clouds(kelvin, scene_map, sensor.noise_k, chance)
    _add_bodies(kelvin, bodies, direct, mirrored, waves * (scene_map == WATER), sensor.noise_k, chance)
    labels = label(bodies, direct.body)[0]
    scene_map[(direct.body > 0) & (labels == 0)] = LAND
    if view.from_above and chance(0.6):
        for _ in range(chance.count(1, 10)):
            _add_person(kelvin, labels, scene_map, chance.one_of(backdrops.people), sensor.noise_k, chance)
    if chance(0.3):  # a rolling deck
        warp = cv2.getRotationMatrix2D((size_wh[0] / 2, size_wh[1] / 2), chance.around(2.3) ** 3, 1)
        turned = partial(cv2.warpAffine, M=warp, dsize=size_wh, borderMode=cv2.BORDER_REFLECT)
        kelvin = np.asarray(turned(kelvin))
        labels = np.asarray(turned(labels, flags=cv2.INTER_NEAREST))
        scene_map = np.asarray(turned(scene_map, flags=cv2.INTER_NEAREST))
    return Sample(sensor.counts(kelvin + weather.water_k, chance), labels, scene_map)


def _camera(size_wh: tuple[int, int], horizon: float, chance: Chance) -> Camera:
    focal_px = size_wh[0] * chance.scale(1.5, 8)
    return Camera(size_wh, focal_px, _MAST_M, math.atan((size_wh[1] / 2 - horizon) / focal_px))


def _from_the_side(size_wh: tuple[int, int], chance: Chance) -> _View:
    width, height = size_wh
    horizon = height * (
        chance.between(0.1, 0.8) if chance(0.68) else chance.one_of((-2, -0.6, -0.3, -0.1, 0.9, 1.1, 1.5))
    )
    land, waterline = np.zeros((height, width), np.float32), horizon
    if chance(0.62 if horizon > 0 else 0.25):
        dry = chance(0.15)  # land right up to the camera
        waterline = 3 * height if dry else max(horizon, 0) + chance.scale(0.5, 0.3 * height)
        tops = horizon - skyline(width, chance.scale(3, 1.6 * height), chance)
        absent = tops > horizon - 0.3
        tops = np.where(
            absent & (not dry), waterline + 9, tops + (waterline - horizon) * np.exp(tops - horizon) * (not dry)
        )
        rows = np.arange(height, dtype=np.float32)[:, None]
        shore = waterline + chance.scale(0.1, 2) * noise_field((1, width), chance, 3, 1)
        land = (np.clip(rows - tops + 0.5, 0, 1) * np.clip(shore - rows, 0, 1)).astype(np.float32)
    return _View(_camera(size_wh, horizon, chance), horizon, waterline, land)


def _from_above(size_wh: tuple[int, int], chance: Chance) -> _View:
    width, height = size_wh
    camera = Camera(size_wh, width * chance.scale(1.5, 4), _MAST_M, chance.scale(0.35, math.pi / 2))
    rows, columns = np.indices((height, width), np.float32)
    turn, cell_px = chance.around(math.pi), chance.scale(3, 12)
    inland = ((columns - width / 2) * math.cos(turn) + (rows - height / 2) * math.sin(turn)) / width
    inland = np.abs(inland) - 0.2 if chance(0.3) else inland  # a river
    inland += chance.scale(0.005, 0.15) * noise_field((height, width), chance, cell_px, 0.6 * cell_px)
    inland += chance.one_of((-9, 9, 0, 0, 0)) + chance.around(0.3)
    return _View(camera, -3.0 * height, -1.0, np.clip(inland * width, 0, 1), from_above=True)


def _bodies(view: _View, weather: Weather, chance: Chance) -> list[Body]:
    camera, bodies, taken = view.camera, list[Body](), list[tuple[float, float, float]]()
    width, height = camera.size_wh

    def put_afloat(body: Body, length_px: float, nearest_px: float, beside: bool = False) -> None:
        top = max(view.waterline + 0.7, view.horizon + nearest_px)
        x = chance.between(0, width)
        y = (
            top + chance.scale(0.3, max(1, height - top))
            if top > 0 and chance(0.7)
            else chance.between(max(top, 0), height)
        )
        if top > 0 and body.label == SHIP and chance(0.33):  # on the horizon, or close under the shore
            y = top + chance.between(-0.3, 2)
        if beside and taken:
            x, y = taken[0][0] + chance.around(0.8) * taken[0][2], taken[0][1] + chance.between(0.6, 2) * length_px
        elif any(
            abs(x - u) < 0.5 * (length_px + size) and abs(y - v) < 0.25 * (length_px + size) for u, v, size in taken
        ):
            return
        reach = round(length_px / 2) if view.from_above else 0
        if (
            not (top - 0.3 <= y < height and 0 <= x < width)
            or view.land[
                max(0, int(y) - reach) : int(y) + reach + 1, max(0, int(x) - reach) : int(x) + reach + 1
            ].mean()
            > 0.9 - 0.85 * view.from_above
        ):
            return
        right, away, up = camera.sight(x, y).tolist()
        range_m = _MAST_M / max(-up, 1e-5)
        body.enlarge(length_px * range_m / camera.focal_px / body.length_m)
        body.position = (right * range_m, away * range_m, 0.0)
        bodies.append(body)
        taken.append((x, y, length_px))

    for number in range(chance.one_of((0, 1, 1, 2, 3, 3, 4, 6))):
        vessel = random_vessel(chance, weather, worn=True)
        launch(vessel, chance, (0, 0, 0))
        put_afloat(vessel, chance.scale(50, 1.3 * width) if not number and chance(0.4) else chance.scale(9, 75), 0.3)
    for _ in range(chance.count(2, 7) if chance(0.35) else 0):
        thing = random_afloat(chance, weather)
        put_afloat(thing, chance.scale(5, 32), 25 if thing.kind in ("swimmer", "bird") else 3, beside=chance(0.2))
    for _ in range(
        chance.count(1, 3) if view.horizon > 20 and chance(0.8 if view.horizon > 0.85 * height else 0.1) else 0
    ):
        aircraft, range_m = random_aircraft(chance, weather), 5 * _MAST_M
        aircraft.enlarge(chance.scale(6, 90) * range_m / camera.focal_px / aircraft.length_m)
        row = chance.between(0, min(height, view.horizon - 15 - 0.3 * aircraft.length_m * camera.focal_px / range_m))
        x, y, z = (range_m * camera.sight(chance.between(0, width), row)).tolist()
        aircraft.position = (x, y, z + _MAST_M)
        bodies.append(aircraft)
    if view.waterline < 0.9 * height and chance(0.16):
        _, away, up = camera.sight(width / 2, max(view.waterline, 0.3 * height) + chance.scale(1, 40)).tolist()
        bodies.append(random_bridge(chance, weather, camera, away * _MAST_M / max(-up, 1e-4)))
    if not view.from_above and 0 < view.waterline < 0.9 * height and chance(0.1):
        right, away, up = camera.sight(chance.between(0, width), view.waterline + chance.scale(2, 40)).tolist()
        range_m = _MAST_M / max(-up, 1e-4)
        bodies.append(random_tower(chance, weather, (right * range_m, away * range_m, 0), range_m / camera.focal_px))
    if not view.from_above and chance(0.06):
        bodies.append(own_rail(chance, weather, camera))
    return bodies


def _background(view: _View, simulated: Floats, backdrops: Backdrops, chance: Chance) -> tuple[Floats, Labels, Floats]:
    """Kelvin above the water's, the scene map, and the waves, which break up reflections."""
    shape, (height, _) = simulated.shape, simulated.shape
    below = np.arange(height, dtype=np.float32)[:, None] + 0.5 - view.horizon
    waves = ripples(shape, view.horizon, chance)
    water = waves * chance.scale(0.015, 0.6) * chance(0.7)
    if chance(0.5):
        real = texture(chance.one_of(backdrops.water), shape, chance, chance.scale(0.4, 1.2), chance.scale(0.3, 1))
        water += real * chance.scale(0.1, 1)
    if chance(0.45):  # with its wakes
        water += (simulated - simulated.mean(1, keepdims=True)) * chance.scale(0.2, 1) * (below > 1)
    if chance(0.25):  # whitecaps
        crests = noise_field(shape, chance, chance.scale(0.5, 1.5), chance.scale(0.15, 0.3), SMOOTH) + 0.5 * waves
        water += float(water.std()) * chance.scale(1.5, 5) * np.maximum(crests - chance.between(1.8, 2.8), 0)
    if chance(0.4):  # bands of calm
        water += chance.scale(0.05, 0.5) * noise_field(shape, chance, chance.scale(5, 40), chance.scale(0.3, 1.5))
    water += chance.between(-1, 2) * np.exp(-np.abs(below) / chance.scale(10, 300))

    sky = chance.between(-1.5, 4) + chance.between(-6, 1) * chance.between(0, 1) * (
        1 - np.exp(-np.abs(below) / chance.scale(30, 400))
    )
    if view.horizon > 0 and chance(0.6):
        real = texture(chance.one_of(backdrops.sky), shape, chance, chance.scale(0.35, 1.3), chance.scale(0.3, 1))
        sky = sky + real * chance.scale(0.1, 2) * (1 - np.exp(-np.abs(below) / chance.scale(1, 60)))
    haze_px = chance.scale(3, 60) if chance(0.22) else 0.7
    kelvin = sky + np.clip(0.5 + below / haze_px, 0, 1) * (water - sky)
    scene_map = np.broadcast_to(np.where(below > 0, WATER, SKY), shape).astype(np.uint8)
    scene_map[np.abs(below[:, 0]) < haze_px / 2] = WATER | SKY

    if view.land.any():
        rough_k = chance.scale(0.1, 1.8)
        land = rough_k * (
            land_texture(shape, backdrops, chance, view.from_above) + chance.between(-1.5, 5)
        ) + chance.between(-0.3, 1)
        if not view.from_above:
            if chance(0.5):  # the far hills fade into the sky
                faded = np.clip((min(view.waterline, height) - view.horizon - below) / chance.scale(30, 300), 0, 0.85)
                land += faded * (sky - land)
            if chance(0.5) and 2 < (row := round(view.waterline)) < height - 2:
                mirrored: Array = (view.land * (land - water))[:row][::-1][: height - row]
                mirrored = cv2.blur(mirrored.astype(np.float32), (chance.count(1, 7), chance.count(3, 30)))
                near = slice(row, row + len(mirrored))
                fading = np.exp(-np.arange(len(mirrored))[:, None] / chance.scale(8, 150))
                kelvin[near] += chance.between(0.1, 0.7) * fading * mirrored * (1 + 0.3 * waves[near])
        kelvin += view.land * (land - kelvin)
        scene_map[view.land > 0.5] = LAND
    return kelvin.astype(np.float32), scene_map, waves


def _clutter(kelvin: Floats, window: tuple[slice, slice], noise_k: float) -> tuple[float, float]:
    """The level in a window, and how much its rows vary about it."""
    rows, columns = window
    around = kelvin[rows, max(0, columns.start - 12) : columns.stop + 12]
    return float(kelvin[window].mean()), float(around.std(1).mean()) + noise_k


def _add_bodies(
    kelvin: Floats, bodies: list[Body], direct: Layer, mirrored: Layer, waves: Floats, noise_k: float, chance: Chance
) -> None:
    """Each gets a contrast of its own: a faint hull under one hot funnel, a white blob, or dark against the haze."""
    owner, reflected = (
        np.where(layer.body, layer.body, cv2.dilate(layer.body, np.ones((3, 3), np.uint8)))
        for layer in (direct, mirrored)
    )
    mirror = chance.between(0, 0.75) ** 2
    windows = zip(bodies, find_objects(owner, len(bodies)), find_objects(reflected, len(bodies)), strict=False)
    for number, (body, window, below) in enumerate(windows, 1):
        if window is None or not (solid := direct.body[window] == number).any():
            continue
        cover = direct.cover[window] * (owner[window] == number)
        own = direct.kelvin[window] / np.maximum(direct.cover[window], 1e-3)
        own -= np.median(own[solid])
        level, clutter = _clutter(kelvin, window, noise_k)
        contrast = min(clutter * chance.scale(*_CONTRASTS.get(body.label, (2.5, 40))), chance.between(8, 20))
        detail = float(np.abs(own[solid]).mean()) + 0.4
        own *= contrast * (0.25 if body.label == PERSON else chance.scale(0.15, 0.7)) / detail
        if body.label == SHIP and chance(0.25):
            contrast *= chance.between(-0.8, 0.4)
        elif body.label not in (SHIP, PERSON) and chance(0.04 if body.label == AIRCRAFT else 0.15):
            contrast *= -0.6
        kelvin[window] += cover * (level + contrast + np.maximum(own, -1.2 * abs(contrast)) - kelvin[window])
        if below is not None and body.label != AIRCRAFT:
            image = cv2.blur(mirrored.cover[below] * (reflected[below] == number), (3, 5)) * (1 - direct.cover[below])
            kelvin[below] += mirror * contrast * image * np.clip(0.8 + 0.5 * waves[below], 0, 1.5) * (waves[below] != 0)


def _add_person(
    kelvin: Floats, labels: Labels, scene_map: Labels, shape: Array, noise_k: float, chance: Chance
) -> None:
    """A real person: whole on land, and in the water from the waist up or lying."""
    x, y = chance.count(0, kelvin.shape[1] - 1), chance.count(0, len(kelvin) - 1)
    if swimming := scene_map[y, x] == WATER:
        if chance(0.7):
            return
        shape = np.rot90(shape, chance.one_of((1, 3))) if chance(0.5) else shape[: len(shape) * 2 // 3]
    zoom = chance.scale(0.7, 1.4)
    added = np.asarray(cv2.resize(shape.astype(np.float32) / 255, None, fx=zoom, fy=zoom))[:, :: chance.one_of((1, -1))]
    window = slice(y, y + len(added)), slice(x, x + added.shape[1])
    if labels[window].shape == added.shape and not labels[window].any():
        kelvin[window] += added * _clutter(kelvin, window, noise_k)[1] * chance.scale(10 if swimming else 5, 25)
        labels[window][added > 0.25] = IGNORE
        labels[window][added > 0.4] = PERSON
