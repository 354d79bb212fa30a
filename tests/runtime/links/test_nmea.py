import re
from datetime import datetime, timedelta, timezone
from itertools import islice

import pynmea2
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec import structs
from pynmeagps import NMEAReader

from tests.runtime.links.rig import Rig, checked, frame, only, seen
from tests.runtime.navigation.talker import sentence
from thermwatch.runtime.alerts import KINDS, AlertManager
from thermwatch.runtime.links.protocols import sentences
from thermwatch.runtime.links.protocols.nmea import Nmea
from thermwatch.runtime.links.settings import LinkSettings
from thermwatch.runtime.navigation import Navigation, Position, Sighting
from thermwatch.runtime.navigation.settings import Mounting
from thermwatch.runtime.targets import Box, Observation, Target

FIRE = [seen(delta_k=18.2)]
NOON = datetime(2030, 1, 1, 12, 35, 19, tzinfo=timezone.utc)


def first_parts(wire):
    """State, instance, revision and escalation of each ALF."""
    return [(f[6], int(f[9]), int(f[10]), int(f[11])) for f in only("ALF", checked(wire)) if f[1] == "1"]


def still_alert(observation, camera="", utc=NOON):
    return AlertManager().update(frame(0, still=True, utc=utc), [observation], camera)[0]


def test_an_alarm_as_an_independent_decoder_reads_it(cable):
    rig = Rig(cable, talker="U1")
    cable.write(sentence("GPRMC,123519,A,5130.0,N,00100.0,W,,,010130,,"))
    lines = rig.play(2, FIRE).splitlines(keepends=True)
    alr, first, second = (NMEAReader.parse(line, validate=1) for line in lines if b"AL" in line)
    assert (alr.talker, alr.payload) == ("U1", ["123520.00", "200", "A", "V", "HOT HULL T01 +18K"])
    assert first.payload == ["2", "1", "0", "123520.00", "B", "A", "V", "TWX", "10200", "1", "1", "0", "HOT HULL"]
    assert second.payload == ["2", "2", "0", "", "", "", "", "TWX", "10200", "1", "1", "0", "T01 +18K"]
    assert rig.journal[0].own_position == Position(51.5, -1)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_fits_its_sentences(cable, kind):
    rig = Rig(cable)
    normal = [] if KINDS[kind].subject == "target" else [seen(kind, present=False)]
    wire = checked(rig.play(2, [seen(kind)]) + rig.play(7, normal))
    assert [fields[2] for fields in only("ALR", wire) if fields[1]] == ["A", "V"]
    assert only("ALF", wire)[0][-1] == KINDS[kind].title


@given(st.text(), st.text(max_size=20))
@example("a,b*00\r\n$IIACK,200*56\r\n", "^!\\~°")
@example("°" * 100, "\x1b[2J船\udc80")
def test_no_text_breaks_a_sentence(detail, camera):
    alert = structs.replace(still_alert(seen(detail=detail), camera), id=999_999)
    wire = checked("".join(line + "\r\n" for line in sentences(alert)).encode())
    assert [fields[0] for fields in wire] == ["ALR", "ALF", "ALF"]
    text = re.sub(r"\^(..)", lambda match: chr(int(match[1], 16)), wire[0][-1])
    assert alert.text.isprintable()
    assert alert.text.encode("latin-1", "replace").decode("latin-1").startswith(text)


def test_time_is_utc_and_a_small_checksum_has_two_digits():
    local = NOON.astimezone(timezone(timedelta(hours=2)))
    lines = [sentences(still_alert(seen(detail=letter), utc=local))[0] for letter in "ABCPQR"]
    assert any(line[-2] == "0" for line in lines)
    assert only("ALR", checked("\r\n".join([*lines, ""]).encode()))[0][0] == "123519.00"


def test_ack_answers_for_one_ship_only_and_repeats_go_on(cable):
    rig, fires = Rig(cable, sentences=("ALR",)), [seen(track=1), seen(track=2)]
    numbers = [fields[1] for fields in only("ALR", checked(rig.play(6, fires)))][:2]
    cable.write(sentence(f"IIACK,{numbers[0]}"))
    wire = checked(rig.play(60, fires))
    assert {fields[0] for fields in wire} == {"ALR", "HBT"}
    said = [tuple(fields[1:4]) for fields in only("ALR", wire)]
    assert sorted(said) == [(numbers[0], "A", "A")] * 2 + [(numbers[1], "A", "V")] * 2


def test_the_life_of_an_alarm_on_a_modern_bridge(cable):
    rig = Rig(cable)

    def command(letter, seconds=1, observations=FIRE):
        cable.write(sentence(f"CAACN,123525.00,TWX,10200,1,{letter},C"))
        return rig.play(seconds, observations)

    assert first_parts(rig.play(2, FIRE)) == [("V", 1, 1, 0)]
    assert first_parts(command("Q")) == [("V", 1, 1, 0)]
    assert first_parts(command("S", 29)) == [("S", 1, 2, 0)]
    assert first_parts(rig.play(2, FIRE)) == [("V", 1, 3, 0)]
    assert first_parts(rig.play(240, FIRE)) == [("V", 1, 4, 1)]
    assert only("ARC", checked(command("O")))[0][1:] == ["TWX", "10200", "1", "O"]
    lost = rig.play(32)
    assert first_parts(lost) == [("U", 1, 5, 1)]
    assert only("ALF", checked(lost))[1][-1] == "LOST T01 +18K"
    assert only("ALC", checked(lost))[-1][3:] == ["1", "TWX", "10200", "1", "5"]
    over = command("A", 26, [])
    assert first_parts(over) == [("N", 1, 6, 1)]
    assert only("ALC", checked(over))[-1][3:] == ["0"]
    assert b"$IIALR,,,V,V,*73\r\n" in over


@pytest.mark.parametrize(
    ("line", "refused"),
    [
        (sentence("CAACN,,XYZ,10200,1,A,C"), False),  # other equipment's
        (sentence("CAACN,,TWX,10200,1,A,"), False),  # a report, not a command
        (sentence("CAACN,,TWX,10200,2,A,C"), True),
        (sentence("CAACN,,TWX,0,0,A,C"), True),
        (sentence(f"CAACN,,TWX,{'9' * 90},1,A,C"), False),
        (sentence("IIACK,201"), False),
        (b"$IIACK,200\r\n", False),
        (b"$IIACK,200*00\r\n", False),
    ],
)
def test_what_does_not_acknowledge(cable, line, refused):
    rig = Rig(cable)
    rig.play(2, FIRE)
    cable.write(line)
    assert bool(only("ARC", checked(rig.play(1, FIRE)))) == refused
    assert [alert.state for alert in rig.journal] == ["raised"]


def test_contacts_are_listed_and_never_repeated(cable):
    wire = checked(Rig(cable).play(60, [seen("contact", track) for track in range(1, 8)]))
    assert len(only("ALR", wire)) == 7
    assert [fields[:2] + fields[3:4] for fields in only("ALC", wire)[-3:]] == [
        ["03", "01", "3"],
        ["03", "02", "3"],
        ["03", "03", "1"],
    ]


def test_a_list_that_an_alarm_overtakes_is_begun_again():
    protocol, manager = Nmea(LinkSettings(), Navigation()), AlertManager()
    for camera in "abcd":
        list(protocol.change(manager.report([Observation("clock_stepped", True)], 0, camera)[0]))
    listing = protocol.repeat(everything=False, well=True)
    next(listing)
    list(protocol.change(manager.report([Observation("board_hot", True)], 0)[0]))
    assert [(f[1], f[3]) for f in only("ALC", checked(b"".join(listing)))] == [("01", "3"), ("02", "2")]


def test_a_plotter_is_told_where_a_target_is_and_when_it_has_gone(cable):
    rig = Rig(cable)
    mounting = Mounting(
        platform="fixed", horizontal_fov_deg=24, yaw_deg=0, tilt_deg=5, height_m=120, latitude=51.5, longitude=-1
    )
    ship = Target("ship", Box(300, 246, 40, 10), 1, None, afloat=True, track=1)
    view = rig.navigation.view(mounting, frame(0), [ship])
    wire = rig.play(3, [seen("contact"), *FIRE], view=view) + rig.play(8)
    assert ["200", "A", "V", "HOT HULL T01 +18K BRG 000 0.74NM"] in [f[1:] for f in only("ALR", checked(wire))]
    parsed = [pynmea2.parse(line, check=True) for line in wire.decode().splitlines() if line[3] == "T"]
    tll, ttm = parsed[:2]
    assert (float(ttm.distance), ttm.bearing, ttm.name, ttm.status) == (
        pytest.approx(0.741, abs=1e-3),
        0,
        "HOT T01",
        "T",
    )
    assert (tll.latitude, tll.longitude) == (pytest.approx(51.5 + 0.741 / 60, abs=2e-5), -1)
    assert (parsed[-1].status, parsed[-2].target_status) == ("L", "L")
    assert {int(message.target_number) for message in parsed} == {70}


@given(st.floats(-90, 90), st.floats(-180, 180))
@example(0.99999999, -1.0)
def test_positions_keep_their_width_and_value(latitude, longitude):
    plots = {("", 1): (still_alert(seen("over_temperature")), Sighting(359.9, 0.1, Position(latitude, longitude)))}
    wire = b"".join(Nmea(LinkSettings(), Navigation()).plot(plots, NOON))
    assert float(only("TTM", checked(wire))[0][1]) > 0
    tll = pynmea2.parse(wire.decode().splitlines()[0], check=True)
    assert (tll.latitude, tll.longitude) == pytest.approx((latitude, longitude), abs=1e-6)


def test_targets_take_turns_on_a_slow_line_and_an_alarm_goes_every_round():
    protocol, place = Nmea(LinkSettings(), Navigation()), Sighting(10.0, 500.0)
    plots = {("", track): (still_alert(seen("contact", track)), place) for track in range(1, 7)}
    plots["", 7] = still_alert(seen(track=7)), place
    names = []
    for _ in range(3):
        names += [only("TTM", checked(piece))[0][10][-1] for piece in islice(protocol.plot(plots, NOON), 3)]
    assert "".join(names) == "712734756"
