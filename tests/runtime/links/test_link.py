import json
import os
import random
import termios
import threading

import pytest
from pymavlink.dialects.v20 import common as dialect

from tests.runtime.links.rig import Cable, Rig, checked, frame, only, seen
from tests.runtime.navigation.talker import sentence
from thermwatch.common.errors import InputError
from thermwatch.runtime.alerts import AlertManager
from thermwatch.runtime.links import outbox
from thermwatch.runtime.links.link import Link
from thermwatch.runtime.links.links import Links
from thermwatch.runtime.links.navigation_input import navigation_health
from thermwatch.runtime.links.settings import LinkSettings
from thermwatch.runtime.mode import FILE, LIVE
from thermwatch.runtime.navigation import Navigation, Position
from thermwatch.runtime.targets import Box, Observation
from thermwatch.tools.bench.alerts import BAUD, FPS, Stopwatch, harbour


def stills(count, kind="contact"):
    return AlertManager().update(frame(0, still=True), [seen(kind, track) for track in range(1, count + 1)])


@pytest.mark.parametrize(
    ("name", "message"), [("absent", "does not exist"), ("file", "cannot be used"), (".", "cannot")]
)
def test_a_file_run_refuses_what_is_no_port(tmp_path, name, message):
    (tmp_path / "file").write_text("keep")
    with pytest.raises(InputError, match=message), Link(LinkSettings(address=str(tmp_path / name))):
        pass
    assert (tmp_path / "file").read_text() == "keep"


def test_two_runs_cannot_share_a_port(cable):
    settings = LinkSettings(address=str(cable.path))
    with Link(settings), pytest.raises(InputError, match="in use"), Link(settings):
        pass


def test_without_a_port_nothing_is_queued():
    links = Links([LinkSettings()], FILE, Navigation(), print)
    links.open()
    links.send(stills(3))
    links.close(1)
    assert links.health() == []


def test_a_file_run_delivers_its_queue_before_it_ends(cable):
    alerts = stills(15)
    with Link(LinkSettings(address=str(cable.path), baud=115_200)) as link:
        link.send(alerts)
    assert [fields[-1] for fields in only("ALR", checked(cable.read()))] == [alert.text for alert in alerts]


@pytest.mark.parametrize("mode", [FILE, LIVE])
def test_a_stalled_port_cannot_keep_a_run_from_ending(cable, caplog, mode):
    with Link(LinkSettings(address=str(cable.path)), mode) as link:
        termios.tcflow(cable.near, termios.TCOOFF)
        link.send(stills(3))
    assert "3 alerts did not reach the port" in caplog.text


def test_the_thread_takes_an_acknowledgement_and_signs_off(cable):
    manager, heard = AlertManager(), threading.Event()
    settings = LinkSettings(address=str(cable.path), baud=115_200)
    with Link(settings, LIVE, on_acknowledge=lambda _: heard.set()) as link:
        link.status.vouch()
        link.send(manager.report([Observation("board_hot", True)], 0))
        for _ in range(200):
            os.write(cable.far, sentence("IIACK,840"))
            if heard.wait(0.05):
                break
    assert heard.is_set()
    assert only("HBT", checked(cable.read()))[-1][1] == "V"


def test_the_line_is_kept_busy_and_never_overrun(cable):
    rig = Rig(cable)
    rig.publish(stills(100))
    assert 0.8 * 4800 < len(rig.play(10)) <= 4800 + 2 * 82


@pytest.mark.parametrize("protocol", ["nmea", "mavlink", "json"])
@pytest.mark.parametrize("outage", ["stalled", "unplugged", "absent at start"])
def test_nothing_raised_in_a_minutes_outage_is_lost(cable, protocol, outage):
    if outage == "absent at start":
        cable.unplug()
    rig = Rig(cable, protocol=protocol, baud=4800)
    rig.play(1)
    if outage == "stalled":
        termios.tcflow(cable.near, termios.TCOOFF)
    else:
        cable.unplug()
    for track in range(1, 13):
        assert not rig.play(5, [seen("contact", track), seen(track=track, box=Box(50 * track, 0, 9, 9))])
    assert rig.faults() == {"port_lost"}

    termios.tcflow(cable.near, termios.TCOON) if outage == "stalled" else cable.plug()
    wire = rig.play(60)
    if protocol == "nmea":
        texts = [fields[-1] for fields in only("ALR", checked(wire))]
    elif protocol == "json":
        texts = [json.loads(line).get("text") for line in wire.splitlines() if line]
    else:
        texts = [m.text for m in dialect.MAVLink(None).parse_buffer(wire) if m.get_type() == "STATUSTEXT"]
        texts.remove("THERMWATCH WATCHING")
    assert len(rig.journal) == 48
    assert sorted(filter(None, texts)) == sorted(alert.text for alert in rig.journal)
    # Only the piece that was already on its way goes before the alarms.
    assert {f"HOT HULL T{track:02d}" for track in range(1, 13)} <= set([text for text in texts if text][:13])
    assert not rig.faults()


def test_a_far_end_that_stops_reading_gets_whole_sentences_later(cable):
    rig, alerts = Rig(cable, baud=115_200), stills(600)
    rig.publish(alerts)
    for _ in range(2000):
        rig.now += 0.05
        rig.link.pump()
    assert rig.faults() == {"port_lost"}
    texts = [fields[-1] for fields in only("ALR", checked(rig.play(70))) if fields[1]]
    assert texts == [alert.text for alert in alerts]


def test_a_new_listener_is_told_what_is_outstanding(cable):
    rig = Rig(cable)
    rig.play(6, [seen()])
    cable.unplug()
    rig.play(1, [seen()])
    cable.plug()
    assert [fields[0] for fields in checked(rig.play(3, [seen()])) if fields[0] != "HBT"] == [
        "ALR",
        "ALF",
        "ALF",
        "ALC",
    ]


def test_a_relapse_never_overtakes_its_own_clearing(cable):
    rig = Rig(cable)
    cable.unplug()
    for seconds, present in ((2, True), (6, False), (2, True)):
        rig.play(seconds, [seen(present=present)])
    cable.plug()
    assert [fields[2] for fields in only("ALR", checked(rig.play(3, [seen()])))][:3] == ["A", "V", "A"]


def test_a_full_queue_gives_up_contacts_first_and_counts_them(cable, monkeypatch, caplog):
    monkeypatch.setattr(outbox, "MAX_WAITING_ALERTS", 5)
    rig = Rig(cable)
    rig.publish(stills(3, "hot_zone") + stills(50))
    texts = [fields[-1] for fields in only("ALR", checked(rig.play(4)))]
    assert texts == ["HOT HULL T01", "HOT HULL T02", "HOT HULL T03", "CONTACT T49", "CONTACT T50"]
    assert rig.link.dropped == 48
    assert caplog.text.count("dropping") == 1


def test_the_heartbeat_is_well_only_while_frames_are_judged_and_no_camera_is_blind(cable):
    rig = Rig(cable)

    def beats(*arguments, **options):
        wire = checked(rig.play(*arguments, **options))
        return "".join(fields[1] for fields in only("HBT", wire)), ["", "", "V", "V", ""] in only("ALR", wire)

    assert beats(6) == ("A", True)
    assert beats(28, frames=False) == ("AVVV", False)
    assert beats(1)[0] == "A"
    assert beats(1, [Observation("camera_blinded", True)])[0] == "V"
    assert beats(4, [Observation("camera_blinded", False)])[0] == "A"


def test_json_lines_and_their_acknowledgement(cable):
    rig, fire = Rig(cable, protocol="json"), [seen(detail='"}\n\u2028é', delta_k=7)]
    wire = rig.play(2, fire)
    cable.write(b'\xff{\n{"acknowledge": true}\n' + sentence("GPGLL,5130.0,N,00100.0,W,,A") + b'{"acknowledge": 1}\r\n')
    lines = [json.loads(line) for line in (wire + rig.play(30, fire)).decode("ascii").splitlines()]
    assert lines[0] == {"version": 1, "kind": "heartbeat", "state": "watching"}
    raised, acknowledged, repeated = (line for line in lines if line["kind"] == "hot_zone")
    assert (raised["text"], raised["box"], raised["delta_k"]) == ('HOT HULL T01 +7K "} é', [100, 200, 40, 10], 7)
    assert (acknowledged["state"], acknowledged["own_position"]) == (
        "acknowledged",
        {"latitude": 51.5, "longitude": -1},
    )
    assert repeated == acknowledged | {"repeat": True}


@pytest.mark.parametrize("protocol", ["nmea", "mavlink"])
def test_position_from_a_second_port_is_missed_when_it_stops(cable, tmp_path, protocol):
    second, autopilot = Cable(tmp_path / "second"), dialect.MAVLink(None, 1, 1)
    rig = Rig(cable, navigation_port=str(second.path), navigation_protocol=protocol)
    fix = autopilot.global_position_int_encode(0, 515_000_000, -10_000_000, *[0] * 6).pack(autopilot)
    fix += autopilot.gps_raw_int_encode(0, 3, *[0] * 8).pack(autopilot)
    heartbeat = autopilot.heartbeat_encode(2, 3, 0, 0, 4).pack(autopilot)
    second.write(sentence("GPGLL,5130.0,N,00100.0,W,,A") if protocol == "nmea" else fix + heartbeat)
    rig.play(3)
    assert (rig.navigation.position.get(), rig.faults()) == (Position(51.5, -1), set())
    assert bool(second.read()) == (protocol == "mavlink")  # its requests for the other streams
    second.unplug()
    rig.play(1)
    assert rig.faults() == {"input_missing"}
    rig.play(5)
    assert rig.faults() == {"navigation_lost"}


def test_a_compass_that_is_plugged_in_late_is_measured_as_well_again(cable, tmp_path):
    rig = Rig(cable, navigation_port=str(tmp_path / "second"))
    assert rig.faults() == {"navigation_lost"}
    second = Cable(tmp_path / "second")
    rig.play(2)
    second.write(sentence("HEHDT,9,T"))
    rig.play(31)
    assert navigation_health(rig.navigation, rig.inputs)[0] == Observation("navigation_lost", False)
    second.unplug()


@pytest.mark.parametrize(("body", "faults"), [("HEHDT,9,T", set()), ("GPRMC,,V,,,,,,,,,", {"navigation_lost"})])
def test_a_first_fix_is_expected_of_a_receiver_and_not_of_a_compass(cable, tmp_path, body, faults):
    second = Cable(tmp_path / "second")
    rig = Rig(cable, navigation_port=str(second.path))
    second.write(sentence(body))
    rig.play(31)
    assert rig.faults() == faults
    second.unplug()


@pytest.mark.parametrize("protocol", ["nmea", "mavlink", "json"])
def test_noise_on_the_port_acknowledges_nothing_and_stops_nothing(cable, protocol):
    rig, rng = Rig(cable, protocol=protocol), random.Random(0)
    rig.play(2, [seen()])
    for _ in range(100):
        cable.write(rng.randbytes(500))
        rig.play(0.05, [seen()])
    assert [alert.state for alert in rig.journal] == ["raised"]
    assert b"COLD HULL" in rig.play(2, [seen("cold_zone")])


@pytest.mark.parametrize("protocol", ["nmea", "mavlink", "json"])
def test_an_alarm_crosses_a_crowded_slow_line_within_a_second(cable, protocol):
    rig, stopwatch = Rig(cable, protocol=protocol, baud=BAUD), Stopwatch(protocol)
    for picture, observations, view in harbour(180):
        alerts = rig.manager.update(picture, observations, view=view)
        stopwatch.raised(alerts, rig.now)
        rig.publish(alerts)
        rig.link.status.plot(view)
        for _ in range(5):
            rig.now += 1 / FPS / 5
            rig.link.pump()
            stopwatch.written(cable.read(), rig.now)
    stopwatch.written(rig.play(2), rig.now - 2)
    assert len(stopwatch.delays_s()) > 50
    assert max(stopwatch.delays_s()) < 1
