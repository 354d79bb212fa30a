"""Small clouds, which look more like a distant aircraft than anything else in the sky does."""

import cv2
import numpy as np

from ...runtime.arrays import Floats
from .chance import FRACTAL, SMOOTH, Chance, noise_tiles


def lone_clouds(shape: tuple[int, ...], lowest_row: float, chance: Chance, widest_px: float = 36) -> Floats:
    """Their opacity. Each is lumpy above and flat below, and thins out to the sides."""
    opacity = np.zeros(shape, np.float32)
    for _ in range(chance.count(1, 7)):
        wide = chance.scale(4, widest_px)
        tall = max(1.2, wide / chance.between(1.8, 6))
        row, column = int(lowest_row * chance.between(0, 1) ** 0.6), chance.count(0, shape[1] - 1)
        part = opacity[
            max(0, row - int(3 * tall)) : row + int(2 * tall), max(0, column - int(2 * wide)) : column + int(2 * wide)
        ]
        y, x = np.indices(part.shape) - np.array([min(row, int(3 * tall)), min(column, int(2 * wide))])[:, None, None]
        v, u = ((steps + chance.count(0, 255)).astype(int) % 256 for steps in (4 * y / tall, 7 * x / wide))
        lumps = 0.2 * noise_tiles()[SMOOTH, v, u] + 0.15 * noise_tiles()[FRACTAL, v, u]
        lean = 1 + chance.around(0.6) * np.sign(x)
        density = np.exp(-((x / wide * lean) ** 2) - (y / tall * np.where(y > 0, 2, 1)) ** 2) * (1 + 1.5 * lumps)
        part += chance.scale(0.15, 1) * np.clip((density - 0.25) / chance.scale(0.3, 1), 0, 1)
    return opacity


def cloud_field(shape: tuple[int, ...], horizon_row: float, chance: Chance) -> Floats:
    """The brightness, from 0 to 1, of a layer of cumulus. Towards the horizon they shrink, flatten and crowd."""
    rows, columns = np.indices(shape, np.float32)
    above = np.abs(horizon_row - rows)
    nearness = 1 + above / chance.scale(25, 200)
    tall = chance.scale(0.35, 1.2)
    u = (columns - shape[1] / 2) / (tall * chance.between(2, 6) * np.sqrt(nearness)) + chance.between(0, 256)
    v = above / (tall * np.sqrt(nearness)) + chance.between(0, 256)

    def noise(kind: int, across: Floats, down: Floats) -> Floats:
        return np.asarray(cv2.remap(noise_tiles()[kind], across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP))

    density = noise(FRACTAL, u, v) + chance.between(0.2, 0.7) * noise(SMOOTH, u, v)
    density += chance.between(0.05, 0.3) * noise(FRACTAL, 0.7 * rows, 0.7 * columns)
    density -= chance.between(-0.6, 1.2) + chance.between(0.8, 2.2) * (1 - np.exp(-above / chance.scale(12, 80)))
    opacity = 1 - np.exp(-np.maximum(density, 0) / chance.scale(0.1, 0.8))
    shade = np.exp(0.35 * noise(FRACTAL, 0.4 * v, 0.4 * u) - 0.5).clip(0, 1)
    return np.asarray(cv2.GaussianBlur(opacity * shade, (0, 0), chance.between(0.4, 0.9)))
