import csv

import cv2
import numpy as np
import pytest

from tests.runtime.tracking.rig import HEIGHT, WIDTH, Lens
from thermwatch.runtime.navigation.view import camera_level
from thermwatch.runtime.preparation import prepare
from thermwatch.runtime.targets import Box
from thermwatch.runtime.tracking import find_horizon


@pytest.mark.parametrize(("pitch", "roll"), [(0, 0), (3, -10), (-4, 22), (2, 175)])
@pytest.mark.parametrize("black_hot", [False, True])
def test_the_horizon_gives_tilt_and_roll(pitch, roll, black_hot):
    counts = Lens(24, 6, pitch=pitch, roll=roll).picture()
    horizon = find_horizon(prepare(255 - counts if black_hot else counts), inverted=roll > 90)
    tilt_found, roll_found = camera_level(horizon, counts.shape, 24, 6, inverted=roll > 90)
    assert tilt_found == pytest.approx(-pitch, abs=0.5 * 24 / WIDTH)  # half a pixel
    assert roll_found == pytest.approx(roll, abs=0.1)
    assert horizon.confidence > 0.9


def test_a_ship_and_brighter_surf_do_not_move_it():
    counts = Lens(24, 6).picture()
    counts[100:135, 40:130] = counts[170:190] = 250
    assert find_horizon(prepare(counts))[:2] == pytest.approx((129, 129), abs=0.5)


def test_it_is_found_beside_a_ship_that_hides_most_of_it():
    counts, ship = Lens(24, 6).picture(), Box(60, 90, 200, 70)
    counts[ship.slices] = 250
    assert find_horizon(prepare(counts), ships=[ship])[:2] == pytest.approx((129, 129), abs=0.5)


def test_it_is_found_in_a_large_frame():
    counts = cv2.resize(Lens(24, 6).picture(), (1600, 1280), interpolation=cv2.INTER_CUBIC)
    assert find_horizon(prepare(counts))[:2] == pytest.approx((645, 645), abs=2)


@pytest.mark.parametrize("land", ["hills", "town", "quay"])
def test_a_shore_is_no_horizon(land):
    counts, rng = Lens(24, 6).picture(), np.random.default_rng(1)
    tops = {
        "hills": 90 + 18 * np.sin(np.arange(WIDTH) / 23) + 6 * np.sin(np.arange(WIDTH) / 7),
        "town": np.repeat(rng.integers(70, 120, WIDTH // 16), 16),
        "quay": np.full(WIDTH, 126),
    }[land]
    rows = np.arange(HEIGHT)[:, None]
    ground = 200 + cv2.GaussianBlur(rng.normal(0, 25, counts.shape), (0, 0), 1.5)
    assert find_horizon(prepare(np.where((rows >= tops) & (rows < 140), ground, counts).astype(np.uint8))) is None


@pytest.mark.parametrize("share", [0.6, 1])
def test_the_waterline_of_a_low_shore_is_no_horizon(share):
    counts = 255 - Lens(24, 6).picture()
    counts[129:133, : round(share * WIDTH)] = 255
    horizon = find_horizon(prepare(cv2.GaussianBlur(counts, (0, 0), 0.8)))
    assert horizon is None or horizon[:2] == pytest.approx((129, 129), abs=1)


def test_the_scene_map_refuses_a_coast_that_looks_like_sky():
    image, scene = prepare(Lens(24, 6).picture()), np.zeros((3, 32, 40), np.uint8)
    scene[0, 16:] = scene[1, :16] = 200
    assert find_horizon(image, scene)
    scene[2, 10:16] = 250
    assert find_horizon(image, scene) is None


def test_noise_black_bars_and_tiny_frames_have_none():
    noise = np.random.default_rng(2).integers(120, 126, (HEIGHT, WIDTH), np.uint8)
    barred = noise.copy()
    barred[:30] = barred[-30:] = 0
    for counts in (noise, barred, noise[:9, :9], np.zeros_like(noise)):
        assert find_horizon(prepare(counts)) is None


def test_a_faint_real_horizon_is_found_above_the_surf(real_data):
    rows = list(csv.reader((real_data / "infml-sea/horizon.csv").read_text().splitlines()))[1:53]
    near = 0
    for name, left, *_, right in rows:
        horizon = find_horizon(prepare(cv2.imread(str(real_data / "infml-sea" / name), cv2.IMREAD_GRAYSCALE)))
        near += bool(horizon) and max(abs(horizon.left - int(left)), abs(horizon.right - int(right))) <= 4
    assert near >= 48
