"""The ways to reach other equipment, by the scheme of an address."""

import errno
import termios
from collections.abc import Callable
from typing import Protocol

import serial

from ...common.errors import InputError

FAILURES = OSError, termios.error  # pyserial lets the second through, and it is not an OSError
_REMEDIES = {
    errno.ENOENT: "does not exist. Check the cable, and the names under /dev/serial/by-id",
    errno.EACCES: "may not be used by this user. Add the user to the dialout group",
    errno.EAGAIN: "is in use by another program. Stop that program, or choose another port",
    errno.EBUSY: "is in use by another program. Stop that program, or choose another port",
}


class Connection(Protocol):
    """Nothing here waits. Writes go straight to the descriptor."""

    @property
    def out_waiting(self) -> int: ...
    def fileno(self) -> int: ...
    def read(self, size: int, /) -> bytes: ...
    def close(self) -> None: ...


def _serial(path: str, baud: int) -> Connection:
    """The name is looked up each time, so a link under /dev/serial follows an adapter that was renumbered."""
    try:
        return serial.Serial(path, baud, timeout=0, exclusive=True)
    except (*FAILURES, ValueError) as error:
        other = f"cannot be used as a serial port at {baud} baud. Give a device such as /dev/ttyUSB0"
        raise InputError(f"The port {path} {_REMEDIES.get(getattr(error, 'errno', 0), other)}.") from error


TRANSPORTS: dict[str, Callable[[str, int], Connection]] = {}


def connect(address: str, baud: int) -> Connection:
    return TRANSPORTS.get(address.partition("://")[0], _serial)(address, baud)
