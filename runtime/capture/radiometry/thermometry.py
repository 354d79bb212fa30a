"""Deciding what a frame's counts mean, from the file or camera and from the settings. Nothing is guessed."""

import logging
from dataclasses import fields, replace

import numpy as np

from ....common.errors import InputError
from ...frame import ZERO_CELSIUS_K, Frame, LinearScale, Radiometry
from ..pixels import COLOUR_PATCHES
from ..settings import CaptureSettings
from .planck import LONG_WAVE, Conditions, PlanckCurve, PlanckRadiometry

_log = logging.getLogger(__name__)


def why_no_degrees(frame: Frame) -> str | None:
    if frame.radiometry:
        return None
    if frame.picture_only:
        return frame.picture_only
    if frame.counts.dtype == np.uint8:
        return (
            "8-bit video shows relative brightness. Use the camera's 16-bit output, or lock its gain and give --span-c"
        )
    if frame.counts.dtype == np.uint16:
        return "nothing says what its 16-bit counts mean. If they are linear in temperature, give --kelvin-per-count"
    return "nothing says what unit its values have. Give --kelvin-per-count 1, with --kelvin-offset 273.15 for Celsius"


class Thermometry:
    """Gives each frame of one source its radiometry, and says once why any has none."""

    def __init__(self, name: str, settings: CaptureSettings) -> None:
        self._name = name
        self._told: set[str] = set()
        self._for_8_bits = settings.span_c is not None
        self._declared = _declared_radiometry(settings)
        given = {field.name: getattr(settings, field.name, None) for field in fields(Conditions)}
        self._conditions = {name: value for name, value in given.items() if value is not None}

    def __call__(self, frame: Frame) -> Frame:
        if frame.radiometry:
            if self._declared and self._declared != frame.radiometry and not self._conditions:
                self._tell(frame, "has a calibration of its own, which is used instead of the scale given")
        elif self._declared and not frame.picture_only and self._for_8_bits == (frame.counts.dtype == np.uint8):
            frame = replace(frame, radiometry=self._declared)
        frame = self._with_conditions(frame)
        surprising = frame.picture_only not in (None, COLOUR_PATCHES) or self._declared or self._conditions
        if not frame.radiometry and surprising:
            self._tell(frame, f"gives no temperatures: {why_no_degrees(frame)}")
        return frame

    def _with_conditions(self, frame: Frame) -> Frame:
        radiometry = frame.radiometry
        if self._conditions and isinstance(radiometry, LinearScale):
            radiometry = PlanckRadiometry(LONG_WAVE, scale=radiometry)
        if not isinstance(radiometry, PlanckRadiometry):
            return frame
        conditions = replace(radiometry.conditions, **self._conditions)
        if not (objection := conditions.objection):
            return replace(frame, radiometry=replace(radiometry, conditions=conditions))
        if objection == radiometry.conditions.objection:
            return replace(frame, radiometry=None, picture_only=f"by its own settings {objection}")
        raise InputError(f"The temperature correction is refused: {objection}.")

    def _tell(self, frame: Frame, news: str) -> None:
        if news not in self._told:
            self._told.add(news)
            _log.warning("%s %s.", frame.file or self._name, news)


def _declared_radiometry(settings: CaptureSettings) -> Radiometry | None:
    if settings.kelvin_per_count:
        return LinearScale(settings.kelvin_per_count, settings.kelvin_offset or 0.0)
    if settings.span_c:
        black_c, white_c = settings.span_c
        return LinearScale((white_c - black_c) / 255, black_c + ZERO_CELSIUS_K)
    if settings.planck:
        curve = PlanckCurve(*settings.planck)
        if not curve.plausible:
            raise InputError("These Planck constants fit no thermal camera. Give them in the order R1, R2, B, F, O.")
        return PlanckRadiometry(curve)
    return None
