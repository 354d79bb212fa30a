"""Runs whose frames and alerts a test sets by hand, behind the real dispatcher, server and page."""

import time
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import msgspec
import numpy as np

from tests.runtime.rig import SCALE, FakeCamera
from thermwatch.runtime import Frame, Result, load_settings
from thermwatch.runtime.alerts import KINDS, Alert
from thermwatch.runtime.navigation import Position, View
from thermwatch.runtime.navigation.geometry import Attitude
from thermwatch.runtime.navigation.settings import Mounting
from thermwatch.runtime.navigation.view import Pose
from thermwatch.runtime.output.journal import JOURNAL_NAME, entry_of
from thermwatch.runtime.targets import Box, HullProfile, Observation, Target, Zone
from thermwatch.runtime.watch import Watch
from thermwatch.runtime.web.live import LiveRun
from thermwatch.runtime.web.server import WebServer

START = datetime(2027, 3, 1, 22, 0, tzinfo=timezone.utc)
HERE = Position(50.8, -1.1)


def ship(track, box, delta_k=None, name="ship"):
    box, measured_k = Box(*box), np.full(100, 290, np.float32)
    zones = (Zone(box._replace(w=box.w // 5), delta_k, (0.0, 0.2)),) if delta_k else ()
    measured_k[:20] += delta_k or 0
    return Target(
        name,
        box,
        0.9,
        np.ones((box.h, box.w), bool),
        track=track,
        max_c=17.0 + max(0, delta_k or 0),
        hull="anomalous" if delta_k else "normal",
        zones=zones,
        profile=HullProfile(measured_k, np.full(100, 290, np.float32)),
    )


def result_of(targets=(), camera="", sightings=None, heading_deg=None, size_hw=(128, 160), time_s=0.0, grain=0.02):
    image = (0.5 + grain * np.random.default_rng(round(time_s * 100)).standard_normal(size_hw)).astype(np.float32)
    frame = Frame((28_000 + 1000 * image).astype(np.uint16), time_s, round(time_s * 100), SCALE)
    mounting = Mounting(platform="vehicle", horizontal_fov_deg=50, yaw_deg=0)
    pose = None if heading_deg is None else Pose(mounting, Attitude(heading_deg, 0, 0), 0.5, 6.0)
    findings = [
        Observation("hot_zone" if zone.delta_k > 0 else "cold_zone", True, target.track, zone.box, zone.delta_k)
        for target in targets
        for zone in target.zones
    ]
    view = View(HERE, pose, size_hw, targets, sightings or {})
    frame = replace(frame, utc=START + timedelta(seconds=time_s))
    return Result(frame, camera, image, np.zeros(size_hw, np.uint8), list(targets), findings, [], view, {})


def alert_of(id, kind, time_s=0.0, **fields):
    usual = {"state": "raised", "text": f"{KINDS[kind].title} {id}", "own_position": HERE}
    stamps = {"time_s": float(time_s), "utc": START + timedelta(seconds=time_s)}
    return Alert(id=id, number=KINDS[kind].numbers[0], kind=kind, **usual | stamps | fields)


def write_journal(folder, alerts, evidence=lambda alert: None):
    latest, lines = {}, []
    for alert in alerts:
        entry = entry_of(alert, latest.get(alert.id))
        latest[alert.id] = entry = msgspec.structs.replace(entry, evidence=evidence(alert) or entry.evidence)
        lines.append(msgspec.json.encode(entry) + b"\n")
    folder.mkdir(exist_ok=True)
    (folder / JOURNAL_NAME).write_bytes(b"".join(lines))
    return folder


class Stage(LiveRun):
    """Its pictures are always fresh at the server."""

    def __init__(self, out, results, ignore=()):
        cameras = {result.camera: {"source": "fake"} for result in results if result.camera}
        settings = load_settings(out=out, cameras=cameras, alerts={"ignore": list(ignore)})
        self.watch = Watch(settings, {result.camera: FakeCamera().source for result in results})
        self.results = {result.camera: result for result in results}
        for camera in self.watch.cameras:
            camera.latest = self.results[camera.name]
        super().__init__(self.watch, settings.alerts.ignore)

    def announce(self, alert):
        self.watch.dispatcher._publish([alert], self.results[alert.camera])

    def picture(self, camera):
        for one in self.watch.cameras:
            one.changed_s = time.monotonic()
        return super().picture(camera)

    def acknowledge(self, alert_id):
        (alert,) = [entry for entry in self.watch.dispatcher.listed() if entry.id == alert_id]
        self.announce(msgspec.structs.replace(alert, state="acknowledged", acknowledged=True))
        return True


@contextmanager
def staged(out, *results, address="127.0.0.1:0", token=None, ignore=()):
    stage = Stage(out, results, ignore)
    try:
        with WebServer(stage, address, token) as server:
            stage.url = server.url
            yield stage
    finally:
        stage.watch.dispatcher.close(5, lambda: None)
