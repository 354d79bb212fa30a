"""A manager and a link on a pseudo-terminal, with a clock that the test turns by hand."""

import os
import pty
import re
import select
import socket
import tty
from contextlib import suppress

import numpy as np
from pynmeagps import NMEAReader

from thermwatch.runtime.alerts import AlertManager
from thermwatch.runtime.frame import Frame
from thermwatch.runtime.links.link import Link
from thermwatch.runtime.links.navigation_input import NavigationInput, navigation_health
from thermwatch.runtime.links.settings import LinkSettings
from thermwatch.runtime.mode import LIVE
from thermwatch.runtime.navigation import Navigation
from thermwatch.runtime.targets import Box, Observation

COUNTS = np.zeros((512, 640), np.uint8)
BOX = Box(100, 200, 40, 10)

_TIME = r"([01]\d|2[0-3])[0-5]\d[0-5]\d\.\d\d"
_TEXT = r"([^$*,!\\^~\x00-\x1f\x7f-\xff]|\^[0-9A-F]{2})*"
_ENTRY = r"[A-Z]{3},[1-9]\d{4,6},[1-9]\d{0,5},[1-9]\d?"
_MOTION = r"(\d+\.\d)?,(\d+\.\d)?,T,(\d+\.\d\d)?,(-?\d+\.\d)?"
# The decoders check little beyond the checksum, so the fields are held to the published layouts here.
LAYOUTS = {
    "ALR": rf"{_TIME},\d{{3}},[AV],[AV],{_TEXT}|,,V,V,",
    "ALF": rf"[12],1,\d,{_TIME},B,([AW],[VSAUN]|C,[AN]),{_ENTRY},\d,[A-Z ]{{1,16}}|2,2,\d,,,,,{_ENTRY},\d,{_TEXT}",
    "ALC": rf"\d\d,\d\d,\d\d,(0|1,{_ENTRY}|2(,{_ENTRY}){{2}}|3(,{_ENTRY}){{3}})",
    "ARC": rf"{_TIME},[A-Z]{{3}},\d+,\d+,[AOS]",
    "HBT": r"\d+,[AV],\d",
    "TTM": rf"\d\d,\d+\.\d+,([12]?\d?\d|3[0-5]\d)\.\d,[TR],{_MOTION},N,[A-Z0-9 ]{{1,20}},[TL],,{_TIME},A",
    "TLL": rf"\d\d,\d\d[0-5]\d\.\d{{4}},[NS],\d{{3}}[0-5]\d\.\d{{4}},[EW],[A-Z0-9 ]{{1,20}},{_TIME},[TL],",
}


def checked(data):
    """Each sentence as its type followed by its fields, once pynmeagps and the layouts have accepted it."""
    *lines, rest = data.split(b"\r\n")
    assert rest == b""
    result = []
    for line in filter(None, lines):
        assert len(line) + 2 <= 82
        name, fields = re.fullmatch(r"\$\w\w(\w{3}),(.*)\*[0-9A-F]{2}", line.decode("ascii")).groups()
        assert re.fullmatch(LAYOUTS[name], fields), line
        assert NMEAReader.parse(line + b"\r\n", validate=1).msgID == name
        result.append([name, *fields.split(",")])
    return result


def only(name, sentences):
    return [fields[1:] for fields in sentences if fields[0] == name]


def frame(time_s, **fields):
    return Frame(COUNTS, time_s, round(time_s * 10), **fields)


def seen(kind="hot_zone", track=1, present=True, box=BOX, **fields):
    return Observation(kind, present, track, box, **fields)


class Cable:
    """The far end of a port that is known by a stable name, and can be pulled out."""

    def __init__(self, path):
        self.path = path
        self.plug()

    def plug(self):
        self.far, self.near = pty.openpty()
        tty.setraw(self.near)
        os.set_blocking(self.far, False)
        self.path.symlink_to(os.ttyname(self.near))

    def unplug(self):
        if self.path.is_symlink():
            self.path.unlink()
            os.close(self.far)
            os.close(self.near)

    def read(self):
        data = b""
        with suppress(BlockingIOError):
            while self.path.is_symlink():
                data += os.read(self.far, 65536)
        return data

    def write(self, data):
        os.write(self.far, data)
        select.select([self.near], [], [], 1)  # the kernel hands it over a moment later


class Peer:
    """The other end of an address, with the methods of `Cable`."""

    def __init__(self, scheme):
        self._scheme, self._kind = scheme, socket.SOCK_DGRAM if "udp" in scheme else socket.SOCK_STREAM
        with socket.socket(type=self._kind) as probe:
            probe.bind(("127.0.0.1", 0))
            self.address = probe.getsockname()
        self.path = f"{scheme}://127.0.0.1:{self.address[1]}"
        self.socket = self._server = self._sender = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplug()

    def plug(self):
        if self._scheme == "tcp":
            self._server = socket.create_server(self.address)
            self._server.setblocking(False)
            return
        self.socket = socket.socket(type=self._kind)
        self.socket.bind(self.address) if self._scheme == "udp" else self.socket.connect(self.address)
        self.socket.setblocking(False)
        if self._scheme == "udp-listen":
            self.write(b"\r\n")

    def unplug(self):
        for one in filter(None, (self.socket, self._server)):
            one.close()
        self.socket = self._server = None

    def read(self):
        data = b""
        with suppress(BlockingIOError):
            if self._server and not self.socket:
                self.socket = self._server.accept()[0]
                self.socket.setblocking(False)
            while self.socket and (received := self.socket.recvfrom(65_536))[0]:
                data, self._sender = data + received[0], received[1]
        return data

    def write(self, data):
        self.socket.sendto(data, self._sender) if self._scheme == "udp" else self.socket.send(data)


class Rig:
    def __init__(self, cable, **settings):
        self.cable, self.now, self.journal = cable, 0.0, []
        self.navigation = Navigation(lambda: self.now)
        self.manager = AlertManager(navigation=self.navigation)
        self.link = Link(
            settings := LinkSettings(address=str(cable.path), **settings),
            LIVE,
            navigation=self.navigation,
            on_acknowledge=lambda alert_id: self.publish(self.manager.acknowledge(alert_id)),
            clock=lambda: self.now,
        )
        self.inputs = [
            NavigationInput(one, self.navigation, LIVE, lambda: self.now) for one in settings.each_port()[1:]
        ]
        for endpoint in (*self.inputs, self.link):
            endpoint.pump()

    def faults(self):
        missing = {one.kind for one in navigation_health(self.navigation, self.inputs) if one.present}
        return missing | ({"port_lost"} if self.link.port.fault else set())

    def publish(self, alerts):
        self.journal += alerts
        self.link.send(alerts)

    def play(self, seconds, observations=(), *, view=None, frames=True):
        """Ten frames a second with these observations. Gives what reached the far end."""
        data = b""
        for step in range(round(seconds * 20)):
            self.now += 0.05
            if frames and step % 2 == 0:
                self.publish(self.manager.update(frame(self.now), observations, view=view))
                self.link.status.vouch()
                if view:
                    self.link.status.plot(view)
            for endpoint in (*self.inputs, self.link):
                endpoint.pump()
            data += self.cable.read()
        return data
