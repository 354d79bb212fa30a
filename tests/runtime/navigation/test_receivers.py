import random
from datetime import datetime, timezone
from math import nan, radians

import numpy as np
import pynmea2
import pytest
from pymavlink.dialects.v20 import common as dialect
from scipy.spatial.transform import Rotation

from tests.runtime.navigation.talker import sentence
from thermwatch.runtime.navigation import Navigation, Position
from thermwatch.runtime.navigation.geometry import Attitude, rotation
from thermwatch.runtime.navigation.mavlink import MavlinkReceiver
from thermwatch.runtime.navigation.nmea import MAX_LINE_BYTES, NmeaReceiver

RMC = "GPRMC,094737.00,A,5251.0000,S,00518.0000,W,5.6,230.5,200828,1.4,W,A"
XDR = "YXXDR,C,,C,AIR,A,2.5,D,PTCH,A,-4.0,D,ROLL"
AUTOPILOT = dialect.MAVLink(None, 1, 1)


def after(*chunks):
    navigation = Navigation(lambda: 0)
    receiver = NmeaReceiver(navigation)
    for chunk in chunks:
        receiver.receive(sentence(chunk) if isinstance(chunk, str) else chunk)
    return navigation


def after_mavlink(*messages, sender=AUTOPILOT):
    navigation = Navigation(lambda: 0)
    MavlinkReceiver(navigation, 1).receive(b"\x00junk" + b"".join(message.pack(sender) for message in messages))
    return navigation


@pytest.mark.parametrize(
    ("name", "positions", "headings"),
    [
        ("bundg_zeus_9", 431, 1457),
        ("hemi", 21, 4),
        ("nais400-merrimac", 46, 0),
        ("plaka", 250, 0),
        ("saab-r4", 36, 12),
    ],
)
def test_real_logs_agree_with_an_independent_parser(real_data, name, positions, headings):
    found_positions = found_headings = 0
    for line in (real_data / "nav" / f"{name}.log").read_bytes().splitlines(keepends=True):
        if line.startswith(b"!") or b"VHW" in line:  # second-hand values, which have a test of their own
            continue
        navigation = after(line)
        if position := navigation.position.get():
            theirs = pynmea2.parse(line.decode())
            assert (position.latitude, position.longitude) == pytest.approx(
                (theirs.latitude, theirs.longitude), abs=1e-7
            )
            found_positions += 1
        if (heading := navigation.heading_deg.get()) is not None:
            theirs = pynmea2.parse(line.decode())
            assert heading == pytest.approx(float(theirs.heading + getattr(theirs, "variation", 0)) % 360)
            found_headings += 1
    assert (found_positions, found_headings) == (positions, headings)


@pytest.mark.parametrize(
    "chunks",
    [
        [RMC],
        [bytes([byte]) for byte in sentence(RMC)],
        [b"\\s:GP01,c:1700000000*2C\\" + sentence(RMC)],
        [b"\xff\x00$GPGG" * 900, RMC],
        [sentence(RMC).replace(b"\r", b"")],
        [sentence(RMC).replace(b"\n", b"")],
        ["24" + RMC[2:].replace("5.6", "-1.-3" + "0" * 60)],
    ],
)
def test_a_fix_as_instruments_really_send_it(chunks):
    navigation = after(*chunks)
    assert navigation.position.get() == Position(-52.85, -5.3)
    assert navigation.utc() == datetime(2028, 8, 20, 9, 47, 37, tzinfo=timezone.utc)


@pytest.mark.parametrize(
    "line",
    [
        RMC.replace(",A,", ",V,"),
        RMC[:-1] + "S",
        RMC.replace("5251", "5261"),
        RMC.replace("5251.0000", "nan"),
        RMC.replace(",S,", ",,"),
        "PG" + RMC[2:],
        "GPGGA,094736,5251.0094,N,00518.8172,E,0,,,,M,,M,,",
        sentence(RMC).replace(b"52", b"53"),
        f"${RMC}\r\n".encode(),
    ],
)
def test_what_is_not_a_fix(line):
    assert after(line).position.get() is None


@pytest.mark.parametrize(
    ("lines", "heading"),
    [
        (["SDHDG,359.0,0.5,W,3.0,E"], 1.5),
        (["SDHDG,100.0,,,,"], None),
        ([RMC, "SDHDG,100.0,,,,"], 98.6),
        (["HEHDT,4.0,T", "SDHDG,100.0,,,1.0,E"], 4.0),
        (["GNTHS,77.5,A"], 77.5),
        (["GNTHS,77.5,V"], None),
        (["IIHDT,,T"], None),
        ([RMC], None),  # course over ground is not heading
    ],
)
def test_true_heading(lines, heading):
    assert after(*lines).heading_deg.get() == pytest.approx(heading)


def test_pitch_and_roll():
    assert after(XDR).attitude.get() == Attitude(0, 2.5, -4)
    assert after("IIXDR,A,-1.0,D,HEEL,A,2.9,D,TRIM").attitude.get() is None


def test_fuzzed_sentences_with_sound_checksums_give_sane_values_or_none():
    rng, navigation = random.Random(0), Navigation(lambda: 0)
    receiver = NmeaReceiver(navigation)
    bodies = [RMC, XDR, "SDHDG,359.0,0.5,W,3.0,E", "GPGGA,1,5251.0,N,00518.8,E,1,", "GPGLL,6005.0,N,02332.3,E,1,A"]
    oddities = ["", "nan", "inf", "1e9", "-1.-3", "-5", ".", "9" * 400, "9000.1", "18000.1", "1_0", " ", "A", "N", ",,"]
    for _ in range(10_000):
        fields = rng.choice(bodies).split(",")
        for _ in range(rng.randint(1, 3)):
            fields[rng.randrange(1, len(fields))] = rng.choice(oddities)
        receiver.receive(sentence(",".join(fields[: rng.randint(2, 30)])) + rng.randbytes(rng.randrange(9)))
        position, heading = navigation.position.get() or Position(0, 0), navigation.heading_deg.get() or 0
        assert abs(position.latitude) <= 90 and abs(position.longitude) <= 180 and 0 <= heading <= 360
    receiver.receive(b"x" * 100_000)
    assert receiver.lines(b"\n") == [b"x" * MAX_LINE_BYTES]


def test_position_attitude_and_time_from_an_autopilot():
    messages = (
        AUTOPILOT.global_position_int_encode(0, 515_000_000, -10_000_000, 120_000, 30_000, 0, 0, 0, 65535),
        AUTOPILOT.gps_raw_int_encode(0, 3, *[0] * 8),
        AUTOPILOT.attitude_encode(0, radians(3), radians(-2), radians(-90), 0, 0, 0),
        AUTOPILOT.system_time_encode(1_893_456_000_000_000, 0),
    )
    navigation = after_mavlink(*messages)
    assert (navigation.position.get(), navigation.altitude.get()) == (Position(51.5, -1), (120, 30))
    assert navigation.attitude.get() == pytest.approx((-90, -2, 3))
    assert navigation.heading_deg.get() == pytest.approx(270)
    assert navigation.utc() == datetime(2030, 1, 1, tzinfo=timezone.utc)
    assert after_mavlink(*messages, sender=dialect.MAVLink(None, 2, 1)).position.get() is None


def test_an_autopilot_without_a_fix_gives_nothing():
    navigation = after_mavlink(
        AUTOPILOT.global_position_int_encode(*[0] * 9),
        AUTOPILOT.attitude_encode(0, nan, 0, 0, 0, 0, 0),
        AUTOPILOT.system_time_encode(5_000_000, 0),
        AUTOPILOT.mount_orientation_encode(0, 0, -30, 10),
    )
    assert [navigation.position.get(), navigation.attitude.get(), navigation.utc(), navigation.gimbal.get()] == [
        None
    ] * 4


@pytest.mark.parametrize("pitch", [-30, -90])
@pytest.mark.parametrize(("flags", "yaw"), [(0, 110), (16, 20), (32, 110), (48, 110), (64, 20)])
def test_a_gimbals_yaw_is_from_north_or_the_nose_as_its_flags_say(flags, yaw, pitch):
    x, y, z, w = Rotation.from_euler("ZYX", [20, pitch, 5], degrees=True).as_quat()
    navigation = after_mavlink(
        AUTOPILOT.attitude_encode(0, 0.3, 0.2, radians(90), 0, 0, 0),
        AUTOPILOT.gimbal_device_attitude_status_encode(0, 0, 0, flags, [w, x, y, z], 0, 0, 0, 0),
    )
    expected = Rotation.from_euler("ZYX", [yaw, pitch, 5], degrees=True).apply([1, 2, 3])
    assert np.dot(rotation(navigation.gimbal.get()), (1, 2, 3)) == pytest.approx(expected, abs=1e-4)


def test_fuzzed_packets_with_sound_checksums_raise_nothing():
    rng, navigation = random.Random(0), Navigation(lambda: 0)
    receiver = MavlinkReceiver(navigation, 1)
    for _ in range(3000):
        kind = dialect.mavlink_map[rng.choice([0, 2, 24, 30, 33, 76, 253, 265, 285])]
        payload = rng.randbytes(rng.randint(1, kind.unpacker.size))
        body = bytes([len(payload), 0, 0, 0, 1, 1]) + kind.id.to_bytes(3, "little") + payload
        crc = dialect.x25crc(body + bytes([kind.crc_extra])).crc
        assert len(receiver.receive(b"\xfd" + body + crc.to_bytes(2, "little"))) == 1
    assert abs(navigation.position.get().latitude) <= 90
    assert 0 <= navigation.heading_deg.get() <= 360
