import numpy as np

from tests.runtime.anomaly.pictures import DECK, HULL_K, WATER_K, WATERLINE, Watch, ship


def test_a_zone_that_cuts_the_outline_short_is_still_found_while_the_ship_moves():
    watch = Watch()
    for index in range(90):
        kelvin, mask = ship(-5 * (index >= 20), zone=(0.7, 0.8))
        mask[:, 200:] *= index < 20
        watch.see(*(np.roll(part, index // 3, 1) for part in (kelvin, mask)))
    (zone,) = watch.targets[0].zones
    assert watch.states() == [("cold_zone", "raised")]
    assert abs(zone.box.x - (200 + 29)) <= 3


def test_water_is_no_cold_zone_where_a_boat_has_left_the_outline():
    watch = Watch()
    for index in range(80):
        kelvin, mask = ship()
        kelvin[:, 200:], mask[:, 200:] = WATER_K, 0
        boat = np.s_[DECK:WATERLINE, 200 + max(0, index - 20) // 2 :]
        kelvin[boat][:, :40], mask[boat][:, :40] = HULL_K, index < 20
        watch.see(kelvin, mask)
    assert watch.states() == []
    assert watch.targets[0].hull == "normal"
