"""Each track's bearing, range, position, course and speed."""

from cmath import phase, rect
from dataclasses import dataclass, field, replace
from math import degrees, exp, inf, isnan, log, nan, radians, remainder, tau

import numpy as np

from ..arrays import Array
from ..frame import Frame
from ..navigation.geometry import Attitude
from ..navigation.settings import Mounting
from ..navigation.view import USUAL_FOV_DEG, Pose, Sighting, View
from ..targets import Target
from . import approach
from .flow import project
from .motion import Motion

_SAMPLE_S = 0.39
_SAMPLES = int(max(approach.WINDOWS_S) / _SAMPLE_S) + 1
_SMOOTHING_M_S = 600.0  # a range is averaged over the time that this speed would take to cover it
_HOLD_S = 1.5  # a range outlasts a horizon that is lost for this long
_DRIFT_M_S = 10.0  # and its error grows at this rate meanwhile
_ZOOM_PER_S = 0.1  # a picture that grows faster is being zoomed
_UNMOUNTED = Mounting(horizontal_fov_deg=USUAL_FOV_DEG)


@dataclass
class _History:
    """Places and velocities are complex numbers: north + i east."""

    samples: Array = field(default_factory=lambda: np.empty((0, approach.RANGE_ERROR_M + 1)))
    sampled_s: float = -inf
    range_m: float = 0.0
    error_m: float = 0.0
    ranged_s: float = -inf
    velocity: complex | None = None  # over the ground if our own is known, and against us if not
    speed_error: float = 0.0
    closing_s: float = 0.0  # the time over which it was seen to close


class Locator:
    """Takes one camera's frames in order."""

    def __init__(self, mounting: Mounting | None) -> None:
        self._mounting = mounting
        self._histories: dict[int, _History] = {}
        self._time_s = 0.0
        self._inputs = (False, False)  # whether true bearings and our own velocity were known
        self._travelled = 0j
        self._turned_deg = self._middle_deg = 0.0  # with no heading, the picture says how far the camera has turned

    def is_closing(self, track: int) -> bool:
        return track in self._histories and self._histories[track].closing_s > 0

    def update(self, frame: Frame, view: View, motion: Motion) -> View:
        """The view with a sighting of each of its targets."""
        step_s, self._time_s = frame.time_s - self._time_s, frame.time_s
        if not view.targets and not self._histories:
            return view
        seen = view
        if view.pose is None:
            mounting = self._mounting or _UNMOUNTED
            seen = replace(view, pose=Pose(mounting, Attitude(0, 0, 0), None, mounting.height_m, heading_known=False))
        own = self._follow_camera(frame, seen, motion, step_s)

        sightings = {}
        for target in view.targets:
            history = self._histories.get(target.track) or self._histories.setdefault(target.track, _History())
            measured = self._measure_range(seen, target, history) if target.has_waterline and self._mounting else None
            if frame.time_s - history.sampled_s >= _SAMPLE_S and not (frame.ffc or frame.still or target.predicted):
                self._sample(frame, seen, target, history, measured)
            if self._mounting and (sighting := self._sighting(seen, target, history, own)):
                sightings[target.track] = sighting
        oldest_s = frame.time_s - max(approach.WINDOWS_S)
        self._histories = {n: one for n, one in self._histories.items() if max(one.sampled_s, one.ranged_s) >= oldest_s}
        return replace(view, sightings=sightings)

    def _follow_camera(self, frame: Frame, view: View, motion: Motion, step_s: float) -> complex | None:
        """Keep up our own turn and travel. Gives our velocity, if it is known in the axes that bearings are in."""
        true_bearings = bool(view.pose and view.pose.true_bearings)
        own = complex(*view.velocity) if view.velocity and true_bearings else None
        inputs = true_bearings, own is not None
        if frame.still or step_s < 0 or inputs != self._inputs or abs(motion.zoom - 1) > _ZOOM_PER_S * step_s + 0.002:
            closing = {n: one.closing_s for n, one in self._histories.items() if one.closing_s}  # until disproved
            self._histories = {n: _History(sampled_s=frame.time_s, closing_s=span_s) for n, span_s in closing.items()}
            self._inputs, self._turned_deg = inputs, 0.0
        self._travelled += (own or 0) * step_s
        if not true_bearings:
            middle = view.size_hw[1] / 2, view.size_hw[0] / 2
            self._turned_deg += remainder(
                self._middle_deg - view.direction(*project(motion.homography, *middle))[0], 360
            )
            self._middle_deg = view.direction(*middle)[0]
        return own

    def _measure_range(self, view: View, target: Target, history: _History) -> tuple[float, float] | None:
        if target.crossing or target.predicted:  # the waterline may be the other ship's
            return None
        measured = view.range_m(target.box, approach.waterline_depth(np.ascontiguousarray(target.mask), *view.down))
        if measured:
            range_m, error_m = measured
            since_s = self._time_s - history.ranged_s
            gain = 1 - exp(-since_s * _SMOOTHING_M_S / max(range_m, 1)) if 0 < since_s <= _HOLD_S else 1
            history.range_m += gain * (range_m - history.range_m)
            history.error_m += gain * (error_m - history.error_m)
            history.ranged_s = self._time_s
        return measured

    def _sample(
        self, frame: Frame, view: View, target: Target, history: _History, measured: tuple[float, float] | None
    ) -> None:
        history.sampled_s, box = frame.time_s, target.box
        if target.crossing or not box.clear_of_edges(frame):  # neither its middle nor its size is its own
            history.velocity = history.velocity if self._is_fresh(history.samples) else None
            return
        azimuth = self._azimuth(view, target)
        if len(history.samples):
            last = history.samples[-1, approach.AZIMUTH]
            azimuth = last + remainder(azimuth - last, tau)
        range_m, error_m = measured or (nan, nan)
        place = self._travelled + rect(range_m, azimuth)
        extents = approach.extents(np.ascontiguousarray(target.mask))
        sample = frame.time_s, azimuth, *extents, -log(range_m + 1), place.real, place.imag, error_m
        history.samples = np.concatenate((history.samples[1 - _SAMPLES :], (sample,)))
        assert view.pose
        half_width = radians(view.pose.mounting.horizontal_fov_deg) * box.w / 2 / view.size_hw[1]
        history.closing_s = approach.closing_window_s(history.samples, half_width, history.closing_s)
        north, east, history.speed_error = approach.velocity(history.samples)
        history.velocity = None if isnan(north) else complex(north, east)

    def _is_fresh(self, samples: Array) -> bool:
        return bool(len(samples)) and self._time_s - samples[-1, approach.TIME] <= min(approach.WINDOWS_S)

    def _azimuth(self, view: View, target: Target) -> float:
        box = target.box
        return radians(view.direction(box.x + box.w / 2, box.y + box.h / 2)[0] + self._turned_deg)

    def _sighting(self, view: View, target: Target, history: _History, own: complex | None) -> Sighting | None:
        since_s = self._time_s - history.ranged_s
        if since_s > _HOLD_S:
            return view.sighting(target.box)
        moving: dict[str, float] = {}
        if history.velocity is not None:
            place, relative = rect(history.range_m, self._azimuth(view, target)), history.velocity - (own or 0)
            if abs(relative) > history.speed_error:
                ahead = -place / relative  # in seconds: along the relative course, and across it
                moving |= {"cpa_m": round(abs(ahead.imag * relative), 1), "tcpa_s": round(ahead.real, 1)}
            if own is not None:
                moving["speed_m_s"] = round(abs(history.velocity), 1)
                if abs(history.velocity) > history.speed_error:
                    moving["course_deg"] = round(degrees(phase(history.velocity)) % 360, 1) % 360
        return view.sighting(target.box, (history.range_m, history.error_m + _DRIFT_M_S * since_s), **moving)
