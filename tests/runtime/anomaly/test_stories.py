"""Random stories on one hull, checked against what really happened in them."""

import os
from dataclasses import dataclass, replace

import numpy as np
import pytest

from tests.runtime.anomaly.pictures import DECK, LEFT, LENGTH, WATERLINE, Watch, sea, ship
from thermwatch.runtime.alerts import KINDS
from thermwatch.runtime.capture.ffc import FfcDetector

ALONG = (np.arange(320) + 0.5 - LEFT) / LENGTH
KELVIN, MASK = ship()
ROWS = np.s_[80:180]
HOT_KINDS = ("hot_zone", "over_temperature", "rising")
EVENTS = ("appear", "appear", "spread", "move", "heat", "cool", "cool", "gain", "gap", "repeat", "swap", "acknowledge")


@dataclass(frozen=True)
class Zone:
    centre: float
    width: float
    delta_k: float

    def towards(self, other, share):
        return Zone(
            *((1 - share) * a + share * b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


class Story:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.watch, self.shutter = Watch(self.rng.choice([0.2, 1, 2.5, 5])), FfcDetector()
        self.zones, self.gain, self.down, self.counts = [], 1.0, 0, None
        self.left_hot = set()  # the alerts of ships that were hot when they were swapped

    def play(self, seconds, frames=4, to=None, hidden=False, repeated=False):
        """Show that long, and that many frames at least, while the zones change into `to`."""
        watch, start, first = self.watch, self.zones, len(self.watch.alerts)
        count = max(frames, round(seconds * watch.fps))
        for index in range(count):
            if to:
                self.zones = [a.towards(b, (index + 1) / count) for a, b in zip(start, to, strict=True)]
            kelvin, mask = (sea(), 0 * MASK) if hidden else (KELVIN.copy(), MASK)
            for zone in self.zones:
                inside = np.abs(ALONG - zone.centre) < zone.width / 2
                kelvin[DECK:WATERLINE] += mask[DECK:WATERLINE] * inside * np.float32(zone.delta_k)
            kelvin, mask = (np.roll(picture, self.down, 0)[ROWS] for picture in (kelvin, mask))
            if not repeated:
                self.counts = watch.counts(kelvin * self.gain)
            told = len(watch.alerts)
            watch.take(self.shutter(watch.frame(self.counts)), mask)
            for alert in watch.alerts[told:]:
                if alert.state == "cleared" and alert.kind in HOT_KINDS:  # rule 1
                    assert self.gain == 1
                    assert alert.id not in self.left_hot
                    assert all(zone.delta_k < (8 if alert.kind == "hot_zone" else 25) for zone in self.zones)
                assert alert.kind != "cold_zone"
        return [alert.kind for alert in watch.alerts[first:] if alert.state == "raised"]

    def active(self):
        return {alert.kind for alert in self.watch.manager.active}

    def check(self):
        """Rules 3 and 4, once a change has had its time."""
        self.play(3)
        if self.zones and not any(KINDS[kind].blinds for kind in self.active()):
            assert self.active() & set(HOT_KINDS)
            assert all(target.hull != "normal" for target in self.watch.targets)

    def appear(self):
        free = [
            c for c in (0.42, 0.62, 0.82) if all(abs(c - zone.centre) > zone.width / 2 + 0.14 for zone in self.zones)
        ]
        if free:
            self.zones = [*self.zones, Zone(self.rng.choice(free), 0.08, self.rng.choice([15, 25, 60, 160]))]
            assert set(self.play(3)) & set(HOT_KINDS)  # rule 2

    def change(self, seconds, **fields):
        return self.play(seconds, to=[replace(self.zones[0], **fields), *self.zones[1:]]) if self.zones else []

    def spread(self):
        self.change(self.rng.uniform(1, 8), width=self.rng.choice([0.3, 2]))

    def move(self):
        self.change(4, centre=self.rng.uniform(0.3, 0.8))

    def heat(self):
        if len(self.zones) == 1 and (delta_k := self.zones[0].delta_k) < 100:
            assert set(self.change(1, delta_k=2.5 * delta_k + 10) + self.play(3)) & set(HOT_KINDS)  # rule 2

    def cool(self):
        self.play(self.rng.uniform(0, 8), to=[replace(zone, delta_k=0) for zone in self.zones])
        self.zones = []
        self.play(7)

    def gain_step(self):
        self.gain = self.rng.choice([0.1, 0.5, 4])
        self.play(self.rng.uniform(1, 8), frames=1)
        assert "temperatures_wrong" in self.active()  # rule 4
        self.gain = 1.0

    def gap(self):
        self.play(self.rng.uniform(0.2, 12), frames=1, hidden=True)

    def repeat(self):
        seconds = self.rng.choice([0.5, 3, 10])
        self.play(seconds, frames=1, repeated=True)
        assert seconds < 10 or "camera_frozen" in self.active()  # rule 4
        self.play(2)

    def swap(self):
        if self.zones:
            self.left_hot |= {alert.id for alert in self.watch.manager.active}
        self.play(self.rng.choice([0.2, 1, 3]), frames=1, hidden=True)
        self.zones, self.down = [], self.rng.choice([-20, 0, 20])
        self.play(7, frames=5)
        assert not self.active() & set(HOT_KINDS)
        for alert in self.watch.manager.listed:  # an id is used again only while it is listed
            self.watch.manager.acknowledge(alert.id)

    def acknowledge(self):
        for alert in self.watch.manager.listed:
            self.watch.manager.acknowledge(alert.id)


@pytest.mark.parametrize("seed", range(int(os.environ.get("STORIES", "12"))))
def test_a_story_keeps_the_rules(seed):
    story = Story(seed)
    story.play(story.rng.choice([0, 3]), frames=1)
    for event in ["appear", *story.rng.choice(EVENTS, 7)]:
        getattr(story, "gain_step" if event == "gain" else event)()
        story.check()
