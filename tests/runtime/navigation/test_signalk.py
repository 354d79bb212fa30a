import json
import random
from math import radians

import pytest

from thermwatch.runtime.navigation import Navigation, Position
from thermwatch.runtime.navigation.signalk import SignalkReceiver

OWN = "vessels.urn:mrn:imo:mmsi:230000001"
GREETING = (
    json.dumps({"name": "signalk-server", "self": OWN, "timestamp": "2030-01-01T12:00:00.000Z"}).encode() + b"\r\n"
)
VALUES = {
    "navigation.position": {"latitude": 54.5, "longitude": 10},
    "navigation.magneticVariation": radians(4),
    "navigation.headingMagnetic": radians(86),
    "navigation.attitude": {"pitch": radians(2), "roll": radians(-3), "yaw": None},
    "navigation.courseOverGroundTrue": radians(180),
    "navigation.speedOverGround": 3,
    "navigation.datetime": "2030-01-01T12:00:00Z",
    "design.length": {"overall": 20},
    "": {"name": "AURORA\n"},
}


def delta(context, values, timestamp="2030-01-01T12:00:01Z"):
    update = {
        "$source": "n2k.5",
        "timestamp": timestamp,
        "values": [{"path": p, "value": v} for p, v in values.items()],
    }
    return json.dumps({"context": context, "updates": [update]}).encode() + b"\r\n"


def after(*lines):
    navigation = Navigation(lambda: 0)
    SignalkReceiver(navigation).receive(b"".join((GREETING, *lines)))
    return navigation


def test_our_own_values_and_another_vessels():
    navigation = after(delta(OWN, VALUES), delta("vessels.urn:mrn:imo:mmsi:257123000", VALUES))
    assert (navigation.position.get(), navigation.heading_deg.get()) == (Position(54.5, 10), pytest.approx(90))
    assert (*navigation.attitude.get(), *navigation.velocity.get()) == pytest.approx((0, 2, -3, -3, 0))
    (vessel,) = navigation.traffic.vessels()
    assert (vessel.mmsi, vessel.name, vessel.length_m, vessel.speed_m_s) == (257_123_000, "AURORA", 20, 3)


def test_what_the_server_only_remembers_and_our_own_targets_are_not_used():
    old = "2030-01-01T11:00:00Z"
    ours = delta("vessels.urn:mrn:signalk:uuid:1", VALUES)
    navigation = after(delta(OWN, VALUES, old), delta("vessels.urn:mrn:imo:mmsi:257123000", VALUES, old), ours)
    assert (navigation.position.get(), navigation.heading_deg.get(), navigation.traffic.vessels()) == (None, None, [])


def test_odd_values_raise_nothing_and_set_nothing():
    rng, oddities = (
        random.Random(0),
        [None, "x", [], {}, True, 1e300, 10**400, {"latitude": 91, "longitude": 0}, {"name": 5}],
    )
    contexts = [OWN, "vessels.urn:mrn:imo:mmsi:257123000", "vessels.urn:mrn:imo:mmsi:²", ""]
    navigation = after(
        *(delta(rng.choice(contexts), {rng.choice(list(VALUES)): rng.choice(oddities)}) for _ in range(999))
    )
    assert (navigation.position.ever, navigation.heading_deg.ever, navigation.traffic.vessels()) == (False, False, [])
