import cv2
import numpy as np
import pytest

from tests.runtime.anomaly.pictures import DECK, HULL_K, LEFT, WATER_K, WATERLINE, Watch, sea, ship, turned

VIEWS = [(False, 0), (False, -12), (False, 20), (True, 0), (True, 40), (True, 90), (True, 160)]


def still(kelvin, mask):
    (target,) = Watch().see(kelvin, mask, still=True)
    return target


@pytest.mark.parametrize(("above", "degrees"), VIEWS)
def test_a_funnel_leaves_the_hull_normal(above, degrees):
    target = still(*turned(*ship(above=above, funnel_k=450), degrees))
    assert target.hull == "normal"
    assert HULL_K - 0.5 < target.profile.measured_k.min() < target.profile.measured_k.max() < HULL_K + 6.5
    assert target.max_c == pytest.approx(450 - 273.15, abs=1)


@pytest.mark.parametrize("zone_k", [5, -5, 60])
@pytest.mark.parametrize(("above", "degrees"), VIEWS)
def test_a_zone_has_its_size_and_place(above, degrees, zone_k):
    zone_k *= 1 + above
    (zone,) = still(*turned(*ship(zone_k, above=above), degrees)).zones
    rows, columns = np.nonzero(
        abs(turned(ship(9, above=above)[0] - ship(above=above)[0] + WATER_K, ship()[1], degrees)[0] - WATER_K) > 4
    )
    assert zone.delta_k == pytest.approx(zone_k, rel=0.15)
    assert zone.extent[1] - zone.extent[0] == pytest.approx(0.08, abs=0.035)
    assert (zone.box.x + zone.box.w / 2, zone.box.y + zone.box.h / 2) == pytest.approx(
        (columns.mean(), rows.mean()), abs=4
    )


def test_a_hatch_seen_from_above_is_neither_a_zone_nor_normal():
    assert still(*ship(5, above=True)).hull == "not_judged"


def test_a_buoy_in_front_of_the_hull_is_no_zone():
    kelvin, mask = ship()
    kelvin[136:160, 190:200] = HULL_K + 7
    assert still(kelvin, mask).hull == "not_judged"


@pytest.mark.parametrize("fire_k", [15, 60])
def test_on_a_patchwork_a_strong_zone_is_found_and_nothing_cold(fire_k):
    kelvin, mask = ship(fire_k)
    kelvin += mask * np.repeat(np.random.default_rng(1).normal(0, 2.5, 32), 10).astype(np.float32)
    zones = still(kelvin, mask).zones
    assert (zones[0].box.x, zones[0].box.w) == pytest.approx((180, 16), abs=4)
    assert all(zone.delta_k > 0 for zone in zones)


@pytest.mark.parametrize("zone_k", [0, 6, -6, 15, 60])
@pytest.mark.parametrize("centre", [0.45, 0.6, 0.75])
def test_a_zone_with_soft_edges_is_found_with_its_own_sign(centre, zone_k):
    kelvin, mask = ship()
    along = (np.arange(320) - LEFT) / 200
    kelvin[DECK:WATERLINE] += (
        mask[DECK:WATERLINE] * float(zone_k) / (1 + ((along - centre) / 0.055) ** 4).astype(np.float32)
    )
    target = still(kelvin, mask)
    assert target.hull == ("anomalous" if zone_k else "normal")
    assert [zone.delta_k for zone in target.zones] == [pytest.approx(zone_k, rel=0.3)] * bool(zone_k)


def test_a_hull_under_sail_is_judged():
    kelvin, mask = ship()
    sail = cv2.fillPoly(np.zeros_like(mask), [np.array([(130, 139), (150, 2), (220, 139)])], 1)
    assert still(np.where(sail, np.float32(288), kelvin), mask | sail).hull == "normal"


def test_a_hot_and_a_cold_zone_are_both_found():
    kelvin, mask = ship(10, (0.45, 0.53))
    kelvin[DECK:WATERLINE, 210:226] -= 8
    assert sorted(round(zone.delta_k) for zone in still(kelvin, mask).zones) == [-8, 10]


def test_a_zone_as_cold_as_the_water_does_not_split_the_ship():
    kelvin, mask = ship(WATER_K - HULL_K)
    mask[:, 180:196] = 0
    (zone,) = still(kelvin, mask).zones
    assert zone.delta_k == pytest.approx(-5, abs=1)
    assert (zone.box.x, zone.box.w) == pytest.approx((180, 16), abs=3)


def test_two_ships_in_line_are_not_one_with_a_cold_zone():
    kelvin, mask = (
        np.hstack([picture[:, 110:530:2][:, :80], picture[:, 50::2], picture[:, :105]]) for picture in ship()
    )
    kelvin[:, :5], mask[:, :5] = WATER_K, 0
    kelvin[:, 215:], mask[:, 215:] = WATER_K, 0
    targets = Watch().see(kelvin, mask, still=True)
    assert len(targets) == 2
    assert not any(target.zones for target in targets)


@pytest.mark.parametrize(
    "spill",
    [np.s_[DECK:WATERLINE, 35:70], np.s_[WATERLINE : WATERLINE + 3, 64:250], np.s_[WATERLINE:175, 75:110]],
    ids=["wake", "waterline", "reflection"],
)
def test_water_in_the_mask_is_left_out(spill):
    kelvin, mask = ship()
    mask[spill] = 1
    target = still(kelvin, mask)
    assert target.hull == "normal"
    assert target.profile.measured_k.min() > HULL_K - 0.5


def test_a_reflection_taken_for_a_ship_is_not_judged():
    kelvin, mask = ship()
    kelvin[160:172, 70:200], mask[160:172, 70:200] = 287, 1
    kelvin[160:172, 110:120] = 310
    assert [target.hull for target in Watch().see(kelvin, mask)] == ["normal", "not_judged"]


def test_containers_and_dead_pixels_are_left_out():
    kelvin, mask = ship()
    for bay, left in enumerate(range(112, 250, 16)):
        mask[120:DECK, left : left + 16], kelvin[120:DECK, left : left + 16] = 1, HULL_K + 8 * (bay % 2)
    kelvin[146, 200] = 400
    assert still(kelvin, mask).hull == "normal"


@pytest.mark.parametrize(
    ("window", "reason"),
    [
        (np.s_[100:108, 100:140], "too small"),
        (np.s_[100:160, 100:170], "end-on"),
        (np.s_[100:112, :200], "cut by the frame"),
        (np.s_[100:102, 50:250], "too small"),
    ],
)
def test_what_cannot_be_judged_is_not_called_normal(window, reason):
    kelvin, mask = sea(), np.zeros((300, 320), np.uint8)
    kelvin[window], mask[window] = HULL_K, 1
    watch = Watch()
    (target,) = watch.see(kelvin, mask)
    assert (target.hull, target.hull_reason) == ("not_judged", reason)
    assert not watch.observations


@pytest.mark.parametrize("flags", [{"radiometry": None}, {"ffc": True}])
def test_no_evidence_comes_from_unknown_or_settling_temperatures(flags):
    watch = Watch()
    (target,) = watch.see(*ship(400), **flags)
    assert target.hull == "not_judged"
    assert not watch.observations
    assert (target.max_c is None) == ("radiometry" in flags)


def test_a_zone_is_raised_once_in_time_and_clears_when_the_place_is_normal():
    watch = Watch()
    watch.see_for(1, *ship())
    watch.see_for(1.6, *ship(5))
    assert watch.states() == [("hot_zone", "raised")]
    kelvin, mask = ship(5)
    watch.see_for(6, kelvin - 3, mask)  # a shutter step
    assert len(watch.alerts) == 1
    watch.see_for(6, *ship())
    assert watch.states() == [("hot_zone", "raised"), ("hot_zone", "cleared")]


@pytest.mark.parametrize("ramp_s", [0.1, 8])
def test_a_zone_that_could_be_the_transom_is_told_by_its_history(ramp_s):
    assert still(*ship(4, (0, 0.08))).hull == "normal"
    watch = Watch()
    watch.see_for(2, *ship())
    for step in range(1, round(10 * ramp_s) + 20):
        watch.see(*ship(4 * min(1, step / 10 / ramp_s), (0, 0.08)))
    assert watch.states() == [("hot_zone", "raised")]
    assert watch.targets[0].zones[0].extent == pytest.approx((0, 0.06), abs=0.02)


def test_a_warm_place_that_goes_away_is_no_cold_zone():
    watch = Watch()
    watch.see_for(2, *ship(4, (0, 0.08)))
    watch.see_for(4, *ship())
    assert not watch.alerts


def test_a_mask_that_slips_along_the_hull_is_no_change():
    watch = Watch()
    kelvin, mask = ship()
    kelvin[DECK:WATERLINE] += mask[DECK:WATERLINE] * (kelvin[DECK:WATERLINE] - HULL_K)  # a steep engine room
    watch.see_for(2, kelvin, mask)
    mask[:, : LEFT + 10] = 0
    watch.see_for(4, kelvin, mask)
    assert (watch.targets[0].hull, watch.alerts) == ("normal", [])


def test_water_between_a_hull_and_the_foam_that_its_mask_takes_in_is_no_cold_zone():
    watch = Watch()
    kelvin, mask = ship()
    watch.see_for(1, kelvin, mask)
    kelvin[DECK:WATERLINE, LEFT - 32 : LEFT - 14], mask[DECK:WATERLINE, LEFT - 32 : LEFT + 5] = HULL_K + 1, 1
    assert still(kelvin, mask).hull == "anomalous"
    watch.see_for(2.5, kelvin, mask)
    assert not watch.alerts


def test_a_zone_that_spreads_into_a_smooth_hump_is_not_cleared():
    watch = Watch()
    watch.see_for(2, *ship(6))
    kelvin, mask = ship()
    kelvin[DECK:WATERLINE] += mask[DECK:WATERLINE] * 5 * np.exp(-(((np.arange(320) - 188) / 35) ** 2))
    assert still(kelvin, mask).hull == "normal"
    watch.see_for(7, kelvin, mask)
    assert watch.states() == [("hot_zone", "raised")]


def test_a_zone_that_the_mask_loses_is_not_cleared():
    watch = Watch()
    kelvin, mask = ship(6, (0.8, 0.88))
    watch.see_for(2, kelvin, mask)
    mask[:, 218:] = 0
    watch.see_for(7, kelvin, mask)
    assert ("hot_zone", "cleared") not in watch.states()
    assert watch.states()[0] == ("hot_zone", "raised")


def test_a_ship_that_leaves_with_its_zone_is_lost():
    watch = Watch()
    kelvin, mask = ship(8)
    watch.see_for(2, kelvin, mask)
    for shift in range(0, 400, 4):
        watch.see(
            np.hstack([kelvin, sea(), sea()])[:, shift : shift + 320],
            np.pad(mask, ((0, 0), (0, 640)))[:, shift : shift + 320],
        )
    assert watch.states() == [("hot_zone", "raised"), ("hot_zone", "lost")]


def test_a_warm_boat_that_passes_in_front_is_no_zone():
    watch = Watch()
    for left in range(LEFT - 50, LEFT + 230, 2):
        kelvin, mask = ship()
        kelvin[142:156, left : left + 18], mask[142:156, left : left + 18] = HULL_K + 9, 1
        watch.see(kelvin, mask)
    assert not watch.alerts
    assert sorted(target.track for target in watch.targets) == [1, 2]


def test_any_outline_at_all_is_survived():
    watch, rng, verdicts = Watch(), np.random.default_rng(0), set()
    for _ in range(150):
        mask = np.zeros((300, 320), np.uint8)
        for _ in range(rng.integers(1, 5)):
            start = rng.integers(0, 300, 2)
            end = start + rng.normal(0, (120, rng.choice((0, 10, 120)))).astype(int)
            cv2.line(mask, start.tolist(), end.tolist(), 1, int(rng.choice((1, 2, 5, 12, 40))))
        kelvin = sea() + mask * np.repeat(rng.choice((5, 5, 5, 5, 5, -20, 300), 16), 20).astype(np.float32)
        for target in watch.see(kelvin, mask):
            verdicts.add(target.hull)
            assert all(np.isfinite(zone.delta_k) and 0 <= zone.extent[0] < zone.extent[1] <= 1 for zone in target.zones)
    assert verdicts == {"normal", "anomalous", "not_judged"}
