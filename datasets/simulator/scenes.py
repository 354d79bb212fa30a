"""Composing unrelated scenes: a viewpoint, targets of every size, and clutter."""

import math

from ...runtime.arrays import Array
from ...runtime.frame import Frame
from .afloat import random_afloat
from .aircraft import random_aircraft
from .chance import Chance, tiles_with_grain_of
from .clutter import own_rail, random_bridge, random_mark, random_shore
from .rendering import Scene, label, render_view, surfaces
from .sensor import SCALE, Sensor, as_video
from .vessels import random_vessel
from .wisps import lone_clouds
from .world import Body, Camera, Point, Weather

FIRST_TRAINING_SEED = 1_000_000  # lower seeds are kept for measuring


def simulate_scene(
    seed: int,
    size_wh: tuple[int, int] = (640, 512),
    *,
    video: bool = False,
    texture: Array | None = None,
    afloat: bool = False,
) -> Scene:
    """One still: radiometric counts or, with `video`, 8 bits after automatic gain and compression.

    `texture` is a real picture that lends its grain to ships and land alike. `afloat` adds swimmers, birds, buoys
    and rafts.
    """
    chance = Chance(seed)
    weather = Weather.random(chance)._replace(slick_k=chance.scale(0.03, 0.7) * chance(0.6))
    if chance(0.4):  # rivers and harbours
        weather = weather._replace(wave_slope=chance.scale(0.002, 0.02), foam_level=9.0)
    camera, bodies = (_sky_view if chance(0.2) else _sea_view)(chance, weather, size_wh)
    if chance(0.1):
        bodies.append(own_rail(chance, weather, camera))
    for _ in range(chance.count(1, 6) if afloat else 0):
        _add_afloat(bodies, chance, weather, camera)
    tiles = None if texture is None else tiles_with_grain_of(texture, Chance(seed, 6))
    kelvin, seen = render_view(bodies, camera, weather, tiles=tiles)
    (labels, objects), scene_map = label(bodies, seen), surfaces(bodies, camera, seen)
    if (horizon := _horizon_row(camera)) > 30 and chance(0.25):
        kelvin += lone_clouds(kelvin.shape, horizon - 20, chance) * chance.scale(1, 12) * (labels == 0)
    counts = Sensor.random(chance, size_wh).counts(kelvin, chance)
    if not video:
        return Scene(Frame(counts, radiometry=SCALE, still=True), labels, objects, scene_map)
    counts, hidden = as_video(counts, chance)
    labels[hidden] = 0
    shown = tuple(thing for thing in objects if labels[thing.box.slices].any())
    return Scene(Frame(counts, still=True), labels, shown, scene_map)


def _sea_view(chance: Chance, weather: Weather, size_wh: tuple[int, int]) -> tuple[Camera, list[Body]]:
    """The camera is placed to suit a first vessel, which makes every apparent size equally likely."""
    width, height = size_wh
    focal_px, first = width * chance.scale(0.9, 9), random_vessel(chance, weather, worn=True)
    length_px = chance.scale(6, 1.8 * width) if chance(0.5) else chance.scale(0.12 * width, width)
    range_m = max(focal_px * first.length_m / length_px, 0.7 * first.length_m)
    if chance(0.22) and range_m < 6000:
        depression = chance.scale(0.1, math.pi / 2)
    else:
        depression = math.asin(min(chance.scale(1.5, 35) / range_m, 0.5))
    aim = math.atan(chance.between(-0.25, 0.42) * height / focal_px)
    camera = Camera(size_wh, focal_px, range_m * math.sin(depression), depression - aim, chance.around(0.4) ** 3)
    ahead_m = range_m * math.cos(depression)
    launch(first, chance, (chance.around(0.42) * width * range_m / focal_px, ahead_m, 0))
    bodies = [first] if chance(0.85) else []

    shore_m = math.inf
    if chance(0.65):
        shore_m = ahead_m + first.length_m * 0.6 + range_m * chance.scale(0.01, 0.2 if depression > 0.1 else 3)
        bodies.append(random_shore(chance, weather, camera, shore_m))
    if chance(0.08):
        bodies.append(random_bridge(chance, weather, camera, ahead_m + range_m * chance.between(0.3, 1)))
    for _ in range(chance.one_of((0, 0, 1, 2, 3, 6))):
        add_vessel(bodies, chance, weather, camera, shore_m)
    for _ in range(chance.one_of((0, 0, 0, 1, 3))):
        position, pixel_m = _on_the_sea(chance, camera)
        if position[1] < shore_m:
            bodies.append(random_mark(chance, weather, position, pixel_m))
    if chance(0.2):
        add_aircraft(bodies, chance, weather, camera)
    return camera, bodies


def _sky_view(chance: Chance, weather: Weather, size_wh: tuple[int, int]) -> tuple[Camera, list[Body]]:
    focal_px = size_wh[0] * chance.scale(1, 9)
    elevation = math.atan(size_wh[1] / focal_px * chance.scale(0.1, 1.5))
    camera = Camera(size_wh, focal_px, chance.scale(1.5, 30), -elevation, chance.around(0.4) ** 3)
    bodies = [random_shore(chance, weather, camera, chance.scale(60, 3000))] if chance(0.6) else []
    for _ in range(chance.count(1, 4)):
        add_aircraft(bodies, chance, weather, camera)
    for _ in range(chance.count(0, 3)):
        add_aircraft(bodies, chance, weather, camera, distant=True)
    return camera, bodies


def launch(vessel: Body, chance: Chance, position: Point) -> None:
    vessel.position, vessel.roll = position, chance.around(0.04)
    vessel.yaw = chance.around(math.pi) if chance(0.6) else chance.one_of((0, math.pi)) + chance.around(0.4)
    vessel.weathering_k = chance.scale(0.2, 1.8)
    if chance(0.4):  # gelcoat and fresh paint show no blotches
        vessel.weathering_k, vessel.grain_k = chance.scale(0.02, 0.3), vessel.grain_k * chance.between(0, 0.2)
    if vessel.hull_k is not None and chance(0.5):  # paint, sun and frost set hulls far apart, colder than the sea too
        shift_k = chance.between(-5, 7)
        vessel.hull_k = vessel.hull_k + shift_k
        vessel.temperature_k += shift_k * chance.between(0.3, 1)
    if vessel.hull_k is not None and chance(0.3):  # a hot or cold zone is still part of the ship
        start = chance.count(0, 90)
        vessel.hull_k[start : start + chance.count(5, 20)] += chance.one_of((-0.4, 1)) * chance.scale(5, 50)


def add_vessel(bodies: list[Body], chance: Chance, weather: Weather, camera: Camera, shore_m: float = math.inf) -> None:
    """Add one where it fits on open water, if a few tries find such a place."""
    vessel = random_vessel(chance, weather, worn=True)
    for _ in range(6):
        position, pixel_m = _on_the_sea(chance, camera)
        clear = all(
            math.dist(position, other.position) > (vessel.length_m + other.length_m) / 2
            for other in bodies
            if other.label
        )
        if (
            clear
            and 5 < vessel.length_m / pixel_m < 0.6 * camera.size_wh[0]
            and position[1] + vessel.length_m / 2 < shore_m
        ):
            launch(vessel, chance, position)
            bodies.append(vessel)
            return


def add_aircraft(bodies: list[Body], chance: Chance, weather: Weather, camera: Camera, distant: bool = False) -> None:
    width, height = camera.size_wh
    aircraft = random_aircraft(chance, weather)
    length_px = chance.scale(4, 30) if chance(0.45) else chance.scale(20, 0.6 * width)
    if distant:  # at such ranges only the warm ones show
        length_px, aircraft.temperature_k = chance.scale(5, 11), aircraft.temperature_k + chance.scale(3, 25)
    range_m = camera.focal_px * aircraft.length_m / length_px
    x, y, z = (range_m * camera.sight(chance.between(0, width), chance.between(0, 0.8 * height))).tolist()
    if z + camera.height_m > aircraft.length_m and range_m < 2 * weather.visibility_m:
        aircraft.position = (x, y, z + camera.height_m)
        bodies.append(aircraft)


def _add_afloat(bodies: list[Body], chance: Chance, weather: Weather, camera: Camera) -> None:
    thing = random_afloat(chance, weather)
    thing.position, pixel_m = _on_the_sea(chance, camera, nearest_px=20)
    thing.enlarge(pixel_m * chance.scale(5, 36) / thing.length_m)
    if thing.length_m < 2 * camera.height_m:
        bodies.append(thing)


def _horizon_row(camera: Camera) -> float:
    height = camera.size_wh[1]
    return min(max(height / 2 - camera.focal_px * math.tan(min(camera.depression, 1.5)), 0), height - 2)


def _on_the_sea(chance: Chance, camera: Camera, nearest_px: float = 0.3) -> tuple[Point, float]:
    """A place in view, often near the horizon, and the width of a pixel there."""
    width, height = camera.size_wh
    horizon = _horizon_row(camera)
    row = horizon + (chance.scale(nearest_px, height - horizon) if horizon else chance.between(0, height))
    x, y, z = camera.sight(chance.between(0, width), row).tolist()
    range_m = camera.height_m / max(-z, camera.height_m / 12e3)
    return (x * range_m, y * range_m, 0.0), range_m / camera.focal_px
