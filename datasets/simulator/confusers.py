"""What is most often taken for a target: houses on a faint hillside, whitecaps and lone clouds. Each adds in place."""

import cv2
import numpy as np

from ...runtime.arrays import Floats, Labels
from ..sample import LAND, SKY, WATER
from .backdrops import Backdrops, noise_field, texture
from .chance import SMOOTH, Chance
from .wisps import lone_clouds


def add_hillside(
    kelvin: Floats, scene_map: Labels, waterline: float, backdrops: Backdrops, noise_k: float, chance: Chance
) -> None:
    """It has little more texture than the sensor's noise, and often fills the picture above the water."""
    shape = height, width = round(waterline), kelvin.shape[1]
    rough_k = noise_k * chance.scale(0.6, 8)
    slopes = noise_field((height, 3 * width), chance, chance.scale(1, 5), chance.scale(0.5, 2.5))
    lean = np.array([[1, chance.around(1.5), -width], [0, 1, 0]])
    hill = cv2.warpAffine(slopes, lean, (width, height), borderMode=cv2.BORDER_REFLECT) * chance.between(0.3, 1)
    hill += texture(chance.one_of(backdrops.land), shape, chance, 0.5, chance.scale(0.4, 1)) * chance.between(0, 0.8)
    hill += noise_field(shape, chance, chance.scale(0.4, 1), chance.scale(0.25, 0.6), SMOOTH) * chance.between(
        0.15, 0.7
    )
    rows = np.arange(height, dtype=np.float32)[:, None]
    hill += chance.around(2.5) * np.exp((rows - height) / chance.scale(2, 25))  # the bank
    for _ in range(chance.count(0, 9)):
        house = np.zeros(shape, np.float32)
        middle = chance.count(0, width), height - round(chance.scale(10, max(11, 0.8 * height)))
        cv2.ellipse(house, middle, (chance.count(0, 4), chance.count(0, 2)), 0, 0, 360, (chance.scale(3, 20),), -1)
        hill += house
    hill = (
        rough_k * hill
        + float(kelvin[height : height + 12].mean())
        + noise_k * chance.scale(1, 25) * chance.one_of((1, 1, 1, -0.5))
    )
    hill += noise_k * chance.between(-5, 12) * (1 - rows / height)
    ridge = height * (chance.between(-0.9, 0.7) + chance.around(0.5) * np.linspace(-1, 1, width))
    ridge = np.minimum(ridge + chance.scale(1, 12) * noise_field((1, width), chance, 6, 1)[0], height - 14)
    kelvin[:height] += np.clip((rows - ridge) / chance.scale(1, 10), 0, 1) * (hill - kelvin[:height])
    scene_map[:height][rows > ridge] = LAND


def add_whitecaps(kelvin: Floats, scene_map: Labels, noise_k: float, chance: Chance) -> None:
    """Scores of short streaks, a few of them much brighter than the rest."""
    water = scene_map == WATER
    if water.mean() < 0.2 or chance(0.5):
        return
    streaks, longest_px = np.zeros_like(kelvin), chance.scale(3, 14)
    for _ in range(round(chance.scale(40, 900))):
        x, y, reach = chance.count(0, kelvin.shape[1]), chance.count(0, len(kelvin)), chance.scale(1, longest_px)
        brightness = chance.rng.lognormal(0, 0.55)
        cv2.line(streaks, (x, y), (x + round(reach), y + round(chance.around(0.8))), (brightness,), 1 + chance(0.08))
    clutter_k = float(np.abs(np.diff(kelvin, axis=0))[water[1:]].mean()) + noise_k
    kelvin += streaks * water * clutter_k * chance.scale(2.5, 9)


def add_lone_clouds(kelvin: Floats, scene_map: Labels, noise_k: float, chance: Chance) -> None:
    sky = scene_map == SKY
    if sky.mean() > 0.2 and chance(0.6):
        clouds = cv2.GaussianBlur(lone_clouds(kelvin.shape, 0.7 * sky.sum(0).max(), chance, 24), (0, 0), 0.8)
        kelvin += clouds * sky * noise_k * chance.scale(10, 150) * chance.one_of((1, 1, -1))
