from dataclasses import replace

import numpy as np
import pytest

from tests.runtime.rig import FakeCamera, eventually
from tests.runtime.tracking.rig import Lens, Watch, boat
from thermwatch.common.errors import InputError
from thermwatch.runtime import load_settings
from thermwatch.runtime.output.overlay import draw_overlay
from thermwatch.tools.bench.tracking import crossing_delay_s

MOORED = [boat(10 + 30 * (n % 10), 20 + 14 * (n // 10), 14 + n % 5, 6) for n in range(30)]
TRIANGLE = {"polygon": [[0, 100], [150, 250], [0, 250]]}


@pytest.mark.parametrize("seed", range(3))
def test_a_boat_that_crosses_close_ahead_does_not_wait_for_moored_ones(seed):
    assert crossing_delay_s(seed) <= 1.5


def test_a_moving_boat_goes_before_moored_ones_and_the_rest_are_counted():
    watch = Watch(alerts={"contacts_per_minute": 10})
    result = watch.play(5, lambda t: MOORED + [boat(8 * t - 10, 150, 16, 6)] * (t > 2))[-1]
    assert [alert.box.y == 150 for alert in watch.raised()] == [False] * 10 + [True]
    assert result.withheld == 20
    assert [alert.text for alert in watch.raised("contacts_withheld")] == ["CONTACTS WAITING 20 not yet announced"]


def test_a_near_boat_does_not_wait_but_zero_turns_contacts_off():
    for limit, announced in ((1, 2), (0, 0)):
        watch = Watch(alerts={"contacts_per_minute": limit}, mounting={"horizontal_fov_deg": 24, "height_m": 6})
        lens = Lens(24, 6)
        far = lens.boats(500 + 60j) + lens.boats(500 - 60j)
        for index in range(40):
            watch.see(far + lens.boats(120, 5, 1) * (index > 10), lens.picture())
        assert len(watch.raised()) == announced


@pytest.mark.parametrize(("alert", "range_m"), [("person_in_water", pytest.approx(80, rel=0.05)), ("contact", None)])
def test_a_person_has_a_range_only_in_the_water(alert, range_m):
    watch, lens = Watch(mounting={"horizontal_fov_deg": 24, "height_m": 6}), Lens(24, 6)
    person = replace(lens.boats(80, 1.6, 0.6)[0], class_name="person", afloat=False, alert=alert)
    for _ in range(40):
        watch.see([person], lens.picture())
    (raised,) = watch.raised(alert)
    assert (raised.sighting and raised.sighting.range_m) == range_m


def test_a_polygon_hides_the_targets_whose_contacts_it_ignores_and_is_drawn():
    inside, beside = boat(10, 200), boat(100, 120)  # both lie in the triangle's box
    watch = Watch(alerts={"ignore": [TRIANGLE]})
    result = watch.play(1, lambda t: [inside, beside])[-1]
    assert [one.box for one in result.targets] == [alert.box for alert in watch.raised()] == [beside.box]
    assert draw_overlay(result, 320)[175, 75].any()

    watch = Watch(alerts={"ignore": [TRIANGLE | {"kinds": ["over_temperature"]}]})
    assert len(watch.play(1, lambda t: [inside, beside])[-1].targets) == 2


@pytest.mark.parametrize("zone", [{"box": [320, 0, 9, 9]}, {"polygon": [[300, -90], [400, -90], [400, 30]]}])
def test_a_zone_outside_the_frame_is_an_error_for_a_file_and_an_alert_when_live(zone):
    with pytest.raises(InputError, match="zone 2 lies outside the 320x256 frame"):
        Watch(alerts={"ignore": [TRIANGLE, zone]}).see([])
    pipeline = Watch(alerts={"ignore": [zone]}).pipeline
    with FakeCamera().source as source:
        results = pipeline.stream(source)
        eventually(lambda: any(alert.kind == "ignore_zones_off" for alert in next(results).alerts))


def test_zones_are_off_while_the_frame_has_another_size():
    watch = Watch(alerts={"ignore": [TRIANGLE]})
    watch.see([])
    for _ in range(10):
        watch.see([boat(10, 200)], np.zeros((512, 640), np.uint8))
    assert "from 320x256 to 640x512" in watch.raised("ignore_zones_off")[0].text
    assert len(watch.raised()) == 1


@pytest.mark.parametrize(
    ("zone", "said"),
    [
        ({}, "either box"),
        (TRIANGLE | {"box": [0, 0, 5, 5]}, "either box"),
        ({"polygon": [[0, 0], [5, 5]]}, "polygon"),
        ({"polygon": [[0.1, 0.1], [0.9, 0.1], [0.5, 0.8]]}, "in pixels"),
        ({"polygon": [[0, 0], [5, 5], [float("nan"), 9]]}, "polygon"),
    ],
)
def test_a_mistaken_zone_is_named(zone, said):
    with pytest.raises(InputError, match=said):
        load_settings(alerts={"ignore": [zone]})


@pytest.mark.parametrize(
    ("alert", "colour"),
    [("person_in_water", (40, 190, 255)), ("target_warning", (40, 190, 255)), ("contact", (235, 220, 80))],
)
def test_a_target_that_raises_an_alarm_or_a_warning_is_outlined_in_amber(alert, colour):
    result = Watch().play(3, lambda _: [boat(100, 150, 16, 8, name="person", alert=alert)])[-1]
    assert tuple(draw_overlay(result, 320)[158, 108]) == colour
