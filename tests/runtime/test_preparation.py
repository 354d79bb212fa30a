import numpy as np
import pytest

from thermwatch.runtime.preparation import pad_to_multiple, prepare


def sea(noise=5, dtype=np.uint16):
    rows = np.linspace(28500, 29500, 120)[:, None]
    return (rows + np.random.default_rng(0).normal(0, noise, (120, 160))).astype(dtype)


def test_dead_pixels_barely_move_the_rest():
    counts = sea()
    damaged = counts.copy()
    damaged[0, 0], damaged[2, 2] = 0, 65535
    assert np.abs(prepare(damaged) - prepare(counts))[3:].max() < 0.005


@pytest.mark.parametrize("zoom", [1, 4])
@pytest.mark.parametrize("line", [np.s_[0], np.s_[:, 0], np.s_[:, 8]])
def test_a_dead_line_does_not_flatten_the_picture(line, zoom):
    counts = sea().repeat(zoom, 0).repeat(zoom, 1)
    clean = prepare(counts)
    counts[line] = 0
    assert np.abs(prepare(counts) - clean)[10:, 10:].max() < 0.02


@pytest.mark.parametrize("noise", [0, 5, 50])
def test_a_flat_sea_is_not_stretched_into_noise(noise):
    image = prepare(np.random.default_rng(0).normal(29000, noise, (120, 160)).astype(np.uint16))
    assert image.std() < 0.025
    assert image.mean() == pytest.approx(0.5, abs=0.02)


def test_an_inverted_frame_gives_the_inverted_image():
    np.testing.assert_allclose(prepare(np.invert(sea())), 1 - prepare(sea()), atol=1e-5)


def test_kelvin_and_counts_give_the_same_image_and_stay_unchanged():
    kelvin = sea().astype(np.float32) / 100
    before = kelvin.copy()
    np.testing.assert_allclose(prepare(kelvin), prepare(sea()), atol=1e-3)
    np.testing.assert_array_equal(kelvin, before)


def test_padding_keeps_every_pixel_in_place():
    image = prepare(sea())[:113, :129]
    padded = pad_to_multiple(image, 16)
    assert padded.shape == (128, 144)
    np.testing.assert_array_equal(padded[:113, :129], image)
