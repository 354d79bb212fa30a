"""Plain drawn ships, unrelated to the simulator."""

import cv2
import numpy as np

from thermwatch.runtime.alerts import AlertManager
from thermwatch.runtime.anomaly import TemperatureJudge
from thermwatch.runtime.anomaly.settings import AnomalySettings
from thermwatch.runtime.frame import Frame, LinearScale
from thermwatch.runtime.targets import Box, Target
from thermwatch.runtime.tracking import Tracker

WATER_K, HULL_K = 285.0, 290.0
LEFT, LENGTH, DECK, WATERLINE = 60, 200, 140, 152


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
    """Tracker, judge and alert manager at 10 frames a second."""

    def __init__(self, **settings):
        self.tracker, self.manager = Tracker(), AlertManager()
        self.judge = TemperatureJudge(AnomalySettings(**settings), self.tracker.new_id)
        self.index, self.alerts, self.rng = 0, [], np.random.default_rng(0)
        self.noise_k = self.rng.normal(0, 0.05, (320, 320)).astype(np.float32)

    def see(self, kelvin, mask=None, **flags):
        seen_k = cv2.GaussianBlur(kelvin, (0, 0), 0.6) + self.noise_k[self.index % 20 :][:300]
        counts = np.clip(seen_k / 0.04, 0, 65535).astype(np.uint16)
        frame = Frame(counts, self.index / 10, self.index, **{"radiometry": LinearScale(0.04)} | flags)
        self.index += 1
        tracked = self.tracker.update(frame, [] if mask is None else targets_in(mask))
        self.targets, self.observations = self.judge.update(frame, tracked)
        self.alerts += self.manager.update(frame, self.observations)
        return self.targets

    def see_for(self, seconds, kelvin, mask=None):
        for _ in range(round(10 * seconds)):
            self.see(kelvin, mask)

    def states(self, kind=None):
        return [(alert.kind, alert.state) for alert in self.alerts if kind in (None, alert.kind)]
