"""A Boson's command port on a pseudo-terminal."""

import os
import pty
import threading
import tty
from contextlib import suppress

from thermwatch.runtime.capture.cameras.boson import decode_packet, encode_packet

GAIN, USB_MODE, TLINEAR = 0x00050015, 0x000E000E, 0x003E0002  # each is set by the function before it
RUN_SHUTTER, REFRESH_TABLE = 0x00050007, 0x003E0007


class BosonPort:
    def __init__(self, gain=0, linear=True, radiometric=True):
        self.state = {GAIN: gain} | ({USB_MODE: 2 * linear, TLINEAR: int(linear)} if radiometric else {})
        self.commands = []
        self.silent = False
        self.troubles = {}  # for a function, what its next calls get: a status, or None for no reply
        self._far, self._near = pty.openpty()
        tty.setraw(self._near)
        self.name = os.ttyname(self._near)
        threading.Thread(target=self._serve, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._near)

    def _serve(self):
        with suppress(OSError), os.fdopen(self._far, "r+b", buffering=0) as line:
            while wire := line.read(100):
                sequence, function, _, payload = decode_packet(wire)
                status, reply = 0, b""
                if self.troubles.get(function):
                    if (status := self.troubles[function].pop()) is not None:
                        line.write(encode_packet(sequence, function, status, b""))
                    continue
                if function in self.state:
                    reply = self.state[function].to_bytes(4, "big")
                elif function + 1 in self.state:
                    self.state[function + 1] = int.from_bytes(payload, "big")
                elif function not in (RUN_SHUTTER, REFRESH_TABLE):
                    status = 0x161
                if function not in self.state:
                    self.commands.append(function)
                if not self.silent:  # after a late reply to an earlier call
                    line.write(encode_packet(sequence - 1, function, 0, b"\0\0\0\x8e"))
                    line.write(encode_packet(sequence, function, status, reply))
