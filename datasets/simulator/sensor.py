"""From the scene's temperatures to what a camera delivers: 16-bit counts, or 8-bit video after automatic gain."""

import string
from dataclasses import dataclass

import cv2
import numpy as np

from ...runtime.arrays import Array, Floats
from ...runtime.frame import LinearScale
from .chance import Chance

SCALE = LinearScale(kelvin_per_count=0.01)


@dataclass(frozen=True)
class Sensor:
    blur_px: float
    noise_k: float
    pattern_k: Floats  # non-uniformity: shading, columns and rows
    dead: Array  # flat indices

    @classmethod
    def random(cls, chance: Chance, size_wh: tuple[int, int]) -> "Sensor":
        width, height = size_wh
        noise_k = chance.scale(0.015, 0.12)
        shading_k, stripes_k = chance.around(0.5), noise_k * chance.scale(0.05, 0.9)
        columns = shading_k * np.linspace(-1, 1, width) ** 2 + stripes_k * chance.rng.standard_normal(width)
        rows = shading_k * np.linspace(-1, 1, height) ** 2 + stripes_k / 3 * chance.rng.standard_normal(height)
        dead = chance.rng.integers(0, width * height, chance.count(1, 8) if chance(0.2) else 0)
        return cls(chance.scale(0.45, 1.3), noise_k, np.add.outer(rows, columns, dtype=np.float32), dead)

    def counts(self, kelvin: Floats, chance: Chance) -> Array:
        seen = cv2.GaussianBlur(kelvin, (0, 0), self.blur_px) + self.pattern_k
        seen += self.noise_k * chance.rng.standard_normal(kelvin.shape, np.float32)
        counts: Array = np.clip(seen / SCALE.kelvin_per_count + 0.5, 0, 65535).astype(np.uint16)
        counts.flat[self.dead] = 65535 * (self.dead % 2)
        return counts


def as_video(counts: Array, chance: Chance) -> tuple[Array, Array]:
    """An 8-bit picture as some camera and recorder would make it, and the pixels that its black bars hide."""
    image = counts.astype(np.float32)
    height, width = image.shape
    sample = np.sort(image[::4, ::4], axis=None)
    low, high = (
        sample[int(sample.size * chance.scale(0.001, 0.2))],
        sample[-1 - int(sample.size * chance.scale(2e-4, 0.05))],
    )
    span = max(high - low, chance.scale(40, 400))
    image = np.clip((image - (low + high) / 2) / span + 0.5, -0.3, 1.5)
    if chance(0.35):
        image = _equalised(image, chance)
    if chance(0.45):  # detail enhancement, with its halos
        coarse = cv2.blur(image, (chance.count(3, 41),) * 2)
        image += chance.between(0.3, 1.5) * (image - coarse)
    video: Array = np.clip(image * 255, 0, 255).astype(np.uint8)
    if chance(0.3):
        flat = cv2.createCLAHE(chance.between(1.5, 6), (chance.count(1, 4),) * 2).apply(video)
        video = cv2.addWeighted(video, 0.3, flat, 0.7, 0)
    if chance(0.2):  # a small sensor, enlarged
        small = cv2.resize(video, (width * 3 // 5, height * 3 // 5), interpolation=cv2.INTER_AREA)
        video = cv2.resize(small, (width, height), interpolation=cv2.INTER_CUBIC)
    if chance(0.15):
        _write_on_screen(video, chance)
    hidden = np.zeros(video.shape, bool)
    if chance(0.08):
        bars, size = chance.one_of((hidden, hidden.T)), chance.count(2, min(width, height) // 6)
        bars[:size] = bars[-size:] = True
        video[hidden] = 0
    if chance(0.6):
        video = through_jpeg(video, chance.count(25, 95))
    return video, hidden


def _equalised(image: Floats, chance: Chance) -> Floats:
    """Plateau equalisation, the usual default: sea and sky take most grey levels, and leave few to what is warm."""
    shares, edges = np.histogram(image[::4, ::4], 256)
    shares = np.minimum(shares / shares.mean(), chance.scale(2, 20)) + chance.scale(0.03, 0.5)
    return np.asarray(np.interp(image, edges, np.r_[0, shares.cumsum() / shares.sum()]), np.float32)


def through_jpeg(video: Array, quality: int) -> Array:
    _, packed = cv2.imencode(".jpg", video, (cv2.IMWRITE_JPEG_QUALITY, quality))
    return np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))


def _write_on_screen(video: Array, chance: Chance) -> None:
    height, width = video.shape
    ink = (chance.one_of((0, 255, 255)),)
    for _ in range(chance.count(1, 4)):
        text = "".join(
            chance.one_of(string.ascii_uppercase + string.digits * 3 + ":-. ") for _ in range(chance.count(2, 16))
        )
        row = chance.one_of((chance.count(10, 30), height - chance.count(3, 25), chance.count(0, height)))
        cv2.putText(video, text, (chance.count(0, width), row), chance.count(0, 2), chance.between(0.3, 0.7), ink)
    if chance(0.5):
        marker = chance.one_of((cv2.MARKER_CROSS, cv2.MARKER_CROSS, cv2.MARKER_SQUARE))
        cv2.drawMarker(video, (width // 2, height // 2), ink, marker, chance.count(8, 70))
