import cv2
import numpy as np
import pytest

from tests.runtime.anomaly.pictures import HULL_K, Watch, sea, ship
from thermwatch.runtime.targets import Box
from thermwatch.runtime.tracking import Horizon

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
    assert (watch.targets[0].hull, watch.targets[0].track) == ("anomalous", watch.alerts[0].track)


def test_a_target_drawn_round_the_flames_cannot_excuse_them():
    watch, kelvin = Watch(), patch(200, 14)
    watch.see_for(1.5, kelvin, (kelvin > 300).astype(np.uint8))
    assert watch.states() == RAISED


@pytest.mark.parametrize("flickers", [True, False])
def test_a_saturated_funnel_alarms_only_if_it_flickers(flickers):
    watch = Watch()
    for _ in range(30):
        kelvin, mask = ship(funnel_k=HULL_K)
        cv2.ellipse(kelvin, (85, 107), (3, int(watch.rng.integers(4, 9)) if flickers else 8), 0, 0, 360, 1000, -1)
        watch.see(np.minimum(kelvin, 425), mask)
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
    kelvin[100:104, 160:174], kelvin[104:116, 140:220] = 273 + 190, HULL_K
    for index in range(30):
        watch.see(cv2.warpAffine(kelvin, np.float32([[1, 0, 0], [0, 1, index / 2]]), (320, 300), borderValue=285))
    assert not watch.alerts


def sky():
    kelvin = sea()
    kelvin[:120] = np.linspace(262, 281, 120)[:, None]
    return kelvin


def sun(x, y=40, radius=5):
    kelvin = sky()
    cv2.circle(kelvin[:120], (round(x), y), radius, 650, -1)
    return kelvin


def glitter(rng, share=0.2, side=3):
    kelvin = sky()
    glints = np.kron(rng.random((120 // side, 60 // side)) < share, np.ones((side, side))) > 0
    kelvin[130:250, 130:190][glints] = 450
    return kelvin


def flames(rng, kelvin, x, y, size=8):
    for _ in range(3):
        axes = size // 2, int(size * rng.uniform(0.5, 1.5))
        cv2.ellipse(
            kelvin, (int(x + rng.integers(-size // 2, size // 2)), y), axes, 0, 0, 360, rng.uniform(480, 600), -1
        )
    return kelvin


@pytest.mark.parametrize("horizon", [None, Horizon(120, 120, 320)])
@pytest.mark.parametrize(
    ("fps", "picture"),
    [
        (5, lambda time_s: sun(160 + 400 * np.sin(time_s / 2))),
        (0.2, lambda time_s: sun(200, radius=14)),
        (30, lambda time_s: sun(100 + 9 * time_s, radius=2)),
        (5, lambda time_s: sun(0, radius=9)),
        (5, lambda time_s: sun(100, 117, 9)),
    ],
    ids=["sweep", "large", "small", "at the edge", "setting"],
)
def test_the_sun_does_not_alarm(fps, picture, horizon):
    watch = Watch(fps, per_count=0.01)
    watch.horizon = horizon
    watch.see_for(35 / fps if fps < 30 else 2, picture)
    assert not watch.alerts


@pytest.mark.parametrize(("fps", "share", "side"), [(5, 0.2, 3), (0.2, 0.2, 3), (25, 0.3, 4), (5, 0.05, 6)])
def test_glitter_does_not_alarm_and_a_fire_within_it_does(fps, share, side):
    watch = Watch(fps)
    watch.see_for(max(2, 15 / fps), lambda _: glitter(watch.rng, share, side))
    assert not watch.alerts
    watch.see_for(max(3, 3 / fps), lambda _: patch(170, 14, glitter(watch.rng, share, side), (150, 180)))
    assert watch.states()[:1] == RAISED


def burning_aircraft(rng, time_s):
    kelvin, x = sky(), int(60 + 40 * time_s)
    kelvin[48:52, x : x + 30] = 290
    return flames(rng, kelvin, x, 50, 4)


def steady_burning_aircraft(_, time_s):
    kelvin, x = sky(), int(60 + 40 * time_s)
    kelvin[48:53, x - 40 : x] = 330
    return cv2.circle(kelvin, (x, 50), 5, 650, -1)


@pytest.mark.parametrize("fps", [0.2, 5, 30])
@pytest.mark.parametrize(
    "picture",
    [
        burning_aircraft,
        steady_burning_aircraft,
        lambda rng, _: flames(rng, sky(), 160, 104),
        lambda rng, _: flames(rng, sky(), 160, 200),
        lambda rng, _: cv2.circle(sky(), (160, 200), 4, 520, -1),
    ],
    ids=["aircraft", "aircraft with a trail", "above the horizon", "fuel on the water", "small and steady"],
)
def test_these_fires_still_alarm_without_the_network(picture, fps):
    watch = Watch(fps)
    watch.see_for(max(2, 3 / fps), lambda time_s: picture(watch.rng, time_s))
    assert watch.states()[:1] == RAISED


@pytest.mark.parametrize("still", [True, False])
@pytest.mark.parametrize("side", [2, 4])
def test_a_ground_fire_in_small_patches_alarms(side, still):
    watch, kelvin = Watch(), sea()
    for x, y in watch.rng.integers(60, 200, (240 // side**2, 2)):
        kelvin[y : y + side, x : x + side] = 273 + (260 if side == 2 else 185)
    watch.see(kelvin, still=True) if still else watch.see_for(2, kelvin)
    assert watch.states()[:1] == RAISED


def test_no_number_of_fires_hides_one():
    watch, kelvin = Watch(), sea()
    corners = [(x, y) for x in range(10, 300, 48) for y in range(10, 280, 48)]
    for corner in corners:
        kelvin = patch(200 + corner[0], 10, kelvin, corner)
    watch.see_for(1.2, kelvin)
    assert all(any(alert.box.overlap(Box(*corner, 10, 10)) for alert in watch.alerts) for corner in corners)


def small_vessel(scale=1):
    kelvin, mask = sea(), np.zeros((300, 320), np.uint8)
    for rows, columns in (((50, 60), (20, 130)), ((40, 50), (31, 48)), ((28, 40), (34, 45))):
        part = np.s_[int(rows[0] * scale) : int(rows[1] * scale), int(columns[0] * scale) : int(columns[1] * scale)]
        kelvin[part], mask[part] = HULL_K, 1
    kelvin[part] = 273 + 180
    return kelvin, mask


@pytest.mark.parametrize("found", [True, False])
@pytest.mark.parametrize("scale", [0.4, 1])
def test_a_small_vessels_steady_funnel_does_not_alarm(scale, found):
    watch, (kelvin, mask) = Watch(), small_vessel(scale)
    watch.see_for(3, kelvin, mask if found else None)
    assert not watch.alerts


@pytest.mark.parametrize(
    ("at", "side", "after_s"),
    [((170, 126), 14, 3), ((98, 108), 8, 3), ((170, 130), 10, 0), ((170, 143), 6, 0)],
    ids=["new on deck", "new in a funnel's place", "on deck from first sight", "on the side from first sight"],
)
def test_what_is_new_or_out_of_place_is_no_funnel(at, side, after_s):
    watch, (kelvin, mask) = Watch(), ship(funnel_k=300)
    if after_s:
        watch.see_for(after_s, kelvin, mask)
    watch.see_for(1.5, patch(300, side, kelvin, at), mask)
    assert watch.states("over_temperature") == RAISED
    assert watch.targets[0].hull == "anomalous"


@pytest.mark.parametrize("found", [True, False])
def test_a_round_patch_on_a_ship_against_the_sky_is_not_the_sun(found):
    watch, (kelvin, mask) = Watch(), ship()
    watch.horizon = Horizon(150, 150, 320) if found else None
    watch.see_for(1.5, cv2.circle(kelvin, (170, 145), 3, 650, -1), mask if found else None)
    assert watch.states("over_temperature") == RAISED


@pytest.mark.parametrize(("celsius", "x", "expected"), [(150, 80, []), (260, 80, RAISED), (150, 170, RAISED)])
def test_a_funnels_reflection_does_not_alarm(celsius, x, expected):
    watch, (kelvin, mask) = Watch(), ship(funnel_k=273 + 240)
    watch.see_for(2, lambda _: patch(celsius, watch.rng.integers(7, 12), kelvin, (x, 190)), mask)
    assert watch.states() == expected


def test_a_funnel_fire_clears_when_the_funnel_is_as_it_was():
    watch = Watch(5)
    for seconds, celsius in ((2, 180), (3, 500), (7, 180)):
        watch.see_for(seconds, *ship(funnel_k=273 + celsius))
    assert watch.states() == [*RAISED, ("over_temperature", "cleared")]


def test_a_fire_that_is_only_below_the_limit_is_not_cleared():
    watch = Watch(5)
    watch.see_for(12, lambda time_s: patch(max(80, 200 - 30 * time_s), 20))
    assert watch.states() == RAISED
    watch.see_for(10, lambda time_s: patch(max(12, 80 - 30 * time_s), 20))
    assert watch.states() == [*RAISED, ("over_temperature", "cleared")]


@pytest.mark.parametrize(("ceiling_c", "health"), [(382, []), (150, []), (120, ["limit_unreachable"])])
def test_a_saturated_reading_says_at_least(ceiling_c, health):
    watch, (kelvin, mask) = Watch(per_count=0.01), ship()
    for _ in range(15):
        counts = watch.counts(patch(900, 8, kelvin, (170, 142)))
        watch.take(watch.frame(np.minimum(counts, 27335 + 100 * ceiling_c)), mask)
    texts = {alert.kind: alert.text for alert in watch.alerts}
    assert texts.keys() == {"over_temperature", "hot_zone", *health}
    assert texts["over_temperature"].startswith("OVER TEMPERATURE T01 at least +")
    assert texts["over_temperature"].endswith(f" {ceiling_c}C+")
    assert "at least +" in texts["hot_zone"]
