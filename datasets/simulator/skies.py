"""Small aircraft, and the clouds that look like them, put into real white-hot skies."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ...runtime.arrays import Array, Floats, Labels
from ...runtime.targets import Box
from ..sample import IGNORE, Sample
from .chance import Chance
from .sensor import through_jpeg
from .wisps import lone_clouds
from .world import AIRCRAFT

_NEAR = np.ones((9, 9), np.uint8)


def cut_out(picture: Array, x: float, y: float, w: float, h: float) -> Floats | None:
    """What a real aircraft adds to the sky behind it, from 0 to 1. None unless that sky is calm."""
    patch = picture[max(0, int(y) - 3) : int(y + h) + 4, max(0, int(x) - 3) : int(x + w) + 4].astype(np.float32)
    rim = np.r_[patch[0], patch[-1], patch[:, 0], patch[:, -1]]
    excess = np.maximum(patch - np.percentile(rim, 90), 0)
    return excess / excess.max() if excess.max() > max(60, 4 * np.ptp(rim)) else None


def busy_sky(seed: int, picture: Array, cloudy: Array, cut_outs: Sequence[Floats]) -> Sample:
    """Most aircraft go near clouds and trees, where they are hardest to tell."""
    chance = Chance(seed, 5)
    image, labels, noise = picture.astype(np.float32), np.zeros_like(picture), 0.0
    clouds = np.zeros_like(image)
    if chance(0.2):  # automatic gain stretches an empty sky until it is all noise
        noise, shape = chance.scale(20, 85), picture.shape
        picture = cv2.resize(picture[: len(picture) // 3], shape[::-1])
        white = cv2.GaussianBlur(chance.rng.standard_normal(shape, np.float32), (0, 0), chance.between(0.1, 0.5))
        stripes = np.add.outer(*(chance.rng.normal(0, chance.between(0.1, 0.5), side) for side in shape))
        image = picture + noise * (white / white.std() + stripes).astype(np.float32) + chance.between(0, 30)
    else:
        for _ in range(2):
            clouds += _cloud_scraps(cloudy, chance) * chance.scale(40, 900)
        clouds += (
            lone_clouds(picture.shape, 0.7 * len(picture), chance, widest_px=22) * chance.scale(80, 900) * chance(0.4)
        )
    brightest = cv2.dilate(picture, _NEAR)
    free = (brightest < 215) & (brightest - cv2.erode(picture, _NEAR) < 90) & (cv2.dilate(clouds, _NEAR) < 5)
    places = np.argwhere(free[: int(0.75 * len(picture))])
    busy = cv2.blur(cv2.absdiff(brightest, picture), (31, 31))[tuple(places.T)] + 1.0
    for place in chance.rng.choice(places, chance.count(1, 4), p=busy / busy.sum()) if len(places) else ():
        peak = chance.scale(35, 300) + 1.7 * noise + float(brightest[tuple(place)] - picture[tuple(place)])
        if chance(0.5):
            image += max(peak, 110) * _real_aircraft(chance.one_of(cut_outs), place, labels, chance)
        else:
            image += peak * _speck(place, labels, noise, chance)
    video = np.clip(image + clouds, 0, 255).astype(np.uint8)
    return Sample(through_jpeg(video, chance.count(60, 98)), labels)  # compression hides what was added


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
    tall = chance.scale(1, 2) + noise / 60
    added: Array = np.exp(-((x / (tall * chance.scale(1, 1.6))) ** 2) - (y / tall) ** 2)
    labels[added > 0.3] = AIRCRAFT
    if chance(0.4 if noise else 0.05):
        turn = chance.around(math.pi)
        behind, aside = x * math.cos(turn) + y * math.sin(turn), y * math.cos(turn) - x * math.sin(turn)
        added += chance.between(0.3, 0.7) * (behind > 0) * np.exp(-np.abs(behind) / chance.scale(8, 70) - aside**2)
    return added
