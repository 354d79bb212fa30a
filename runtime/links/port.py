"""A port that never blocks once it is open, and comes back by itself."""

import logging
from collections import deque
from contextlib import suppress
from math import inf

from ...common.errors import InputError
from .connection import Connection
from .transports import FAILURES, connect

log = logging.getLogger(__name__)

INPUT_BYTES_PER_S = 100_000  # more than a serial line at 921,600 baud carries
_BURST_S = 2.0
_READ_COST_BYTES = 64  # so that tiny datagrams count too
_MAX_READS = 64
_RETRY_S = 1.0
_BITS_PER_BYTE = 10  # 8N1


class Port:
    """Sends one piece at a time, no faster than the line. What may not have arrived is sent again after a break."""

    def __init__(self, address: str, baud: int) -> None:
        self.address, self._baud = address, baud
        self.fault: str | None = None
        self.openings = 0  # and listeners that came
        self.bytes_in = self.bytes_out = 0
        self.flooded_s = -inf  # when input was last thrown away
        self._device: Connection | None = None
        self._exchanged_s = -inf
        self._retry_at_s = self._free_at_s = self._moved_s = self._read_until_s = -inf
        self._pieces: deque[bytes] = deque()  # waiting to be written
        self._written = 0  # of the first of those
        self._unconfirmed: deque[bytes] = deque()
        self._on_the_way = self._arrivals = 0

    @property
    def descriptors(self) -> list[int]:
        """Empty while the port is closed."""
        return self._device.descriptors() if self._device else []

    @property
    def delivered(self) -> bool:
        return not (self._pieces or self._unconfirmed)

    def free(self, now: float) -> bool:
        """Whether it is time for the next piece."""
        return not self._pieces and self._has_room(now)

    def open(self, now: float) -> None:
        self._device = connect(self.address, self._baud)
        self.openings += 1
        self._moved_s, self._arrivals = now, 0
        if self.delivered:  # otherwise the delivery must show it, since opening UDP never fails
            self._set_fault(None)

    def close(self) -> None:
        device, self._device = self._device, None
        if device:
            with suppress(*FAILURES):
                device.close()

    def begin(self, piece: bytes, now: float) -> None:
        if self.delivered:
            self._moved_s = now
        self._pieces.append(piece)

    def wait_s(self, now: float) -> float:
        """How long until the line should be free; infinite if there is nothing to wait for."""
        return max(0.0, self._free_at_s - now) if self._free_at_s > self._exchanged_s else inf

    def exchange(self, now: float, resync: bytes = b"") -> list[bytes]:
        """Reconnect if need be, push the present piece along, and give what has arrived."""
        self._exchanged_s = now
        if self._device is None and now >= self._retry_at_s:
            self._retry_at_s = now + _RETRY_S
            try:
                self.open(now)
                self._send_again(resync)
            except InputError as error:
                self._set_fault(str(error))
        received: list[bytes] = []
        if device := self._device:
            try:
                self._read(device, now, received)
                if device.arrivals != self._arrivals:
                    self._arrivals, self._moved_s, self.openings = device.arrivals, now, self.openings + 1
                    self._send_again(resync)
                self._write(device, now)
            except FAILURES:
                self.close()
                self._retry_at_s = now + _RETRY_S
                self._set_fault(f"The port {self.address} {device.gone}.")
        return received

    def _send_again(self, resync: bytes) -> None:
        self._pieces = self._unconfirmed + self._pieces
        self._unconfirmed, self._written, self._on_the_way = deque(), 0, 0
        if self._pieces and not self._pieces[0].startswith(resync):
            self._pieces[0] = resync + self._pieces[0]

    def _has_room(self, now: float) -> bool:
        return self._device is not None and now >= self._free_at_s and self._on_the_way <= self._device.backlog_bytes

    def _read(self, device: Connection, now: float, received: list[bytes]) -> None:
        """A flood is thrown away and not left to wait, or old headings would later be taken for new ones."""
        with suppress(BlockingIOError):
            for _ in range(_MAX_READS):
                data = device.read()
                self.bytes_in += len(data)
                if self._read_until_s <= now:
                    cost_s = (len(data) + _READ_COST_BYTES) / INPUT_BYTES_PER_S
                    self._read_until_s = max(self._read_until_s, now - _BURST_S) + cost_s
                    received.append(data)
                    continue
                if now - self.flooded_s > 60:
                    log.warning("The port %s brings more data than can be read. Some is dropped.", self.address)
                self.flooded_s = now

    def _write(self, device: Connection, now: float) -> None:
        if self._pieces and (self._written or self._has_room(now)):
            with suppress(BlockingIOError):
                written = device.write(self._pieces[0][self._written :])
                self._written += written
                self._on_the_way += written
                self.bytes_out += written
                self._free_at_s = max(now, self._free_at_s) + written * _BITS_PER_BYTE / self._baud
            if self._written == len(self._pieces[0]):
                self._unconfirmed.append(self._pieces.popleft())
                self._written = 0
        if self.delivered:
            return
        on_the_way = device.unconfirmed
        if on_the_way < self._on_the_way:
            self._moved_s = max(now, self._free_at_s)
        self._on_the_way = on_the_way
        arrived = sum(map(len, self._unconfirmed)) + self._written - on_the_way
        while self._unconfirmed and len(self._unconfirmed[0]) <= arrived:
            arrived -= len(self._unconfirmed.popleft())
            self._set_fault(None)
        if not self.delivered and now - self._moved_s > device.patience_s:
            self._set_fault(f"The port {self.address} {device.stalled}.")

    def _set_fault(self, fault: str | None) -> None:
        if fault and fault != self.fault:
            log.warning("%s Still trying.", fault)
        elif self.fault and not fault:
            log.info("The port %s works again.", self.address)
        self.fault = fault
