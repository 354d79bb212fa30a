"""JPEG files, which may carry a thermal camera's counts beside their picture."""

from dataclasses import replace
from typing import BinaryIO

from ....common.errors import InputError
from ...frame import Frame
from .flir import read_fff
from .pictures import decode_picture, decoding, open_picture

_FLIR_SEGMENT = b"FLIR\0"
_FLIR_SEGMENT_HEADER_BYTES = 8
_EXIF_MAKE = 0x010F
_WHY_NO_DEGREES = {
    "DJI": "DJI keeps them in a closed format. Convert it to TIFF with the DJI Thermal SDK on a PC",
    "FLIR": "it has no radiometric data, which editors and messaging apps remove. Use the camera's original file",
}


def read_jpeg(name: object, file: BinaryIO) -> Frame:
    image = open_picture(name, file)
    segments = [content for marker, content in getattr(image, "applist", []) if marker == "APP1"]
    fff = b"".join(content[_FLIR_SEGMENT_HEADER_BYTES:] for content in segments if content.startswith(_FLIR_SEGMENT))
    if fff:
        try:
            return read_fff(name, fff)
        except InputError:
            why: str | None = "its radiometric data is damaged or of an unknown kind. Export it with FLIR's software"
    else:
        with decoding(name):
            make = str(image.getexif().get(_EXIF_MAKE, "")).upper()
        why = next((reason for maker, reason in _WHY_NO_DEGREES.items() if maker in make), None)
    frame = decode_picture(name, file)
    return replace(frame, picture_only=why or frame.picture_only)
