"""Which axis of a stored array counts its frames."""

import logging

import numpy as np

from ....common.errors import InputError
from ...arrays import Array

MAX_CHANNELS = 4
_SENSORS_HW = frozenset(
    {(60, 80), (120, 160), (156, 206), (192, 256), (240, 320), (256, 320), (256, 336), (288, 384)}
    | {(480, 640), (512, 640), (720, 1280), (768, 1024), (1024, 1280), (1080, 1920)}
)
_UNLIKE, _UPRIGHT, _WIDE, _SENSOR_UPRIGHT, _SENSOR = range(5)
_CHANNEL_SPREAD = 0.2  # of their mean: a palette's channels differ by more, and frames of one scene by far less

_log = logging.getLogger(__name__)


def frames_come_last(name: object, shape: tuple[int, ...]) -> bool:
    """Whether three axes are (height, width, frames), as MATLAB and np.dstack have it, and not frames first."""
    first, last = _likeness(*shape[1:]), _likeness(*shape[:2])
    if last <= first:
        return first == _UNLIKE and shape[2] < 8 <= min(shape[:2])
    if first == _UNLIKE or (first == _UPRIGHT and last > _WIDE) or (first == _SENSOR_UPRIGHT and last == _SENSOR):
        return True
    raise InputError(
        f"{name} has shape {shape}, which may be {shape[0]} frames of {shape[2]}x{shape[1]} or {shape[2]} frames of "
        f"{shape[1]}x{shape[0]}. Save it as (frames, height, width, 1)."
    )


def channels_are_frames(name: object, pixels: Array) -> bool:
    """Whether the two to four channels of (height, width, channels) are frames, and not the colours of one."""
    channels = np.moveaxis(pixels, -1, 0)
    if len(channels) % 2 == 0 and channels[-1].min() == channels[-1].max() != channels[0].flat[0]:
        channels = channels[:-1]  # opaque
    if all(np.array_equal(channel, channels[0], equal_nan=True) for channel in channels[1:]):
        return False
    levels = np.nanmedian(channels[:, ::4, ::4].astype(float), axis=(1, 2))
    if len(channels) == 2 or np.ptp(levels) <= _CHANNEL_SPREAD * max(abs(levels.mean()), np.nanstd(channels[0])):
        return True
    _log.warning(
        "%s is read as one colour picture. If it is %d frames, save them as pages or as (frames, height, width).",
        *(name, pixels.shape[2]),
    )
    return False


def _likeness(height: int, width: int) -> int:
    """How much like a camera's frame the size is."""
    if (height, width) in _SENSORS_HW or (width, height) in _SENSORS_HW:
        return _SENSOR if width > height else _SENSOR_UPRIGHT
    if min(height, width) < 16 or not 0.5 <= width / height <= 2.5:
        return _UNLIKE
    return _WIDE if width >= height else _UPRIGHT
