"""A foreign model's input, and the way back to source pixels."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from thermwatch.engines.model_info import ModelInfo, OwnInput
from thermwatch.runtime.foreign.fitting import Fitting, as_picture
from thermwatch.runtime.preparation import prepare
from thermwatch.runtime.targets import Box

RNG = np.random.default_rng(0)
PICTURE = RNG.integers(0, 256, (90, 160), dtype=np.uint8)


def fitting(frame_wh, fixed_wh=None, **own):
    info = ModelInfo(classes=("background", "ship"), output="logits", size_wh=fixed_wh, input=OwnInput(**own))
    return Fitting.of(info, *frame_wh)


def test_deep_counts_become_a_picture_as_stated_and_8_bits_stay():
    counts = np.array([[1000, 1500], [2000, 5000]], np.uint16)
    assert as_picture(counts, "minmax").tolist() == [[0, 0.125], [0.25, 1]]
    assert as_picture(counts, (1250, 2250)).tolist() == [[0, 0.25], [0.75, 1]]
    assert as_picture(counts, (2250, 1250)).tolist() == [[1, 0.75], [0.25, 0]]  # black-hot
    assert not as_picture(counts * 0, "minmax").any()
    np.testing.assert_array_equal(as_picture(counts, "thermwatch"), prepare(counts))
    assert as_picture(PICTURE, "minmax") is PICTURE


def test_each_fit_gives_what_its_library_gives():
    def fitted(fixed_wh=(64, 64), **own):
        return fitting((160, 90), fixed_wh, **own).network_input(PICTURE) * 255

    stretch, letterbox = ({"fit": fit, "size_wh": (64, 64)} for fit in ("stretch", "letterbox"))
    np.testing.assert_allclose(fitted(**stretch), cv2.resize(PICTURE, (64, 64)), atol=1e-4)
    smooth = Image.fromarray(PICTURE).resize((64, 64), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(fitted(**stretch, antialias=True), smooth, atol=1e-4)
    small = cv2.resize(PICTURE, (64, 36))
    np.testing.assert_allclose(
        fitted(**letterbox, padding=7), np.pad(small, ((14, 14), (0, 0)), constant_values=7), atol=1e-4
    )
    assert fitted(None, fit="letterbox", size_wh=(128, 128)).shape == (96, 128)  # a free size needs fewer bars
    np.testing.assert_allclose(fitted(None), np.pad(PICTURE, ((0, 6), (0, 0)), "edge"), atol=1e-4)
    np.testing.assert_allclose(fitted()[:36], small, atol=1e-4)  # a frame too large for the engine is reduced


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(2, 200), st.integers(2, 200), st.sampled_from(["stretch", "letterbox"]), st.sampled_from([1, 4]))
def test_scores_come_back_as_if_cropped_and_resized(width, height, fit, stride):
    fitted = fitting((width, height), (64, 32), fit=fit, size_wh=(64, 32))
    scores = np.random.default_rng(width).normal(size=(2, 32 // stride, 64 // stride)).astype(np.float32)
    cell = np.gcd.reduce([stride, *fitted.window])
    window = Box(*(side // cell for side in fitted.window)).slices
    expected = [cv2.resize(cv2.resize(one, (64 // cell, 32 // cell))[window], (width, height)) for one in scores]
    np.testing.assert_allclose(fitted.at_frame_size(scores), expected, atol=1e-3)
    box = Box(width // 2, height // 3, width // 2, height // 2)
    mixed = fitted.within(box, scores, np.float32([1, -2]))[0]
    assert mixed == pytest.approx((expected[0] - 2 * expected[1])[box.slices], abs=3e-3)
