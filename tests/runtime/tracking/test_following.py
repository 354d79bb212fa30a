import numpy as np
import pytest

from tests.runtime.tracking.rig import HEIGHT, WIDTH, Lens, Watch, boat


def flight(seconds, later_contrast, sign=1, **kind):
    """It is detected for 2 s. Then it has `later_contrast`, and turns, so that no prediction finds it."""
    watch, covered, sky = Watch(), [], Lens(24, 6, pitch=3).picture()
    rows, columns = np.indices((HEIGHT, WIDTH))
    for _ in range(10 * seconds):
        detected = watch.time_s < 2
        x, y = 40 + 10 * watch.time_s, 60 + 20 * (1 - np.cos(max(watch.time_s - 2, 0) / 2))
        spot = (100 if detected else later_contrast) * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 4)
        found = [boat(x - 2, y - 2, 5, 5, **{"name": "aircraft", "afloat": False} | kind)]
        shown = watch.see(found * detected, (500 + sign * spot + sky).astype(np.uint16)).targets
        covered.append([bool(one.box.overlap(found[0].box)) for one in shown])
    return watch, covered


@pytest.mark.parametrize("sign", [1, -1])
def test_an_aircraft_that_the_detector_loses_is_followed_as_a_spot(sign):
    watch, covered = flight(10, 35, sign)
    assert covered[10:] == [[True]] * 90
    assert len(watch.raised()) == 1


def test_nothing_is_followed_once_the_spot_has_gone():
    assert flight(5, 0)[1][31:] == [[]] * 19


def test_a_spot_that_is_never_detected_again_is_given_up():
    covered = flight(15, 100)[1]
    assert covered[115] == [True]
    assert covered[131:] == [[]] * 19


def test_a_boat_is_not_followed_since_a_wave_would_do_as_well():
    assert flight(5, 100, name="ship", afloat=True)[1][26:] == [[]] * 24
