"""A Boson's serial command link, over which its gain and linear mode are fixed and checked."""

import binascii
import logging
import re
import struct
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...arrays import Array
from ...frame import Frame, LinearScale

_RUN_SHUTTER, _SET_GAIN, _GET_GAIN = 0x00050007, 0x00050014, 0x00050015
_SET_USB_MODE, _GET_USB_MODE = 0x000E000D, 0x000E000E
_SET_TLINEAR, _GET_TLINEAR, _REFRESH_TABLE = 0x003E0001, 0x003E0002, 0x003E0007
_HIGH_GAIN, _LOW_GAIN = 0, 1
_GAINS = {"high": _HIGH_GAIN, "low": _LOW_GAIN}
_USB_TLINEAR = 2
_KELVIN_PER_COUNT = {_HIGH_GAIN: 0.01, _LOW_GAIN: 0.02}
_TABLE_WORD = 79  # in telemetry: the correction table in use, which changes with the gain

_START, _ESCAPE, _END = b"\x8e", b"\x9e", b"\xae"
_ESCAPE_SHIFT = 0x0D
_CRC_START = 0x1D0F
_HEADER = struct.Struct(">BIII")  # channel, sequence number, function, status
_REPLY_TIMEOUT_S = 0.5
_TRIES, _BUSY_PAUSE_S = 3, 0.1
_NOT_NOW = (0x202, 0x283)  # FLR_NOT_READY and FLR_CAM_BUSY, as during the shutter
_ASK_AGAIN_S = 10.0
_ASK_SOON_S = 1.0  # after a camera that does answer has failed to
_LEVEL_JUMP = 1.25  # a change of gain halves or doubles every count

_log = logging.getLogger(__name__)


class _RefusedError(Exception):
    """The camera answered that it cannot do this."""


class _BusyError(OSError):
    """The camera answered that it cannot do this now."""


def encode_packet(sequence: int, function: int, status: int, payload: bytes) -> bytes:
    body = _HEADER.pack(0, sequence, function, status) + payload
    body += binascii.crc_hqx(body, _CRC_START).to_bytes(2, "big")
    return _START + re.sub(rb"[\x8e\x9e\xae]", lambda byte: _ESCAPE + bytes([byte[0][0] - _ESCAPE_SHIFT]), body) + _END


def decode_packet(wire: bytes) -> tuple[int, int, int, bytes] | None:
    """Sequence number, function, status and payload; None for a spoiled packet."""
    escaped = wire.rpartition(_START)[2].removesuffix(_END)
    body = re.sub(rb"\x9e([\x81\x91\xa1])", lambda pair: bytes([pair[1][0] + _ESCAPE_SHIFT]), escaped)
    if len(body) < _HEADER.size + 2 or binascii.crc_hqx(body, _CRC_START):
        return None
    _, sequence, function, status = _HEADER.unpack_from(body)
    return sequence, function, status, body[_HEADER.size : -2]


class BosonControl:
    """Gives a Boson's frames the scale that the camera itself confirms, and asks again when it may have changed."""

    def __init__(self, find_port: Callable[[], str | None], gain: str | None = None) -> None:
        self._find_port = find_port
        self._gain = _GAINS.get(gain or "")
        self._sequence = 0
        self._meaning: dict[str, Any] = {}
        self._told = False
        self._changed = False
        self._half_done = False  # the settings may read back right while the table and the shutter are still owed
        self._ask_at_s = 0.0
        self._level: float | None = None
        self._table: int | None = None
        self._ask()

    def __call__(self, frame: Frame, telemetry: Array | None) -> Frame:
        level, table = float(frame.counts[::32, ::32].mean()), None if telemetry is None else telemetry[_TABLE_WORD]
        jumped = self._level is not None and max(level, self._level) > _LEVEL_JUMP * min(level, self._level)
        switched = self._table is not None and table != self._table
        self._level, self._table = level, table
        if jumped or switched or ("radiometry" not in self._meaning and time.monotonic() >= self._ask_at_s):
            self._ask()
        if jumped or switched or self._changed:  # frames taken before the change may still be on their way
            frame, self._changed = replace(frame, ffc=True), False
        return replace(frame, **self._meaning)

    def _ask(self) -> None:
        import serial

        answered, self._meaning, wait_s = bool(self._meaning), {}, _ASK_AGAIN_S
        try:
            if not (port := self._find_port()):
                raise OSError("no serial port was found beside its video")
            with serial.Serial(port, 921600, timeout=_REPLY_TIMEOUT_S, write_timeout=_REPLY_TIMEOUT_S) as link:
                self._meaning = {"radiometry": LinearScale(_KELVIN_PER_COUNT[self._fix_mode(link)])}
        except _RefusedError:
            self._meaning = {"picture_only": "the Boson refuses linear mode, which only radiometric models have"}
        except OSError as error:
            if answered or self._half_done or isinstance(error, _BusyError):
                wait_s = _ASK_SOON_S
            if self._half_done:  # no declared scale can be trusted either
                self._meaning = {"picture_only": "the Boson has not finished its set-up, which is being tried again"}
            elif wait_s == _ASK_AGAIN_S and not self._told:
                self._told = True
                _log.warning(
                    "The Boson's gain and linear mode cannot be checked (%s), so it gives temperatures only with "
                    "--kelvin-per-count. Give --control-port, or join the dialout group.",
                    error,
                )
        self._ask_at_s = time.monotonic() + wait_s

    def _fix_mode(self, link: Any) -> int:
        """Nothing is saved in the camera: it has its own settings again after a power cycle."""
        linear, usb_mode, own = (self._call(link, function) for function in (_GET_TLINEAR, _GET_USB_MODE, _GET_GAIN))
        # Automatic gain would change the scale mid-stream.
        gain = self._gain if self._gain is not None else own if own in _KELVIN_PER_COUNT else _HIGH_GAIN
        if linear and usb_mode == _USB_TLINEAR and own == gain and not self._half_done:
            return gain
        self._changed = self._half_done = True
        for write, read, value in (
            (_SET_TLINEAR, _GET_TLINEAR, 1),
            (_SET_USB_MODE, _GET_USB_MODE, _USB_TLINEAR),
            (_SET_GAIN, _GET_GAIN, gain),
        ):
            self._call(link, write, value)
            if self._call(link, read) != value:
                raise _RefusedError
        for table in (0, 1):
            self._call(link, _REFRESH_TABLE, table)
        self._call(link, _RUN_SHUTTER)
        self._half_done = False
        return gain

    def _call(self, link: Any, function: int, *values: int) -> int:
        """Each of these commands may safely be sent again."""
        failure: OSError = TimeoutError("it does not answer")
        for attempt in range(_TRIES):
            reply = self._exchange(link, function, struct.pack(f">{len(values)}I", *values))
            if reply is None and attempt:  # frames wait meanwhile, so silence is given only one more chance
                break
            if reply and reply[0] in _NOT_NOW:
                failure = _BusyError("it is busy")
                time.sleep(_BUSY_PAUSE_S)
            elif reply and reply[0]:
                raise _RefusedError
            elif reply:
                return int.from_bytes(reply[1], "big")
        raise failure

    def _exchange(self, link: Any, function: int, payload: bytes) -> tuple[int, bytes] | None:
        """The reply's status and payload."""
        self._sequence += 1
        link.write(encode_packet(self._sequence, function, 0xFFFFFFFF, payload))
        deadline_s = time.monotonic() + _REPLY_TIMEOUT_S
        while time.monotonic() < deadline_s:
            reply = decode_packet(link.read_until(_END))
            if reply and reply[:2] == (self._sequence, function):  # a late reply to an earlier call is passed over
                return reply[2:]
        return None
