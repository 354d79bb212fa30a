"""From one camera's detections to located tracks, and to the contacts and warnings that they call for."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from math import asin, degrees, hypot

import numpy as np

from ..alerts.ignore import IgnoreZones
from ..arrays import Array, Floats
from ..frame import Frame
from ..navigation import Sighting, View
from ..navigation.settings import Mounting
from ..navigation.view import USUAL_FOV_DEG, Pose, camera_level
from ..targets import Box, Importance, Observation, Target
from .blemishes import Blemishes
from .horizon import Horizon, find_horizon
from .locating import Locator
from .motion import UNKNOWN
from .stabiliser import Stabiliser
from .tracker import Tracker

# With no range, the picture says what is near. These are in widths of the frame.
_LARGE, _LARGE_IF_MOVING, _FAST_PER_S = 1 / 5, 1 / 12, 1 / 16
_TILT_DOUBT_DEG, _PITCHING_DEG = 10.0, 25.0  # how far a horizon may be from a measured tilt, and from an assumed one
_HORIZON_GAP = 3  # frames
_UNDER_WAY_M_S = 1.0
_NO_ALERT = "none"
_UNSIGHTED = Sighting()


class Lookout:
    """Takes one camera's frames in order: `steady`, `track`, `locate`, and then `observe`."""

    def __init__(self, mounting: Mounting | None, zones: IgnoreZones, near_m: float) -> None:
        self._inverted, self._zones, self._near_m = bool(mounting and mounting.inverted), zones, near_m
        self._stabiliser, self._tracker, self._locator = Stabiliser(), Tracker(confirming=True), Locator(mounting)
        self._blemishes = Blemishes()
        self._without_horizon = 0  # frames in a row
        self._warned: set[int] = set()
        self.new_id = self._tracker.new_id
        self.motion = UNKNOWN

    def steady(self, frame: Frame, image: Floats, found: Sequence[Target], scene: Array | None, view: View) -> View:
        """Measure `motion`, and give the view its horizon."""
        ships = [target.box for target in found if not target.weak]
        horizon = find_horizon(image, scene, self._inverted, ships)
        if horizon and view.pose and not _agrees(horizon, view.pose, view.size_hw):
            horizon = None
        # One that turns up for a single frame is a chance line in a coast.
        view = replace(view, horizon=horizon if frame.still or self._without_horizon < _HORIZON_GAP else None)
        self._without_horizon = 0 if horizon else self._without_horizon + 1
        self.motion = self._stabiliser.update(frame, image, found, view, self._zones.outlines)
        return view

    def track(self, frame: Frame, found: Sequence[Target]) -> list[Target]:
        return self._tracker.update(frame, self._blemishes.without(frame, found, self.motion), self.motion)

    def locate(self, frame: Frame, targets: Sequence[Target], view: View) -> View:
        """The view with the targets that no zone hides, those missed just now included, and their sightings."""
        shown = [target for target in (*targets, *self._tracker.missed()) if not self._is_hidden(target)]
        return self._locator.update(frame, replace(view, targets=shown), self.motion)

    def observe(self, view: View) -> list[Observation]:
        # A contact that the camera has turned from is not lost, so that a sweep does not announce it again.
        observations = [Observation("contact", False, track) for track in self._tracker.out_of_view]
        for target in view.targets:
            if target.predicted or target.alert == _NO_ALERT:
                continue
            track, box, closing = target.track, target.box, self._locator.is_closing(target.track)
            importance = Importance.URGENT if closing else self._importance(target, view.sightings.get(track), view)
            observations.append(
                Observation(
                    target.alert, True, track, box, detail=target.class_name, importance=importance, seen_s=target.age_s
                )
            )
            if closing or track in self._warned:
                self._warned.add(track)
                observations.append(Observation("closing", closing, track, box, detail=target.class_name))
        if self._warned:
            self._warned &= self._tracker.numbers
        return observations

    def warm_up(self) -> None:
        """Load now the compiled code that the first target would otherwise have to wait for."""
        import_module("scipy.optimize")
        image = np.random.default_rng(0).random((64, 64), np.float32) / np.float32(9)
        image[32:] += 0.5
        boats = [
            Target("", Box(9 + 12 * n, 40, 9, 4), 1, np.ones((4, 9), np.bool_), True, afloat=True) for n in range(4)
        ]
        other = Lookout(Mounting(horizontal_fov_deg=USUAL_FOV_DEG), IgnoreZones((), ""), 0)
        for time_s in (0.0, 1.0, 2.0):
            frame = Frame(image, time_s)
            view = other.steady(frame, image, boats, None, View(None, None, image.shape, ()))
            other.locate(frame, other.track(frame, boats), view)

    def _is_hidden(self, target: Target) -> bool:
        return self._zones.covers("contact" if target.alert == _NO_ALERT else target.alert, target.box)

    def _importance(self, target: Target, sighting: Sighting | None, view: View) -> Importance:
        sighting, width = sighting or _UNSIGHTED, view.size_hw[1]
        speed, size = hypot(*target.velocity_px_s) / width, target.box.length / width
        near = size >= _LARGE if sighting.range_m is None else sighting.range_m <= self._near_m
        if near or speed >= _FAST_PER_S or (speed and size >= _LARGE_IF_MOVING):
            return Importance.URGENT
        if speed if sighting.speed_m_s is None else sighting.speed_m_s >= _UNDER_WAY_M_S:
            return Importance.MOVING
        return Importance.UNNAMED if sighting.no_ais else Importance.ROUTINE


def _agrees(horizon: Horizon, pose: Pose, size_hw: tuple[int, ...]) -> bool:
    """Whether the camera can be looking where this horizon says. A beach below a drone is a straight edge too."""
    mounting = pose.mounting
    tilt_deg = camera_level(horizon, size_hw, mounting.horizontal_fov_deg, pose.height_m, mounting.inverted)[0]
    measured = pose.error_deg is not None and (mounting.platform != "fixed" or mounting.tilt_deg != 0)
    expected_deg = degrees(asin(min(max(pose.axes(pose.carrier)[2, 0], -1), 1)))
    return abs(tilt_deg - expected_deg) <= (_TILT_DOUBT_DEG if measured else _PITCHING_DEG)
