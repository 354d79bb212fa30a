"""From bodies, a camera and weather to temperatures and exact labels."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import find_objects

from ...runtime.arrays import Array, Floats, Labels
from ...runtime.frame import Frame
from ...runtime.targets import Box
from ..sample import IGNORE, LAND, SKY, WATER
from .chance import noise_tiles
from .raster import Layer, draw
from .sea_and_sky import paint_background
from .world import CLASSES, CRAFT_CLASSES, Body, Camera, Weather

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
    scene_map: Labels | None = None

    @property
    def craft_labels(self) -> Labels:
        """Of CRAFT_CLASSES alone, which every bundled model has had. Other targets are ignored."""
        return np.where(self.labels < len(CRAFT_CLASSES), self.labels, np.uint8(IGNORE))


def render(
    bodies: list[Body], camera: Camera, weather: Weather, time_s: float = 0.0, tiles: Floats | None = None
) -> tuple[Floats, Labels, tuple[SceneObject, ...]]:
    """Apparent temperatures at the lens."""
    kelvin, seen = render_view(bodies, camera, weather, time_s, tiles)
    return kelvin, *label(bodies, seen)


def render_view(
    bodies: list[Body], camera: Camera, weather: Weather, time_s: float = 0.0, tiles: Floats | None = None
) -> tuple[Floats, Array]:
    """The temperatures, and the number, from 1, of the body that each pixel sees."""
    tiles = noise_tiles() if tiles is None else tiles
    direct, mirrored = draw(bodies, camera, weather, tiles)
    background = sea_and_sky(bodies, camera, weather, time_s, mirrored, tiles)
    return direct.kelvin + (1 - direct.cover) * background, direct.body


def sea_and_sky(
    bodies: list[Body], camera: Camera, weather: Weather, time_s: float, mirrored: Layer, tiles: Floats
) -> Floats:
    wakes = [
        (*body.position[:2], math.cos(body.yaw), math.sin(body.yaw), body.length_m, body.wake_k)
        for body in bodies
        if body.wake_k
    ]
    return paint_background(
        camera.rays(), float(camera.height_m), float(camera.focal_px), weather, float(time_s),
        np.array(wakes, float).reshape(-1, 6), mirrored.kelvin, mirrored.cover, tiles,
    )  # fmt: skip


def surfaces(bodies: list[Body], camera: Camera, seen: Array) -> Labels:
    """The scene map. Behind a target that is above the sea's rows, or near a shore, there may be land too."""
    across, down, middle = camera.rays()[2]
    rise = np.add.outer(down * (np.arange(len(seen)) + 0.5) + middle, across * (np.arange(seen.shape[1]) + 0.5))
    scene_map = np.where(rise > 0, np.uint8(SKY), np.uint8(WATER))
    land = np.array([False, *(not body.label for body in bodies)])[seen]
    scene_map[land] = LAND
    scene_map[(seen > 0) & land.any(1, keepdims=True)] |= LAND
    return scene_map


def label(bodies: list[Body], seen: Array) -> tuple[Labels, tuple[SceneObject, ...]]:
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
