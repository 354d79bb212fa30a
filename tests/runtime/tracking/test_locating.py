import cmath
import json
from math import degrees, radians, sin

import msgspec
import pytest

from tests.runtime.tracking.rig import Lens, Watch, boat
from thermwatch.runtime.navigation import Position
from thermwatch.runtime.output.records import frame_record

MOUNTING = {"horizontal_fov_deg": 24, "height_m": 10, "yaw_deg": 0}


def sail(watch, seconds, places, heading=lambda t: 0, compass=True, own=0j):
    """`places(time_s)` are the boats, from us. The deck rolls, and no sensor says so."""
    for _ in range(round(seconds * watch.fps)):
        t = watch.time_s
        lens = Lens(24, 10, heading(t), 2 * sin(0.9 * t), 8 * sin(1.2 * t))
        if compass:
            watch.navigation.heading_deg.set(heading(t) % 360)
            watch.navigation.velocity.set((own.real, own.imag))
            watch.navigation.position.set(Position(0, 0))
        watch.see([one for place in places(t) for one in lens.boats(place)], lens.picture())
    return watch.result


@pytest.mark.parametrize("range_m", [150, 400, 700])
def test_height_and_field_of_view_are_enough_for_a_range(range_m):
    watch = Watch(5, mounting={"horizontal_fov_deg": 24, "height_m": 10})
    result = sail(watch, 3, lambda t: [cmath.rect(range_m, 0.1)], compass=False)
    line = json.loads(msgspec.json.encode(frame_record(result)))
    (target,) = line["targets"]
    assert abs(target["range_m"] - range_m) <= min(0.07 * range_m, target["range_error_m"])
    assert not {"bearing_deg", "relative_bearing_deg", "position"} & target.keys()
    assert line["horizon"] == pytest.approx(result.horizon[:2], abs=0.1)


def test_a_frame_without_a_horizon_says_so():
    assert json.loads(msgspec.json.encode(frame_record(Watch().see([]))))["horizon"] is None


def test_course_and_speed_are_over_the_ground_and_the_closest_point_is_ours():
    own, theirs, start = 4 + 0j, cmath.rect(5, radians(100)), 260 - 30j
    watch = Watch(5, mounting=MOUNTING)
    seen = sail(watch, 12, lambda t: [start + (theirs - own) * t], lambda t: sin(t), own=own).view.sight(1)
    place, relative = start + (theirs - own) * 11.8, theirs - own
    assert seen.bearing_deg == pytest.approx(degrees(cmath.phase(place)), abs=0.2)
    assert seen.position.latitude * 111_195 == pytest.approx(place.real, rel=0.05)
    assert (seen.course_deg, seen.speed_m_s) == (pytest.approx(100, abs=10), pytest.approx(5, abs=0.5))
    assert (seen.cpa_m, seen.tcpa_s) == pytest.approx(
        (abs((place / relative).imag * relative), -(place / relative).real), rel=0.2
    )
    assert not watch.raised("closing")


def test_a_steady_bearing_and_a_shrinking_range_are_closing_until_it_turns_away():
    watch = Watch(5, mounting=MOUNTING)
    sail(watch, 24, lambda t: [cmath.rect(400 - 8 * min(t, 10), 0.05) + 2j * max(0, t - 10)], lambda t: 3 * sin(t / 2))
    raised, cleared = (alert for alert in watch.alerts if alert.kind == "closing")
    assert (raised.state, cleared.state) == ("raised", "cleared")
    assert raised.time_s < 10


def growing(time_s, across=0, wider=True, taller=True):
    scale = 1 / (1 - time_s / 30)
    w, h = 40 * (scale if wider else 1), 14 * (scale if taller else 1)
    return [boat(60 + across * time_s - w / 2, 150 - h, w, h)]


@pytest.mark.parametrize(
    ("scene", "closing"),
    [
        (growing, True),
        (lambda t: growing(t, across=10), False),  # it will pass clear
        (lambda t: growing(t, taller=False), False),  # it turns
        (lambda t: growing(15 - t), False),
        (lambda t: growing(12 if t > 7 else 0), False),  # the detector has found more of it
    ],
)
def test_with_no_range_a_growing_size_is_closing(scene, closing):
    watch = Watch(5)
    watch.play(15, scene)
    assert len(watch.raised("closing")) == closing


def test_a_full_sweep_announces_each_boat_once():
    watch = Watch(5, mounting=MOUNTING)
    boats = [cmath.rect(300, radians(bearing)) for bearing in (5, 14, 200)]
    sail(
        watch,
        75,
        lambda t: [place for place in boats if abs(cmath.phase(place / cmath.rect(1, radians(10 * t)))) < 0.3],
        lambda t: 10 * t,
    )
    assert [(alert.track, alert.state) for alert in watch.alerts if alert.kind == "contact"] == [
        (n, "raised") for n in (1, 2, 3)
    ]


def test_closing_is_not_cleared_by_a_gap_in_the_heading():
    watch = Watch(5, mounting=MOUNTING)
    for seconds, compass in ((16, True), (2, False), (12, True)):
        sail(watch, seconds, lambda t: [cmath.rect(450 - 5 * t, 0.05)], compass=compass)
    assert [alert.state for alert in watch.alerts if alert.kind == "closing"] == ["raised"]


def test_a_straight_edge_is_no_horizon_for_a_camera_that_looks_down():
    watch = Watch(mounting=MOUNTING | {"platform": "fixed", "tilt_deg": 45, "height_m": 100})
    for _ in range(6):
        result = watch.see([boat(5, 118, 300, 10)], Lens(24, 10, pitch=-5).picture())
    assert result.horizon is None
    assert result.view.sight(1).range_m == pytest.approx(100, abs=1)
