"""The checks and conversions that every decoded picture goes through."""

import logging

import cv2
import numpy as np

from ...common.errors import InputError
from ..arrays import Array, Mask
from ..frame import Frame

MAX_SIDE = 8192
MAX_PIXELS = 4096 * 4096
COLOUR_PICTURE = (
    "its colours are a palette or a photograph, so only their brightness is used. "
    "For degrees, save radiometric files or 16-bit counts; for the best detection, at least set the camera to white-hot"
)
COLOUR_PATCHES = (
    "parts of it are coloured, as by an isotherm palette or an overlay, and their brightness is no temperature. "
    "Set the camera to plain white-hot, with nothing drawn on the picture"
)
_GREY_TOLERANCE = 24  # compression tints a grey picture by a few levels
_COLOURED_SHARE = 0.1  # a logo or a cursor does not make it a palette
_PATCH = np.ones((3, 3), np.uint8)  # a cursor's lines are thinner
_LARGEST_VALUE = 1e15  # beyond this is a "no data" marker, and squares would overflow

_log = logging.getLogger(__name__)


def check_size(name: object, width: int, height: int) -> None:
    """Called with the header's claim, before any memory is spent on it."""
    if min(width, height) < 2 or max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise InputError(
            f"{name} claims to be {width}x{height} pixels; a frame must be 2 to {MAX_SIDE} a side "
            f"and at most {MAX_PIXELS / 1e6:.1f} megapixels. Crop or scale it, or check that the file is whole."
        )


def frame_from_pixels(name: object, pixels: Array, *, bgr: bool = False, missing: Mask | None = None) -> Frame:
    """(H, W) or (H, W, channels) of any number type -> one channel of uint8, uint16 or float32.

    `missing` marks the pixels that the file declares to have no value.
    """
    if missing is not None and missing.any():
        pixels = _filled(name, pixels.copy(), missing)
    if pixels.ndim < 3 or pixels.shape[2] < 3:
        return Frame(_as_counts(name, pixels[..., 0] if pixels.ndim == 3 else pixels))
    pixels = _as_counts(name, pixels[..., :4])
    tint = _tint(cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_NEAREST))
    if not cv2.countNonZero(tint):
        return Frame(cv2.extractChannel(pixels, 1))
    coloured, why = np.count_nonzero(tint > _GREY_TOLERANCE), None
    if coloured > _COLOURED_SHARE * tint.size:
        why = COLOUR_PICTURE
    elif coloured and cv2.erode((_tint(pixels) > _GREY_TOLERANCE).view(np.uint8), _PATCH, borderValue=(0,)).any():
        why = COLOUR_PATCHES
    return Frame(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY if bgr else cv2.COLOR_RGB2GRAY), picture_only=why)


def _tint(pixels: Array) -> Array:
    first, green, last, *_ = cv2.split(pixels)
    return cv2.add(cv2.absdiff(first, green), cv2.absdiff(last, green))


def transparent(pixels: Array) -> Mask | None:
    """Where the last of two or four channels is zero. If that is everywhere, the channel is only padding."""
    return pixels[..., -1] == 0 if pixels.shape[2:] in ((2,), (4,)) and pixels[..., -1].any() else None


def _as_counts(name: object, values: Array) -> Array:
    if values.dtype.kind not in "buif":
        raise InputError(f"{name} holds {values.dtype} values, not counts or temperatures.")
    if values.dtype in (np.uint8, np.uint16):
        return np.ascontiguousarray(values)
    if values.dtype.kind != "f" and values.min() >= 0 and values.max() <= np.iinfo(np.uint16).max:
        return np.ascontiguousarray(values, np.uint16)
    with np.errstate(over="ignore", invalid="ignore"):
        counts = np.array(values, np.float32, order="C")
        missing = ~(np.abs(counts) < _LARGEST_VALUE)
    return _filled(name, counts, missing) if missing.any() else counts


def _filled(name: object, values: Array, missing: Mask) -> Array:
    if missing.all():
        raise InputError(f"{name} holds no finite value.")
    _log.warning("%s: %d pixels have no value and are read as the median.", name, np.count_nonzero(missing))
    values[missing] = np.nanmedian(values[~missing], axis=0)
    return values
