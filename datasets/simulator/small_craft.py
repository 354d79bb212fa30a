"""Small boats, buoys, birds and swimmers side by side and equally warm, so that only their shapes tell them apart."""

from ..sample import Sample
from .afloat import random_afloat
from .chance import Chance
from .rendering import label, render_view, surfaces
from .scenes import launch
from .sensor import Sensor
from .vessels import random_vessel
from .world import PERSON, Camera, Weather

_SIZE_WH = (320, 256)


def small_craft(seed: int) -> Sample:
    chance, (width, height) = Chance(seed, 11), _SIZE_WH
    weather = Weather.random(chance)._replace(visibility_m=1e9)
    if chance(0.5):
        weather = weather._replace(wave_slope=chance.scale(0.002, 0.02), foam_level=9.0, mirror=0.3 * weather.mirror)
    focal_px = width * chance.scale(1.5, 30)
    depression = min(height / focal_px * chance.scale(0.4, 8), 1.4)
    camera = Camera(_SIZE_WH, focal_px, chance.scale(3, 60), depression)
    bodies, afloat = [], chance(0.7)
    for cell in chance.rng.permutation(15)[: chance.count(2, 9)].tolist():
        row, column = divmod(cell, 5)
        x, y = (column + 0.5 + chance.around(0.3)) * width / 5, (0.3 + 0.25 * row + chance.around(0.08)) * height
        right, away, up = camera.sight(x, y).tolist()
        if afloat and chance(0.65):
            body, length_px = random_afloat(chance, weather), chance.scale(6, 30)
        else:
            body, length_px = random_vessel(chance, weather, worn=chance(0.5)), chance.scale(8, 32)
            launch(body, chance, (0, 0, 0))
        if body.label != PERSON and chance(0.6):
            warmth_k = chance.scale(2, 20 if body.hull_k is not None else 8)
            body.temperature_k += warmth_k
            body.hull_k = None if body.hull_k is None else body.hull_k + warmth_k
        range_m = camera.height_m / -up
        body.enlarge(length_px * range_m / focal_px / body.length_m)
        body.position = (right * range_m, away * range_m, 0.0)
        bodies.append(body)
    kelvin, seen = render_view(bodies, camera, weather)
    counts = Sensor.random(chance, _SIZE_WH).counts(kelvin, chance)
    return Sample(counts, label(bodies, seen)[0], surfaces(bodies, camera, seen))
