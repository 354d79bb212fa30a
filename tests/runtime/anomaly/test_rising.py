import numpy as np
import pytest

from tests.runtime.anomaly.pictures import Watch, sea, ship


def bow_on(gain_k=0.0):
    kelvin, mask = sea(), np.zeros((300, 320), np.uint8)
    kelvin[100:160, 130:190], mask[100:160, 130:190] = 290, 1
    kelvin[125:145, 150:165] += gain_k
    return kelvin, mask


@pytest.mark.parametrize(("k_per_s", "seconds"), [(3, 10), (0.5, 28)])
def test_a_part_that_keeps_heating_is_rising(k_per_s, seconds):
    watch = Watch()
    for index in range(10 * seconds):
        watch.see(*bow_on(k_per_s * index / 10))
    (alert,) = watch.alerts
    assert (alert.kind, alert.state) == ("rising", "raised")
    assert alert.delta_k >= 8
    assert alert.box.overlap(alert.box._replace(x=150, y=125, w=15, h=20))


def test_it_stays_raised_while_hot_and_clears_once_cool():
    watch = Watch()
    for index in range(100):
        watch.see(*bow_on(0.3 * index))
    watch.see_for(15, *bow_on(30))
    assert watch.states() == [("rising", "raised")]
    watch.see_for(7, *bow_on())
    assert watch.states() == [("rising", "raised"), ("rising", "cleared")]


def drifting_camera(time_s):
    kelvin, mask = bow_on()
    return kelvin + 3 * time_s, mask


def sliding_funnel(time_s):
    kelvin, mask = bow_on()
    kelvin[105:125, 135 + int(3 * time_s) :][:, :12] = 370
    return kelvin, mask


@pytest.mark.parametrize(
    "picture",
    [
        drifting_camera,
        sliding_funnel,
        lambda time_s: bow_on(10 * (time_s > 5)),
        lambda time_s: ship(funnel_k=370 + 3 * time_s),
    ],
    ids=["drifting camera", "sliding funnel", "one step", "opening throttle"],
)
def test_other_changes_are_not_rising(picture):
    watch = Watch()
    for index in range(120):
        watch.see(*picture(index / 10))
    assert not watch.alerts


@pytest.mark.parametrize("fps", [0.2, 1, 30])
def test_heating_is_found_at_any_frame_rate(fps):
    watch = Watch(fps)
    for index in range(round(max(10, 7 / fps) * fps)):
        watch.see(*bow_on(min(2.5, 3 * fps) * index / fps))
    assert watch.states("rising") == [("rising", "raised")]


def test_a_sudden_step_is_a_hot_zone_and_no_rise():
    watch = Watch()
    watch.see_for(5, *bow_on())
    watch.see_for(7, *bow_on(20))
    watch.see_for(6, *bow_on())
    assert watch.states() == [("hot_zone", "raised"), ("hot_zone", "cleared")]
