"""FLIR's FFF records: alone, inside a radiometric JPEG, or in a row as a SEQ or CSQ file."""

import io
import logging
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ....common.errors import InputError
from ...arrays import Array
from ...frame import ZERO_CELSIUS_K, Frame
from ..pixels import MAX_PIXELS, check_size
from ..radiometry.planck import Conditions, PlanckCurve, PlanckRadiometry
from ..source import Source
from .pictures import decode_picture

SIGNATURE = b"FFF\0"
_HEADER_BYTES = 64
_ENTRY_BYTES = 32
_MAX_ENTRIES = 1024
_MAX_RECORD_BYTES = 2 * MAX_PIXELS + 65536
_MAX_PADDING_BYTES = 65536
_IMAGE, _CALIBRATION = 1, 32
_PIXELS_AT = 32
_ASSUMED_FPS = 30.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Block:
    """Where one frame's records lie in the file."""

    records: dict[int, tuple[int, int]]  # type -> offset, length
    end: int


def read_fff(name: object, content: bytes) -> Frame:
    file = io.BytesIO(content)
    return _frame(name, file, _block(name, file, 0))[0]


def open_fff(path: Path) -> Source:
    with path.open("rb") as file:
        _, fps = _frame(path, file, _block(path, file, 0))
        count = sum(1 for block in _blocks(path, file) if block)
    sequence_fps = (fps or _ASSUMED_FPS) if count > 1 else None
    frames = _frames(path, sequence_fps or _ASSUMED_FPS)
    return Source(frames, name=str(path), kind="FLIR FFF or SEQ", frame_count=count, fps=sequence_fps)


def _frames(path: Path, fps: float) -> Iterator[Frame]:
    previous: Frame | None = None
    spoiled = 0
    with path.open("rb") as file:
        for block in _blocks(path, file):
            try:
                frame = _frame(path, file, block)[0] if block else None
            except InputError:
                frame = None
            if frame is None:
                spoiled += 1
                continue
            if previous:
                step_s = (frame.utc - previous.utc).total_seconds() if frame.utc and previous.utc else 0
                frame = replace(frame, time_s=previous.time_s + (step_s if step_s > 0 else 1 / fps))
            yield (previous := frame)
    if spoiled:
        _log.warning("%s is truncated or damaged: it was read as far as it has whole frames.", path)


def _blocks(name: object, file: BinaryIO) -> Iterator[_Block | None]:
    """Each block in turn, and None for each stretch that is not one."""
    start = 0
    while True:
        try:
            block = _block(name, file, start)
            yield block
            after = block.end
        except InputError:
            yield None
            after = start + len(SIGNATURE)
        start = _find_signature(file, after)
        if start < 0:
            if file.seek(0, io.SEEK_END) - after > _MAX_PADDING_BYTES:
                yield None
            return


def _find_signature(file: BinaryIO, start: int) -> int:
    while len(chunk := _read(file, start, 4096)) >= len(SIGNATURE):
        if (found := chunk.find(SIGNATURE)) >= 0:
            return start + found
        start += len(chunk) - len(SIGNATURE) + 1
    return -1


def _block(name: object, file: BinaryIO, start: int) -> _Block:
    header = _read(file, start, _HEADER_BYTES)
    if len(header) < _HEADER_BYTES or not header.startswith(SIGNATURE):
        raise _damaged(name, "its header is incomplete")
    for order in "><":
        version, directory_at, entries = struct.unpack_from(f"{order}3I", header, 20)
        if 100 <= version < 200:
            break
    else:
        raise _damaged(name, "its format version is unknown")
    directory = _read(file, start + directory_at, min(entries, _MAX_ENTRIES) * _ENTRY_BYTES)
    if len(directory) != entries * _ENTRY_BYTES:
        raise _damaged(name, "its list of records is incomplete")
    listed = [entry for entry in struct.iter_unpack(f"{order}H10xII12x", directory) if entry[0]]
    records = {kind: (start + offset, length) for kind, offset, length in reversed(listed)}
    if _IMAGE not in records:
        raise _damaged(name, "it has no thermal image")
    end = start + max(directory_at + len(directory), _HEADER_BYTES, *(offset + length for _, offset, length in listed))
    if end > file.seek(0, io.SEEK_END):
        raise _damaged(name, "it is cut short")
    return _Block(records, end)


def _frame(name: object, file: BinaryIO, block: _Block) -> tuple[Frame, float | None]:
    """The frame, and the frame rate that it states."""
    counts = _counts(name, file, *block.records[_IMAGE])
    offset, length = block.records.get(_CALIBRATION, (0, 0))
    record = _read(file, offset, min(length, 2048))
    uncalibrated = Frame(counts, picture_only="its calibration is missing or damaged. Copy it from the camera again")
    if len(record) < 784:
        return uncalibrated, None
    order = _byte_order(record)
    emissivity, distance_m, reflected_k, air_k, window_k, window, humidity = struct.unpack_from(
        f"{order}6f4xf", record, 32
    )
    r1, b, f, alpha1, alpha2, beta1, beta2, x = struct.unpack_from(f"{order}3f12x5f", record, 88)
    o, r2 = struct.unpack_from(f"{order}if", record, 776)
    curve = PlanckCurve(r1, r2, b, f, o)
    if not curve.plausible:
        return uncalibrated, None
    conditions = Conditions(
        emissivity=emissivity,
        reflected_c=reflected_k - ZERO_CELSIUS_K,
        distance_m=distance_m,
        air_c=air_k - ZERO_CELSIUS_K,
        humidity_percent=humidity if humidity > 2 else 100 * humidity,  # models differ in the unit
        window_transmission=window,
        window_c=window_k - ZERO_CELSIUS_K,
        air_model=(x, alpha1, alpha2, beta1, beta2),
    )
    seconds, milliseconds, fps = struct.unpack_from(f"{order}II216xH", record.ljust(1126, b"\0"), 900)
    utc = datetime.fromtimestamp(seconds + (milliseconds & 0xFFFF) / 1000, timezone.utc) if seconds else None
    return Frame(counts, radiometry=PlanckRadiometry(curve, conditions), utc=utc), float(fps) or None


def _counts(name: object, file: BinaryIO, offset: int, length: int) -> Array:
    head = _read(file, offset, _PIXELS_AT + 4)
    if not len(head) <= length <= _MAX_RECORD_BYTES or len(head) < _PIXELS_AT + 4:
        raise _damaged(name, "its image has an impossible length")
    order = _byte_order(head)
    width, height = struct.unpack_from(f"{order}2H", head, 2)
    check_size(name, width, height)
    if head.endswith(b"\x89PNG"):
        counts = decode_picture(name, io.BytesIO(_read(file, offset + _PIXELS_AT, length - _PIXELS_AT))).counts
        if counts.shape != (height, width) or counts.dtype != np.uint16:
            raise _damaged(name, "its image does not match its header")
        # Most models write the PNG's samples in the wrong byte order and a few in the right one. The wrong reading
        # makes the noisy low byte the high one, so it is by far the rougher.
        return min(counts.byteswap(), counts, key=lambda reading: np.abs(np.diff(reading.astype(np.int32))).sum())
    if head[_PIXELS_AT:].startswith(b"\xff\xd8\xff"):
        raise InputError(
            f"{name} is a FLIR CSQ, whose JPEG-LS frames cannot be read here, and it holds no other picture. "
            "Export it as SEQ or 16-bit TIFF with FLIR's software."
        )
    if length - _PIXELS_AT >= 2 * width * height:
        pixels = np.frombuffer(_read(file, offset + _PIXELS_AT, 2 * width * height), f"{order}u2")
        return pixels.reshape(height, width).astype(np.uint16)
    raise _damaged(name, "its image is cut short")


def _byte_order(record: bytes) -> str:
    return "<" if record[0] else ">"  # each record opens with a small 16-bit number


def _read(file: BinaryIO, offset: int, length: int) -> bytes:
    file.seek(offset)
    return file.read(length)


def _damaged(name: object, how: str) -> InputError:
    return InputError(f"{name} is a damaged FLIR file: {how}. Copy it from the camera again.")
