"""Connections over UDP and TCP."""

import fcntl
import ipaddress
import socket
import struct
import termios
import time
from collections import deque
from contextlib import ExitStack, suppress
from typing import Any

from .connection import Connection

MAX_LISTENERS = 8
_READ_BYTES = 65_536
_CONNECT_S = 2.0
_REFUSAL_S = 0.05  # on a local network, "nobody listens here" comes back within this time
_MAX_LAG_BYTES = 256_000
_TCP_OPTIONS = {"TCP_NODELAY": 1, "TCP_USER_TIMEOUT": 10_000, "TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 3}


class _Socket(Connection):
    def __init__(self, opened: socket.socket) -> None:
        self._socket = opened
        opened.setblocking(False)

    def descriptors(self) -> list[int]:
        return [self._socket.fileno()]

    def close(self) -> None:
        self._socket.close()


class Tcp(_Socket):
    def __init__(self, opened: socket.socket) -> None:
        super().__init__(opened)
        # Without these, a pulled cable goes unnoticed for a quarter of an hour, or for ever on a port that only reads.
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _TCP_OPTIONS.items():
            if hasattr(socket, name):
                opened.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)

    @classmethod
    def to(cls, host: str, port: int) -> "Tcp":
        return cls(socket.create_connection((host, port), _CONNECT_S))

    @property
    def unconfirmed(self) -> int:
        with suppress(OSError):  # only Linux tells
            return int(struct.unpack("i", fcntl.ioctl(self._socket, termios.TIOCOUTQ, bytes(4)))[0])
        return 0

    def read(self) -> bytes:
        if data := self._socket.recv(_READ_BYTES):
            return data
        raise ConnectionResetError

    def write(self, data: bytes) -> int:
        return self._socket.send(data)

    def close(self) -> None:
        with suppress(OSError):  # closing with input unread would reset the connection, and lose our last words
            self._socket.shutdown(socket.SHUT_WR)
            self._socket.recv(16 * _READ_BYTES)
        super().close()


class Udp(_Socket):
    """Connected, so that it hears only from that address, and hears when nobody listens there."""

    gone = "has nobody listening. Check the address, and that the program there is running"

    def __init__(self, host: str, port: int) -> None:
        super().__init__(_datagram_socket(host, port, listen=False))
        self._recent: deque[tuple[float, int]] = deque()

    @property
    def unconfirmed(self) -> int:
        if code := self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise OSError(code, "refused")
        while self._recent and time.monotonic() - self._recent[0][0] > _REFUSAL_S:
            self._recent.popleft()
        return sum(size for _, size in self._recent)

    def read(self) -> bytes:
        return self._socket.recv(_READ_BYTES)

    def write(self, data: bytes) -> int:
        self._socket.send(data)
        self._recent.append((time.monotonic(), len(data)))
        return len(data)


class UdpListener(_Socket):
    """Writes to those who have lately sent to it."""

    patience_s = 10.0
    stalled = "has not heard from anyone to send to. Check the program that should use it"

    def __init__(self, host: str, port: int) -> None:
        super().__init__(_datagram_socket(host, port, listen=True))
        self._peers: dict[Any, None] = {}

    def read(self) -> bytes:
        data, peer = self._socket.recvfrom(_READ_BYTES)
        # Some programs send each datagram from a new port, and are not a new listener each time.
        self.arrivals += peer not in self._peers and len(self._peers) < MAX_LISTENERS
        self._peers = dict.fromkeys([*(other for other in self._peers if other != peer), peer][-MAX_LISTENERS:])
        return data

    def write(self, data: bytes) -> int:
        sent = 0
        for peer in self._peers:
            with suppress(OSError):
                sent = self._socket.sendto(data, peer)
        return sent


class TcpListener(_Socket):
    """Goes at the pace of its fastest client. One that falls far behind is dropped, and may connect again."""

    patience_s = 10.0
    stalled = "has no client that takes its data. Check the program that should connect to it"

    def __init__(self, host: str, port: int) -> None:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        super().__init__(socket.create_server(address, family=family))
        self._clients: dict[Tcp, bytes] = {}  # with what each has yet to take
        self._unconfirmed = 0

    def descriptors(self) -> list[int]:
        return [*super().descriptors(), *(one for client in self._clients for one in client.descriptors())]

    @property
    def unconfirmed(self) -> int:
        self._push(b"")
        lags = [client.unconfirmed + len(rest) for client, rest in self._clients.items()]
        self._unconfirmed = min(lags, default=self._unconfirmed)
        return self._unconfirmed

    def read(self) -> bytes:
        with suppress(BlockingIOError, ConnectionError):
            self._clients[Tcp(self._socket.accept()[0])] = b""
            self.arrivals += 1
            if len(self._clients) > MAX_LISTENERS:
                self._drop(next(reversed(self._clients)))
                self.arrivals -= 1
            return b""
        for client in list(self._clients):
            try:
                data = client.read()
            except BlockingIOError:
                continue
            except OSError:
                self._drop(client)
                continue
            self._clients[client] = self._clients.pop(client)  # the others go first next time
            return data
        raise BlockingIOError

    def write(self, data: bytes) -> int:
        self._push(data)
        return len(data) if self._clients else 0

    def close(self) -> None:
        for client in list(self._clients):
            self._drop(client)
        super().close()

    def _push(self, data: bytes) -> None:
        for client, rest in list(self._clients.items()):
            rest += data
            try:
                with suppress(BlockingIOError):
                    rest = rest and rest[client.write(rest) :]
                self._clients[client] = rest
                if len(rest) + client.unconfirmed > _MAX_LAG_BYTES:
                    self._drop(client)
            except OSError:
                self._drop(client)

    def _drop(self, client: Tcp) -> None:
        del self._clients[client]
        client.close()


def _datagram_socket(host: str, port: int, *, listen: bool) -> socket.socket:
    family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    with ExitStack() as on_failure:
        opened = on_failure.enter_context(socket.socket(family, kind))
        if listen:
            opened.bind(address)
            if family == socket.AF_INET and (group := ipaddress.ip_address(address[0])).is_multicast:
                opened.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, group.packed + bytes(4))
        else:
            opened.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            opened.connect(address)
        on_failure.pop_all()
    return opened
