from math import sin

import cv2
import numpy as np
import pytest

from tests.runtime.tracking.rig import HEIGHT, WIDTH, Lens, Watch, boat


def watch_speck(blur_px, contrast=100, pitch=1.0, wavering_px=0):
    """A speck that keeps its place in the picture while the camera pitches."""
    watch = Watch()
    for index in range(40):
        x, spot = 160 + wavering_px * (index // 2 % 2), np.zeros((HEIGHT, WIDTH))
        spot[60, x] = 1
        spot = cv2.GaussianBlur(spot, (0, 0), blur_px) if blur_px else spot
        counts = 500 + contrast * spot / spot.max() + Lens(24, 6, pitch=pitch * sin(watch.time_s)).picture()
        watch.see([boat(x - 1, 59, 3, 3, name="aircraft", afloat=False)], counts.astype(np.uint16))
    return watch


@pytest.mark.parametrize("contrast", [100, -100])
def test_a_stuck_pixel_is_no_contact(contrast):
    watch = watch_speck(0, contrast)
    assert not watch.raised()
    assert not watch.result.targets


@pytest.mark.parametrize(("blur_px", "wavering_px"), [(0.7, 0), (0.4, 1)])
def test_a_distant_aircraft_that_a_gimbal_follows_is_a_contact(blur_px, wavering_px):
    watch = watch_speck(blur_px, wavering_px=wavering_px)
    assert len(watch.raised()) == 1
    assert [(one.track, one.predicted) for one in watch.result.targets] == [(1, False)]


def test_a_sharp_speck_before_a_still_camera_may_be_real():
    assert len(watch_speck(0, pitch=0).raised()) == 1
