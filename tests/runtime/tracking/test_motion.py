import cv2
import numpy as np
import pytest

from tests.runtime.tracking.rig import HEIGHT, WIDTH, Lens, boat
from thermwatch.runtime import Frame
from thermwatch.runtime.navigation import Navigation, View
from thermwatch.runtime.navigation.geometry import Attitude
from thermwatch.runtime.navigation.settings import Mounting
from thermwatch.runtime.preparation import prepare
from thermwatch.runtime.targets import Box
from thermwatch.runtime.tracking import find_horizon
from thermwatch.runtime.tracking.stabiliser import Stabiliser

LAND = 128 + cv2.GaussianBlur(np.random.default_rng(0).normal(0, 200, (HEIGHT, WIDTH)), (0, 0), 4)
POINTS = np.array([[[40.0, 40], [280, 60], [160, 220]]])


def last_motion(pictures, found=lambda index: [], ignored=()):
    stabiliser = Stabiliser()
    for index, counts in enumerate(pictures):
        image = prepare(counts.astype(np.float32))
        view = View(None, None, image.shape, (), horizon=find_horizon(image))
        motion = stabiliser.update(Frame(counts, index / 10), image, found(index), view, ignored)
    return motion


def moved(motion):
    return cv2.perspectiveTransform(POINTS, motion.homography)


@pytest.mark.parametrize(("degrees", "shift"), [(0, (0, 0)), (1.5, (12, -9)), (-0.3, (0.4, 0.3))])
def test_the_background_gives_the_motion_though_a_part_of_it_stays(degrees, shift):
    matrix = cv2.getRotationMatrix2D((160, 128), degrees, 1)
    matrix[:, 2] += shift
    after = cv2.warpAffine(LAND, matrix, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
    after[200:] = LAND[200:]  # our own bow
    assert moved(last_motion([LAND, 1.1 * after + 5])) == pytest.approx(cv2.transform(POINTS, matrix), abs=1)


def test_an_ignore_zone_says_nothing_about_the_motion():
    after = np.roll(LAND, 6, 1)
    after[90:] = LAND[90:]
    deck = np.array([(0, 90), (WIDTH, 90), (WIDTH, HEIGHT), (0, HEIGHT)], np.int32)
    assert last_motion([LAND, after], ignored=[deck]).moved(Box(150, 40, 9, 9)) == Box(156, 40, 9, 9)


def test_an_empty_sea_gives_pitch_and_roll_by_its_horizon():
    motion = last_motion([Lens(24, 6).picture(), Lens(24, 6, pitch=1, roll=2).picture()])
    for x, y in cv2.perspectiveTransform(np.array([[[20.0, 129], [300, 129]]]), motion.homography)[0]:
        assert y == pytest.approx(129 + 13.1 - (x - 160) * 0.035, abs=0.5)


def test_a_lone_ship_is_not_taken_for_the_background():
    pictures = [Lens(24, 6).picture() for _ in range(3)]
    for index, counts in enumerate(pictures):
        counts[150:190, 60 + 5 * index : 180 + 5 * index] = LAND[:40, :120].clip(0, 255)
    motion = last_motion(pictures, lambda index: [boat(60 + 5 * index, 150, 120, 40)])
    assert moved(motion) == pytest.approx(POINTS, abs=0.3)


def test_the_instruments_give_the_motion_in_fog_though_they_are_slower_than_the_camera():
    stabiliser, blank, time_s = Stabiliser(), np.zeros((HEIGHT, WIDTH), np.float32), 0
    navigation, mounting = Navigation(lambda: time_s), Mounting(horizontal_fov_deg=24, yaw_deg=0)
    for index in range(12):
        time_s = index / 10
        if index % 3 == 0:
            navigation.heading_deg.set(5 * time_s)
            navigation.attitude.set(Attitude(0, 3 * time_s, 0))
        frame = Frame(blank, time_s)
        motion = stabiliser.update(frame, blank, [], navigation.view(mounting, frame, ()))
    assert (motion.homography @ (160, 128, 1))[:2] == pytest.approx(
        (160 - 6.57, 128 + 3.94), abs=0.4
    )  # 13.1 px a degree
