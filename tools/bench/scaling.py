"""How the time from frame to alerts grows with the pixels and with the targets, on one thread."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...datasets.simulator.chance import Chance
from ...datasets.simulator.rendering import Scene, render
from ...datasets.simulator.sensor import SCALE, Sensor
from ...datasets.simulator.vessels import random_vessel
from ...datasets.simulator.world import Camera, Weather
from ...runtime import Frame, Pipeline

_SIZES_WH = ((160, 120), (320, 256), (640, 512), (1280, 1024))
_FPS, _WARM_UP_FRAMES = 10, 5
_SMALL_PX, _SHIP_PX = 12, 56


def run(model: Path | None = None, frames: int = 40) -> None:
    print(f"{f'Four boats of {_SMALL_PX} px':24}{'reported':>9}{'ms':>8}{'ns a pixel':>12}")
    for width, height in _SIZES_WH:
        found, total_ms, _ = _watch(fleet((width, height), 4, _SMALL_PX), model, frames)
        print(f"{f'{width}x{height}':24}{found:9}{total_ms:8.1f}{1e6 * total_ms / (width * height):12.0f}")
    print(f"\n{f'Ships of {_SHIP_PX} px, 640x512':24}{'reported':>9}{'ms':>8}{'without the network':>21}")
    for count in (0, 1, 5, 10, 25, 50):
        found, total_ms, network_ms = _watch(fleet((640, 512), count, _SHIP_PX), model, frames)
        print(f"{count:<24}{found:9}{total_ms:8.1f}{total_ms - network_ms:21.2f}")


def fleet(size_wh: tuple[int, int], count: int, length_px: float) -> Scene:
    """Copies of one warm vessel in rows, side-on, seen through a long lens so that all are about one size."""
    chance, (width, height), columns = Chance(0), size_wh, int(np.ceil(np.sqrt(count)))
    weather = Weather.random(chance)._replace(wave_slope=0.01, mirror=0.0)
    ship = random_vessel(chance, weather, "workboat")
    ship = replace(ship, wake_k=0.0, temperature_k=ship.temperature_k + 5, hull_k=np.asarray(ship.hull_k) + 5)
    focal_px, depression = 40 * height, 0.1
    camera = Camera(size_wh, focal_px, depression * focal_px * ship.length_m / length_px, depression)
    bodies = []
    for number in range(count):
        row, column = divmod(number, columns)
        x, y, z = camera.sight((column + 0.5) * width / columns, (row + 0.7) * height / columns).tolist()
        bodies.append(replace(ship, position=(x * camera.height_m / -z, y * camera.height_m / -z, 0.0)))
    kelvin, labels, objects = render(bodies, camera, weather._replace(visibility_m=1e7))
    return Scene(Frame(Sensor.random(chance, size_wh).counts(kelvin, chance), radiometry=SCALE), labels, objects)


def _watch(scene: Scene, model: Path | None, frames: int) -> tuple[int, float, float]:
    """The targets reported on a vessel, the mean ms a frame, and the network's part of that."""
    times_ms = []
    with Pipeline(model=model, threads=1) as pipeline:
        for index in range(_WARM_UP_FRAMES + frames):
            started_s = time.perf_counter()
            result = pipeline.process(replace(scene.frame, time_s=index / _FPS, index=index))
            times_ms.append((1000 * (time.perf_counter() - started_s), result.stage_ms["network"]))
    total_ms, network_ms = np.mean(times_ms[_WARM_UP_FRAMES:], axis=0)
    return sum(bool(scene.labels[target.box.slices].any()) for target in result.targets), total_ms, network_ms
