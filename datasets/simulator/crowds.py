"""Real people pasted into real streets: shoulder to shoulder, faint in the sun, and beside floodlights."""

import cv2
import numpy as np

from ...runtime.arrays import Array, Floats, Labels
from ..sample import IGNORE, LAND, Sample
from .backdrops import Backdrops
from .chance import Chance
from .sensor import through_jpeg
from .world import PERSON

_HEIGHT, _WIDTH = 288, 384


def crowded_street(seed: int, backdrops: Backdrops) -> Sample:
    chance = Chance(seed, 10)
    street = chance.one_of(backdrops.aerial)
    top, left = chance.count(0, len(street) - _HEIGHT), chance.count(0, street.shape[1] - _WIDTH)
    image = street[top : top + _HEIGHT, left : left + _WIDTH].astype(np.float32)
    for _ in range(chance.count(1, 5)):
        _add_lamps(image, chance)
    warmth, owners = np.zeros_like(image), np.zeros(image.shape, np.uint8)
    labels, contrast, zoom = np.zeros_like(owners), chance.scale(35, 150), chance.scale(0.6, 1.1)
    for _ in range(chance.count(2, 5)):
        x, y = chance.count(30, _WIDTH - 60), chance.count(30, _HEIGHT - 60)
        for _ in range(chance.one_of((1, 1, 2, 3, 6))):
            shape = cv2.resize(chance.one_of(backdrops.people).astype(np.float32) / 255, None, fx=zoom, fy=zoom)
            _add_person(warmth, owners, labels, shape, x, y)
            x, y = x + round(zoom * chance.one_of((1, 1, -1)) * chance.between(6, 12)), y + round(chance.around(9))
    labels[owners > 1] = 0
    labels[(cv2.blur(image, (9, 9)) > 235) & (labels > 0)] = IGNORE
    picture = through_jpeg(np.clip(image + contrast * warmth, 0, 255).astype(np.uint8), chance.count(70, 95))
    return Sample(picture, labels, np.full_like(labels, LAND))


def _add_person(warmth: Floats, owners: Labels, labels: Labels, shape: Array, x: int, y: int) -> None:
    """Pixels near two people are later made background, which keeps the two apart."""
    window = slice(y, y + len(shape)), slice(x, x + shape.shape[1])
    core = cv2.GaussianBlur(shape, (0, 0), 1.2)
    core = core > 0.6 * core.max()
    if min(x, y) < 0 or labels[window].shape != shape.shape or (owners[window] > 0)[core].mean() > 0.25:
        return
    warmth[window] = np.maximum(warmth[window], shape)
    labels[window][(shape > 0.25) & (labels[window] == 0)] = IGNORE
    labels[window][core] = PERSON
    owners[window] += cv2.dilate(core.view(np.uint8), np.ones((5, 5), np.uint8)) > 0


def _add_lamps(image: Floats, chance: Chance) -> None:
    """A straight row of equal floodlights, some of them cold, or one dark manhole."""
    lamps, count = np.zeros_like(image), chance.one_of((1, 3, 3, 4, 4, 5))
    x, y, turn, size = chance.count(0, _WIDTH), chance.count(0, _HEIGHT), chance.around(1), chance.between(1.5, 3.5)
    for number in range(count):
        middle = round(x + 2.2 * size * number * np.cos(turn)), round(y + 2.2 * size * number * np.sin(turn))
        level = -chance.between(40, 110) if count == 1 or chance(0.15) else chance.between(120, 170)
        cv2.ellipse(lamps, middle, (round(0.8 * size), round(size * 1.4)), 20 * turn, 0, 360, (level,), cv2.FILLED)
    cv2.line(lamps, (x + round(size * count), y + 6), (x + round(size * count), y + 40), (chance.around(35),))
    image += cv2.GaussianBlur(lamps, (0, 0), chance.between(0.6, 1))
