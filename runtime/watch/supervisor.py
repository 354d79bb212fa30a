"""Starting a run, watching over it, and ending it in time."""

import threading
import time
from collections.abc import Callable, Mapping
from math import inf
from pathlib import Path

import platformdirs

from ...common.errors import InputError, ThermwatchError
from ...engines.builds import is_building
from ..alerts import KINDS, Alert, AlertManager
from ..alerts.manager import Changes
from ..capture import Source
from ..health import systemd
from ..health.board import Board
from ..links.links import Links
from ..mode import LIVE
from ..navigation import Navigation
from ..navigation.needs import InputCheck
from ..output.run_files import claim_out
from ..output.storage import Storage
from ..result import Result
from ..settings import Settings
from .camera import Camera
from .dispatch import Dispatcher

CHECK_EVERY_S = 0.5
_POLL_S = 0.05
_FRESH_S = 2.0
_CAMERAS_STOP_S, _DISPATCH_STOP_S = 0.7, 0.6  # together, well within the 2 s that a stop may take


class Watch:
    """`sources` has an open source for each of the settings' cameras. `show` gets each alert once it is sent."""

    def __init__(
        self, settings: Settings, sources: Mapping[str, Source], show: Callable[[list[Alert]], object] = lambda _: None
    ) -> None:
        self.mode, *others = {source.mode for source in sources.values()}
        self.live = self.mode is LIVE
        if others:
            raise InputError("Live cameras and files run on different clocks. Give them a run each.")
        self.out = Path(settings.out).expanduser() if settings.out else None
        if self.live and self.out is None:
            self.out = platformdirs.user_state_path("thermwatch")
        if self.out is None and (settings.masks or settings.record):
            raise InputError(f"--{'masks' if settings.masks else 'record'} needs --out DIR to write to.")
        self.out = self.out and claim_out(self.out, settings, sources)
        self.stopping = False
        self.board = Board(settings.board_hot_c)
        self.storage = Storage(self.out, settings.storage_gb * 1e9) if self.out else None
        self.navigation, changes = Navigation(), Changes()
        self.manager = AlertManager(settings.alerts, self.navigation, changes)
        self.links = Links(settings.each_link, self.mode, self.navigation, self.acknowledge)
        self.dispatcher = Dispatcher(changes, self.storage, self.mode, [self.links.send, show])
        self.cameras = [
            Camera(name, source, settings, self.manager, self.navigation, self.storage, self._deliver)
            for name, source in sources.items()
        ]
        self._inputs = {name: InputCheck(self.navigation, settings.each_camera[name].mounting) for name in sources}
        self.checked_s = -inf
        self._told_ready = False

    def stop(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        self.stopping = True

    def acknowledge(self, alert_id: int) -> bool:
        changed = self.manager.acknowledge(alert_id)
        self.dispatcher.flush()
        return bool(changed)

    def run(self, tick: Callable[[], object] = lambda: None) -> None:
        """Return when the sources end or `stop` is called. `tick` is called many times a second, and must not wait."""
        try:
            self.links.open()
            self.manager.restore(self.dispatcher.open(), time.monotonic())
            self.dispatcher.flush()
            for camera in self.cameras:
                camera.thread.start()
            self._supervise(tick)
        finally:
            self._finish()
        for error in self._errors():
            raise error
        if not self.mode.persists and self.storage and self.storage.fault.ever:
            raise ThermwatchError(f"Every frame was judged, but {self.out} is incomplete: {self.storage.fault.ever}.")

    def _deliver(self, result: Result) -> None:
        self.links.status.plot(result.view, result.camera, result.findings)
        self.dispatcher.deliver(result)

    def _close(self, timeout_s: float | None) -> None:
        self.dispatcher.close(timeout_s, lambda: self.links.close(inf if timeout_s is None else timeout_s / 2))

    def _supervise(self, tick: Callable[[], object]) -> None:
        while not self.stopping and not self._must_end():
            running = [camera.thread for camera in self.cameras if camera.thread.is_alive()]
            if not running:
                break
            now = time.monotonic()
            if all(camera.latest and now - camera.latest_s < _FRESH_S for camera in self.cameras):
                self.links.status.vouch()
            if now - self.checked_s >= CHECK_EVERY_S:
                self._check(now)
            tick()
            running[0].join(_POLL_S)
        self._check(time.monotonic())  # so that the port hears why a run is ending

    def _must_end(self) -> bool:
        """A live camera that is set up wrongly stays reported as lost, while the others keep watch."""
        return any(not (self.mode.persists and isinstance(error, InputError)) for error in self._errors())

    def _errors(self) -> list[Exception]:
        return [error for error in (self.dispatcher.error, *(camera.error for camera in self.cameras)) if error]

    def _check(self, now: float) -> None:
        observations = self.links.health() + self.dispatcher.health()
        if self.live:
            self.manager.report(observations + self.board.observe(), now)
            for camera in self.cameras:
                horizon = camera.latest is None or camera.latest.horizon is not None
                inputs = self._inputs[camera.name].observe(now, horizon=horizon)
                self.manager.report(camera.health(now) + inputs, now, camera.name)
                self.dispatcher.log(camera.moment(now))
        elif latest := self.cameras[0].latest:
            self.manager.report(observations, latest.frame.time_s)
        self.dispatcher.flush()
        self.checked_s = now

        faults = [alert.text for alert in self.manager.active if KINDS[alert.kind].subject == "health"]
        messages = [f"STATUS={'; '.join(faults) or 'Watching'}"]
        started = [camera.pipeline for camera in self.cameras if not camera.error]
        if not self._told_ready and started and all(started):
            self._told_ready = True
            messages.append("READY=1")
        # A restart would only begin the engine's build again.
        if is_building() or not any(camera.frame_rate.needs_restart for camera in self.cameras):
            messages.append("WATCHDOG=1")
        systemd.notify(*messages)

    def _finish(self) -> None:
        systemd.notify("STOPPING=1")
        for camera in self.cameras:
            camera.stop()
        end_s = time.monotonic() + _CAMERAS_STOP_S
        for camera in self.cameras:
            if camera.thread.is_alive():
                camera.thread.join(max(0.0, end_s - time.monotonic()))
        if self.mode.waits and not self.stopping:
            # A file's alerts may take minutes to pass through a slow port, and a stop must still be heard meanwhile.
            draining = threading.Thread(target=self._close, args=(None,), name="drain", daemon=True)
            draining.start()
            while draining.is_alive() and not self.stopping:
                draining.join(_POLL_S)
        self._close(_DISPATCH_STOP_S)
