from dataclasses import replace

import numpy as np
import pytest

from tests.runtime.tracking.rig import Watch, boat
from thermwatch.runtime import Frame
from thermwatch.runtime.targets import Box
from thermwatch.runtime.tracking import Tracker
from thermwatch.runtime.tracking.pieces import join_pieces


def numbers(results):
    return {target.track for result in results for target in result.targets}


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize(("lasts_s", "score"), [(0.2, 1.0), (1.0, 1.0), (1.0, 0.75), (2.5, 0.5)])
def test_a_flash_or_a_breaking_wave_gets_no_number(fps, lasts_s, score):
    watch = Watch(fps)
    results = watch.play(4, lambda t: [boat(150, 120, 20, 6, score, weak=score < 0.7)] if 1 <= t < 1 + lasts_s else [])
    assert not numbers(results)
    assert not watch.raised()
    assert numbers(watch.play(1, lambda t: [boat(5, 200)])) == {1}


def test_in_a_rough_sea_a_low_target_must_outlast_the_waves():
    def waves(time_s):
        lasts_s = 0.8 if time_s < 9 else 1.6  # the later ones would be confirmed in a calm
        return [boat(40 + 37 * (time_s // 3), 60 + 25 * (time_s // 3), 20, 6)] * (1 <= time_s % 3 < 1 + lasts_s)

    watch = Watch()
    assert not numbers(watch.play(18, waves))
    assert numbers(watch.play(0.5, lambda t: [boat(200, 20, 40, 20)])) == {1}
    assert numbers(watch.play(5.2, lambda t: [boat(30, 220, 20, 6)])) - {1} == {2}


def test_a_faint_target_is_confirmed_if_it_persists_and_not_if_it_flickers():
    faint = [boat(150, 120, 8, 4, 0.5, weak=True)]
    assert numbers(Watch().play(6, lambda t: faint)) == {1}
    assert not numbers(Watch().play(20, lambda t: faint if round(10 * t) % 2 else []))


def test_weak_detections_keep_a_track_and_a_short_gap_is_bridged():
    watch = Watch()
    results = watch.play(
        25, lambda t: [] if 2 < t < 3.05 else [boat(20 + 10 * t, 120, score=1 if t < 1 else 0.4, weak=t >= 1)]
    )
    assert numbers(results) == {1}
    assert len(watch.raised()) == 1
    assert [[one.predicted for one in result.targets] for result in results[20:32]] == [
        [False],
        *[[True]] * 5,
        *[[]] * 5,
        [False],
    ]
    assert results[24].targets[0].box == Box(44, 120, 30, 10)


def test_the_class_is_a_vote_in_which_a_name_beats_object():
    def scene(time_s):
        name = ("object", "ship", "object", "ship", "object", "aircraft", "ship")[round(10 * time_s) % 7]
        return [boat(20, 120, name=name, has_hull=name == "ship")]

    results = Watch().play(5, scene)
    assert {(one.track, one.class_name, one.has_hull) for result in results for one in result.targets} == {
        (1, "ship", True)
    }


SWIMMER = boat(20, 120, 16, 8, name="person", alert="person_in_water", afloat=False)


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize("name", ["object", "ship"])
@pytest.mark.parametrize(("lasts_s", "every_s"), [(0.2, 0.6), (1.0, 3.0)])
def test_a_buoy_that_looks_like_a_swimmer_now_and_then_is_no_alarm(fps, name, lasts_s, every_s):
    watch = Watch(fps)
    watch.play(12, lambda t: [SWIMMER if (t + 0.01) % every_s < lasts_s else boat(20, 120, 16, 8, name=name)])
    assert [alert.kind for alert in watch.alerts] == ["contact"]


@pytest.mark.parametrize("fps", [1, 5, 30])
@pytest.mark.parametrize("from_s", [0, 5])
def test_a_steady_swimmer_is_an_alarm_within_two_seconds(fps, from_s):
    watch = Watch(fps)
    watch.play(from_s, lambda t: [boat(20, 120, 16, 8, name="object")])
    watch.play(2 + 1 / fps, lambda t: [SWIMMER])
    assert len(watch.raised("person_in_water")) == 1


def test_a_swimmer_whom_waves_hide_or_blur_is_an_alarm_and_stays_one():
    faint, watch = replace(SWIMMER, alert="contact", score=0.5, weak=True), Watch()
    results = watch.play(20, lambda t: [[SWIMMER], [SWIMMER], [faint], []][int(2.5 * t) % 4])
    assert len(watch.raised("person_in_water")) == 1
    assert {one.alert for result in results[40:] for one in result.targets} == {"person_in_water"}


def test_a_swimmer_in_a_still_or_in_frames_far_apart_is_an_alarm_at_once():
    counts = np.zeros((256, 320))
    assert Tracker(confirming=True).update(Frame(counts, still=True), [SWIMMER])[0].alert == "person_in_water"
    watch = Watch(0.2)
    watch.play(15, lambda t: [])
    watch.see([SWIMMER])
    assert watch.raised("person_in_water")


def test_frames_without_times_or_far_apart_still_give_targets():
    for step_s, frames in ((0, 4), (5, 2)):
        tracker = Tracker(confirming=True)
        seen = [tracker.update(Frame(np.zeros((99, 99)), n * step_s), [boat(20, 20)]) for n in range(frames)]
        assert [target.track for target in seen[-1]] == [1]


def test_a_still_keeps_only_what_is_sure():
    found = [boat(20, 20), boat(20, 60, score=0.5, weak=True)]
    assert [one.box for one in Tracker(confirming=True).update(Frame(np.zeros((99, 99)), still=True), found)] == [
        found[0].box
    ]


def test_a_hot_place_on_an_unconfirmed_ship_shares_its_number():
    tracker = Tracker(confirming=True)
    assert not tracker.update(Frame(np.zeros((99, 99))), [boat(20, 20)])
    assert [tracker.new_id(Box(70, 70, 4, 4)), tracker.new_id(Box(25, 22, 4, 4))] == [1, 2]
    seen = [tracker.update(Frame(np.zeros((99, 99)), n / 10), [boat(20, 20)]) for n in range(1, 5)]
    assert seen[-1][0].track == 2


def hull(*box, **fields):
    return boat(*box, has_hull=True, **fields)


def test_barges_in_line_stay_apart():
    barges = [hull(12 + 60 * (n % 10), 240 + 50 * (n // 10), 48, 8) for n in range(50)]
    assert len(join_pieces(barges)) == 50
    assert len(join_pieces([hull(10, 50, 90, 8), hull(112, 50, 48, 8)])) == 2


def test_a_hull_cut_at_a_cold_zone_is_one_ship():
    stern = hull(10, 30, 110, 32)
    stern.mask[:20, 30:] = False  # upper works aft
    (ship,) = join_pieces([stern, hull(136, 50, 70, 12)])
    assert ship.box == (10, 30, 196, 32)


def test_a_doubtful_piece_joins_the_nearer_ship_and_a_sure_or_distant_one_is_another():
    ships, mast = [hull(10, 10, 110, 20), hull(10, 50, 100, 20)], hull(40, 40, 3, 6, score=0.8)
    assert [one.box for one in join_pieces([*ships, mast])] == [(10, 10, 110, 20), (10, 40, 100, 30)]
    assert len(join_pieces([*ships, replace(mast, score=0.98)])) == 3
    assert len(join_pieces([*ships, replace(mast, instance=True)])) == 3
    assert len(join_pieces([*ships, hull(200, 40, 3, 6, score=0.8)])) == 3


def test_a_sail_belongs_to_the_hull_and_mast_around_it():
    assert len(join_pieces([hull(10, 10, 60, 90), hull(15, 20, 20, 60)])) == 1
