"""Trying out a configuration: its cameras and links run for a while, with nothing stored and no real alert sent."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from msgspec import structs

from ...common.errors import InputError
from ...runtime.alerts import KINDS, Alert, wording
from ...runtime.alerts.alert import MAX_ID
from ...runtime.links.endpoint import Endpoint
from ...runtime.links.link import Link
from ...runtime.links.links import Links
from ...runtime.mode import LIVE
from ...runtime.navigation import Navigation
from ...runtime.navigation.measurement import Measurement
from ...runtime.navigation.state import turn_deg
from ...runtime.settings import Settings
from . import Finding
from .camera_trial import CameraTrial

_START_S = 900.0  # a first run has to compile its kernels, and may build an engine
_POLL_S = 0.1
_DISAGREEMENT_DEG = 5.0
_TEST = Alert(
    id=MAX_ID,
    number=KINDS["test"].numbers[-1],
    kind="test",
    state="raised",
    text=f"{KINDS['test'].title} only a test, from doctor",
)


def commission(settings: Settings, seconds: float) -> Iterator[Finding]:
    if not settings.source and not settings.cameras:
        raise InputError('The configuration names no camera. Add a line such as source = "/dev/video0".')
    navigation = Navigation()
    links = Links(settings.each_link, LIVE, navigation, lambda alert_id: None)
    cameras = [CameraTrial(settings, name, navigation) for name in settings.each_camera]
    with ExitStack() as running:
        links.open()
        running.callback(links.close, 1.0)
        opened_s = time.monotonic()
        for camera in cameras:
            running.enter_context(camera)
        while any(camera.starting for camera in cameras) and time.monotonic() - opened_s < _START_S:
            time.sleep(_POLL_S)
        links.send([_TEST])
        # Ended as acknowledged, so that no panel is left with it.
        over = {"state": "cleared", "active": False, "acknowledged": True, "text": wording.ended(_TEST.text, "cleared")}
        running.callback(links.send, [structs.replace(_TEST, **over)])
        end_s = time.monotonic() + seconds
        while time.monotonic() < end_s:
            if all(camera.frames for camera in cameras):
                links.status.vouch()
            for camera in cameras:
                camera.note_lacks()
            time.sleep(_POLL_S)
        findings = [camera.finding() for camera in cameras]
        findings += [one for port in links.endpoints for one in _port(port, time.monotonic() - opened_s)]
        if not links.outputs:
            findings.append(Finding("Link", "warning", "No link sends alerts. Set serial, or add a [[links]] table."))
        findings += _instruments(navigation)
        findings += [one for camera in cameras for one in camera.geometry(settings.each_link)]
    yield from findings


def _port(endpoint: Endpoint, seconds: float) -> Iterator[Finding]:
    port, heard = endpoint.port, endpoint.receiver.heard.copy()
    name = f"{port.address} ({endpoint.settings.protocol})"
    rates = {kind: round(count / seconds, 1) for kind, count in heard.most_common()}
    if fault := port.fault or endpoint.receiver.fault(patient=False):
        yield Finding("Link", "failed", fault)
    elif heard:
        listed = ", ".join(f"{kind} {rate:g}/s" if rate else f"{kind} rarely" for kind, rate in rates.items())
        yield Finding("Link", "ok", f"{name} brings {listed}.", rates)
    elif port.bytes_in > 500:
        cause = "protocol" if endpoint.settings.on_network else "baud rate, the protocol and the order of the wires"
        yield Finding("Link", "warning", f"{name} brings {port.bytes_in} bytes that make no sense. Check the {cause}.")
    else:
        yield Finding("Link", "ok" if endpoint.settings.send else "warning", f"{name} is open, and brings nothing.")
    if not isinstance(endpoint, Link) or fault or not endpoint.settings.carries_alerts:
        return
    if not port.bytes_out:
        yield Finding("Test alert", "warning", f"It was not sent on {port.address}, since nobody is there to take it.")
    elif not endpoint.acknowledgements:
        yield Finding("Test alert", "ok", f"It was sent on {port.address}. Look for TEST ALERT at the far end.")
    elif endpoint.settings.may_acknowledge:
        yield Finding("Test alert", "ok", f"It was sent on {port.address}, and acknowledged from there.")
    else:
        yield Finding(
            "Test alert", "warning", f"{port.address} tried to acknowledge it. That needs acknowledge = true."
        )


def _instruments(navigation: Navigation) -> Iterator[Finding]:
    def source(measurement: Measurement[Any]) -> str:
        spares = f"; standing by: {', '.join(measurement.spares)}" if measurement.spares else ""
        return f"from {measurement.instrument.name}{spares}."

    if place := navigation.position.latest:
        yield Finding("Position", "ok", f"{place.latitude:.5f}, {place.longitude:.5f} {source(navigation.position)}")
    if (heading := navigation.heading_deg.latest) is not None:
        yield Finding("Heading", "ok", f"{heading:.1f}° true {source(navigation.heading_deg)}")
        for name, other in navigation.heading_deg.spares.items():
            if (apart := abs(turn_deg(heading, other))) > _DISAGREEMENT_DEG:
                advice = "Name the better one in its link's prefer."
                yield Finding("Heading", "warning", f"{name} differs from it by {apart:.0f}°. {advice}")
    for subject, measurement in ("Attitude", navigation.attitude), ("Gimbal", navigation.gimbal):
        if angles := measurement.latest:
            yield Finding(subject, "ok", f"pitch {angles.pitch:.1f}°, roll {angles.roll:.1f}° {source(measurement)}")
    if navigation.wrong_date:
        yield Finding("Time", "warning", navigation.wrong_date)
    if navigation.traffic.ever:
        count = len(navigation.traffic.vessels())
        yield Finding("AIS", "ok", f"{count} vessel{'s' * (count != 1)} heard so far.")
    else:
        yield Finding("AIS", "absent", "None is heard, so ships get no names.")
