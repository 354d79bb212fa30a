"""TIFF files, which hold frames as pages, as planes of a page or, from ImageJ, in a row behind one page."""

import logging
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ....common.errors import InputError
from ...arrays import Array
from ...frame import Frame
from ..pixels import MAX_PIXELS, check_size, frame_from_pixels, transparent
from ..source import Source
from .frame_file import with_description
from .layouts import channels_are_frames, frames_come_last
from .numpy_files import array_frames
from .pictures import decoding

SIGNATURE = re.compile(rb"II[*+]\0|MM\0[*+]")
_MOST_VALUES_A_PAGE = 16 * MAX_PIXELS
_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_JPEG = (COMPRESSION.OJPEG, COMPRESSION.JPEG)
_OTHER_COLOURS = {PHOTOMETRIC.SEPARATED: "CMYK", PHOTOMETRIC.CIELAB: "LAB", PHOTOMETRIC.YCBCR: "YCbCr"}

_log = logging.getLogger(__name__)
logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # we report damage ourselves


def open_tiff(path: Path) -> Source:
    with decoding(path), tifffile.TiffFile(path) as tiff:
        count = len(tiff.pages)
        if count > 1 and tiff.is_shaped and len(shape := tiff.series[0].shape) == 3 and frames_come_last(path, shape):
            check_size(path, shape[1], shape[0])
            stack = np.moveaxis(tiff.asarray(out="memmap"), -1, 0)  # tifffile made a page of each row
            return Source(array_frames(path, lambda: stack), name=str(path), kind="TIFF", frame_count=len(stack))
        count = _images_behind(tiff) if count == 1 else count
    return Source(_frames(path), name=str(path), kind="TIFF", frame_count=count)


def _frames(path: Path) -> Iterator[Frame]:
    read = 0
    with tifffile.TiffFile(path) as tiff:
        try:
            for page, values in _stored_pages(path, tiff):
                for pixels in _pictures(path, page, values):
                    with decoding(path):
                        frame = with_description(path, _frame(path, page, pixels), page.description)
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
        _log.warning("%s is truncated or damaged: only its first %d frames could be read.", path, read)


def _images_behind(tiff: Any) -> int:
    """A stack over 4 GB has one page, whose pixels are followed by those of the other frames."""
    page = tiff.pages[0]
    if not page.is_contiguous:
        return 1
    if tiff.is_imagej:
        return int(tiff.imagej_metadata.get("images", 1))
    return int(tiff.series[0].size // page.size) if tiff.is_shaped or tiff.is_stk else 1


def _stored_pages(path: Path, tiff: Any) -> Iterator[tuple[Any, Array]]:
    """Each page, and its values as (planes, depth, height, width, samples)."""
    for number in range(len(tiff.pages)):
        with decoding(path):
            page = tiff.pages[number].aspage()
            if page.is_mask or (page.is_reduced and number):  # or a thumbnail
                continue
            check_size(path, page.imagewidth, page.imagelength)
            if max(math.prod(page.shaped), math.prod(page.chunks)) > _MOST_VALUES_A_PAGE:
                raise InputError(f"{path} has too many bands or layers in one page. Save each frame as a page.")
            if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > tiff.filehandle.size:
                raise EOFError
            values = page.asarray(maxworkers=1, squeeze=False)
            further = _images_behind(tiff) - 1 if len(tiff.pages) == 1 else 0
        yield page, values
        for image in range(1, further + 1):
            with decoding(path):
                tiff.filehandle.seek(page.dataoffsets[0] + image * page.nbytes)
                stored = np.frombuffer(tiff.filehandle.read(page.nbytes), page.dtype.newbyteorder(tiff.byteorder))
                values = stored.astype(page.dtype).reshape(page.shaped)
            yield page, values


def _pictures(path: Path, page: Any, values: Array) -> Iterator[Array]:
    """(height, width, channels) for each frame in a page."""
    planar = len(values) > 1
    for layer in np.moveaxis(values[..., 0], 0, -1) if planar else values[0]:
        if layer.shape[2] == 1:
            are_frames = False
        elif page.photometric == PHOTOMETRIC.MINISBLACK:
            are_frames = not set(page.extrasamples) & set(_ALPHA) and (layer != layer[..., :1]).any()
        else:  # tifffile calls any three or four frames RGB
            unsure = page.photometric == PHOTOMETRIC.RGB and (layer.itemsize > 1 or (planar and page.is_shaped))
            are_frames = unsure and channels_are_frames(path, layer)
        yield from np.moveaxis(layer, -1, 0)[..., None] if are_frames else [layer]


def _frame(path: Path, page: Any, pixels: Array) -> Frame:
    turn = page.tags.valueof("Orientation", 1) - 1  # 0 to 3 are flips, and 4 to 7 the same after a transposition
    if 0 < turn < 8:
        pixels = np.flip(pixels.swapaxes(0, 1) if turn >= 4 else pixels, [(), (1,), (0, 1), (0,)][turn % 4])
    missing = transparent(pixels) if set(page.extrasamples[-1:]) & set(_ALPHA) else None
    if no_data := page.tags.valueof("GDAL_NODATA"):
        marker = float(no_data.replace(",", "."))
        with np.errstate(over="ignore"):
            marked = (pixels[..., :3] == (pixels.dtype.type(marker) if pixels.dtype.kind == "f" else marker)).all(
                axis=2
            )
        missing = marked if missing is None else marked | missing
    return frame_from_pixels(path, _as_shown(page, pixels), missing=missing)


def _as_shown(page: Any, pixels: Array) -> Array:
    """Grey or RGB, with 8 bits or more."""
    if page.photometric == PHOTOMETRIC.PALETTE:
        colours: Array = (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)
        return colours.take(pixels[..., 0], axis=0)
    if page.bitspersample < 8:
        pixels = pixels.astype(np.uint8) * np.uint8(255 // (2**page.bitspersample - 1))
    if page.photometric == PHOTOMETRIC.MINISWHITE and pixels.dtype == np.uint8:
        return ~pixels
    mode = _OTHER_COLOURS.get(page.photometric)
    if mode and not (mode == "YCbCr" and page.compression in _JPEG):  # whose decoder gives RGB
        image = Image.frombytes(mode, pixels.shape[1::-1], pixels.tobytes())
        return np.array(image.getchannel("L") if mode == "LAB" else image.convert("RGB"))
    return pixels
