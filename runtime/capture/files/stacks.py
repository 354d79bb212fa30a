"""TIFF and NumPy files, which hold one frame or many. Only one is in memory at a time."""

import logging
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ....common.errors import InputError
from ...arrays import Array
from ...frame import Frame
from ..pixels import MAX_PIXELS, check_size, frame_from_pixels
from ..source import Source
from .frame_file import with_description
from .pictures import decoding

TIFF_SIGNATURE = re.compile(rb"II[*+]\0|MM\0[*+]")
NUMPY_SIGNATURE = b"\x93NUMPY"
_MAX_CHANNELS = 4

_log = logging.getLogger(__name__)
logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # we report damage ourselves


def open_tiff(path: Path) -> Source:
    with decoding(path), tifffile.TiffFile(path) as tiff:
        count = len(tiff.pages)
    return Source(_tiff_frames(path), name=str(path), kind="TIFF", frame_count=count)


def _tiff_frames(path: Path) -> Iterator[Frame]:
    read = 0
    with tifffile.TiffFile(path) as tiff:
        try:
            for number in range(len(tiff.pages)):
                with decoding(path):
                    page = tiff.pages[number].aspage()
                    if page.is_reduced and number:  # a thumbnail
                        continue
                    frame = frame_from_pixels(path, _page_pixels(path, tiff, page))
                    frame = with_description(path, frame, page.description)
                read += 1
                yield frame
            with decoding(path):
                tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
                whole = not any(tiff.filehandle.read(tiff.tiff.offsetsize))
        except InputError:
            if not read:
                raise
            whole = False
    if not read:
        raise InputError(f"{path} is a TIFF with no image in it. Copy or export it again.")
    if not whole:
        _log.warning("%s is truncated or damaged: only its first %d pages could be read.", path, read)


def _page_pixels(path: Path, tiff: Any, page: Any) -> Array:
    check_size(path, page.imagewidth, page.imagelength)
    if page.samplesperpixel > _MAX_CHANNELS or page.imagedepth > 1 or math.prod(page.chunks) > 4 * MAX_PIXELS:
        raise InputError(f"{path} has more bands or layers than a frame can. Export the thermal band alone.")
    if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > tiff.filehandle.size:
        raise EOFError
    pixels: Array = page.asarray(maxworkers=1)
    pixels = np.moveaxis(pixels, 0, -1) if page.axes.startswith("S") else pixels
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
        pixels = (page.colormap.T[pixels] >> 8).astype(np.uint8)
    elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype == np.uint8:
        pixels = ~pixels
    turn = page.tags.valueof("Orientation", 1) - 1  # 0 to 3 are flips, and 4 to 7 the same after a transposition
    pixels = pixels.swapaxes(0, 1) if turn >= 4 else pixels
    return np.flip(pixels, [(), (1,), (0, 1), (0,)][turn % 4])


def open_numpy(path: Path) -> Source:
    with decoding(path):
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    single = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= _MAX_CHANNELS)
    shape = (1, *array.shape) if single else array.shape
    if len(shape) == 4 and shape[1] == 1:
        shape = (shape[0], *shape[2:])
    if len(shape) not in (3, 4) or not shape[0] or math.prod(shape[3:]) not in range(1, _MAX_CHANNELS + 1):
        raise InputError(f"{path} has shape {array.shape}; save frames as (height, width) or (frames, height, width).")
    check_size(path, shape[2], shape[1])
    frames = (_numpy_frame(path, shape, number) for number in range(shape[0]))
    return Source(frames, name=str(path), kind="NumPy array", frame_count=shape[0])


def _numpy_frame(path: Path, shape: tuple[int, ...], number: int) -> Frame:
    # Mapped anew for each frame, or the pages already read would stay counted as our memory.
    pixels = np.array(np.load(path, mmap_mode="r").reshape(shape)[number], order="C")
    byte_pairs = pixels.dtype == np.uint8 and pixels.shape[2:] == (2,)  # how OpenCV gives a camera's raw words
    return frame_from_pixels(path, pixels.view("<u2") if byte_pairs else pixels)
