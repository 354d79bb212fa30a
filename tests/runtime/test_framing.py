import cv2
import numpy as np
import pytest

from thermwatch.datasets.simulator import passage
from thermwatch.engines.model_info import ModelInfo
from thermwatch.runtime import Pipeline
from thermwatch.runtime.frame import Frame
from thermwatch.runtime.framing import Framer, Framing, choose_framing

INFO = ModelInfo(classes=("background", "ship"), output="logits")
SCENE = next(passage(1, (320, 240)))
COUNTS = SCENE.frame.counts
PICTURE = cv2.normalize(np.minimum(COUNTS, np.percentile(COUNTS, 99)), None, 40, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def as_ip_camera(picture):
    return np.pad(cv2.resize(picture, (960, 720)), ((0, 0), (160, 160)), constant_values=16)


@pytest.mark.parametrize("picture", [COUNTS, PICTURE], ids=["16-bit", "8-bit"])
@pytest.mark.parametrize("factor", [1, 3, 4, 6])
def test_an_enlarged_picture_is_worked_on_near_its_real_size(picture, factor):
    width, _ = choose_framing(cv2.resize(picture, None, fx=factor, fy=factor), "auto", INFO).size_wh
    assert 240 <= width <= 640


def test_a_large_sensor_keeps_every_pixel():
    counts = np.random.default_rng(0).normal(3000, 4, (1024, 1280)).astype(np.uint16)
    assert choose_framing(counts, "auto", INFO) == Framing.whole(counts)


def test_bars_are_dropped_but_a_black_sky_is_not():
    barred = as_ip_camera(PICTURE)
    cv2.putText(barred, "CAM 1", (10, 30), 0, 1, 255)
    assert choose_framing(barred, "auto", INFO).window == (160, 0, 960, 720)
    assert choose_framing(np.pad(PICTURE, ((60, 0), (0, 0))), "auto", INFO).window == (0, 0, 320, 300)


def test_the_setting_overrides_the_choice_and_an_engine_overrides_both():
    barred, engine = as_ip_camera(PICTURE), ModelInfo(classes=INFO.classes, output="logits", size_wh=(640, 512))
    assert choose_framing(barred, "native", INFO) == Framing.whole(barred)
    assert choose_framing(barred, (400, 300), INFO).size_wh == (400, 300)
    assert choose_framing(barred, (400, 300), engine).size_wh == (640, 512)
    assert choose_framing(cv2.resize(PICTURE, (640, 500)), "auto", engine).size_wh == (640, 500)


def test_results_are_in_source_pixels_after_a_blank_first_frame():
    barred, truth = as_ip_camera(PICTURE), as_ip_camera(200 * SCENE.labels) > 100
    frames = [Frame(barred * bool(index), index / 5, index) for index in range(8)]
    with Pipeline(threads=1) as pipeline:
        *_, result = pipeline.stream(frames)
    (ship,) = result.targets
    assert truth[ship.box.slices][ship.mask].sum() > 0.85 * max(truth.sum(), ship.mask.sum())
    assert result.mask.shape == barred.shape
    assert (result.mask[ship.box.slices][ship.mask] == 1).mean() > 0.9


def test_a_lens_that_clears_gets_its_full_size_back_and_one_that_fogs_keeps_it():
    sharp = np.random.default_rng(0).integers(0, 255, (512, 640), np.uint8)
    soft, framer = cv2.GaussianBlur(sharp, (0, 0), 3), Framer("auto", INFO)
    frames = [Frame(counts, 6.0 * index, index) for index, counts in enumerate([soft, sharp, sharp, soft, soft])]
    assert [framer.framing_of(frame).size_wh[0] for frame in frames] == [320, 320, 640, 640, 640]


def test_a_size_may_be_written_with_a_multiplication_sign():
    with Pipeline(processing_size="160×120", threads=1) as pipeline:
        assert pipeline.process(Frame(COUNTS, still=True)).mask.shape == COUNTS.shape
