"""Small aircraft, and the clouds that look like them, put into real white-hot skies."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ...runtime.arrays import Array, Floats, Labels
from ...runtime.targets import Box
from ..sample import IGNORE, SKY, Sample
from .chance import Chance
from .sensor import through_jpeg
from .wisps import cloud_field, lone_clouds
from .world import AIRCRAFT

_NEAR = np.ones((9, 9), np.uint8)


def cut_out(
    picture: Array, x: float, y: float, w: float, h: float, least: float = 60, calm: float = 4
) -> Floats | None:
    """What a real target adds to its background, from 0 to 1. None unless it is `calm` times that one's range."""
    patch = picture[max(0, int(y) - 3) : int(y + h) + 4, max(0, int(x) - 3) : int(x + w) + 4].astype(np.float32)
    rim = np.r_[patch[0], patch[-1], patch[:, 0], patch[:, -1]]
    excess = np.maximum(patch - np.percentile(rim, 90), 0)
    return excess / excess.max() if excess.max() > max(least, calm * np.ptp(rim)) else None


def busy_sky(seed: int, picture: Array, scene_map: Labels, cloudy: Array, cut_outs: Sequence[Floats]) -> Sample:
    """Most aircraft go near clouds and trees, where they are hardest to tell."""
    chance = Chance(seed, 5)
    image, labels, noise = picture.astype(np.float32), np.zeros_like(picture), 0.0
    clouds = np.zeros_like(image)
    if chance(0.2):
        noise, picture = chance.scale(25, 90), cv2.resize(picture[: len(picture) // 3], picture.shape[::-1])
        scene_map = np.full_like(scene_map, SKY)
        image[:] = picture + noise * _sensor_noise(picture.shape, chance) + chance.between(0, 50)
    else:
        clouds = _clouds(picture, cloudy, chance)
        halo = chance.between(0, 0.8)  # of the camera's detail enhancement
        image -= halo * cv2.blur(clouds.clip(0, 200), (chance.count(15, 61),) * 2)
    behind = np.clip(picture + clouds, 0, 255).astype(np.uint8)
    brightest = cv2.dilate(behind, _NEAR)
    calm = cv2.morphologyEx(clouds, cv2.MORPH_GRADIENT, _NEAR) < 5 + 0.7 * cv2.erode(clouds, _NEAR)  # sky, or a bank
    free = (brightest < 215) & (brightest - cv2.erode(behind, _NEAR) < 90) & calm
    places = np.argwhere(free[: int(0.8 * len(picture))])
    busy = cv2.blur(cv2.absdiff(brightest, behind), (31, 31))[tuple(places.T)] + 1.0
    for place in chance.rng.choice(places, chance.count(1, 4), p=busy / busy.sum()) if len(places) else ():
        peak = chance.scale(22, 300) + 1.2 * noise + float(brightest[tuple(place)] - behind[tuple(place)])
        if chance(0.2 if noise else 0.5):
            image += max(peak, 110) * _real_aircraft(chance.one_of(cut_outs), place, labels, chance)
        else:
            image += peak * _speck(place, labels, noise, chance)
    video = np.clip(image + clouds, 0, 255).astype(np.uint8)
    return Sample(through_jpeg(video, chance.count(60, 98)), labels, scene_map)  # compression hides what was added


def wispy_sky(seed: int, picture: Array, scene_map: Labels) -> Sample:
    """The faintest aircraft that can be seen, among bright lone clouds and dark gaps in the overcast."""
    chance = Chance(seed, 9)
    image, labels, noise = picture.astype(np.float32), np.zeros_like(picture), 0.0
    if chance(0.25):
        noise, scene_map = chance.scale(25, 70), np.full_like(scene_map, SKY)
        image = 120 + noise * _sensor_noise(picture.shape, chance)
    else:
        dark = chance(0.35)
        wisps = lone_clouds(picture.shape, 0.65 * len(picture), chance, widest_px=14) * (scene_map == SKY)
        wisps = cv2.GaussianBlur(wisps.astype(np.float32), (0, 0), chance.between(0.8, 1.4))
        turn = cv2.getRotationMatrix2D((160, 128), chance.around(60) * dark, 1)
        wisps = cv2.warpAffine(wisps, turn, picture.shape[::-1])
        image += wisps * (-image * chance.scale(0.3, 1.5) if dark else chance.scale(120, 700))
    rough = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, _NEAR)
    places = np.argwhere((scene_map == SKY) & ((rough < 25) & (image < 200) | (noise > 0)))
    near_land = cv2.blur(rough, (41, 41))[tuple(places.T)] + 1.0
    for place in chance.rng.choice(places, chance.count(1, 3), p=near_land / near_land.sum()) if len(places) else ():
        peak = noise * chance.between(1.8, 3.5) if noise else chance.scale(20, 90) + float(rough[tuple(place)])
        image += peak * _speck(place, labels, noise, chance)
    return Sample(through_jpeg(np.clip(image, 0, 255).astype(np.uint8), chance.count(70, 98)), labels, scene_map)


def _sensor_noise(shape: tuple[int, ...], chance: Chance) -> Floats:
    """What automatic gain makes of an empty sky: sharpened grain, stripes and shading, of about unit variance."""
    white = chance.rng.standard_normal(shape, np.float32)
    white = white - chance.between(-0.5, 0.9) * cv2.blur(white, (3, 3))
    stripes = np.add.outer(*(chance.rng.normal(0, chance.between(0.1, 0.6), side) for side in shape))
    bands = chance.rng.normal(0, chance.between(0, 0.4), (chance.count(1, 3), chance.count(4, 40)))
    return np.asarray(white / white.std() + stripes + cv2.resize(bands, shape[::-1]), np.float32)


def _clouds(picture: Array, cloudy: Array, chance: Chance) -> Array:
    """The grey levels that clouds add: scraps anywhere, and at times a whole layer down to the skyline."""
    lone = lone_clouds(picture.shape, 0.7 * len(picture), chance, widest_px=22)
    lone = np.asarray(cv2.GaussianBlur(lone, (0, 0), chance.between(0.8, 1.6)))  # sharp, they would be drones
    if chance(0.25):  # with no others about to give them away
        return lone * chance.scale(150, 700)
    clouds: Array = _cloud_scraps(cloudy, chance) * chance.scale(40, 550) + lone * chance.scale(80, 700) * chance(0.4)
    if chance(0.2):
        return clouds
    land = cv2.blur(picture, (3, 3)) > np.median(picture[:20]) + 50
    skyline = int(np.argmax(np.r_[land.mean(1) > 0.5, True]))
    sky = ~land & (np.arange(len(land)) < skyline)[:, None]
    layer = cloud_field(picture.shape, skyline, chance) if chance(0.6) else _distant(cloudy, skyline, chance)
    return np.asarray(clouds + layer * sky * chance.scale(90, 450), np.float32)


def _distant(cloudy: Array, horizon_row: float, chance: Chance) -> Floats:
    """A real sky as it would look from much further off, from 0 to 1."""
    (height, width), zoom = cloudy.shape, chance.scale(0.2, 0.7)
    sky: Array = cloudy[: height * 55 // 100].astype(np.float32)
    sky = cv2.resize(sky, None, fx=zoom, fy=zoom * chance.scale(0.4, 1), interpolation=cv2.INTER_AREA)
    sky = np.pad(sky - cv2.blur(sky, (31, 31)), ((0, height), (0, 2 * width)), "symmetric")
    sky = sky[:height, chance.count(0, width) :][:, :width]
    fading = np.abs(np.arange(height) - horizon_row)[:, None] / chance.scale(30, 200)
    return np.asarray(np.clip(sky / (3 * sky.std() + 1) - chance.between(0, 0.3) - 0.5 * fading, 0, 1), np.float32)


def _cloud_scraps(cloudy: Array, chance: Chance) -> Floats:
    """The peaks of a real sky's clouds, shrunk and set apart, from 0 to 1."""
    height, width = cloudy.shape
    scraps, sky = np.zeros(cloudy.shape, np.float32), cloudy[: height // 2].astype(np.float32)
    for _ in range(chance.count(1, 5)):
        zoom = chance.scale(0.15, 0.7)
        small = cv2.resize(sky, None, fx=zoom, fy=zoom * chance.scale(0.5, 1), interpolation=cv2.INTER_AREA)
        peaks = np.maximum(small - np.percentile(small, chance.between(75, 97)), 0)
        _, parts, stats, _ = cv2.connectedComponentsWithStats((peaks > 0).view(np.uint8))
        wide, tall, area = stats[:, 2:].T
        fitting = np.flatnonzero((area > 20) & (wide < 60) & (wide > 1.3 * tall) & (stats[:, :2].min(1) > 0))
        if len(fitting):
            part = chance.rng.choice(fitting)
            scrap = np.pad((peaks * (parts == part))[Box(*stats[part, :4]).slices], 3)
            scrap = cv2.GaussianBlur(scrap, (0, 0), chance.between(0.5, 1))[:, :: chance.one_of((1, -1))]
            x, y = chance.count(0, width - scrap.shape[1]), chance.count(0, int(0.65 * height))
            scraps[Box(x, y, *scrap.shape[::-1]).slices] += scrap / scrap.max()
    return scraps


def _real_aircraft(shape: Floats, place: Array, labels: Labels, chance: Chance) -> Array:
    middle = np.array(shape.shape[::-1]) / 2
    warp = cv2.getRotationMatrix2D(middle.tolist(), chance.around(12), chance.scale(0.7, 1.4))
    warp[:, 2] += place[::-1] - middle
    added = np.asarray(cv2.warpAffine(shape[:, :: chance.one_of((1, -1))], warp, labels.shape[::-1]))
    labels[(added > 0.2) & (labels == 0)] = IGNORE
    labels[added > 0.4] = AIRCRAFT
    return added


def _speck(place: Array, labels: Labels, noise: float, chance: Chance) -> Array:
    """An aircraft too far away to have a shape, at times with an exhaust trail."""
    rows, columns = np.ogrid[: labels.shape[0], : labels.shape[1]]
    x, y = columns - place[1] - chance.around(0.5), rows - place[0] - chance.around(0.5)
    tall = chance.scale(0.6, 1.8) + noise / 60
    added: Array = np.exp(-((x / (tall * chance.scale(1, 2.8))) ** 2) - (y / tall) ** 2)
    labels[(added > 0.3) | (np.hypot(x, y) < 1.4)] = AIRCRAFT
    if chance(0.6 if noise else 0.05):
        turn = chance.around(math.pi)
        behind, aside = x * math.cos(turn) + y * math.sin(turn), y * math.cos(turn) - x * math.sin(turn)
        added += chance.between(0.3, 0.7) * (behind > 0) * np.exp(-np.abs(behind) / chance.scale(8, 70) - aside**2)
    return added
