"""A run in progress, as the page sees it. Nothing is drawn or encoded until a viewer asks."""

import time

from msgspec import structs

from ..output.evidence import SNAPSHOT_NAME, plot_name
from ..output.hull_plot import plot_hull
from ..output.overlay import draw_overlay, encode_jpeg
from ..output.records import frame_record
from ..watch import Watch
from ..watch.camera import Camera
from .state import Row, Scene, State, Status, describe, faults, level_of

_PICTURE_EVERY_S = 0.1  # however many are looking
_STALE_S = 3.0


class LiveRun:
    def __init__(self, watch: Watch) -> None:
        self.out = watch.out
        self._watch = watch
        self._pictures: dict[int, tuple[float, bytes]] = {}

    def state(self) -> State:
        watch = self._watch
        listed = watch.dispatcher.listed()
        scenes = [self._scene(index, camera) for index, camera in enumerate(watch.cameras)]
        health = faults(listed)
        for camera in watch.cameras:
            summary = camera.summary()
            health += describe(
                structs.replace(summary, fps=(camera.frame_rate.fps or 0) if watch.live else summary.fps)
            )
        if watch.board.temp_c is not None:
            health.append(Status(f"Computer at {watch.board.temp_c:.0f} °C"))

        pressing = [Status(alert.text, level) for alert in listed if (level := level_of(alert))]
        if pressing:
            status = pressing[0]
        elif any(scene.stale for scene in scenes):
            status = Status("No fresh frames", "warning")
        else:
            status = Status("Watching, all is well")
        alerts = [Row(alert, level_of(alert), alert.needs_acknowledgement) for alert in listed]
        journal = [Row(alert, level_of(alert), False) for alert in watch.dispatcher.recent()[:50]]
        return State(True, status, scenes, alerts, health, journal)

    def camera_file(self, camera: int, name: str) -> bytes | None:
        result = self._watch.cameras[camera].latest if camera < len(self._watch.cameras) else None
        if result is None:
            return None
        if name == SNAPSHOT_NAME:
            now = time.monotonic()
            if camera not in self._pictures or now - self._pictures[camera][0] >= _PICTURE_EVERY_S:
                self._pictures[camera] = now, encode_jpeg(draw_overlay(result))
            return self._pictures[camera][1]
        plot = next((plot_hull(target) for target in result.targets if plot_name(target) == name), None)
        return plot.encode() if plot else None

    def acknowledge(self, alert_id: int) -> bool:
        return self._watch.acknowledge(alert_id)

    def _scene(self, index: int, camera: Camera) -> Scene:
        result, age_s = camera.latest, time.monotonic() - camera.latest_s
        scene = Scene(camera.name or camera.source.name, f"cameras/{index}", frame_record(result) if result else None)
        if result is None or age_s > _STALE_S:
            scene.stale, scene.note = True, f"This picture is {age_s:.0f} s old." if result else "No frame yet."
        return scene
