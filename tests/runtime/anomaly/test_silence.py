"""That no alert means all is well, and that `cleared` means it is over."""

import numpy as np
import pytest

from tests.runtime.anomaly.pictures import DECK, HULL_K, LEFT, WATERLINE, Watch, sea, ship
from thermwatch.runtime.capture.ffc import FfcDetector
from thermwatch.runtime.frame import LinearScale

HOT = [("hot_zone", "raised")]


def shifted(pictures, across=0, down=0):
    kelvin, mask = (np.roll(picture, (down, across), (0, 1)) for picture in pictures)
    wrapped = np.s_[:, across:] if across < 0 else np.s_[:, :across]
    kelvin[wrapped], mask[wrapped] = sea()[wrapped], 0
    return kelvin, mask


@pytest.mark.parametrize("fps", [0.2, 5])
@pytest.mark.parametrize("zone_k", [6, 70])
def test_a_zone_that_spreads_over_the_whole_hull_is_not_cleared(zone_k, fps):
    watch = Watch(fps)
    watch.see_for(3 / min(fps, 1.5), *ship(zone_k, (0.55, 0.65)))
    for reach in np.linspace(0.05, 0.7, 14):
        watch.see(*ship(zone_k, (0.6 - reach, 0.6 + reach)))
    watch.see_for(8 / min(fps, 1), *ship(zone_k, (-1, 2)))
    assert set(watch.states("hot_zone")) == set(HOT)
    assert watch.targets[0].hull == "anomalous"


@pytest.mark.parametrize(("gap_s", "down", "warmer_k"), [(1, -70, 0), (0.2, 0, 0), (0, 20, 0), (0, 0, 2)])
def test_another_ship_does_not_clear_a_zone(gap_s, down, warmer_k):
    watch = Watch(5)
    watch.see_for(3, *ship(15))
    if gap_s:
        watch.see_for(gap_s, sea())
    kelvin, mask = shifted(ship(), down=down)
    watch.see_for(8, kelvin + warmer_k * mask, mask)
    assert watch.states() == [*HOT, ("hot_zone", "lost")]


def test_a_zone_that_cools_slowly_clears_although_the_detector_blinks():
    watch = Watch(5)
    for index in range(110):
        kelvin, mask = ship(np.clip(18 - 0.25 * index, 0, 10))
        watch.see(kelvin, mask if index % 4 else None)
    assert watch.states() == [*HOT, ("hot_zone", "cleared")]


@pytest.mark.parametrize("gain", [0.1, 0.85, 10])
def test_a_change_of_gain_is_reported_and_clears_nothing(gain):
    watch, (kelvin, mask) = Watch(5), ship(130)
    watch.see_for(3, kelvin, mask)
    watch.see_for(8, kelvin * gain, mask)
    assert ("temperatures_wrong", "raised") in watch.states()
    assert {("hot_zone", "raised"), ("over_temperature", "raised")} <= set(watch.states())
    assert "cleared" not in {alert.state for alert in watch.alerts}
    assert watch.targets[0].hull_reason == "impossible temperatures"


def test_a_limit_above_what_the_source_can_show_is_reported():
    for settings, expected in (({}, [("limit_unreachable", "raised")]), ({"over_temperature_c": 70}, [])):
        watch = Watch(**settings)
        watch.take(watch.frame(np.full((40, 40), 40, np.uint8), radiometry=LinearScale(80 / 255, 273.15)))
        assert watch.states() == expected


@pytest.mark.parametrize(
    "worse", [ship(6)[0] + ship(90, (0.8, 0.9))[0] - ship()[0], ship(25)[0], ship(6, (0.5, 0.8))[0]]
)
def test_a_second_or_hotter_or_larger_zone_alarms_after_an_acknowledgement(worse):
    watch, (kelvin, mask) = Watch(5), ship(6)
    watch.see_for(3, kelvin, mask)
    watch.manager.acknowledge(watch.alerts[0].id)
    watch.see_for(6, kelvin, mask)
    assert watch.states() == HOT
    watch.see_for(2, worse, mask)
    assert watch.states() == HOT * 2


@pytest.mark.parametrize("celsius", [60, 110])
@pytest.mark.parametrize("window", [np.s_[DECK:WATERLINE, LEFT:260], np.s_[100:160, 100:150], np.s_[100:106, 100:130]])
def test_a_hull_that_is_hot_all_over_is_not_normal(window, celsius):
    watch, kelvin, mask = Watch(), sea(), np.zeros((300, 320), np.uint8)
    kelvin[window], mask[window] = 273 + celsius, 1
    watch.see_for(1.5, kelvin, mask)
    assert (watch.states(), watch.targets[0].hull) == (HOT, "anomalous")


@pytest.mark.parametrize("across", [-90, 100])
def test_a_ship_cut_by_the_frame_is_still_checked(across):
    watch = Watch(5)
    watch.see_for(3, *shifted(ship(), across))
    assert (watch.alerts, watch.targets[0].hull_reason) == ([], "cut by the frame")
    for index in range(50):
        watch.see(*shifted(ship(0.4 * index, (0.5, 0.65)), across))
    assert sorted(set(watch.states())) == [*HOT, ("rising", "raised")]
    first_sight = Watch(5)
    first_sight.see_for(1.4, *shifted(ship(15), across))
    assert first_sight.states() == HOT


def test_a_normal_ship_that_comes_into_the_frame_and_leaves_raises_nothing():
    watch, (kelvin, mask) = Watch(2), ship(funnel_k=450)
    kelvin[DECK:WATERLINE] += mask[DECK:WATERLINE] * (kelvin[DECK:WATERLINE] - HULL_K)
    for across in range(-255, 255, 5):
        watch.see(*shifted((kelvin, mask), across))
    assert not watch.alerts


@pytest.mark.parametrize(("fps", "repeats"), [(9, [3]), (30, [30]), (9, [1, 1, 1, 8]), (2, [10])])
def test_a_fire_alarms_however_its_frames_are_repeated(fps, repeats):
    watch, shutter, kelvin = Watch(fps), FfcDetector(), sea()[:100, :100]
    kelvin[40:60, 40:60] = 600
    while watch.index < 8 * fps:
        for count in repeats:
            counts = watch.counts(kelvin)
            for _ in range(count):
                watch.take(shutter(watch.frame(counts)))
    assert watch.states() == [("over_temperature", "raised")]
