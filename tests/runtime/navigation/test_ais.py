import random
from collections import Counter

import numpy as np
import pytest
from pyais import encode_dict
from pyais.stream import FileReaderStream

from tests.runtime.navigation.talker import sentence
from thermwatch.runtime.frame import Frame
from thermwatch.runtime.navigation import Navigation, Position, Sighting, View, traffic
from thermwatch.runtime.navigation.geometry import Attitude, destination
from thermwatch.runtime.navigation.identification import AisMatcher
from thermwatch.runtime.navigation.nmea import NmeaReceiver
from thermwatch.runtime.navigation.settings import Mounting
from thermwatch.runtime.navigation.view import Identity, Pose
from thermwatch.runtime.targets import Box, Target
from thermwatch.tools.bench.ais import Scenario, trial

OWN = Position(0.0, 179.999)
FRAME = Frame(np.zeros((512, 640), np.uint8))
POSE = Pose(Mounting(platform="vehicle", horizontal_fov_deg=40, yaw_deg=0), Attitude(0, 0, 0), 0.5, 6)


def wire(kind="VDM", **fields):
    return "".join(f"{line}\r\n" for line in encode_dict(fields, talker_id="AI", sentence_type=kind)).encode()


class Lookout:
    """A ship at 090 sends AIS, and one at 105 does not. A buoy at 075 never would."""

    def __init__(self):
        self.now = 0.0
        self.navigation = Navigation(lambda: self.now)
        self.receiver, self.matcher = NmeaReceiver(self.navigation), AisMatcher(self.navigation)
        self.receiver.receive(wire(type=5, mmsi=257_000_001, shipname="NORDIC STAR"))

    def watch(self, seconds, ais=True, position=OWN, heading=True):
        place = destination(OWN, 90, 1500)
        targets = [
            Target(name, Box(0, 0, 9, 4), 1, None, track=n) for n, name in enumerate(("ship", "ship", "buoy"), 1)
        ]
        sightings = {n: Sighting(bearing if heading else None) for n, bearing in enumerate((92.0, 105.0, 75.0), 1)}
        for _ in range(seconds):
            self.now += 1
            if ais:
                self.receiver.receive(wire(type=1, mmsi=257_000_001, lat=place.latitude, lon=place.longitude))
            view = self.matcher.identify(FRAME, View(position, POSE, (512, 640), targets, sightings))
        return [one.ais or one.no_ais for one in view.sightings.values()]


def test_a_ship_is_named_and_a_silent_one_marked_in_time():
    lookout, name = Lookout(), Identity(257_000_001, "NORDIC STAR")
    assert lookout.watch(5) == [name, False, False]
    assert lookout.watch(40) == [name, True, False]
    assert lookout.watch(70, ais=False) == [name, False, False]


def test_after_a_start_in_harbour_marks_wait_until_the_moored_have_reported():
    lookout, marks = Lookout(), []
    for mmsi in range(1, 11):
        lookout.receiver.receive(wire(type=1, mmsi=mmsi, lat=0.1, lon=179.9))
        marks.append(lookout.watch(20)[1])
    assert marks == [False] * 9 + [True]


@pytest.mark.parametrize("lack", [{"ais": False}, {"position": None}, {"heading": False}])
def test_no_ship_is_marked_without_ais_position_and_bearing(lack):
    assert Lookout().watch(120, **lack) == [False] * 3


def test_thirty_vessels_and_two_degrees_of_compass_error():
    n = sum((trial(Scenario(), seed) for seed in range(100, 104)), Counter())
    assert n["right"] >= 0.95 * n["sending"]
    assert n["wrong"] <= 0.01 * n["sending"]
    assert n["marked"] >= 0.9 * n["silent"]


def test_a_real_log_gives_the_vessels_that_the_librarys_own_reader_finds(real_data):
    path, navigation = real_data / "nav/nais400-merrimac.log", Navigation(lambda: 0)
    NmeaReceiver(navigation).receive(path.read_bytes())
    with FileReaderStream(str(path)) as stream:
        messages = [one.decode() for one in stream if one.type == "VDM"]
    places = {m.mmsi: Position(m.lat, m.lon) for m in messages if m.msg_type in (1, 2, 3, 18, 19) and m.lat <= 90}
    names = {
        m.mmsi: " ".join(m.shipname.split()) for m in messages if m.msg_type in (5, 24) and getattr(m, "shipname", "")
    }
    assert len(places) > 20
    found = {one.mmsi: (one.position, one.name) for one in navigation.traffic.vessels()}
    assert found == {mmsi: (place, names.get(mmsi)) for mmsi, place in places.items()}


def test_our_own_report_is_no_vessel_and_stands_in_for_other_instruments():
    navigation, report = Navigation(lambda: 0), {"type": 1, "mmsi": 7, "lat": 50, "lon": 4, "heading": 33}
    receiver = NmeaReceiver(navigation)
    receiver.receive(wire(**report) + wire("VDO", **report))
    assert (navigation.traffic.vessels(), navigation.position.get(), navigation.heading_deg.get()) == (
        [],
        Position(50, 4),
        33,
    )
    receiver.receive(sentence("HEHDT,35.5,T") + wire("VDO", **report))
    assert navigation.heading_deg.get() == 35.5


def test_broken_messages_raise_nothing_and_the_table_is_bounded(monkeypatch):
    monkeypatch.setattr(traffic, "MAX_VESSELS", 50)
    rng, navigation = random.Random(0), Navigation(lambda: 0)
    receiver, letters = NmeaReceiver(navigation), "0123456789:;<=>?@ABCHW`abcw~ "
    for _ in range(3000):
        payload = rng.choice("1235BCH") + "".join(rng.choices(letters[: rng.choice([27, 29])], k=rng.randrange(80)))
        parts = rng.choice(["1,1", "1,1", "2,1", "2,2", "9,0", ",1", "x,1"])
        body = f"AIVD{rng.choice('MMO')},{parts},{rng.choice(['', '3', 'x'])},A,{payload},{rng.choice('0029x')}"
        receiver.receive(b"!" + sentence(body)[1:])
    vessels = navigation.traffic.vessels()
    assert 0 < len(vessels) <= 50
    assert all(abs(one.position.latitude) <= 90 and abs(one.position.longitude) <= 180 for one in vessels)
