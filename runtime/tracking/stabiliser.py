"""Measuring the camera's motion once a frame: from corners, the horizon, the targets and the instruments."""

from collections.abc import Sequence
from math import atan2, cos, degrees, exp, hypot, radians, remainder, sin, tan

import cv2
import numpy as np

from ..arrays import Array, Floats
from ..frame import Frame
from ..navigation.geometry import Attitude
from ..navigation.view import USUAL_FOV_DEG, Pose, View, camera_rays, focal_px
from ..targets import Target
from . import fitting, flow
from .horizon import Horizon
from .motion import MEASURED_PX, UNKNOWN, Motion

_BREAK_S = 2.0  # frames further apart have nothing in common
_MOMENTUM_S = 0.5  # with nothing measured, a turn is taken to die away over this time
_ENOUGH_CORNERS = 8
_FEW_TARGETS, _CROWD = 3, 8  # fewer show their own motion, and of a crowd most lie still
_WAVES = 25.0  # a corner's error grows by this many times for each frame's width that it lies below the horizon
_HOLD_S = 1.5  # an instrument that repeats itself for longer has stopped turning
_RIGHTING_S = 60.0  # over this time, a deck is level on average
_NONE = np.empty((0, fitting.TERMS + 2))


class Stabiliser:
    """Takes one camera's frames in order."""

    def __init__(self) -> None:
        self._time_s = -np.inf
        self._size_hw: tuple[int, ...] = ()
        self._pyramid: flow.Pyramid | None = None
        self._horizon: Horizon | None = None
        self._boxes = self._whole_boxes = np.empty((0, 4))
        self._rates = np.zeros(fitting.TERMS)
        self._rays: Array | None = None
        self._angles = _Rate(), _Rate(), _Rate()

    def update(
        self, frame: Frame, image: Floats, targets: Sequence[Target], view: View, ignored: Sequence[Array] = ()
    ) -> Motion:
        """`ignored` outlines parts of the picture that may be our own ship, and so say nothing about its motion."""
        if frame.still:
            self._pyramid = None
            return UNKNOWN
        (height, width), horizon, pose = image.shape, view.horizon, view.pose
        step_s, factor = frame.time_s - self._time_s, flow.shrinkage(image.shape)
        pyramid = flow.pyramid(np.ascontiguousarray(image), factor)
        boxes = np.array([target.box for target in targets if not target.weak], float).reshape(-1, 4)
        whole_boxes = np.array([t.box for t in targets if not t.weak and t.box.clear_of_edges(frame)], float)
        instruments = self._instrument_equations(pose, frame, step_s)
        terms, error_px = np.zeros(fitting.TERMS), np.inf

        if self._pyramid and image.shape == self._size_hw and 0 < step_s <= _BREAK_S:
            priors = self._priors(step_s, width, pose, horizon)
            others = np.concatenate((instruments, self._horizon_equations(horizon, height)))
            terms, error_px = fitting.solve(priors, others)
            guess = fitting.homography(terms, height, width)
            avoided = np.vstack([self._boxes, *map(cv2.boundingRect, ignored)]) if ignored else self._boxes
            pairs = flow.corner_pairs(self._pyramid, pyramid, factor, guess, avoided)
            if horizon:  # near waves move, and pass by as we do
                pairs[:, 4] *= 1 + _WAVES / width * np.maximum(
                    0, pairs[:, 3] - horizon.left - horizon.slope * pairs[:, 2]
                )
            needed = _FEW_TARGETS if len(pairs) < _ENOUGH_CORNERS else _CROWD
            if min(len(self._whole_boxes), len(whole_boxes)) >= needed:
                pairs = np.concatenate((pairs, flow.box_pairs(self._whole_boxes, whole_boxes, guess, width)))
            if len(pairs) >= _FEW_TARGETS:
                terms, error_px = fitting.solve_robustly(
                    priors, others, fitting.point_equations(pairs, height, width), terms
                )
            self._rates = terms / step_s * (1 if error_px <= MEASURED_PX else exp(-step_s / _MOMENTUM_S))
        else:
            self._rates = terms
        self._time_s, self._size_hw, self._pyramid, self._horizon = frame.time_s, image.shape, pyramid, horizon
        self._boxes, self._whole_boxes = boxes, whole_boxes
        homography = fitting.homography(terms, height, width)
        self._rays = self._true_rays(view, homography, step_s)
        return Motion(homography, error_px, self._rays, 1 + 2 * float(terms[3]) / width)

    def _true_rays(self, view: View, homography: Array, step_s: float) -> Array | None:
        """While neither the horizon nor a sensor says which way is down, it is carried along with the picture."""
        pose, (height, width) = view.pose, view.size_hw
        if pose is None or not pose.true_bearings:
            return None
        if view.horizon or pose.error_deg is not None or self._rays is None or not 0 < step_s <= _BREAK_S:
            return view.rays
        down = self._rays[2] @ np.linalg.inv(homography)
        x, y, rest = (down + (view.rays[2] - down) * step_s / _RIGHTING_S).tolist()
        ahead = (x * width / 2 + y * height / 2 + rest) / focal_px(pose.mounting.horizontal_fov_deg, width)
        return camera_rays(pose, view.size_hw, (degrees(atan2(ahead, hypot(x, y))), degrees(atan2(x, y))))

    def _priors(self, step_s: float, width: int, pose: Pose | None, horizon: Horizon | None) -> Array:
        """The camera goes on turning as it did, does not zoom, and has the perspective of its lens."""
        across, down, roll = (self._rates[:3] * step_s).tolist()
        lens = tan(radians(pose.mounting.horizontal_fov_deg if pose else USUAL_FOV_DEG) / 2) ** 2
        free = width * (0.01 + 0.3 * step_s)
        bent = 0.02 + lens * (abs(across) + abs(down)) * (0.1 if pose else 0.7)
        return np.array(
            [
                (1, 0, 0, 0, 0, 0, across, free),
                (0, 1, 0, 0, 0, 0, down, free),
                (0, 0, 1, 0, 0, 0, roll, free / 4),
                (0, 0, 0, 1, 0, 0, 0, 0.05 if horizon else 0.3),
                (-lens, 0, 0, 0, 1, 0, 0, bent),
                (0, -lens, 0, 0, 0, 1, 0, bent),
            ]
        )

    def _horizon_equations(self, horizon: Horizon | None, height: int) -> Array:
        before = self._horizon
        if not (before and horizon):
            return _NONE
        error_px = (before.error_px + horizon.error_px) / 4
        pairs = [(x, before.row(x), x, horizon.row(x), error_px) for x in (0.2 * horizon.width, 0.8 * horizon.width)]
        return fitting.line_equations(np.array(pairs), horizon.slope, height, horizon.width)

    def _instrument_equations(self, pose: Pose | None, frame: Frame, step_s: float) -> Array:
        """How the frame's middle and side would move, by the rates of heading, pitch and roll."""
        level = pose is not None and pose.error_deg is not None
        known = pose is not None and pose.heading_known, level, level
        angles = pose.carrier if pose else (0, 0, 0)
        rates = [
            rate.update(angle if fresh else None, frame.time_s)
            for rate, angle, fresh in zip(self._angles, angles, known, strict=True)
        ]
        if pose is None or not any(known) or not 0 < step_s <= _BREAK_S:
            return _NONE
        half = frame.counts.shape[1] / 2
        focal = focal_px(pose.mounting.horizontal_fov_deg, frame.counts.shape[1])
        earlier = Attitude(*(angle - rate * step_s for angle, rate in zip(angles, rates, strict=True)))
        turn = (pose.axes(pose.carrier).T @ pose.axes(earlier)).tolist()
        across, down, roll = focal * turn[1][0], focal * turn[2][0], half * turn[2][1]
        # Readings come late and seldom, which matters as much as the rates change.
        unsteady = 2 * focal * radians(sum(angle.change for angle in self._angles)) * step_s
        error = 0.1 if pose.mounting.platform == "fixed" else 1 + 0.02 * abs(across) + unsteady
        x, y = cos(radians(pose.mounting.roll_deg)), -sin(radians(pose.mounting.roll_deg))  # level, in the picture
        rows = [
            (x, y, 0, 0, 0, 0, x * across + y * down, error),
            (-y, x, 0, 0, 0, 0, x * down - y * across, error),
            (0, 0, 1, 0, 0, 0, roll, error),
        ]
        return np.array([row for row, fresh in zip(rows, known, strict=True) if fresh], float)


class _Rate:
    """Of an angle that is read less often than frames come. In degrees a second."""

    def __init__(self) -> None:
        self._angle: float | None = None
        self._changed_s = self._rate = self._interval_s = 0.0
        self.change = 0.0  # of the rate, at the latest reading

    def update(self, angle: float | None, time_s: float) -> float:
        since_s = time_s - self._changed_s
        if angle is None or self._angle is None or since_s <= 0:
            self._changed_s, self._rate = time_s, 0.0
        elif angle != self._angle:
            self._changed_s, self._interval_s = time_s, min(since_s, _HOLD_S)
            rate = remainder(angle - self._angle, 360) / self._interval_s
            self._rate, self.change = rate, abs(rate - self._rate)
        elif since_s > 1.5 * self._interval_s:
            self._rate, self.change = 0.0, abs(self._rate) if self._rate else self.change * (since_s < _HOLD_S)
        self._angle = angle
        return self._rate
