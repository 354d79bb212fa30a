import io
import os
import struct
import tracemalloc
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.runtime.capture.samples import fff, jpeg, scene
from thermwatch.common.errors import InputError
from thermwatch.runtime.capture import open_source, read_image

COUNTS = scene(level=30000)
GREY = (COUNTS % 256).astype(np.uint8)


def encoded(suffix, pixels, *options):
    return cv2.imencode(suffix, pixels, options)[1].tobytes()


def written(write, *arguments, **options):
    file = io.BytesIO()
    write(file, *arguments, **options)
    return file.getvalue()


def pillow(pixels, mode, kind="PNG", **options):
    return written(Image.fromarray(pixels).convert(mode).save, kind, **options)


SAVED = {
    "png": (encoded(".png", COUNTS), COUNTS),
    "png rgb": (encoded(".png", np.dstack([COUNTS] * 3)), COUNTS),
    "png rgba": (encoded(".png", np.dstack([COUNTS] * 4)), COUNTS),
    "pgm of 15 bits": (b"P5 32 24 32767\n" + COUNTS.astype(">u2").tobytes(), COUNTS),
    "tiff lzw": (encoded(".tif", COUNTS), COUNTS),
    "tiff lzw rgb": (encoded(".tif", np.dstack([COUNTS] * 3)), COUNTS),
    "tiff lzw float": (encoded(".tif", COUNTS / np.float32(64), cv2.IMWRITE_TIFF_COMPRESSION, 5), COUNTS / 64),
    "tiff big-endian": (written(tifffile.imwrite, COUNTS, byteorder=">"), COUNTS),
    "bigtiff tiled": (written(tifffile.imwrite, COUNTS, bigtiff=True, tile=(16, 16), compression="zlib"), COUNTS),
    "tiff double": (written(tifffile.imwrite, COUNTS / 64), COUNTS / 64),
    "tiff signed": (written(tifffile.imwrite, -COUNTS.astype(np.int16)), -1.0 * COUNTS),
    "npy int64": (written(np.save, COUNTS.astype(np.int64)), COUNTS),
    "npy fortran": (written(np.save, np.asfortranarray(COUNTS.astype(">u2"))), COUNTS),
    "npy batch of one": (written(np.save, COUNTS[None, None]), COUNTS),
    "npy last axis": (written(np.save, COUNTS[..., None]), COUNTS),
    **{f"png {mode}": (pillow(GREY, mode), GREY) for mode in ("L", "LA", "P", "RGB", "RGBA")},
    "bmp": (pillow(GREY, "RGB", "BMP"), GREY),
    "webp": (pillow(GREY, "RGB", "WEBP", lossless=True), GREY),
}


@pytest.mark.parametrize("kind", SAVED)
def test_values_survive_however_they_were_saved_and_named(tmp_path, capfd, kind):
    content, expected = SAVED[kind]
    (tmp_path / "Foto é 100%.JPG").write_bytes(content)
    (frame,) = open_source(tmp_path / "Foto é 100%.JPG")
    assert np.array_equal(frame.counts, expected) and frame.counts.flags.c_contiguous
    assert frame.counts.dtype == (np.float32 if expected.dtype.kind == "f" else expected.dtype)
    assert (frame.still, frame.file, frame.radiometry, frame.picture_only) == (True, "Foto é 100%.JPG", None, None)
    assert not capfd.readouterr().err


@pytest.mark.parametrize("kind", SAVED)
@pytest.mark.parametrize("share", [0.01, 0.6])
def test_a_cut_image_is_one_quiet_error(tmp_path, capfd, kind, share):
    content = SAVED[kind][0]
    (tmp_path / "cut").write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match="cut"):
        open_source(tmp_path / "cut")
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "does not exist"),
        (b"", "is empty"),
        (b"Just some notes.\n" * 200, "not an image or a video"),
        (b"#EXTM3U\n#EXTINF:1\nother.ts\n", "not an image or a video"),
        (written(np.save, np.array([[{}, {}]] * 2)), "cannot be decoded"),
        (written(np.save, np.zeros(9)), "has shape"),
        (written(np.save, np.zeros((9, 9), complex)), "not counts"),
        (written(np.save, np.full((9, 9), np.nan)), "no finite value"),
    ],
    ids=range(8),
)
def test_what_is_not_footage_is_named(tmp_path, content, reason):
    if content is not None:
        (tmp_path / "clip.txt").write_bytes(content)
    with pytest.raises(InputError, match=reason):
        open_source(tmp_path / "clip.txt")


def test_a_png_with_a_flipped_bit_is_refused(tmp_path):
    content = bytearray(encoded(".png", COUNTS, cv2.IMWRITE_PNG_COMPRESSION, 0))
    content[-14] ^= 1  # in the checksum of its pixels
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        open_source(tmp_path / "a.png")


def enormous(kind, side):
    if kind == "png":
        content = SAVED["png"][0]
        header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
        return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
    if kind == "jpeg":
        return jpeg().replace(struct.pack(">HH", 30, 40), struct.pack(">HH", side, side))
    if kind == "tiff":
        content = written(tifffile.imwrite, COUNTS)
        for tag, value in ((256, 32), (257, 24)):
            content = content.replace(struct.pack("<HHII", tag, 4, 1, value), struct.pack("<HHII", tag, 4, 1, side))
        return content
    if kind == "npy":
        return written(
            np.lib.format.write_array_header_1_0, {"descr": "<u2", "fortran_order": False, "shape": (side,) * 2}
        )
    return fff(COUNTS, size=(side, side)) if kind == "fff" else b"P5 %d %d 255\n" % (side, side) + bytes(99)


@pytest.mark.parametrize("side", [5000, 10000, 60000])
@pytest.mark.parametrize("kind", ["png", "jpeg", "tiff", "npy", "fff", "pgm"])
def test_an_enormous_claim_is_refused_before_memory_is_spent(tmp_path, kind, side):
    (tmp_path / "big").write_bytes(enormous(kind, side))
    if kind == "npy":
        os.truncate(tmp_path / "big", 128 + 2 * side * side)  # sparse
    tracemalloc.start()
    with pytest.raises(InputError, match="megapixels"):
        open_source(tmp_path / "big")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    (tmp_path / "big").unlink()
    assert peak_bytes < 5e6


def test_a_palette_is_a_picture_and_the_user_is_told_once(tmp_path, caplog):
    for name in "ab":
        cv2.imwrite(str(tmp_path / f"{name}.png"), cv2.applyColorMap(GREY, cv2.COLORMAP_INFERNO))
    frames = list(open_source(tmp_path, span_c=(0, 100)))
    assert [frame.radiometry for frame in frames] == [None, None]
    assert np.corrcoef(frames[0].counts.ravel(), GREY.ravel())[0, 1] > 0.98
    assert caplog.text.count("palette") == 1


def test_a_photograph_is_turned_upright(tmp_path):
    (tmp_path / "side.jpg").write_bytes(jpeg(orientation=6))
    assert read_image(tmp_path / "side.jpg").counts.shape == (40, 30)


def test_missing_values_become_the_median(tmp_path, caplog):
    values = np.full((8, 8), 20.0)
    values[0, :3] = np.nan, np.inf, -3.4e38
    np.save(tmp_path / "holes.npy", values)
    assert (read_image(tmp_path / "holes.npy").counts == 20).all() and "3 pixels" in caplog.text


@pytest.mark.parametrize("kind", ["tiff", "lzw", "npy"])
def test_a_stack_is_stills_or_with_fps_a_sequence(tmp_path, caplog, kind):
    pages, path = [scene(seed=seed) for seed in range(6)], tmp_path / ("stack.npy" if kind == "npy" else "stack.tif")
    if kind == "lzw":
        cv2.imwritemulti(str(path), pages)
    else:
        (np.save if kind == "npy" else tifffile.imwrite)(path, np.array(pages))
    assert all(frame.still for frame in open_source(path))
    source = open_source(path, fps=2)
    frames = list(source)
    assert np.array_equal([frame.counts for frame in frames], pages) and source.frame_count == 6
    assert [(frame.time_s, frame.still) for frame in frames] == [(number / 2, False) for number in range(6)]
    assert not caplog.text


def test_a_cut_stack_is_read_as_far_as_it_goes(tmp_path, caplog):
    cv2.imwritemulti(str(tmp_path / "stack.tif"), [scene(seed=seed) for seed in range(6)])
    os.truncate(tmp_path / "stack.tif", int(0.6 * (tmp_path / "stack.tif").stat().st_size))
    assert len(list(open_source(tmp_path / "stack.tif"))) == 3 and "truncated" in caplog.text
