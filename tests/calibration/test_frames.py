"""Which frames calibrate, and the ranges they give."""

import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.support.models import INFO, make_model, saved, speck_finder, speck_frame
from thermwatch.calibration.answers import Answer
from thermwatch.calibration.calibrator import on_cpu
from thermwatch.calibration.examples import Example, store
from thermwatch.calibration.observation import observe
from thermwatch.calibration.ranges import choose_range
from thermwatch.calibration.selection import candidates, choose, split
from thermwatch.engines.cpu import CpuNetwork
from thermwatch.runtime.capture import Source
from thermwatch.runtime.frame import Frame
from thermwatch.runtime.mode import LIVE
from thermwatch.runtime.preparation import prepare
from thermwatch.runtime.segmentation import open_segmenter


def stored(pictures, folder, size_wh=None):
    return store(pictures, on_cpu(speck_finder()), INFO, size_wh, folder / "store")


def test_calibration_and_the_live_run_give_the_network_the_same_tensor(tmp_path, monkeypatch):
    counts, given, run = speck_frame(0, (61, 75))[0], [], CpuNetwork.outputs
    monkeypatch.setattr(CpuNetwork, "outputs", lambda self, image: given.append(image) or run(self, image))
    with open_segmenter(saved(speck_finder(), tmp_path / "m.onnx"), "cpu") as segmenter:
        segmenter.segment(prepare(counts))
    np.testing.assert_array_equal(next(stored([(counts, None)], tmp_path)).load().image, given[0])


@pytest.mark.parametrize("source", [None, "missing", "empty"])
def test_no_frames_no_int8(build, tmp_path, source):
    (tmp_path / "empty").mkdir()
    result = build(speck_finder(), "--precision", "int8", "--no-gate", calibration=source and tmp_path / source)
    assert (result.code, result.out.exists()) == (2, False)
    assert len(result.error.splitlines()) == 1


def test_a_video_calibrates(build, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter_fourcc(*"FFV1"), 9, (96, 64), False)
    for seed in range(30):
        video.write(cv2.convertScaleAbs(prepare(speck_frame(seed)[0]), alpha=255))
    video.release()
    report = build(speck_finder(), "--precision", "int8", "--frames", 6, calibration=tmp_path / "clip.avi").report
    assert (report["graph"]["frames_with_targets"], report["refusal"]) == (3, None)


def test_rare_targets_are_chosen_and_reach_both_halves(tmp_path):
    rare = {3: (2,), 4: (2,), 17: (1,), 50: (1,)}
    pictures = (speck_frame(seed, classes=rare.get(seed, ())) for seed in range(60))
    chosen = choose(stored(pictures, tmp_path), 8)
    assert len(chosen) == len(list((tmp_path / "store").iterdir())) == 8
    for half in split(chosen):
        assert sum(frame.class_pixels for frame in half).tolist() == [0, 9, 9]


def test_a_different_view_outlasts_many_alike(tmp_path):
    def picture(seed):
        slope = np.linspace(0, 60, 96 if seed == 7 else 64).astype(np.uint16)
        return speck_frame(seed, classes=())[0] + (slope if seed == 7 else slope[:, None]), None

    frames = list(stored(map(picture, range(30)), tmp_path))
    assert frames[7].digest in [frame.digest for frame in choose(frames, 3)]


def test_candidates_span_a_long_recording_and_end_on_a_camera():
    frame = Frame(np.zeros(1))
    clip = (replace(frame, counts=index, ffc=index == 0) for index in range(3000))
    assert [counts for counts, _ in candidates(Source(clip, name="", frame_count=3000), 10)] == [*range(100, 3000, 100)]

    camera = Source((replace(frame, counts=index, time_s=index / 8) for index in range(10**9)), name="")
    camera.mode = LIVE
    assert [counts for counts, _ in candidates(camera, 3)] == [0, 4, 8]


@pytest.mark.parametrize("size_wh", [(64, 32), (160, 128)])
def test_frames_are_scaled_to_the_engine_size_as_in_a_run_with_their_labels(tmp_path, size_wh):
    counts, labels = speck_frame(0)
    (frame,) = stored([(counts, labels)], tmp_path, size_wh)
    image, reference, scaled = frame.load()
    assert image.shape == scaled.shape == size_wh[::-1]
    np.testing.assert_array_equal(scaled, cv2.resize(labels, size_wh, interpolation=cv2.INTER_NEAREST_EXACT))
    assert np.mean(reference.mask != scaled) < 0.003
    assert {1, 2} <= set(reference.mask[scaled > 0].tolist())


def test_memory_does_not_grow_with_the_frames(build, tmp_path):
    def peak(count):
        folder = tmp_path / str(count)
        folder.mkdir(exist_ok=True)
        for seed in range(count):
            cv2.imwrite(str(folder / f"{seed}.png"), speck_frame(seed, (128, 160))[0])
        tracemalloc.start()
        assert build(speck_finder(), "--precision", "int8", calibration=folder).code == 0
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    build(speck_finder(), "--precision", "int8")  # imports and compilation
    assert peak(32) - peak(8) < 24 * 128 * 160 / 2


def spread_of(image, mask):
    model = make_model([("Relu", ["image"], "scores")], {})
    return observe(model, [Example(image, Answer(mask, mask, mask), None)], ["image"]).spreads["image"]


@pytest.fixture
def sea_with_a_speck():
    image = np.random.default_rng(0).normal(0, 1, (1024, 1024)).astype(np.float32)
    image[5:7, 5:7] = 40
    return image


@pytest.mark.parametrize("method", ["error", "max", "percentile", "entropy"])
def test_every_method_keeps_a_small_hot_target(sea_with_a_speck, method):
    mask = (sea_with_a_speck == 40).astype(np.uint8)
    assert choose_range(spread_of(sea_with_a_speck, mask), method) == pytest.approx(40, rel=0.02)


@pytest.mark.parametrize(("method", "most"), [("error", 39), ("percentile", 5), ("entropy", 10)])
def test_the_same_speck_is_clipped_when_it_is_no_target(sea_with_a_speck, method, most):
    assert 3 < choose_range(spread_of(sea_with_a_speck, np.zeros((1024, 1024), np.uint8)), method) < most


def test_a_tensor_of_zeros_gets_a_usable_range():
    assert choose_range(spread_of(np.zeros((8, 8), np.float32), np.ones((8, 8), np.uint8)), "error") > 0
