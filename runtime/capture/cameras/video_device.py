"""Video4Linux's streaming interface, for 64-bit systems.

OpenCV's own reader asks every camera for 640x480, ignores the padding of rows, and passes on a buffer that the driver
has marked as spoiled or has filled only in part.
"""

import fcntl
import mmap
import os
import select
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .live import CameraAwayError

# From linux/videodev2.h.
_QUERYCAP, _G_FMT, _S_FMT, _REQBUFS = 0x80685600, 0xC0D05604, 0xC0D05605, 0xC0145608
_QUERYBUF, _QBUF, _DQBUF, _STREAMON = 0xC0585609, 0xC058560F, 0xC0585611, 0x40045612
_CAPTURE = _MMAP = 1
_FLAG_ERROR = 0x40
_CAPABILITY = struct.Struct("104x")
_FORMAT = struct.Struct("I4xII4s4xI180x")  # type, width, height, pixelformat, bytesperline
_REQUEST = struct.Struct("III8x")  # count, type, memory
_BUFFER = struct.Struct("IIII44xII4xI12x")  # index, type, bytesused, flags, memory, offset, length

_BUFFERS = 4
_PATIENCE_S = 5.0  # longer than a sensor takes to start


class Format(NamedTuple):
    width: int
    height: int
    fourcc: str
    row_bytes: int = 0


class VideoDevice:
    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        self._opened = ExitStack()
        self._opened.callback(os.close, self._descriptor)  # which also stops the stream and frees its buffers

    def close(self) -> None:
        self._opened.close()

    def own_format(self) -> Format:
        self._control(_QUERYCAP, _CAPABILITY.pack())
        return self._format(_G_FMT, Format(0, 0, ""))

    def request(self, wanted: Format) -> Format:
        """A driver grants the nearest format that it has, with no error."""
        return self._format(_S_FMT, wanted)

    def buffers(self, whole_bytes: int) -> Iterator[Array]:
        """The bytes of each frame that arrived whole."""
        count, *_ = _REQUEST.unpack(self._control(_REQBUFS, _REQUEST.pack(_BUFFERS, _CAPTURE, _MMAP)))
        memory = []
        for index in range(count):
            *_, offset, length = self._buffer(_QUERYBUF, index)
            mapped = mmap.mmap(self._descriptor, length, mmap.MAP_SHARED, mmap.PROT_READ, offset=offset)
            memory.append(self._opened.enter_context(mapped))
            self._buffer(_QBUF, index)
        self._control(_STREAMON, struct.pack("I", _CAPTURE))
        waiting = select.poll()
        waiting.register(self._descriptor, select.POLLIN)
        whole_s = time.monotonic()
        while waiting.poll(1000 * _PATIENCE_S):
            try:
                index, _, used, flags, *_ = self._buffer(_DQBUF, 0)
            except BlockingIOError:
                continue
            content = bytearray(memory[index][:used])  # Numba compiles anew for read-only arrays
            self._buffer(_QBUF, index)
            if used >= whole_bytes and not flags & _FLAG_ERROR:
                yield np.frombuffer(content, np.uint8)
                whole_s = time.monotonic()
            elif time.monotonic() - whole_s > _PATIENCE_S:
                raise CameraAwayError("its frames arrive incomplete. Check its cable, or give it a USB port of its own")
        raise CameraAwayError("it has stopped sending")

    def _format(self, request: int, wanted: Format) -> Format:
        packed = _FORMAT.pack(_CAPTURE, wanted.width, wanted.height, wanted.fourcc.encode("latin-1"), 0)
        _, width, height, fourcc, row_bytes = _FORMAT.unpack(self._control(request, packed))
        return Format(width, height, fourcc.decode("latin-1"), row_bytes)

    def _buffer(self, request: int, index: int) -> tuple[int, ...]:
        return _BUFFER.unpack(self._control(request, _BUFFER.pack(index, _CAPTURE, 0, 0, _MMAP, 0, 0)))

    def _control(self, request: int, argument: bytes) -> bytes:
        return fcntl.ioctl(self._descriptor, request, argument)
