"""Breaking waves and glitter from a low deck. Half of the scenes have boats among them."""

from ..sample import Sample
from .chance import Chance
from .rendering import label, render_view, surfaces
from .scenes import add_vessel
from .sensor import Sensor
from .world import Body, Camera, Weather

_SIZE_WH = (320, 256)


def rough_sea(seed: int) -> Sample:
    chance, (width, height) = Chance(seed, 12), _SIZE_WH
    weather = Weather.random(chance)._replace(
        wave_slope=chance.between(0.05, 0.15),
        foam_level=chance.between(0.6, 2.2),
        foam_k=chance.between(1, 4),
        glint_level=chance.between(1.6, 3) if chance(0.35) else 9.0,
    )
    focal_px = width * chance.scale(1.2, 6)
    camera = Camera(
        _SIZE_WH, focal_px, chance.scale(2, 25), height / focal_px * chance.between(-0.3, 0.7), chance.around(0.15)
    )
    bodies: list[Body] = []
    for _ in range(chance.count(1, 4) * chance(0.5)):
        add_vessel(bodies, chance, weather, camera)
    kelvin, seen = render_view(bodies, camera, weather)
    counts = Sensor.random(chance, _SIZE_WH).counts(kelvin, chance)
    return Sample(counts, label(bodies, seen)[0], surfaces(bodies, camera, seen))
