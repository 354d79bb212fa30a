"""From bodies, a camera and weather to temperatures and exact labels."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import find_objects

from ...runtime.arrays import Array, Floats, Labels
from ...runtime.frame import Frame
from ...runtime.targets import Box
from ..sample import IGNORE
from .chance import noise_tiles
from .raster import draw
from .sea_and_sky import paint_background
from .world import CLASSES, Body, Camera, Weather

_FEWEST_PIXELS = 3  # less of a target than this is neither target nor background


@dataclass(frozen=True)
class SceneObject:
    class_name: str
    kind: str
    box: Box


@dataclass(frozen=True)
class Scene:
    frame: Frame
    labels: Labels
    objects: tuple[SceneObject, ...]


def render(
    bodies: list[Body],
    camera: Camera,
    weather: Weather,
    time_s: float = 0.0,
    backdrop_k: Floats | None = None,
    tiles: Floats | None = None,
) -> tuple[Floats, Labels, tuple[SceneObject, ...]]:
    """Apparent temperatures at the lens. Where `backdrop_k` is not NaN, it replaces the sea and sky."""
    tiles = noise_tiles() if tiles is None else tiles
    direct, mirrored = draw(bodies, camera, weather, tiles)
    wakes = [
        (*body.position[:2], math.cos(body.yaw), math.sin(body.yaw), body.length_m, body.wake_k)
        for body in bodies
        if body.wake_k
    ]
    background = paint_background(
        camera.rays(), float(camera.height_m), float(camera.focal_px), weather, float(time_s),
        np.array(wakes, float).reshape(-1, 6), mirrored.kelvin, mirrored.cover, tiles,
    )  # fmt: skip
    if backdrop_k is not None:
        background = np.where(np.isnan(backdrop_k), background, backdrop_k)
    return direct.kelvin + (1 - direct.cover) * background, *_label(bodies, direct.body)


def _label(bodies: list[Body], seen: Array) -> tuple[Labels, tuple[SceneObject, ...]]:
    labels, objects = np.zeros(seen.shape, np.uint8), []
    for number, (body, window) in enumerate(zip(bodies, find_objects(seen, len(bodies)), strict=False), 1):
        if not body.label or window is None:
            continue
        own = seen[window] == number
        visible = own.sum() >= _FEWEST_PIXELS
        labels[window][own] = body.label if visible else IGNORE
        if visible:
            box = Box(window[1].start, window[0].start, own.shape[1], own.shape[0])
            objects.append(SceneObject(CLASSES[body.label], body.kind, box))
    return labels, tuple(objects)
