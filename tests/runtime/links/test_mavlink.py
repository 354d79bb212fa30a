import json
import os
import pty
import select
import time
import tty

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from mavsdk import Configuration, Mavsdk
from mavsdk.plugins.mavlink_direct import MavlinkDirect
from pymavlink.dialects.v20 import common as dialect

from tests.runtime.links.rig import Rig, frame, seen
from thermwatch.runtime.alerts import AlertManager
from thermwatch.runtime.links.protocols.mavlink import Mavlink
from thermwatch.runtime.links.settings import LinkSettings
from thermwatch.runtime.navigation import Navigation


def heard_as(system_id, component_id, greeting, wire, count):
    """What MAVSDK decodes from a pseudo-terminal. It passes on only what is addressed to it, or to everyone."""
    far, near = pty.openpty()
    tty.setraw(near)
    received = []

    def wait_until(done):
        deadline = time.monotonic() + 20
        while not done() and time.monotonic() < deadline:
            if select.select([far], [], [], 0.02)[0]:
                os.read(far, 4096)

    with Mavsdk(Configuration.create_manual(system_id, component_id, False)) as station:
        station.add_any_connection(f"serial://{os.ttyname(near)}:57600")
        os.write(far, greeting)
        wait_until(station.get_systems)
        direct = MavlinkDirect(station.get_systems()[0])
        direct.subscribe_message("", lambda message, _: received.append(message))
        os.write(far, wire)
        wait_until(lambda: len(received) >= count)
    os.close(far)
    os.close(near)
    return received


def test_an_independent_ground_station_reads_every_message(cable):
    rig = Rig(cable, protocol="mavlink", system_id=7)
    autopilot, operator = dialect.MAVLink(None, 7, 1), dialect.MAVLink(None, 255, 190)
    observations = [seen(delta_k=18.2), seen("contact", 2, detail="pêcheur 船 " * 9)]
    greeting = rig.play(0.5)
    cable.write(autopilot.heartbeat_encode(2, 3, 0, 0, 4).pack(autopilot))
    wire = rig.play(21, observations)
    cable.write(operator.command_long_encode(7, 191, dialect.MAV_CMD_USER_1, *[0] * 8).pack(operator))
    wire += rig.play(0.5, observations) + rig.play(6) + rig.play(7, frames=False)
    sent = dialect.MAVLink(None).parse_buffer(greeting + wire)
    assert [message.get_seq() for message in sent] == list(range(len(sent)))

    received = heard_as(255, 190, greeting, wire, sum(message.get_type() != "COMMAND_LONG" for message in sent) - 2)

    def fields(name, *keys):
        return [tuple(json.loads(m.fields_json)[key] for key in keys) for m in received if m.message_name == name]

    assert {(message.system_id, message.component_id) for message in received} == {(7, 191)}
    contact = "CONTACT T02 " + "PECHEUR ? " * 9
    assert fields("STATUSTEXT", "severity", "text") == [
        (6, contact[:50]),
        *[(2, "HOT HULL T01 +18K")] * 2,
        (6, "ACK HOT HULL T01 +18K"),
        (4, "LOST HOT HULL T01 +18K"),
        (6, f"LOST {contact}"[:50]),
        (3, "THERMWATCH NOT WATCHING"),
    ]
    heartbeats = fields("HEARTBEAT", "type", "autopilot", "system_status")
    assert (heartbeats[0], heartbeats[-1]) == ((18, 8, 4), (18, 8, 5))
    assert len(heartbeats) == pytest.approx(35, abs=2)
    assert fields("COMMAND_ACK", "command", "result") == [(31010, 0)]
    received = heard_as(7, 1, greeting, wire, len(sent) - 3)
    assert fields("COMMAND_LONG", "command", "param1") == [(511, 33), (511, 30), (511, 285), (511, 2), (511, 24)]


def test_a_command_for_another_component_acknowledges_nothing(cable):
    rig, operator = Rig(cable, protocol="mavlink"), dialect.MAVLink(None, 255, 190)
    rig.play(2, [seen()])
    cable.write(operator.command_long_encode(1, 1, dialect.MAV_CMD_USER_1, *[0] * 8).pack(operator))
    rig.play(1, [seen()])
    assert [alert.state for alert in rig.journal] == ["raised"]


@given(st.text())
@example("\x00°" * 60)
def test_no_text_breaks_a_message(detail):
    (alert,) = AlertManager().update(frame(0, still=True), [seen(detail=detail)])
    (piece,) = Mavlink(LinkSettings(), Navigation()).change(alert)
    (message,) = dialect.MAVLink(None).parse_buffer(piece)
    assert message.text.startswith("HOT HULL T01")
    assert message.text.isascii() and message.text.isprintable()
