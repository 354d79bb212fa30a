"""A pipeline fed with boxes, and a sea drawn by plain geometry, apart from the simulator."""

from math import radians, tan
from types import SimpleNamespace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from thermwatch.runtime import Frame, Pipeline
from thermwatch.runtime.detector import Detections
from thermwatch.runtime.navigation import Navigation
from thermwatch.runtime.targets import Box, Target

WIDTH, HEIGHT = 320, 256
RADIUS_M = 6_371_000 / 0.87  # with refraction


def boat(x, y, w=30, h=10, score=1.0, name="ship", **fields):
    box = Box(round(x), round(y), round(w), round(h))
    return Target(name, box, score, np.ones((box.h, box.w), bool), **{"afloat": True} | fields)


class Watch:
    def __init__(self, fps=10, **settings):
        self.fps, self.index, self.alerts, self._found = fps, 0, [], []
        self.navigation = Navigation(lambda: self.time_s)
        detect = lambda frame, image: Detections(self._found, np.zeros(image.shape, np.uint8), {})  # noqa: E731
        detector = SimpleNamespace(backend="none", detect=detect, close=lambda: None)
        self.pipeline = Pipeline(detector=detector, navigation=self.navigation, contacts_only=True, **settings)

    @property
    def time_s(self):
        return self.index / self.fps

    def see(self, found, counts=None):
        self._found = found
        counts = np.zeros((HEIGHT, WIDTH), np.uint8) if counts is None else counts
        self.result = self.pipeline.process(Frame(counts, self.time_s, self.index))
        self.alerts += self.result.alerts
        self.index += 1
        return self.result

    def play(self, seconds, scene):
        """`scene(time_s)` gives the detections."""
        return [self.see(scene(self.time_s)) for _ in range(round(seconds * self.fps))]

    def raised(self, kind="contact"):
        return [alert for alert in self.alerts if alert.kind == kind and alert.state == "raised"]


class Lens:
    """A pinhole above a round sea."""

    def __init__(self, fov_deg, height_m, yaw=0.0, pitch=0.0, roll=0.0):
        self.focal, self.height_m = WIDTH / 2 / tan(radians(fov_deg) / 2), height_m
        self.axes = Rotation.from_euler("ZYX", [yaw, pitch, roll], degrees=True).as_matrix()

    def picture(self):
        x, y = np.meshgrid(np.arange(WIDTH) + 0.5 - WIDTH / 2, np.arange(HEIGHT) + 0.5 - HEIGHT / 2)
        down = (self.axes[2, 0] * self.focal + self.axes[2, 1] * x + self.axes[2, 2] * y) / np.hypot(self.focal, x)
        sea = np.clip((down - np.sqrt(2 * self.height_m / RADIUS_M)) * self.focal + 0.5, 0, 1)
        return (60 + 80 * sea + _NOISE).astype(np.uint8)

    def boats(self, place, length_m=12.0, height_m=3.0):
        """The one at `place`, north + i east, if it is in view. It shows its side."""
        along = 1j * place / abs(place) * length_m / 2
        drop_m = self.height_m + abs(place) ** 2 / (2 * RADIUS_M)
        ends = [(place - along, 0), (place + along, 0), (place + along, height_m), (place - along, height_m)]
        ahead, right, below = (np.array([(z.real, z.imag, drop_m - up) for z, up in ends]) @ self.axes).T
        if ahead.min() <= 0:
            return []
        corners = 4 * (np.stack([right, below], 1) / ahead[:, None] * self.focal + (WIDTH / 2, HEIGHT / 2)) - 0.5
        fine = cv2.fillPoly(
            np.zeros((4 * HEIGHT, 4 * WIDTH), np.uint8), [np.int32(corners.clip(-9e3, 9e3).round())], 255
        )
        mask = cv2.resize(cv2.resize(fine, None, fx=0.5, fy=0.5), (WIDTH, HEIGHT)) > 140
        box = Box(*cv2.boundingRect(mask.view(np.uint8)))
        return [Target("ship", box, 1.0, mask[box.slices], afloat=True)] if box.w else []


_NOISE = np.random.default_rng(0).normal(0, 1, (HEIGHT, WIDTH))
