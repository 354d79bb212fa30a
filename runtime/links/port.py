"""A port that never blocks, and comes back by itself."""

import logging
import os
from contextlib import suppress

from ...common.errors import InputError
from .transports import FAILURES, Connection, connect

log = logging.getLogger(__name__)

_RETRY_S = 1.0
_STALLED_S = 2.0
_BITS_PER_BYTE = 10  # 8N1
_DRIVER_BACKLOG_BYTES = 16  # what has been handed to the driver can no longer be overtaken by an alarm


class Port:
    """Sends one piece at a time, no faster than the line.

    Writes go straight to pyserial's descriptor: its own `write` spins on a full buffer, and when it times out does not
    say how much it wrote.
    """

    def __init__(self, path: str, baud: int) -> None:
        self.path, self._baud = path, baud
        self.fault: str | None = None
        self.openings = 0
        self._device: Connection | None = None
        self._retry_at_s = self._free_at_s = self._moved_s = float("-inf")
        self._piece = self._unwritten = b""

    @property
    def descriptor(self) -> int | None:
        return self._device.fileno() if self._device else None

    @property
    def busy(self) -> bool:
        """Whether the last piece is still on its way."""
        return bool(self._piece)

    def open(self, now: float) -> None:
        self._device = connect(self.path, self._baud)
        self.openings += 1
        self._moved_s = now
        self._set_fault(None)

    def close(self) -> None:
        device, self._device = self._device, None
        if device:
            with suppress(*FAILURES):
                device.close()

    def begin(self, piece: bytes, now: float) -> None:
        self._piece = self._unwritten = piece
        self._moved_s = now

    def wait_s(self, now: float) -> float:
        """How long until the line should be free; infinite if there is nothing to wait for."""
        return self._free_at_s - now if self._piece and self._free_at_s > now else float("inf")

    def exchange(self, now: float, resync: bytes = b"") -> bytes:
        """Reconnect if need be, push the present piece along, and give what has arrived."""
        if self._device is None and now >= self._retry_at_s:
            self._retry_at_s = now + _RETRY_S
            try:
                self.open(now)
                self._unwritten = self._piece and resync + self._piece  # nobody knows how much of it arrived
            except InputError as error:
                self._set_fault(str(error))
        if self._device is None:
            return b""
        try:
            data = self._device.read(4096)
            self._write(self._device, now)
        except FAILURES:
            self.close()
            self._retry_at_s = now + _RETRY_S
            self._set_fault(f"The port {self.path} has gone. Check the cable.")
            return b""
        return data

    def _write(self, device: Connection, now: float) -> None:
        if self._unwritten:
            with suppress(BlockingIOError):
                written = os.write(device.fileno(), self._unwritten)
                self._unwritten = self._unwritten[written:]
                self._moved_s = self._free_at_s = max(now, self._free_at_s) + written * _BITS_PER_BYTE / self._baud
        elif self._piece and now >= self._free_at_s and device.out_waiting <= _DRIVER_BACKLOG_BYTES:
            self._piece = b""
            self._set_fault(None)
        if self._piece and now - self._moved_s > _STALLED_S:
            self._set_fault(f"The port {self.path} takes no more data. Check what is connected to it.")

    def _set_fault(self, fault: str | None) -> None:
        if fault and fault != self.fault:
            log.warning("%s Still trying.", fault)
        elif self.fault and not fault:
            log.info("The port %s works again.", self.path)
        self.fault = fault
