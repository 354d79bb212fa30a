"""Frames as other programs lay them out, turn them and mark them."""

import os

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from tests.runtime.capture.samples import celsius, scene
from thermwatch.common.errors import InputError
from thermwatch.runtime.capture import open_source, read_image, why_no_degrees

STACK = np.array([scene(48, 64, seed) for seed in range(6)])
BYTES = (STACK - 28900).clip(0, 255).astype(np.uint8)


def tiff(arrange=lambda stack: stack, **options):
    return lambda path, stack: tifffile.imwrite(path, arrange(stack), **options)


def numpy(arrange):
    def write(path, stack):
        with path.open("wb") as file:
            np.save(file, arrange(stack))

    return write


def animated(kind, **options):
    def write(path, stack):
        first, *others = map(Image.fromarray, stack)
        first.save(path, kind, save_all=True, append_images=others, **options)

    return write


def last(stack):
    return np.ascontiguousarray(np.moveaxis(stack, 0, -1))


STACKS = {
    "imagej in one page": (tiff(imagej=True, truncate=True, byteorder=">"), STACK),
    "tifffile in one page": (tiff(truncate=True), STACK),
    "planes": (tiff(planarconfig="separate", photometric="minisblack", metadata=None, compression="lzw"), STACK),
    "bands": (tiff(last, planarconfig="contig", photometric="minisblack", metadata=None), STACK),
    "volume": (tiff(volumetric=True, tile=(16, 16, 16)), STACK),
    "four planes called rgb": (tiff(photometric="rgb", planarconfig="separate"), STACK[:4]),
    "three 8-bit planes called rgb": (tiff(photometric="rgb", planarconfig="separate"), BYTES[:3]),
    "three samples called rgb": (tiff(last, photometric="rgb"), STACK[:3]),
    "tiff with a page for each row": (tiff(last), STACK),
    "apng": (animated("PNG"), BYTES),
    "16-bit apng": (animated("PNG"), STACK),
    "webp": (animated("WEBP", lossless=True), BYTES),
    **{f"{count} frames last": (numpy(last), STACK[:count]) for count in (2, 3, 4, 6)},
    "celsius frames last": (numpy(last), (STACK[:3] / 100 - 290).astype(np.float32)),
    "matlab movie": (numpy(lambda stack: np.asfortranarray(last(stack)[:, :, None])), STACK),
    "many frames last": (numpy(last), np.array([scene(60, 80, seed) for seed in range(45)])),
}


@pytest.mark.parametrize("kind", STACKS)
def test_every_frame_of_a_stack_is_read(tmp_path, caplog, kind):
    write, stack = STACKS[kind]
    write(tmp_path / "stack", stack)
    np.testing.assert_array_equal([frame.counts for frame in open_source(tmp_path / "stack")], stack)
    assert not caplog.text


@pytest.mark.parametrize("kind", ["imagej in one page", "apng"])
def test_a_cut_stack_says_how_far_it_goes(tmp_path, caplog, kind):
    write, stack = STACKS[kind]
    write(tmp_path / "stack", stack)
    os.truncate(tmp_path / "stack", int(0.6 * (tmp_path / "stack").stat().st_size))
    assert len(list(open_source(tmp_path / "stack"))) == 3 and "first 3 frames" in caplog.text


def test_an_ambiguous_array_is_refused_with_advice_that_works(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((64, 96, 50), np.uint16))
    with pytest.raises(InputError, match=r"64 frames of 50x96 or 50 frames of 96x64.*height, width, 1"):
        open_source(tmp_path / "a.npy")
    np.save(tmp_path / "a.npy", np.zeros((64, 96, 50, 1), np.uint16))
    assert open_source(tmp_path / "a.npy").frame_count == 64


def test_a_deep_colour_picture_is_not_taken_for_frames(tmp_path):
    np.save(tmp_path / "a.npy", cv2.applyColorMap(BYTES[0], cv2.COLORMAP_INFERNO) / 255)
    (frame,) = open_source(tmp_path / "a.npy")
    assert frame.counts.shape == (48, 64)


@pytest.mark.parametrize(
    ("dtype", "marker"), [("f4", -10000), ("f4", -9999.9), ("i2", -32768), ("u2", 65535), ("u2", 0)]
)
def test_a_declared_no_data_border_is_neither_hot_nor_cold(tmp_path, dtype, marker):
    values = STACK[0].astype(dtype)
    values[:, :8] = marker
    tifffile.imwrite(tmp_path / "a.tif", values, extratags=[(42113, "s", 0, str(marker), False)])
    counts = read_image(tmp_path / "a.tif").counts
    assert np.array_equal(counts[:, 8:], STACK[0, :, 8:]) and (counts[:, :8] == np.median(STACK[0, :, 8:])).all()


@pytest.mark.parametrize("kind", ["tiff", "png"])
def test_a_transparent_border_is_no_data_too(tmp_path, kind):
    pixels = np.dstack([BYTES[0], np.full_like(BYTES[0], 255)])
    pixels[:, :8] = 255, 0
    Image.fromarray(pixels).save(tmp_path / "a", kind)
    (frame,) = open_source(tmp_path / "a")
    assert np.array_equal(frame.counts[:, 8:], BYTES[0, :, 8:]) and (frame.counts[:, :8] == 100 - 1).all()


@pytest.mark.parametrize("compression", [None, "lzw", "zlib"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_upright(tmp_path, compression, orientation):
    tifffile.imwrite(
        tmp_path / "a.tif", BYTES[0], compression=compression, extratags=[(274, "H", 1, orientation, False)]
    )
    image = Image.fromarray(BYTES[0])
    image.getexif()[274] = orientation
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").counts, ImageOps.exif_transpose(image))


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
@pytest.mark.parametrize("level", [7000, 29000, 29568])
def test_swapped_bytes_are_put_right_with_one_notice(tmp_path, caplog, suffix, level):
    counts = scene(48, 64, level=level)
    for name in "ab":
        cv2.imwrite(str(tmp_path / f"{name}.{suffix}"), counts.byteswap())
    assert all(np.array_equal(frame.counts, counts) for frame in open_source(tmp_path, kelvin_per_count=0.01))
    assert caplog.text.count("bytes swapped") == 1


@pytest.mark.parametrize("factor", [16, 64, 256, 257])
def test_a_widened_picture_is_not_taken_for_swapped(tmp_path, factor):
    np.save(tmp_path / "a.npy", counts := BYTES[0] * np.uint16(factor))
    assert np.array_equal(read_image(tmp_path / "a.npy").counts, counts)


@pytest.mark.parametrize(("patch", "has_degrees"), [(np.s_[21:24, 33:36], False), (np.s_[24:26, :], True)])
def test_an_isotherm_voids_a_span_and_a_cursor_does_not(tmp_path, caplog, patch, has_degrees):
    picture = np.full((48, 64, 3), 51, np.uint8)
    picture[patch] = 0, 0, 255
    cv2.imwrite(str(tmp_path / "a.png"), picture)
    (frame,) = open_source(tmp_path / "a.png", span_c=(0, 100))
    if has_degrees:
        assert celsius(frame)[0, 0] == pytest.approx(20, abs=0.01)
    else:
        assert "isotherm" in why_no_degrees(frame) and "isotherm" in caplog.text


@pytest.mark.parametrize("compression", [None, "jpeg"])
@pytest.mark.parametrize("mode", ["CMYK", "YCbCr"])
def test_a_tiff_in_another_colour_space_keeps_its_brightness(tmp_path, mode, compression):
    Image.new("RGB", (64, 48), (200, 200, 200)).convert(mode).save(tmp_path / "a.tif", compression=compression)
    np.testing.assert_allclose(read_image(tmp_path / "a.tif").counts, 200, atol=2)
