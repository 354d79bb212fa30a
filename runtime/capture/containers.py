"""What FFmpeg does not tell in time about a video file.

It decodes a frame before it gives the size, and it ends a cut file as quietly as a whole one.
"""

import io
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

_MP4 = rb"....(?:ftyp|moov|mdat|wide|free)"
_AVI = rb"RIFF....AVI "
_MATROSKA = rb"\x1a\x45\xdf\xa3"
_TRANSPORT_STREAM = rb"G.{187}G.{187}G|(?:....G.{187}){2}....G"
_OTHERS = rb"\x00\x00\x00?\x01|\x30\x26\xb2\x75|FLV\x01|OggS|YUV4MPEG2|GIF8"  # MPEG and bare H.264, WMV, and so on
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_MAX_CHUNKS = 1_000_000
_HEADER_BYTES = 65536

# Only these reach FFmpeg, which would otherwise draw a text file as video or follow a playlist.
SIGNATURE = re.compile(b"|".join((_MP4, _AVI, _MATROSKA, _TRANSPORT_STREAM, _OTHERS)), re.DOTALL)


def claimed_size_wh(file: BinaryIO) -> tuple[int, int] | None:
    """From the header of an MP4, AVI or Matroska file."""
    start = _read(file, 0)
    found, avi = None, re.match(_AVI, start, re.DOTALL)
    if re.match(_MP4, start, re.DOTALL):
        index = next((_read(file, at) for kind, at, _ in _chunks(file) if kind == b"moov"), b"")
        found = re.search(rb"vmhd.{0,200}?stsd.{40}(..)(..)", index, re.DOTALL)
    elif avi:
        found = re.match(rb".{24}avih.{36}(....)(....)", start, re.DOTALL)
    elif re.match(_MATROSKA, start):
        found = re.search(rb"\xb0\x82(..)\xba\x82(..)", start[:1024], re.DOTALL)
    if not found:
        return None
    width, height = (int.from_bytes(side, "little" if avi else "big") for side in found.groups())
    return (width, height) if width and height else None


def cut_short(file: BinaryIO) -> bool:
    """Whether the file ends before its own structure says that it should."""
    start, size = _read(file, 0), file.seek(0, io.SEEK_END)
    if re.match(_MP4 + b"|" + _AVI, start, re.DOTALL):
        return any(end > size for _, _, end in _chunks(file))
    if re.match(_TRANSPORT_STREAM, start, re.DOTALL):
        return size % (188 if start[0] == start[188] == ord("G") else 192) != 0
    if re.match(_MATROSKA, start) and (at := start.find(_MATROSKA_SEGMENT)) > 0:
        at += len(_MATROSKA_SEGMENT)
        width = 9 - int.from_bytes(start[at : at + 1], "big").bit_length()  # leading zeros give a number's width
        # A recording that was never finished says "unknown", which is the largest number.
        return at + width + int.from_bytes(start[at : at + width], "big") % (1 << 7 * width) > size
    return False


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """The kind, start and end of each outermost part of an MP4 or AVI file."""
    at, size = 0, file.seek(0, io.SEEK_END)
    for _ in range(_MAX_CHUNKS):
        header = _read(file, min(at, size), 16).ljust(16, b"\0")
        length, kind, long_length = struct.unpack(">I4sQ", header)
        if header.startswith(b"RIFF"):
            length = 8 + int.from_bytes(kind, "little")
        elif not kind.isalnum() or not length:  # the end, a camera's own trailer, or "the rest of the file"
            return
        end = at + max(8, long_length if length == 1 else length)
        yield kind, at, end
        at = end


def _read(file: BinaryIO, at: int, length: int = _HEADER_BYTES) -> bytes:
    file.seek(at)
    return file.read(length)
