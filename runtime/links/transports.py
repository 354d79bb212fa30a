"""The ways to reach other equipment, by the scheme of an address."""

import errno
import os
import re
import socket
import termios
from collections.abc import Callable

import serial

from ...common.errors import InputError
from .connection import Connection
from .sockets import Tcp, TcpListener, Udp, UdpListener

FAILURES = OSError, termios.error  # pyserial lets the second through, and it is not an OSError
_IN_USE = "is in use by another program. Stop that program, or choose another port"
_SERIAL_REMEDIES = {
    errno.ENOENT: "does not exist. Check the cable, and the names under /dev/serial/by-id",
    errno.EACCES: "may not be used by this user. Add the user to the dialout group",
    errno.EAGAIN: _IN_USE,
    errno.EBUSY: _IN_USE,
}
_NETWORK_REMEDIES = {
    errno.ECONNREFUSED: "refuses the connection. Check that the program there is running, and listens on that port",
    errno.EADDRINUSE: _IN_USE,
    errno.EADDRNOTAVAIL: "is not an address of this computer. To listen on all of them, give 0.0.0.0",
    errno.EACCES: "may not be used by this user. Choose a port number from 1024 up",
    socket.EAI_NONAME: "names a host that is not known. Check the name, or give its IP address",
}
_NETWORK_ADDRESS = re.compile(r"([\w-]+)://(?:\[([0-9A-Fa-f:.]+(?:%\w+)?)\]|([A-Za-z0-9_.-]*)):([0-9]{1,5})/?")
_MEANT_FOR_NETWORK = re.compile(r"[^/]*:.*|[0-9.]+", re.DOTALL)

TRANSPORTS: dict[str, Callable[[str, int], Connection]] = {
    "udp": Udp,
    "tcp": Tcp.to,
    "udp-listen": UdpListener,
    "tcp-listen": TcpListener,
}


class _Serial(Connection):
    """Writes go straight to the descriptor: pyserial's `write` spins on a full buffer, and hides how much it wrote."""

    backlog_bytes = 16
    gone = "has gone. Check the cable"

    def __init__(self, path: str, baud: int) -> None:
        self._device = serial.Serial(path, baud, timeout=0, exclusive=True)

    @property
    def unconfirmed(self) -> int:
        return self._device.out_waiting

    def descriptors(self) -> list[int]:
        return [self._device.fileno()]

    def read(self) -> bytes:
        if data := self._device.read(4096):
            return data
        raise BlockingIOError

    def write(self, data: bytes) -> int:
        return os.write(self._device.fileno(), data)

    def close(self) -> None:
        self._device.close()


def network_address(address: str) -> tuple[str, str, int] | None:
    """Scheme, host and port; None for a device. A ValueError says what is wrong with it."""
    if not _MEANT_FOR_NETWORK.fullmatch(address):
        return None
    parts = _NETWORK_ADDRESS.fullmatch(address.strip())
    if not parts or parts[1].lower() not in TRANSPORTS or not 0 < int(parts[4]) < 65_536:
        schemes = ", ".join(f"{scheme}://HOST:PORT" for scheme in TRANSPORTS)
        raise ValueError(f"an address is a device such as /dev/ttyUSB0, or one of {schemes}")
    return parts[1].lower(), parts[2] or parts[3] or "127.0.0.1", int(parts[4])


def connect(address: str, baud: int) -> Connection:
    """Names are looked up each time, so a link under /dev/serial follows an adapter that was renumbered."""
    network = network_address(address)
    try:
        return TRANSPORTS[network[0]](*network[1:]) if network else _Serial(address, baud)
    except (*FAILURES, ValueError) as error:
        code = getattr(error, "errno", 0)
        if network:
            remedy = _NETWORK_REMEDIES.get(code, "cannot be reached. Check the address and the network")
        else:
            other = f"cannot be used as a serial port at {baud} baud. Give a device such as /dev/ttyUSB0"
            remedy = _SERIAL_REMEDIES.get(code, other)
        raise InputError(f"The port {address} {remedy}.") from error
