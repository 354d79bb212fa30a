"""Targets on a plotter, and where an alert says that they are."""

import json
from datetime import datetime, timezone

import pynmea2
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pymavlink.dialects.v20 import common as dialect

from tests.runtime.links.rig import Rig, checked, frame, only, seen
from tests.runtime.navigation.talker import sentence
from thermwatch.runtime.alerts import AlertManager
from thermwatch.runtime.links.protocols import open_protocol
from thermwatch.runtime.links.settings import LinkSettings
from thermwatch.runtime.navigation import Navigation, Position, Sighting, View
from thermwatch.runtime.navigation.view import Identity

NOON = datetime(2030, 1, 1, 12, tzinfo=timezone.utc)
PLACE = Position(54.5, -10.25)


def view(sighting):
    return View(None, None, (512, 640), [], {1: sighting})


class Plotter:
    def __init__(self, **settings):
        self.now = 0.0
        self.protocol = open_protocol(LinkSettings(**settings), Navigation(lambda: self.now))

    def round(self, tracks, sighting=Sighting(10.0, 500.0), alarm=None):  # noqa: B008
        self.now += 2
        observations = [seen("hot_zone" if track == alarm else "contact", track) for track in tracks]
        alerts = AlertManager().update(frame(0, still=True), observations)
        return b"".join(self.protocol.plot({("", one.track): (one, sighting) for one in alerts}, NOON))

    def numbers(self, *arguments, **options):
        return [(int(f[0]), int(f[10][-2:]), f[11]) for f in only("TTM", checked(self.round(*arguments, **options)))]


def test_a_track_keeps_one_number_of_our_own_range_through_gaps():
    plotter = Plotter()
    assert plotter.numbers([1, 2]) == [(70, 1, "T"), (71, 2, "T")]
    assert plotter.numbers([2]) == [(71, 2, "T")]
    assert plotter.numbers([2, 3]) == [(70, 1, "L"), (72, 3, "T"), (71, 2, "T")]
    assert (70, 1, "T") in plotter.numbers([1, 2, 3])


def test_when_numbers_run_out_an_alarm_takes_one_from_a_contact():
    plotter = Plotter(target_numbers=(90, 91))
    assert plotter.numbers([1, 2, 3]) == plotter.numbers([3, 2, 1]) == [(90, 1, "T"), (91, 2, "T")]
    assert plotter.numbers([1, 2, 3], alarm=3) == [(91, 2, "L"), (91, 3, "T"), (90, 1, "T")]


def test_speed_course_and_closest_approach_as_an_independent_parser_reads_them():
    moving = Sighting(10.0, 1852.0, course_deg=359.97, speed_m_s=5.144, cpa_m=463, tcpa_s=-90)
    ttm = pynmea2.parse(Plotter().round([1], moving).decode(), check=True)
    assert [float(value) for value in (ttm.speed, ttm.cog, ttm.dist_cpa, ttm.time_cpa)] == [10, 0, 0.25, -1.5]
    ttm = pynmea2.parse(Plotter().round([1], Sighting(range_m=900, relative_bearing_deg=350)).decode(), check=True)
    assert (ttm.bearing, ttm.brg_ref, ttm.speed) == (350, "R", None)


@given(st.text(max_size=30))
@example("A,B*00\r\n$IIACK,200^ LONG NAME")
def test_no_ships_name_breaks_a_plot(name):
    far = Sighting(359.9, 25_000, PLACE, None, None, 359.9, 50, 25_000, -59_000, Identity(1, "X" + name))
    assert [fields[0] for fields in checked(Plotter().round([1], far))] == ["TLL", "TTM"]


def test_signal_k_gets_a_vessel_that_cannot_be_taken_for_ais():
    plotter = Plotter(protocol="signalk")
    shown = json.loads(plotter.round([1], Sighting(10, 500, PLACE, course_deg=90, no_ais=True)))
    gone = json.loads(plotter.round([]) + plotter.round([]))
    values, nulls = ({one["path"]: one["value"] for one in delta["updates"][0]["values"]} for delta in (shown, gone))
    assert shown["context"] == gone["context"] and shown["context"].startswith("vessels.urn:mrn:signalk:uuid:")
    assert (values[""], values["navigation.courseOverGroundTrue"]) == ({"name": "NO AIS T01"}, 1.5708)
    assert (values["navigation.position"], nulls["navigation.position"]) == (
        {"latitude": 54.5, "longitude": -10.25},
        None,
    )


@pytest.mark.parametrize("protocol", ["nmea", "mavlink", "json", "signalk"])
def test_a_repeat_carries_the_present_bearing_or_none(cable, protocol):
    rig = Rig(cable, protocol=protocol)
    assert b"HOT HULL T01 BRG 003" in rig.play(3, [seen()], view=view(Sighting(3.0)))
    cable.write(sentence("CAACN,,TWX,0,0,Q,C") * (protocol == "nmea"))
    rig.link.status.plot(turned := view(Sighting(166.0)))
    wire = rig.play(30, [seen()], view=turned)
    assert b"HOT HULL T01 BRG 166" in wire and b"BRG 003" not in wire
    wire = rig.play(30, [seen()], view=view(None))
    assert b"HOT HULL T01" in wire and b"BRG" not in wire


def test_mavlink_gives_the_position_in_words_and_nothing_to_steer_by(cable):
    wire = Rig(cable, protocol="mavlink").play(20, [seen()], view=view(Sighting(3.0, 900, PLACE)))
    messages = dialect.MAVLink(None).parse_buffer(wire)
    assert {message.get_type() for message in messages} == {"HEARTBEAT", "STATUSTEXT"}
    assert [getattr(message, "text", "") for message in messages].count("T01 AT 54.50000N 10.25000W") == 2


def test_a_name_that_comes_later_is_sent_and_a_caution_never_sounds(cable):
    rig = Rig(cable)
    wire = rig.play(2, [seen("contact")], view=view(Sighting(3.0)))
    wire += rig.play(2, [seen("contact")], view=view(Sighting(3.0, ais=Identity(257_123_000, "NORDIC STAR"))))
    assert [fields[2:] for fields in only("ALR", checked(wire))] == [
        ["A", "A", "CONTACT T01 BRG 003"],
        ["A", "A", "CONTACT T01 BRG 003 NORDIC STAR 257123000"],
    ]
