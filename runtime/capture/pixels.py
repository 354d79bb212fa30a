"""The checks and conversions that every decoded picture goes through."""

import logging

import cv2
import numpy as np

from ...common.errors import InputError
from ..arrays import Array
from ..frame import Frame

MAX_SIDE = 8192
MAX_PIXELS = 4096 * 4096
COLOUR_PICTURE = (
    "its colours are a palette or a photograph, so only their brightness is used. "
    "For degrees, save radiometric files or 16-bit counts; for the best detection, at least set the camera to white-hot"
)
_GREY_TOLERANCE = 24  # compression tints a grey picture by a few levels
_COLOURED_SHARE = 0.1  # a logo or a cursor does not make it a palette
_LARGEST_VALUE = 1e15  # beyond this is a "no data" marker, and squares would overflow

_log = logging.getLogger(__name__)


def check_size(name: object, width: int, height: int) -> None:
    """Called with the header's claim, before any memory is spent on it."""
    if min(width, height) < 2 or max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise InputError(
            f"{name} claims to be {width}x{height} pixels; a frame must be 2 to {MAX_SIDE} a side "
            f"and at most {MAX_PIXELS / 1e6:.1f} megapixels. Crop or scale it, or check that the file is whole."
        )


def frame_from_pixels(name: object, pixels: Array, *, bgr: bool = False) -> Frame:
    """(H, W) or (H, W, channels) of any number type -> one channel of uint8, uint16 or float32."""
    if pixels.ndim == 3 and pixels.shape[2] >= 3:
        pixels = _as_counts(name, pixels)
        sample = pixels[::8, ::8].astype(np.float32)
        tint = np.abs(sample[..., 0] - sample[..., 1]) + np.abs(sample[..., 2] - sample[..., 1])
        coloured = np.count_nonzero(tint > _GREY_TOLERANCE) > _COLOURED_SHARE * tint.size
        grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY if bgr else cv2.COLOR_RGB2GRAY) if tint.any() else pixels[..., 1]
        return Frame(np.ascontiguousarray(grey), picture_only=COLOUR_PICTURE if coloured else None)
    return Frame(_as_counts(name, pixels[..., 0] if pixels.ndim == 3 else pixels))


def _as_counts(name: object, values: Array) -> Array:
    if values.dtype.kind not in "buif":
        raise InputError(f"{name} holds {values.dtype} values, not counts or temperatures.")
    if values.dtype in (np.uint8, np.uint16):
        return np.ascontiguousarray(values)
    if values.dtype.kind != "f" and values.min() >= 0 and values.max() <= np.iinfo(np.uint16).max:
        return np.ascontiguousarray(values, np.uint16)
    with np.errstate(over="ignore", invalid="ignore"):
        counts = np.array(values, np.float32, order="C")
        known = np.abs(counts) < _LARGEST_VALUE
    if not known.any():
        raise InputError(f"{name} holds no finite value.")
    if not known.all():
        _log.warning("%s: %d pixels have no value and are read as the median.", name, np.count_nonzero(~known))
        counts[~known] = np.median(counts[known])
    return counts
