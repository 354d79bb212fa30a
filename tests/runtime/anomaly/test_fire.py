import cv2
import numpy as np
import pytest

from tests.runtime.anomaly.pictures import Watch, sea, ship

RAISED = [("over_temperature", "raised")]


def patch(celsius, side, kelvin=None, at=(160, 100)):
    kelvin = sea() if kelvin is None else kelvin.copy()
    kelvin[at[1] : at[1] + side, at[0] : at[0] + side] = celsius + 273.15
    return kelvin


@pytest.mark.parametrize(("celsius", "side"), [(700, 4), (200, 14), (135, 40)])
def test_a_fire_alarms_without_the_network(celsius, side):
    watch = Watch()
    watch.see_for(1.5, patch(celsius, side))
    assert watch.states() == RAISED
    assert watch.alerts[0].box.overlap(watch.alerts[0].box._replace(x=160, y=100)) > side**2 / 2
    assert watch.alerts[0].track == 1 != watch.tracker.new_id()


def test_a_still_with_a_fire_alarms_at_once():
    watch = Watch()
    watch.see(patch(300, 20), still=True)
    assert watch.states() == RAISED


def test_a_bow_on_vessel_alarms_under_its_own_track():
    kelvin, mask = sea(), np.zeros((300, 320), np.uint8)
    kelvin[60:120, 140:200], mask[60:120, 140:200] = 290, 1
    watch = Watch()
    watch.see_for(1.5, patch(200, 14, kelvin), mask)
    assert watch.states() == RAISED
    assert (watch.targets[0].hull, watch.targets[0].track) == ("not_judged", watch.alerts[0].track)


def test_a_target_drawn_round_the_flames_cannot_excuse_them():
    watch, kelvin = Watch(), patch(200, 14)
    watch.see_for(1.5, kelvin, (kelvin > 300).astype(np.uint8))
    assert watch.states() == RAISED


@pytest.mark.parametrize("flickers", [True, False])
def test_a_small_saturated_place_alarms_only_if_it_flickers(flickers):
    watch = Watch()
    for _ in range(30):
        kelvin = sea()
        cv2.ellipse(kelvin, (160, 100), (3, int(watch.rng.integers(4, 9)) if flickers else 8), 0, 0, 360, 1000, -1)
        watch.see(np.minimum(kelvin, 425))
    assert watch.states() == RAISED * flickers


@pytest.mark.parametrize(("above", "found"), [(False, True), (True, True), (True, False)])
def test_a_funnel_does_not_alarm(above, found):
    kelvin, mask = ship(above=above, funnel_k=273 + 280)
    watch = Watch()
    watch.see_for(3, kelvin, mask if found else None)
    assert not watch.alerts


def test_a_funnel_as_hot_as_flame_alarms():
    watch = Watch()
    watch.see_for(1.5, *ship(funnel_k=273 + 500))
    assert watch.states() == RAISED


def test_glints_and_dead_pixels_do_not_alarm():
    watch = Watch()
    for _ in range(40):
        kelvin = sea()
        kelvin[50, 50] = kelvin[:, 300] = 650
        for x, y in watch.rng.integers(100, 200, (25, 2)):
            kelvin[y : y + 2, x : x + 3] = 600
        watch.see(kelvin)
    assert not watch.alerts


@pytest.mark.parametrize(("fade", "end"), [(True, "cleared"), (False, "lost")])
def test_a_fire_clears_only_if_it_was_seen_to_cool(fade, end):
    watch = Watch()
    watch.see_for(2, patch(200, 20))
    for celsius in range(200, 90, -5) if fade else ():
        watch.see(patch(celsius, 20))
    watch.see_for(6, sea())
    assert watch.states() == [*RAISED, ("over_temperature", end)]


def test_the_limit_is_a_setting():
    for settings, expected in (({}, []), ({"over_temperature_c": 70}, RAISED)):
        watch = Watch(**settings)
        watch.see_for(1.5, patch(90, 20))
        assert watch.states() == expected


def test_an_exhaust_that_slides_across_the_pixels_does_not_flicker():
    watch, kelvin = Watch(), sea()
    kelvin[100:104, 160:174] = 273 + 190
    for index in range(30):
        watch.see(cv2.warpAffine(kelvin, np.float32([[1, 0, 0], [0, 1, index / 2]]), (320, 300), borderValue=285))
    assert not watch.alerts
