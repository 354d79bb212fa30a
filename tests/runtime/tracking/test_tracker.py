import cmath
import csv
import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thermwatch.runtime.frame import Frame
from thermwatch.runtime.navigation import View
from thermwatch.runtime.targets import Box, Target
from thermwatch.runtime.tracking import Tracker
from thermwatch.runtime.tracking.stabiliser import Stabiliser

COUNTS = np.zeros((512, 640), np.uint8)
BLANK = np.zeros(COUNTS.shape, np.float32)


def target(x, y, w=30, h=10, has_hull=False):
    return Target("ship", Box(round(x), round(y), w, h), 1.0, np.ones((h, w), bool), has_hull)


def numbers_by_name(scene, seconds, fps):
    """`scene(time_s)` maps names to targets. Gives the track numbers that each name was given."""
    stabiliser, tracker, numbers = Stabiliser(), Tracker(), defaultdict(set)
    for index in range(round(seconds * fps)):
        seen = scene(index / fps)
        frame, found = Frame(COUNTS, index / fps), list(seen.values())
        motion = stabiliser.update(frame, BLANK, found, View(None, None, BLANK.shape, ()))
        tracks = {one.box: one.track for one in tracker.update(frame, found, motion)}
        for name, one in seen.items():
            numbers[name].add(tracks[one.box])
    return numbers


def assert_one_number_each(numbers):
    assert all(len(own) == 1 for own in numbers.values()), numbers
    assert len(set().union(*numbers.values())) == len(numbers)


@pytest.mark.parametrize("fps", [5, 9, 30])
def test_tracks_survive_a_rolling_deck_and_gaps(fps):
    def scene(time_s):
        roll, pitch = cmath.exp(1j * math.radians(15) * math.sin(time_s)), 60j * math.sin(1.5 * time_s)
        places = {n: 320 + 256j + pitch + roll * (-280 + 90 * n + 2 * time_s + 15j * (n % 2)) for n in range(7)}
        hidden = int(time_s / 2) % 7 if time_s > 1 else None  # each in turn, for two seconds
        return {n: target(z.real, z.imag, 16, 6) for n, z in places.items() if n != hidden}

    assert_one_number_each(numbers_by_name(scene, 16, fps))


@pytest.mark.parametrize("fps", [9, 30])
def test_tracks_survive_a_sweep_over_a_row_of_like_boats(fps):
    def scene(time_s):
        pan = 75 * max(0, time_s - 1) ** 2 if time_s < 2 else 150 * time_s - 225
        return {n: target(40 * n - pan, 250) for n in range(50) if 0 <= 40 * n - pan < 610}

    assert_one_number_each(numbers_by_name(scene, 10, fps))


@pytest.mark.parametrize("ships", [1, 4])
def test_tracks_survive_a_jerk_of_the_camera(ships):
    def scene(time_s):
        return {n: target(100 + 95 * n + 100 * (time_s > 1), 200 - 60 * (time_s > 1), 20 + 7 * n) for n in range(ships)}

    assert_one_number_each(numbers_by_name(scene, 3, 10))


@pytest.mark.parametrize("length", [60, 20, 200])
def test_ships_keep_their_numbers_through_a_crossing(length):
    def scene(time_s):
        east, west = target(50 + 12 * time_s, 200, 60), target(350 - 9 * time_s, 202, length)
        if not east.box.overlap(west.box):
            return {"east": east, "west": west}
        return {"both": target(*east.box.union(west.box))}

    numbers = numbers_by_name(scene, 30, 10)
    assert numbers.pop("both") <= {1, 2}
    assert_one_number_each(numbers)


def test_a_hull_that_breaks_up_stays_one_target():
    tracker = Tracker()
    for index in range(20):
        pieces = [(100, 200, 200, 12)] if index < 10 else [(100, 200, 120, 12), (240, 204, 60, 8)]
        shown = pieces[:1] if 10 <= index < 13 else pieces  # the smaller piece is lost for a moment
        (ship,) = tracker.update(Frame(COUNTS, index / 10), [target(*piece, True) for piece in shown])
        assert ship.track == 1
    assert ship.box == (100, 200, 200, 12)


def test_ships_that_draw_apart_become_two():
    tracker = Tracker()
    for index in range(25):
        gap = index - 10
        pieces = [(100, 200, 200 + gap, 12)] if gap < 3 else [(100, 200, 120, 12), (220 + gap, 204, 80, 8)]
        ships = tracker.update(Frame(COUNTS, index / 10), [target(*piece, True) for piece in pieces])
    assert [ship.track for ship in ships] == [1, 2]


def test_ships_that_draw_together_stay_two():
    def scene(time_s):
        return {0: target(100, 200, 100, 12, True), 1: target(300 - 10 * time_s, 200, 100, 12, True)}

    assert_one_number_each(numbers_by_name(scene, 9.5, 10))


def test_stills_share_no_numbers():
    tracker = Tracker()
    assert [tracker.update(Frame(COUNTS, still=True), [target(9, 9)])[0].track for _ in range(3)] == [1, 2, 3]


def test_brief_targets_are_forgotten():
    tracker, rng = Tracker(), np.random.default_rng(0)
    for index in range(1000):
        tracker.update(Frame(COUNTS, index / 10), [target(*place, 4, 4) for place in rng.integers(0, 500, (10, 2))])
    assert tracker.new_id() > 5000
    assert len(tracker.numbers) < 100


boxes = st.tuples(st.integers(0, 300), st.integers(0, 60), st.integers(1, 120), st.integers(1, 30), st.booleans())


@given(st.lists(st.tuples(st.sampled_from([0, 0.03, 0.2, 5, 60, -1]), st.lists(boxes, max_size=6)), max_size=12))
def test_any_frames_give_each_target_its_own_number(frames):
    tracker, time_s = Tracker(), 0
    for step_s, places in frames:
        time_s += step_s
        tracked = tracker.update(Frame(COUNTS, time_s), [target(*place) for place in places])
        assert len({one.track for one in tracked} - {0}) == len(tracked) <= len(places)
        assert all(any(one.box.union(Box(*place[:4])) == one.box for one in tracked) for place in places)


def test_a_real_helicopter_keeps_one_number(real_data):
    clips = defaultdict(lambda: defaultdict(list))
    with (real_data / "halmstad-ir" / "boxes.csv").open() as file:
        for row in csv.DictReader(file):
            if "HELICOPTER" in row["clip"]:
                clips[row["clip"]][int(row["frame"])].append(target(*(round(float(row[key])) for key in "xywh")))
    lone = [clip for clip in clips.values() if len(clip) > 250 and all(len(seen) == 1 for seen in clip.values())]
    assert len(lone) > 30
    for clip in lone:
        tracker = Tracker()
        assert {tracker.update(Frame(COUNTS, index / 30), clip[index])[0].track for index in sorted(clip)[::5]} == {1}
