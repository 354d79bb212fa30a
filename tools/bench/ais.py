"""How well tracks get their AIS names, in simulated traffic whose reports pass through pyais as real sentences."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyais import encode_dict

from ...runtime.frame import Frame
from ...runtime.navigation import Navigation, Position, Sighting, View
from ...runtime.navigation.geometry import Attitude, destination
from ...runtime.navigation.identification import AisMatcher
from ...runtime.navigation.nmea import NmeaReceiver
from ...runtime.navigation.settings import Mounting
from ...runtime.navigation.traffic import M_S_PER_KNOT
from ...runtime.navigation.view import Pose
from ...runtime.targets import Box, Target

FIRST_MMSI = 257_000_000
_ORIGIN = Position(59.0, 10.5)
_LISTENING_S, _WATCHING_S = 360, 120  # the receiver is on before the ships come into sight
_LOST_REPORTS = 0.1
_OWN_VELOCITY = 4 + 0j  # north + east j, in m/s
_COLUMNS = 640


@dataclass(frozen=True)
class Scenario:
    fov_deg: float = 50.0  # all the vessels start within it
    ranged_m: float = 4000.0  # out to where the camera gives a range
    compass_deg: float = 2.0
    vessels: int = 30


class _Ship:
    def __init__(self, number: int, fov_deg: float, rng: np.random.Generator) -> None:
        self.number, self.silent, self._class_a = number, number % 5 == 0, rng.random() < 0.6
        self._start = rng.uniform(400, 4000) * np.exp(1j * np.radians(rng.uniform(-fov_deg, fov_deg) / 2))
        speed_kn = 0.0 if rng.random() < 0.25 else rng.uniform(3, 20)
        self._velocity = speed_kn * M_S_PER_KNOT * np.exp(2j * np.pi * rng.random())
        self._turn = np.radians(rng.normal(0, 0.1)) + 1e-9  # per second
        self.length_m = rng.uniform(30, 200) if self._class_a and not self.silent else rng.uniform(8, 25)
        self._antenna_m = self.length_m * rng.uniform(-0.4, 0.4)
        self.range_scale = rng.normal(1, 0.08)
        # ITU-R M.1371: by class and speed. The name comes every 6 minutes.
        self._every_s = 180 if speed_kn < 2 else 30 if not self._class_a else 10 if speed_kn < 14 else 6
        self._phase_s = rng.integers(360)

    def place(self, time_s: float) -> complex:
        return complex(self._start + self._velocity * (np.exp(1j * self._turn * time_s) - 1) / (1j * self._turn))

    def sentences(self, time_s: int, rng: np.random.Generator) -> Iterator[str]:
        if self.silent:
            return
        mmsi: dict[str, Any] = {"mmsi": FIRST_MMSI + self.number}
        if (time_s + self._phase_s) % self._every_s == 0 and rng.random() > _LOST_REPORTS:
            velocity = self._velocity * np.exp(1j * self._turn * time_s)
            off_m = self._antenna_m * np.exp(1j * np.angle(velocity)) + complex(*rng.normal(0, 4, 2))
            where = _position(self.place(time_s) + off_m)
            motion = {"speed": abs(velocity) / M_S_PER_KNOT, "course": float(np.angle(velocity, deg=True)) % 359.9}
            kind = {"type": 1 if self._class_a else 18, "lat": where.latitude, "lon": where.longitude}
            yield from encode_dict(mmsi | kind | motion, talker_id="AI", sentence_type="VDM")
        if (time_s + self._phase_s) % 360 == 0:
            kind = {"type": 5, "to_bow": round(self.length_m)} if self._class_a else {"type": 24, "partno": 0}
            yield from encode_dict(
                mmsi | kind | {"shipname": f"SHIP {self.number}"}, talker_id="AI", sentence_type="VDM"
            )


def _position(place: complex) -> Position:
    return destination(_ORIGIN, float(np.angle(place, deg=True)), abs(place))


def trial(scenario: Scenario, seed: int) -> Counter[str]:
    """Counts, as things stand a minute after the ships came into sight; `ever_wrong` covers two minutes."""
    rng, now_s = np.random.default_rng(seed), 0
    navigation = Navigation(lambda: now_s)
    receiver, matcher = NmeaReceiver(navigation), AisMatcher(navigation)
    ships = [_Ship(number, scenario.fov_deg, rng) for number in range(1, scenario.vessels + 1)]
    mounting = Mounting(platform="vehicle", horizontal_fov_deg=scenario.fov_deg, yaw_deg=0)
    frame, mask = Frame(np.zeros((512, _COLUMNS), np.uint8)), np.ones((1, 1), np.bool_)
    bias_deg, counts, wrong = scenario.compass_deg * rng.choice([-1, 1]), Counter[str](), set[int]()
    for now_s in range(-_LISTENING_S, _WATCHING_S):
        receiver.receive("".join(f"{line}\r\n" for ship in ships for line in ship.sentences(now_s, rng)).encode())
        if now_s < 0:
            continue
        own = _OWN_VELOCITY * now_s
        compass_deg = bias_deg + 0.5 * np.sin(now_s / 15 + seed) + rng.normal(0, 0.3)
        targets, sightings = [], {}
        for ship in ships:
            apart = ship.place(now_s) - own
            width_px = np.degrees(0.7 * ship.length_m / abs(apart)) * _COLUMNS / scenario.fov_deg
            targets.append(Target("ship", Box(0, 0, 1 + int(width_px), 4), 1.0, mask, True, ship.number))
            bearing_deg = float(np.angle(apart, deg=True) + compass_deg + rng.normal(0, 0.1)) % 360
            range_m = abs(apart) * (ship.range_scale + rng.normal(0, 0.05))
            ranged = abs(apart) < scenario.ranged_m
            sightings[ship.number] = Sighting(bearing_deg, range_m if ranged else None, range_error_m=0.15 * range_m)
        view = View(_position(own), Pose(mounting, Attitude(0, 0, 0), 0.5, 6), frame.counts.shape, targets, sightings)
        started_s = time.thread_time()
        seen = matcher.identify(frame, view).sightings
        counts["us"] += round(1e6 * (time.thread_time() - started_s) / _WATCHING_S)
        wrong |= {number for number, one in seen.items() if one.ais and one.ais.mmsi != FIRST_MMSI + number}
        for ship in ships if now_s == 60 else ():
            one = seen[ship.number]
            counts["silent" if ship.silent else "sending"] += 1
            counts["marked" if ship.silent else "wrongly_marked"] += one.no_ais
            if one.ais:
                counts["right" if one.ais.mmsi == FIRST_MMSI + ship.number else "wrong"] += 1
    counts["ever_wrong"] = len(wrong)
    return counts


def run(seeds: range = range(100, 120)) -> None:
    print(f"30 simulated vessels, a fifth of them silent, 2° of compass error; {len(seeds)} runs for each line")
    for scenario in Scenario(), Scenario(ranged_m=800), Scenario(360), Scenario(360, ranged_m=800):
        n = sum((trial(scenario, seed) for seed in seeds), Counter[str]())
        ships = n["sending"] + n["silent"]
        print(
            f"within {scenario.fov_deg:3.0f}°, ranges to {scenario.ranged_m:4.0f} m: "
            f"right {n['right'] / n['sending']:.1%}, wrong {n['wrong'] / ships:.1%} "
            f"(at some time {n['ever_wrong'] / ships:.1%}), silent marked {n['marked'] / n['silent']:.1%}, "
            f"wrongly marked {n['wrongly_marked'] / n['sending']:.1%}; {n['us'] / len(seeds) / 1000:.1f} ms a second"
        )
