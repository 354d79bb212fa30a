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


def fly(rig, seconds, systems=(7,), attitude_hz=1, observations=()):
    """Gives what the autopilots hear."""
    wire = b""
    for tenth in range(10 * seconds):
        for autopilot in (dialect.MAVLink(None, system, 1) for system in systems):
            messages = [autopilot.heartbeat_encode(2, 3, 0, 0, 4)] * (tenth % 10 == 7)
            messages += [autopilot.attitude_encode(*[0] * 7)] * (tenth % (10 // attitude_hz) == 0)
            for message in messages:
                rig.cable.write(message.pack(autopilot))
        wire += rig.play(0.1, observations)
    return dialect.MAVLink(None).parse_buffer(wire)


def texts(messages):
    return [(message.severity, message.text) for message in messages if message.get_type() == "STATUSTEXT"]


def test_a_lone_autopilots_id_is_adopted_and_its_silence_is_a_fault(cable, caplog):
    caplog.set_level("INFO")
    rig = Rig(cable, protocol="mavlink")
    messages = fly(rig, 12, observations=[seen("contact")])
    assert {message.get_srcSystem() for message in messages} == {7}
    assert (6, "CONTACT T01") in texts(messages)
    assert "system id 7" in caplog.text and rig.link.fault is None
    rig.play(11)
    assert "gone silent" in rig.link.fault


def test_an_autopilot_that_starts_late_hears_what_is_outstanding(cable):
    rig = Rig(cable, protocol="mavlink")
    rig.play(11, [seen("cold_zone")])
    assert "No autopilot" in rig.link.fault
    assert (4, "COLD HULL T01") in texts(
        message for message in fly(rig, 2, observations=[seen("cold_zone")]) if message.get_srcSystem() == 7
    )


@pytest.mark.parametrize(("system_id", "systems"), [(1, (7,)), (None, (7, 8))])
def test_no_id_is_guessed_against_the_setting_or_among_several(cable, system_id, systems):
    rig = Rig(cable, protocol="mavlink", system_id=system_id)
    fly(rig, 11, systems)
    assert "Set system_id" in rig.link.fault and rig.navigation.attitude.get() is None


@pytest.mark.parametrize(("attitude_hz", "asked"), [(1, True), (10, False)])
def test_a_stream_is_requested_by_its_measured_rate(cable, attitude_hz, asked):
    messages = fly(Rig(cable, protocol="mavlink"), 4, attitude_hz=attitude_hz)
    requests = [(m.target_system, m.param1, m.param2) for m in messages if m.get_type() == "COMMAND_LONG"]
    assert ((7, dialect.MAVLINK_MSG_ID_ATTITUDE, 100_000) in requests) == asked


def test_the_pilot_is_told_when_the_watch_starts_fails_and_stops(cable):
    rig = Rig(cable, protocol="mavlink")
    wire = rig.play(3) + rig.play(40, frames=False)
    rig.link.stop(1)
    assert texts(dialect.MAVLink(None).parse_buffer(wire + rig.play(1, frames=False))) == [
        (5, "THERMWATCH WATCHING"),
        *[(3, "THERMWATCH NOT WATCHING")] * 2,
        (2, "THERMWATCH STOPPED"),
    ]
