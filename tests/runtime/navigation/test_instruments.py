"""Which instrument is believed, and what it may send."""

from datetime import datetime, timezone

import numpy as np
import pynmea2
import pytest
from pymavlink.dialects.v20 import common as dialect

from tests.runtime.navigation.talker import sentence
from thermwatch.runtime.frame import Frame
from thermwatch.runtime.navigation import Navigation, Position
from thermwatch.runtime.navigation.geometry import Attitude
from thermwatch.runtime.navigation.magnetic import variation_deg
from thermwatch.runtime.navigation.mavlink import MavlinkReceiver
from thermwatch.runtime.navigation.needs import InputCheck
from thermwatch.runtime.navigation.nmea import NmeaReceiver
from thermwatch.runtime.navigation.settings import Mounting

FRAME = Frame(np.zeros((512, 640), np.uint8))
SEATTLE = "GPRMC,120000,A,4736.0,N,12221.0,W,10.0,90.0,010127,,,A"


def mounting(**keys):
    return Mounting(**{"platform": "vehicle", "horizontal_fov_deg": 30, "yaw_deg": 0} | keys)


class Bus:
    def __init__(self, *bodies, prefer=()):
        self.now = 0.0
        self.navigation = Navigation(lambda: self.now)
        self.receiver = NmeaReceiver(self.navigation, "the bus", prefer)
        self.say(*bodies)

    def say(self, *bodies, after_s=0.1):
        """Gives the heading after each."""
        headings = []
        for body in bodies:
            self.now += after_s
            self.receiver.receive(sentence(body))
            headings.append(self.navigation.heading_deg.get())
        return headings


@pytest.mark.parametrize(("latitude", "longitude", "variation"), [(80, 0, 1.28), (0, 120, -0.16), (-80, -120, 68.78)])
def test_the_variation_is_that_of_the_models_published_test_values(latitude, longitude, variation):
    new_year = datetime(2025, 1, 1, tzinfo=timezone.utc)
    assert variation_deg(Position(latitude, longitude), new_year) == pytest.approx(variation, abs=0.04)


@pytest.mark.parametrize("line", ["HCHDG,100.0,,,,", "HCHDG,100.0,,,0.0,E", "HCHDM,100.0,M", "IIVHW,,T,100.0,M,,N,,K"])
def test_a_magnetic_heading_is_made_true_by_the_model(line):
    assert Bus(SEATTLE).say(line) == [pytest.approx(114.9, abs=0.3)]


@pytest.mark.parametrize(
    ("lines", "heading"),
    [
        (["IIXDR,A,2.5,D,PTCH#A,A,-4.0,D,ROLL#A"], None),
        (["IIXDR,A,2.5,D,Pitch", "IIXDR,A,-4.0,D,Roll"], None),
        (["YXXDR,A,-4.0,D,M5_ROLL", "YXXDR,C,20,C,AIR", "YXXDR,A,2.5,D,M5_PITCH"], None),
        (["IIXDR,A,2.5,D,PITCH1,A,9,D,PITCH2,A,-4.0,D,ROLL1,A,9,D,ROLL2"], None),
        (["PASHR,085335.000,224.19,T,-04.00,+02.50,+00.00,0.101,0.113,0.267,1,0"], 224.19),
        (["PFEC,GPatt,294.7,+02.5,-04.0"], 294.7),
        (["PRDID,2.5,-4.0,47.31"], 47.31),
        (["PSXN,20,0,0,0,0", "PSXN,23,-4.0,2.5,298.57,0.13"], 298.57),
        (["PSXN,20,0,0,2,0", "PSXN,23,-4.0,2.5,298.57,0.13"], None),
        (["PSAT,HPR,102143.00,356.88,2.5,-4.0,N"], 356.88),
    ],
)
def test_every_form_of_attitude(lines, heading):
    navigation = Bus(*lines).navigation
    assert (navigation.attitude.get(), navigation.heading_deg.get()) == (Attitude(0, 2.5, -4), heading)


def test_gns_is_a_fix_unless_no_system_has_one():
    line = "GNGNS,014035.00,4330.0,S,17230.0,E,{},13,0.9,25.6,11.2,,"
    assert Bus(line.format("NR")).navigation.position.get() == Position(-43.5, 172.5)
    assert Bus(line.format("NN")).navigation.position.get() is None


def test_one_compass_is_kept_to_and_named_and_the_other_takes_over(caplog):
    caplog.set_level("INFO")
    bus, both = Bus(), ["GPHDT,104.0,T", "HEHDT,90.0,T"]
    assert bus.say(*both * 5) == [104] + [90] * 9
    assert "The heading comes from HEHDT on the bus" in caplog.text
    assert bus.say(*both[:1] * 20)[-1] == 104
    assert "now comes from GPHDT on the bus, since HEHDT on the bus has stopped" in caplog.text
    assert set(bus.say(*both * 250)) == {104}  # a loose wire does not flip it back at once
    assert bus.say(*both * 100)[-1] == 90


def test_the_configuration_may_prefer_an_instrument():
    assert Bus(prefer=["GPHDT"]).say(*["HEHDT,90.0,T", "GPHDT,104.0,T"] * 3) == [90] + [104] * 5


def test_what_cannot_be_true_is_not_used(caplog):
    bus = Bus(SEATTLE.replace("010127", "170507"))  # 1024 weeks early
    assert (bus.navigation.utc(), bus.navigation.velocity.get()) == (None, pytest.approx((0, 5.144), abs=1e-3))
    assert "2007-05-17" in caplog.text
    bus.say(SEATTLE.replace("4736", "4836"), "GPGLL,0000.0,N,00000.0,E,,A")
    assert bus.navigation.position.get() == Position(47.6, -122.35)
    assert bus.say("HEHDT,90,T", "HEHDT,0,T", "HEHDT,91,T") == [90, 90, 91]
    assert bus.say(*["HEHDT,0,T"] * 20)[-1] == 0  # unless it insists


def test_the_heading_of_a_frame_lies_between_two_readings():
    bus = Bus()
    bus.say("HEHDT,358.0,T", "HEHDT,6.0,T", after_s=1)
    assert bus.navigation.view(mounting(), FRAME, [], age_s=0.25).pose.carrier.yaw == pytest.approx(4)


@pytest.mark.parametrize(("name", "count"), [("bundg_zeus_9", 1457), ("hemi", 4), ("saab-r4", 12)])
def test_real_logs_give_a_bearing_wherever_they_hold_a_heading(real_data, name, count):
    bus, found = Bus(), 0
    for line in (real_data / "nav" / f"{name}.log").read_bytes().splitlines(keepends=True):
        bus.now += 0.04
        bus.receiver.receive(line)
        if line[3:6] in (b"HDT", b"HDG", b"HDM") and (theirs := pynmea2.parse(line.decode())).heading is not None:
            pose = bus.navigation.view(mounting(), FRAME, []).pose
            assert pose.heading_known
            assert pose.carrier.yaw == pytest.approx(float(theirs.heading + getattr(theirs, "variation", 0)) % 360)
            found += 1
    assert found == count


def flying(above_sea_m, above_home_m, fix_type=3):
    navigation, autopilot = Navigation(lambda: 0), dialect.MAVLink(None, 1, 1)
    place = autopilot.global_position_int_encode(0, 460_000_000, 1, 1000 * above_sea_m, 1000 * above_home_m, 0, 0, 0, 0)
    messages = autopilot.gps_raw_int_encode(0, fix_type, *[0] * 8), place
    MavlinkReceiver(navigation).receive(b"".join(message.pack(autopilot) for message in messages))
    return navigation


@pytest.mark.parametrize("fix_type", [0, 1, 2])
def test_an_autopilots_position_needs_a_fix(fix_type):
    assert flying(120, 120, fix_type).position.get() is None


def test_over_a_lake_there_is_no_height_until_its_level_is_given():
    assert flying(492, 120).height(mounting()) is None
    assert flying(492, 120).height(mounting(water_level_m=372)) == (120, 5)
    assert flying(492, 120).height(mounting(water_level_m=0)) == (492, 5)
    assert flying(123, 120).height(mounting()) == (123, 5)


def test_a_missing_input_is_named_after_a_while():
    def said(navigation, horizon=True, **keys):
        check = InputCheck(navigation, mounting(**keys))
        assert not any(one.present for one in check.observe(0, horizon=horizon))
        return [one.detail for one in check.observe(20, horizon=horizon) if one.present]

    fitted = Bus(SEATTLE, "HEHDT,90,T").navigation
    assert said(fitted, height_m=6) == []
    assert said(fitted, horizon=False) == ["no height, so no range", "no horizon or attitude, so no range"]
    assert said(Bus(SEATTLE).navigation, height_m=6) == ["no heading, so no bearing"]
    compass_only = said(Bus("HCHDM,9,M").navigation, height_m=6)
    assert compass_only == ["no magnetic variation, so no bearing", "no own position, so no position"]
    assert said(flying(492, 120), platform="gimbal") == [
        "no gimbal attitude, so no bearing",
        "no water level, so no range",
    ]
