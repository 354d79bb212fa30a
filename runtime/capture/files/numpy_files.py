"""NumPy files, which hold one frame or many. Only a few are in memory at a time."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from ....common.errors import InputError
from ...arrays import Array
from ...frame import Frame
from ..pixels import check_size, frame_from_pixels
from ..source import Source
from .layouts import MAX_CHANNELS, channels_are_frames, frames_come_last
from .pictures import decoding

SIGNATURE = b"\x93NUMPY"
_BLOCK_BYTES, _INTERLEAVED_BYTES = 1 << 22, 1 << 27


def open_numpy(path: Path) -> Source:
    with decoding(path):
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    arrange = _arrangement(path, array)
    count, height, width, *channels = arrange(array).shape
    if not count or (channels and not 0 < channels[0] <= MAX_CHANNELS):
        raise _unknown_shape(path, array)
    check_size(path, width, height)
    # Mapped anew for each block, or the pages already read would stay counted as our memory.
    frames = array_frames(path, lambda: arrange(np.load(path, mmap_mode="r")))
    return Source(frames, name=str(path), kind="NumPy array", frame_count=count)


def array_frames(path: Path, mapped: Callable[[], Array]) -> Iterator[Frame]:
    """Where frames are interleaved, reading one reads the whole file, so many are taken at once."""
    first = mapped()[:1]
    interleaved = first.strides[0] < max(first.strides)
    step = max(1, (_INTERLEAVED_BYTES if interleaved else _BLOCK_BYTES) // first.nbytes)
    for start in range(0, len(mapped()), step):
        for stored in (np.array if interleaved else np.asarray)(mapped()[start : start + step]):
            pixels = np.array(stored, order="C")
            byte_pairs = pixels.dtype == np.uint8 and pixels.shape[2:] == (2,)  # how OpenCV gives a camera's raw words
            yield frame_from_pixels(path, pixels.view("<u2") if byte_pairs else pixels)


def _arrangement(path: Path, array: Array) -> Callable[[Array], Array]:
    """What gives the array the axes (frames, height, width), with or without channels."""
    shape = array.shape
    if len(shape) == 4 and shape[3] > MAX_CHANNELS and 1 in shape[1:3]:
        return (lambda array: array[:, 0]) if shape[1] == 1 else (lambda array: np.moveaxis(array[:, :, 0], -1, 0))
    if len(shape) == 4:
        return lambda array: array
    if len(shape) not in (2, 3) or not array.size:
        raise _unknown_shape(path, array)
    if len(shape) == 3 and shape[2] > MAX_CHANNELS:
        last = frames_come_last(path, shape)
    else:
        check_size(path, shape[1], shape[0])
        last = len(shape) == 3 and array.dtype.kind in "uif" and array.itemsize > 1 and channels_are_frames(path, array)
        if not last:
            return lambda array: array[None]
    return lambda array: np.moveaxis(array, -1 if last else 0, 0)


def _unknown_shape(path: Path, array: Array) -> InputError:
    return InputError(f"{path} has shape {array.shape}; save frames as (height, width) or (frames, height, width).")
