"""One camera during commissioning: what it gives, what it lacks, and how it seems to be mounted."""

import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing
from math import asin, atan2, degrees
from statistics import median

from msgspec import structs

from ...common.errors import ThermwatchError
from ...runtime.capture import Source
from ...runtime.links.settings import LinkSettings
from ...runtime.navigation import Navigation
from ...runtime.navigation.identification import AisMatcher
from ...runtime.navigation.needs import GIMBAL, Lack, lacking
from ...runtime.navigation.state import turn_deg
from ...runtime.navigation.view import Pose, camera_level
from ...runtime.pipeline import Pipeline
from ...runtime.result import Result
from ...runtime.settings import Settings
from ..capture_options import open_named
from . import Finding

_STOP_S = 30.0  # leaving while the network runs would abort the process
_WORTH_CHANGING_DEG = 0.3
_YAW_SEARCH_DEG = 10.0  # one standard deviation; the search reaches three
_NO_MOUNTING = (
    "There is no [mounting], so targets get no bearing, range or plot. Give horizontal_fov_deg, yaw_deg and height_m."
)


class CameraTrial:
    def __init__(self, settings: Settings, name: str, navigation: Navigation) -> None:
        self.frames = 0
        self._settings, self._name, self._navigation = settings, name, navigation
        self._camera = settings.each_camera[name]
        self._prefix = f"{name}: " if name else ""
        self._thread = threading.Thread(target=self._run, name=f"camera {name}", daemon=True)
        self._source: Source | None = None
        self._error: Exception | None = None
        self._latest: Result | None = None
        self._first_s = self._latest_s = 0.0
        self._loaded = False
        self._horizons = self._most_named = 0
        self._level_errors_deg: deque[tuple[float, float]] = deque(maxlen=2000)
        self._matcher = AisMatcher(navigation, _YAW_SEARCH_DEG)
        self._lacks: deque[list[Lack]] = deque(maxlen=30)

    def __enter__(self) -> "CameraTrial":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._source:
            self._source.stop()
        self._thread.join(_STOP_S)

    @property
    def starting(self) -> bool:
        waiting_for_camera = self._loaded and self._source is not None and bool(self._source.fault)
        return self._thread.is_alive() and not self.frames and not waiting_for_camera

    def note_lacks(self) -> None:
        if self._camera.mounting:
            horizon = 2 * self._horizons > self.frames
            self._lacks.append(lacking(self._navigation, self._camera.mounting, horizon=horizon))

    def finding(self) -> Finding:
        if self._error and not isinstance(self._error, ThermwatchError | OSError):
            raise self._error
        source, latest = self._source, self._latest
        fault = self._error or (source and source.fault) or (latest and latest.fault)
        if fault or source is None or latest is None:
            return Finding("Camera", "failed", f"{self._prefix}{str(fault or 'It gives no frames').rstrip('.')}.")
        rows, columns = latest.frame.counts.shape
        fps = round((self.frames - 1) / max(self._latest_s - self._first_s, 1e-3), 1)
        detail = f"{self._prefix}{source.name} gives {columns}x{rows}, judged at {fps:g} frames a second, "
        if latest.frame.radiometry is None and not self._camera.contacts_only:
            remedy = "Set camera or kelvin_per_count, or else contacts_only = true."
            return Finding("Camera", "warning", f"{detail}without temperatures. {remedy}", {"fps": fps})
        return Finding(
            "Camera", "ok", f"{detail}with{'out' * (not latest.frame.radiometry)} temperatures.", {"fps": fps}
        )

    def geometry(self, links: list[LinkSettings]) -> Iterator[Finding]:
        if self._camera.mounting is None:
            yield Finding("Mounting", "warning", self._prefix + _NO_MOUNTING)
            return
        counts = Counter(lack for lacks in self._lacks for lack in lacks)
        lacks = [lack for lack, count in counts.items() if 2 * count > len(self._lacks)]
        blockers = [f"a {spoiled}" for spoiled in ("bearing", "range") if any(one.spoils == spoiled for one in lacks)]
        for subject, spoiled in ("Bearing", "bearing"), ("Range", "range"), ("Plot", "position"):
            said = [f"There is no {lack.what}. {lack.remedy}" for lack in lacks if lack.spoils == spoiled]
            if subject == "Range" and GIMBAL in lacks:
                said.insert(0, "It needs the gimbal's attitude first.")
            if subject == "Plot" and blockers:
                said.insert(0, f"It needs {' and '.join(blockers)} first.")
            if subject == "Plot" and not any(map(_plots, links)):
                said.append("No link carries targets. It takes mavlink, signalk, or nmea with TTM or TLL.")
            yield Finding(
                subject, "warning" if said else "ok", self._prefix + (" ".join(said) or "Nothing is missing.")
            )
        if self.frames:
            yield self._level(self._camera.mounting.tilt_deg, self._camera.mounting.roll_deg)
            yield self._yaw(self._camera.mounting.yaw_deg or 0.0)

    def _level(self, tilt_deg: float, roll_deg: float) -> Finding:
        if 4 * len(self._level_errors_deg) < min(self.frames, 2000):
            return Finding(
                "Tilt, roll", "absent", f"{self._prefix}They can be checked when the open horizon is in view."
            )
        tilt_error, roll_error = map(median, zip(*self._level_errors_deg.copy(), strict=True))
        figures = {"tilt_deg": round(tilt_deg + tilt_error, 1) + 0.0, "roll_deg": round(roll_deg + roll_error, 1) + 0.0}
        if max(abs(tilt_error), abs(roll_error)) < _WORTH_CHANGING_DEG:
            return Finding("Tilt, roll", "ok", f"{self._prefix}The horizon agrees with the mounting.", figures)
        advice = "The horizon suggests tilt_deg = {tilt_deg:g} and roll_deg = {roll_deg:g}.".format(**figures)
        return Finding("Tilt, roll", "warning", self._prefix + advice, figures)

    def _yaw(self, yaw_deg: float) -> Finding:
        offset_deg, doubt_deg = self._matcher.offset_deg or (0.0, 180.0)
        # One ship fits any yaw, if the right vessel is chosen for it.
        if self._most_named < 2 or doubt_deg > 1:
            return Finding("Yaw", "absent", f"{self._prefix}It can be checked when two ships with AIS are in view.")
        figures = {"yaw_deg": round(turn_deg(offset_deg, yaw_deg), 1) + 0.0}
        if abs(offset_deg) < 1 + doubt_deg:
            return Finding("Yaw", "ok", f"{self._prefix}The AIS of {self._most_named} ships agrees with it.", figures)
        advice = f"The AIS of {self._most_named} ships suggests yaw_deg = {figures['yaw_deg']:g}"
        return Finding("Yaw", "warning", f"{self._prefix}{advice}, if the compass is right.", figures)

    def _run(self) -> None:
        try:
            with (
                open_named(self._camera.source or "", **structs.asdict(self._camera.capture)) as source,
                Pipeline(self._settings, name=self._name, navigation=self._navigation) as pipeline,
                closing(pipeline.stream(source)) as results,
            ):
                self._source, self._loaded = source, True
                for result in results:
                    self.weigh(result)
        except Exception as error:
            self._error = error

    def weigh(self, result: Result) -> None:
        self._latest, self._latest_s = result, time.monotonic()
        self._first_s = self._first_s or self._latest_s
        self.frames += 1
        self._horizons += result.horizon is not None
        pose = self._navigation.view(self._camera.mounting, result.frame, []).pose
        if pose and result.horizon:
            expected, fov_deg = _expected_level(pose), pose.mounting.horizontal_fov_deg
            inverted = abs(expected[1]) > 90
            seen = camera_level(result.horizon, result.frame.counts.shape, fov_deg, pose.height_m, inverted)
            self._level_errors_deg.append((seen[0] - expected[0], turn_deg(expected[1], seen[1])))
        sightings = self._matcher.identify(result.frame, result.view).sightings
        self._most_named = max(self._most_named, sum(one.ais is not None for one in sightings.values()))


def _expected_level(pose: Pose) -> tuple[float, float]:
    """The camera's tilt and roll from the horizontal, if its mounting is as stated."""
    ahead, right, below = pose.axes(pose.carrier)[2]
    return degrees(asin(max(-1.0, min(1.0, ahead)))), degrees(atan2(right, below))


def _plots(link: LinkSettings) -> bool:
    drawn = link.protocol != "json" and (link.protocol != "nmea" or bool({"TTM", "TLL"} & set(link.sentences)))
    return bool(link.address) and link.send and drawn
