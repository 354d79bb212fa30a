"""Video containers: which are read, and whether one is whole. FFmpeg ends a cut file as quietly as any other."""

import io
import re
import struct
from typing import BinaryIO

_MP4 = rb"....(?:ftyp|moov|mdat|wide|free)"
_AVI = rb"RIFF....AVI "
_MATROSKA = rb"\x1a\x45\xdf\xa3"
_TRANSPORT_STREAM = rb"G.{187}G.{187}G|(?:....G.{187}){2}....G"
_OTHERS = rb"\x00\x00\x00?\x01|\x30\x26\xb2\x75|FLV\x01|OggS|YUV4MPEG2|GIF8"  # MPEG and bare H.264, WMV, and so on
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_MAX_CHUNKS = 1_000_000

# Only these reach FFmpeg, which would otherwise draw a text file as video or follow a playlist.
SIGNATURE = re.compile(b"|".join((_MP4, _AVI, _MATROSKA, _TRANSPORT_STREAM, _OTHERS)), re.DOTALL)


def cut_short(file: BinaryIO) -> bool:
    """Whether the file ends before its own structure says that it should."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    start = file.read(512)
    if re.match(_MP4, start, re.DOTALL) or re.match(_AVI, start, re.DOTALL):
        return _end_of_chunks(file, size) > size
    if re.match(_TRANSPORT_STREAM, start, re.DOTALL):
        return size % (188 if start[0] == start[188] == ord("G") else 192) != 0
    if re.match(_MATROSKA, start) and (at := start.find(_MATROSKA_SEGMENT)) > 0:
        at += len(_MATROSKA_SEGMENT)
        width = 9 - int.from_bytes(start[at : at + 1], "big").bit_length()  # leading zeros give a number's width
        # A recording that was never finished says "unknown", which is the largest number.
        return at + width + int.from_bytes(start[at : at + width], "big") % (1 << 7 * width) > size
    return False


def _end_of_chunks(file: BinaryIO, size: int) -> int:
    end = 0
    for _ in range(_MAX_CHUNKS):
        file.seek(end)
        header = file.read(16).ljust(16, b"\0")
        length, kind, long_length = struct.unpack(">I4sQ", header)
        if header.startswith(b"RIFF"):
            length = 8 + int.from_bytes(kind, "little")
        elif not kind.isalnum() or not length:  # the end, a camera's own trailer, or "the rest of the file"
            break
        end += max(8, long_length if length == 1 else length)
        if end >= size:
            break
    return end
