"""Plain drawn ships, unrelated to the simulator."""

import cv2
import numpy as np

from thermwatch.runtime.alerts import AlertManager
from thermwatch.runtime.anomaly import TemperatureJudge
from thermwatch.runtime.anomaly.settings import AnomalySettings
from thermwatch.runtime.frame import Frame, LinearScale
from thermwatch.runtime.health.picture import PictureHealth
from thermwatch.runtime.targets import Box, Target
from thermwatch.runtime.tracking import Tracker

WATER_K, HULL_K = 285.0, 290.0
LEFT, LENGTH, DECK, WATERLINE = 60, 200, 140, 152
NOISE_K = np.random.default_rng(0).normal(0, 0.05, 100_000).astype(np.float32)
SOMETHING = Target("ship", Box(0, 0, 20, 20), 1.0, np.ones((20, 20), bool))  # this even sea is no covered lens


def sea():
    return np.full((300, 320), WATER_K, np.float32)


def ship(zone_k=0.0, zone=(0.6, 0.68), above=False, funnel_k=330.0):
    """Kelvin and mask. The engine room and the funnel are aft, on the left."""
    kelvin, mask = sea(), np.zeros((300, 320), np.uint8)
    right = LEFT + LENGTH - 1
    if above:
        outline = [(LEFT, 134), (right - 30, 134), (right, 150), (right - 30, 166), (LEFT, 166)]
    else:
        outline = [(LEFT, DECK), (right, DECK), (right - 10, WATERLINE - 1), (LEFT + 4, WATERLINE - 1)]
    cv2.fillPoly(mask, [np.array(outline)], 1)
    along = (np.arange(320) + 0.5 - LEFT) / LENGTH
    side_k = HULL_K + 6 * np.exp(-(((along - 0.2) / 0.13) ** 2)) + zone_k * ((along > zone[0]) & (along < zone[1]))
    kelvin[:] = np.where(mask, side_k, kelvin)
    if above:
        kelvin[145:156, 80:89] = funnel_k
    else:
        mask[116:DECK, 75:110], kelvin[116:DECK, 75:110] = 1, 293
        mask[104:116, 80:90], kelvin[104:116, 80:90] = 1, funnel_k
    return kelvin, mask


def turned(kelvin, mask, degrees):
    matrix = cv2.getRotationMatrix2D((160, 150), degrees, 1)
    return (
        cv2.warpAffine(kelvin, matrix, (320, 300), borderValue=WATER_K),
        cv2.warpAffine(mask, matrix, (320, 300), flags=cv2.INTER_NEAREST),
    )


def targets_in(mask):
    count, groups, stats, _ = cv2.connectedComponentsWithStats(mask)
    boxes = [Box(*stats[group, :4].tolist()) for group in range(1, count)]
    return [Target("ship", box, 1.0, groups[box.slices] == n, has_hull=True) for n, box in enumerate(boxes, 1)]


class Watch:
    """Tracker, judge, picture health and alert manager."""

    def __init__(self, fps=10, per_count=0.04, **settings):
        self.fps, self.per_count, self.tracker, self.manager = fps, per_count, Tracker(), AlertManager()
        self.judge = TemperatureJudge(AnomalySettings(**settings), self.tracker.new_id)
        self.health = PictureHealth(contacts_only=True)
        self.index, self.alerts, self.rng, self.horizon = 0, [], np.random.default_rng(0), None

    def counts(self, kelvin):
        noise_k = NOISE_K[self.index % 997 :][: kelvin.size].reshape(kelvin.shape)
        return np.clip((cv2.GaussianBlur(kelvin, (0, 0), 0.6) + noise_k) / self.per_count, 0, 65535).astype(np.uint16)

    def see(self, kelvin, mask=None, **flags):
        return self.take(self.frame(self.counts(kelvin), **flags), mask)

    def frame(self, counts, **flags):
        return Frame(counts, self.index / self.fps, self.index, **{"radiometry": LinearScale(self.per_count)} | flags)

    def take(self, frame, mask=None):
        self.index += 1
        tracked = self.tracker.update(frame, [] if mask is None else targets_in(mask))
        self.targets, self.observations = self.judge.update(frame, tracked, horizon=self.horizon)
        health = self.judge.health + self.health.observe(frame, [SOMETHING], None)
        self.alerts += self.manager.update(frame, self.observations + health)
        return self.targets

    def see_for(self, seconds, kelvin, mask=None):
        """`kelvin` may be a function of the time since this call began."""
        for index in range(max(1, round(self.fps * seconds))):
            self.see(kelvin(index / self.fps) if callable(kelvin) else kelvin, mask)

    def states(self, kind=None):
        return [(alert.kind, alert.state) for alert in self.alerts if kind in (None, alert.kind)]
