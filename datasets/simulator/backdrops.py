"""Backgrounds pieced together from real pictures of water, sky and land."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...common.errors import InputError
from ...runtime.arrays import Array, Floats
from ...runtime.capture import list_images, read_image
from .chance import FRACTAL, SMOOTH, Chance, noise_tiles


class Backdrops(NamedTuple):
    """White-hot pictures with no target in them, each kind from the subfolder of its name."""

    water: Sequence[Array]
    sky: Sequence[Array]
    land: Sequence[Array]  # seen from the ground
    aerial: Sequence[Array]  # land, seen from the air
    people: Sequence[Array]  # what one person adds to the ground behind

    @classmethod
    def read(cls, folder: Path) -> "Backdrops":
        files = {kind: list_images(folder / kind) if (folder / kind).is_dir() else [] for kind in cls._fields}
        if empty := [kind for kind, paths in files.items() if not paths]:
            raise InputError(f"{folder / empty[0]} holds no pictures. Backdrops need: {', '.join(files)}.")
        return cls(*([read_image(path).counts for path in paths] for paths in files.values()))


def texture(picture: Array, shape: tuple[int, ...], chance: Chance, zoom: float, squash: float = 1.0) -> Floats:
    """A part of the picture, mirrored where it runs out, with a mean of 0 and a deviation of about 1."""
    height, width = shape
    zoom = max(zoom, 0.7 * width / picture.shape[1])  # mirrored again and again, it would be a kaleidoscope
    squash = max(squash, min(1, 0.6 * height / zoom / len(picture)))
    tall, wide = min(len(picture), int(height / zoom / squash) + 2), min(picture.shape[1], int(width / zoom) + 2)
    top, left = chance.count(0, len(picture) - tall), chance.count(0, picture.shape[1] - wide)
    size_wh = max(2, round(wide * zoom)), max(2, round(tall * zoom * squash))
    part = picture[top : top + tall, left : left + wide].astype(np.float32)
    part = np.asarray(cv2.resize(part, size_wh, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR))
    mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(part))
    part = (part[:, :: chance.one_of((1, -1))] - mean) / (deviation + 1)
    below, beside = max(0, height - len(part)), max(0, width - part.shape[1])
    before = chance.count(0, beside)
    whole = cv2.copyMakeBorder(part, 0, below, before, beside - before, cv2.BORDER_REFLECT)
    return np.asarray(whole[:height, :width], np.float32)


def noise_field(
    shape: tuple[int, ...], chance: Chance, across_px: float, down_px: float, kind: int = FRACTAL
) -> Floats:
    """Of about unit variance; a cell of the noise tile is so many pixels wide and tall."""
    warp = np.array([[1 / across_px, 0, chance.between(0, 256)], [0, 1 / down_px, chance.between(0, 256)]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(noise_tiles()[kind], warp, shape[::-1], flags=flags, borderMode=cv2.BORDER_WRAP))


def ripples(shape: tuple[int, ...], horizon_row: float, chance: Chance) -> Floats:
    """Streaks and wavelets that grow towards the camera, with bright crests at times."""
    rows, columns = np.indices(shape, np.float32)
    nearness = 1 + np.abs(rows - horizon_row) / chance.scale(50, 1500)
    tall = chance.scale(0.11, 0.8)
    u = (columns - shape[1] / 2) / (tall * chance.scale(1.6, 12) * nearness) + chance.between(0, 256)
    v = np.abs(rows - horizon_row) / (tall * np.sqrt(nearness)) + chance.between(0, 256)
    fine, broad = (
        cv2.remap(noise_tiles()[k], u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP) for k in (SMOOTH, FRACTAL)
    )
    waves = chance.between(0.2, 1) * fine + chance.between(0.3, 1) * broad
    if chance(0.4):
        waves += chance.scale(0.2, 1.2) * np.maximum(waves, 0) ** 2 * chance.one_of((1, 1, -1))
    return np.asarray(waves / (waves.std() + 1e-6), np.float32)


def skyline(width: int, tallest_px: float, chance: Chance) -> Floats:
    """The land's height in each column: hills, trees or a town, right across or as headlands and islets."""
    outline = noise_field((1, width), chance, chance.scale(1.5, 14), 1)[0]
    heights = np.clip(0.7 + 0.25 * outline, 0.1, None) * tallest_px
    heights += chance.scale(0.1, 2.5) * noise_field((1, width), chance, chance.scale(0.3, 1.5), 1, SMOOTH)[0]
    for _ in range(chance.count(3, 40) if chance(0.3) else 0):
        left = chance.count(0, width - 1)
        heights[left : left + chance.count(3, 25)] = tallest_px * chance.between(0.5, 1.3) + chance.scale(1, 25)
    if chance(0.35):
        extent = np.zeros(width)
        for _ in range(chance.count(1, 3)):
            half = max(chance.scale(22, 0.6 * width), 1.3 * tallest_px)
            offset = np.abs(np.arange(width) - chance.between(-0.1, 1.1) * width) / half
            extent = np.maximum(extent, 1 - np.minimum(offset, 1) ** chance.scale(1.2, 4))
        heights *= extent
    return np.asarray(heights, np.float32)


def land_texture(shape: tuple[int, ...], backdrops: Backdrops, chance: Chance, from_above: bool) -> Floats:
    """Fields, woods and streets from near or far, with the hot spots of houses and cars."""
    pictures = backdrops.aerial if chance(0.85 if from_above else 0.45) else backdrops.land
    picture = chance.one_of(pictures)
    if chance(0.45):  # a whole district, as a patchwork
        patches = [
            cv2.resize(chance.one_of(pictures)[::2, ::2], (160, 128), interpolation=cv2.INTER_AREA) for _ in range(16)
        ]
        picture = np.block([[patch - np.float32(patch.mean()) for patch in patches[row::4]] for row in range(4)])
    land = texture(picture, shape, chance, chance.scale(0.35, 1.1), chance.scale(0.6 if from_above else 0.35, 1))
    if chance(0.5):
        land = land - chance.between(0.4, 1) * cv2.blur(land, (25, 25))
        land = land / (land.std() + 0.05) * np.exp(0.35 * noise_field(shape, chance, 5, 2))
        land += chance.between(0, 1.2) * noise_field(shape, chance, chance.scale(2, 8), chance.scale(1, 4))
    for _ in range(round(chance.scale(3, 120)) if chance(0.5) else 0):
        x, y, size = chance.count(0, shape[1]), chance.count(0, shape[0]), chance.scale(1, 6)
        land[y : y + round(size), x : x + round(size * chance.scale(0.8, 3.5))] += chance.scale(1, 7)
    return np.asarray(land, np.float32)
