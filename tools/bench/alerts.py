"""How long a new alarm takes to cross a 4800 baud line that a harbour full of boats keeps busy."""

import os
import pty
import re
import select
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from math import pi, sin
from statistics import median

import numpy as np

from ...runtime.alerts import Alert, AlertManager, Priority, contact_observations
from ...runtime.frame import Frame
from ...runtime.links.link import Link
from ...runtime.links.settings import LinkSettings, ProtocolName
from ...runtime.mode import LIVE
from ...runtime.navigation import Navigation, View
from ...runtime.navigation.settings import Mounting
from ...runtime.targets import Box, Observation, Target

BAUD = 4800
FPS = 10
_BOATS = 50
_ALARM_EVERY_S = 2.3  # out of step with everything else, so that alarms meet the line in every state


def harbour(seconds: float) -> Iterator[tuple[Frame, list[Observation], View]]:
    """A camera sweeps to and fro over moored boats. Each is a new track whenever it comes back, and some get hot."""
    counts, mask = np.zeros((512, 640), np.uint8), np.ones((12, 30), np.bool_)
    mounting = Mounting(
        platform="fixed", horizontal_fov_deg=50, yaw_deg=0, tilt_deg=6, height_m=30, latitude=51.5, longitude=-1
    )
    navigation, tracks, last_track = Navigation(), dict[int, int](), 0
    for index in range(round(seconds * FPS)):
        frame = Frame(counts, index / FPS, index)
        pan_px = round(680 * (1 + sin(2 * pi * frame.time_s / 30)))
        boxes = {boat: Box(40 * boat - pan_px, 250, 30, 12) for boat in range(_BOATS) if 0 <= 40 * boat - pan_px < 610}
        for boat in boxes.keys() - tracks.keys():
            tracks[boat] = last_track = last_track + 1
        tracks = {boat: tracks[boat] for boat in boxes}
        targets = [Target("ship", box, 1.0, mask, afloat=True, track=tracks[boat]) for boat, box in boxes.items()]
        turn = int(frame.time_s / _ALARM_EVERY_S)
        if index == 0 or turn != int((index - 1) / FPS / _ALARM_EVERY_S):
            burning = targets[len(targets) // 2].track
        hot = [Observation("hot_zone", True, one.track, None, 18.0) for one in targets if one.track == burning]
        yield frame, contact_observations(targets) + hot, navigation.view(mounting, frame, targets)


class Stopwatch:
    """A pseudo-terminal has no baud rate, so each byte's arrival is worked out as a real line would deliver it."""

    def __init__(self, protocol: ProtocolName) -> None:
        self._protocol = protocol
        self._wire = b""
        self._arrivals_s: list[float] = []
        self._alarms: list[tuple[float, int, Alert]] = []

    def raised(self, alerts: list[Alert], now: float) -> None:
        new = [alert for alert in alerts if alert.priority is Priority.ALARM and alert.state == "raised"]
        self._alarms += [(now, len(self._wire), alert) for alert in new]

    def written(self, data: bytes, now: float) -> None:
        start_s = max([now, *self._arrivals_s[-1:]])
        self._arrivals_s += [start_s + 10 * count / BAUD for count in range(1, len(data) + 1)]
        self._wire += data

    def delays_s(self) -> list[float]:
        """From each alarm to the last byte of its last sentence, message or line."""
        delays = []
        for raised_s, offset, alert in self._alarms:
            text = re.escape(alert.text.encode())
            pattern = {"nmea": rb",A,V,%b\*.*?ALF,2,2,.*?\n", "mavlink": rb"\x02%b..", "json": rb'"%b".*?\n'}
            found = re.compile(pattern[self._protocol] % text, re.DOTALL).search(self._wire, offset)
            delays.append(self._arrivals_s[found.end() - 1] - raised_s if found else float("inf"))
        return delays

    def load(self) -> float:
        return 10 * len(self._wire) / BAUD / (self._arrivals_s[-1] - self._arrivals_s[0])


def _measure(protocol: ProtocolName, seconds: float) -> Stopwatch:
    far, near = pty.openpty()
    manager, stopwatch = AlertManager(), Stopwatch(protocol)

    def listen(until_s: float) -> None:
        while (left_s := until_s - time.monotonic()) > 0:
            if select.select([far], [], [], left_s)[0]:
                stopwatch.written(os.read(far, 4096), time.monotonic())

    settings = LinkSettings(address=os.ttyname(near), baud=BAUD, protocol=protocol)
    with os.fdopen(far), os.fdopen(near), Link(settings, LIVE) as link:
        start_s = time.monotonic()
        for frame, observations, view in harbour(seconds):
            listen(start_s + frame.time_s)
            alerts = manager.update(frame, observations, view=view)
            stopwatch.raised(alerts, time.monotonic())
            link.send(alerts)
            link.status.plot(view)
            link.status.vouch()
        listen(time.monotonic() + 5)
    return stopwatch


def run() -> None:
    protocols: list[ProtocolName] = ["nmea", "mavlink", "json"] if find_spec("pymavlink") else ["nmea", "json"]
    print(f"A new alarm's time to its last byte, at {BAUD} baud with {_BOATS} boats under a sweeping camera")
    with ThreadPoolExecutor(len(protocols)) as threads:
        for protocol, stopwatch in zip(protocols, threads.map(lambda name: _measure(name, 45), protocols), strict=True):
            delays = stopwatch.delays_s()
            print(
                f"{protocol:8} median {median(delays):.2f} s, worst {max(delays):.2f} s "
                f"of {len(delays)} alarms; line {stopwatch.load():.0%} busy"
            )
