"""PNG, JPEG and the other formats of pictures, still or animated."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageOps

from ....common.errors import InputError
from ...frame import Frame
from ..pixels import MAX_PIXELS, check_size, frame_from_pixels, transparent

SIGNATURE = re.compile(rb"\x89PNG|\xff\xd8\xff|BM....\0\0\0\0|P[2356]\s|RIFF....WEBP", re.DOTALL)
_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "WEBP")
_PNG_DEPTH_AT = 24

_log = logging.getLogger(__name__)


@contextmanager
def decoding(name: object) -> Iterator[None]:
    """Decoders fail on a damaged file with exceptions of nearly every type, and warn about its metadata."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{name} claims far more than the limit of {MAX_PIXELS / 1e6:.1f} megapixels.") from None
    except Exception as error:
        raise InputError(f"{name} is damaged or cut short, and cannot be decoded. Copy or export it again.") from error


def open_picture(name: object, file: BinaryIO) -> Image.Image:
    """Reads the header alone."""
    with decoding(name):
        return Image.open(file, formats=_FORMATS)


def decode_picture(name: object, file: BinaryIO) -> Frame:
    image = open_picture(name, file)
    check_size(name, *image.size)
    with decoding(name):
        image.verify()  # decoding alone skips a PNG's checksums, and would take flipped bits for temperatures
        image = open_picture(name, file)
        image.load()
        file.seek(_PNG_DEPTH_AT)
        deep_colour = image.format == "PNG" and file.read(1) == b"\x10" and not image.mode.startswith("I")
        if deep_colour or image.format == "PPM":  # Pillow would cut the one to 8 bits and rescale the other
            file.seek(0)
            pixels = cv2.imdecode(np.frombuffer(file.read(16 * MAX_PIXELS), np.uint8), cv2.IMREAD_UNCHANGED)
            return frame_from_pixels(name, np.asarray(pixels), bgr=True, missing=transparent(np.asarray(pixels)))
        ImageOps.exif_transpose(image, in_place=True)
        return _frame(name, image)


def animated_frames(name: object, file: BinaryIO) -> int:
    """The frames of an APNG or an animated WebP, and 0 for any other picture."""
    file.seek(0)
    if file.read(4) not in (b"\x89PNG", b"RIFF"):
        return 0
    image = open_picture(name, file)
    check_size(name, *image.size)
    count: int = getattr(image, "n_frames", 1)
    return count if count > 1 else 0


def animation(path: Path) -> Iterator[Frame]:
    with path.open("rb") as file:
        image = open_picture(path, file)
        for number in range(getattr(image, "n_frames", 1)):
            try:
                with decoding(path):
                    image.seek(number)
                    frame = _frame(path, ImageOps.exif_transpose(image) or image)
            except InputError:
                if not number:
                    raise
                _log.warning("%s is truncated or damaged: only its first %d frames could be read.", path, number)
                return
            yield frame


def _frame(name: object, image: Image.Image) -> Frame:
    plain = image.mode in ("L", "LA", "RGB", "RGBA") or image.mode.startswith("I")
    pixels = np.array(image if plain else image.convert("RGBA"))
    clear = image.info.get("transparency") if pixels.ndim == 2 else None
    return frame_from_pixels(name, pixels, missing=transparent(pixels) if clear is None else pixels == clear)
