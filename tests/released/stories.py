"""Short recordings for the replay test, drawn with NumPy alone so that they never change."""

import numpy as np

from thermwatch.runtime import Frame
from thermwatch.runtime.frame import LinearScale

FPS = 5


def _frames(draw, seconds):
    noise = np.random.RandomState(0)
    for index in range(seconds * FPS):
        celsius = 12 + np.linspace(-0.5, 0.5, 120)[:, None] + noise.normal(0, 0.04, (120, 240))
        draw(celsius, index / FPS)
        yield Frame(np.rint(100 * (celsius + 273.15)).astype(np.uint16), index / FPS, index, LinearScale(0.01))


def _ship(celsius, x):
    for row in range(9):  # a raked bow
        celsius[61 + row, x : x + 110 - row] += 9
    celsius[53:61, x + 10 : x + 28] += 9


def hot_zone_comes_and_goes():
    def draw(celsius, time_s):
        _ship(celsius, x := 30 + int(time_s))
        celsius[61:70, x + 55 : x + 67] += 12 * (3 <= time_s < 8)

    return _frames(draw, 18)


def cold_zone_and_the_ship_vanishes():
    def draw(celsius, time_s):
        if time_s < 7:
            _ship(celsius, 60)
            celsius[61:70, 110:122] -= 6 * (time_s >= 2)

    return _frames(draw, 15)


def fire_on_the_water():
    def draw(celsius, time_s):
        celsius[80:94, 150:166] += 280 * (1 <= time_s < 5)

    return _frames(draw, 13)


def two_boats_pass():
    def draw(celsius, time_s):
        celsius[40:46, int(20 + 12 * time_s) :][:, :18] += 8
        celsius[90:98, int(190 - 9 * time_s) :][:, :24] += 8 * (time_s >= 2)

    return _frames(draw, 8)


STORIES = hot_zone_comes_and_goes, cold_zone_and_the_ship_vanishes, fire_on_the_water, two_boats_pass
