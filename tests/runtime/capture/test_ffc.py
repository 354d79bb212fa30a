import numpy as np

from tests.runtime.capture.samples import scene
from thermwatch.runtime.capture.ffc import FfcDetector
from thermwatch.runtime.frame import Frame


def watched(pictures, times_s=None):
    watch = FfcDetector()
    times_s = times_s or [number / 8 for number in range(len(pictures))]
    return [watch(Frame(counts, time_s)) for counts, time_s in zip(pictures, times_s, strict=True)]


def fresh(count, level=29000):
    return [scene(64, 64, seed, level) for seed in range(count)]


def test_a_freeze_and_the_step_after_it_are_not_evidence():
    frames = watched(fresh(8) + fresh(8)[-1:] * 16 + fresh(16, level=29150))
    assert [frame.ffc for frame in frames] == [False] * 8 + [True] * (16 + 8) + [False] * 8
    assert not any(frame.frozen for frame in frames)


def test_a_long_freeze_is_a_fault_until_the_picture_moves():
    frames = watched(fresh(2)[1:] * 240 + fresh(1))
    assert [frame.frozen for frame in frames] == [False] * 56 + [True] * 184 + [False]


def test_a_9_hz_cameras_fresh_frames_count():
    frames = watched([counts for counts in fresh(9) for _ in range(3)], [number / 27 for number in range(27)])
    assert [frame.ffc for frame in frames] == [False, True, True] * 9


def test_a_pause_is_a_shutter_only_if_the_level_steps():
    times_s = [0, 0.04, 0.08, 1.0, 1.04, 2.1]
    assert not any(frame.ffc for frame in watched(fresh(6), times_s))
    frames = watched(fresh(3) + fresh(3, level=29100), times_s)
    assert [frame.ffc for frame in frames] == [False, False, False, True, True, False]


def test_a_camera_that_keeps_reporting_its_shutter_is_believed_for_four_seconds():
    watch = FfcDetector()
    frames = [watch(Frame(counts, number / 2, ffc=True)) for number, counts in enumerate(fresh(20))]
    assert [frame.ffc for frame in frames] == [True] * 8 + [False] * 10 + [True] * 2


def test_calm_compressed_video_is_not_blinded_by_its_repeats():
    frames = watched([counts.astype(np.uint8) for counts in fresh(4) for _ in range(6)])
    assert [frame.ffc for frame in frames] == ([False] + [True] * 5) * 4
