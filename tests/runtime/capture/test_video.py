import os
import struct

import cv2
import numpy as np
import pytest

from tests.runtime.capture.rtsp_server import CLIP, FPS, frame_number
from tests.runtime.capture.samples import scene, write_video
from thermwatch.common.errors import InputError
from thermwatch.runtime.capture import open_source
from thermwatch.runtime.capture.files.video import silence_opencv

silence_opencv()  # FFmpeg takes its log level once, at its first use, which here is writing the samples
PICTURES = [np.dstack([scene(48, 64, seed).astype(np.uint8)] * 3) for seed in range(40)]


def test_frames_come_in_order_on_the_videos_clock(tmp_path):
    awkward = tmp_path / os.fsdecode(b"pipe:patrol %03d \xfc.MOV")
    awkward.write_bytes(CLIP.read_bytes())
    with open_source(awkward) as source:
        frames = list(source)
    assert (source.frame_count, source.fps, source.live) == (750, FPS, False)
    assert [frame_number(frame) for frame in frames] == [frame.index for frame in frames] == list(range(750))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(750) / FPS)


def test_fps_overrides_the_clock_and_stop_ends_the_reading():
    with open_source(CLIP, fps=5) as source:
        frames = iter(source)
        assert [next(frames).time_s for _ in range(2)] == [0, 0.2]
        source.stop()
        assert not list(frames)


def test_16_bit_video_keeps_its_counts(tmp_path):
    counts = [scene(48, 64, seed) for seed in range(3)]
    frames = list(open_source(write_video(tmp_path / "deep.mkv", counts, "FFV1"), kelvin_per_count=0.01))
    assert np.array_equal([frame.counts for frame in frames], counts) and frames[0].radiometry


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "MJPG"), ("a.mkv", "MJPG"), ("a.ts", "mp4v"), ("a.mp4", None)])
def test_a_truncated_video_is_read_as_far_as_it_goes(tmp_path, caplog, capfd, name, codec):
    path = tmp_path / name
    write_video(path, PICTURES, codec) if codec else path.write_bytes(CLIP.read_bytes())
    capfd.readouterr()
    whole = len(list(open_source(path)))
    assert not caplog.text
    os.truncate(path, int(0.7 * path.stat().st_size) | 1)
    assert 0.4 * whole < len(list(open_source(path))) < 0.8 * whole
    assert caplog.text.count("is truncated") == 1 and not capfd.readouterr().err


def test_an_mp4_that_lost_its_index_says_so(tmp_path, capfd):
    path = write_video(tmp_path / "a.mp4", PICTURES, "mp4v")
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(InputError, match="truncated and has lost its index"):
        open_source(path)
    assert not capfd.readouterr().err


def test_reading_goes_on_after_a_damaged_stretch(tmp_path, caplog):
    content = bytearray(CLIP.read_bytes())
    content[9000:12000] = bytes(3000)
    (tmp_path / "a.mp4").write_bytes(content)
    frames = list(open_source(tmp_path / "a.mp4"))
    assert frame_number(frames[-1]) == 749 and frames[-1].time_s == pytest.approx(749 / FPS)
    assert len(frames) < 750 and "damaged" in caplog.text


@pytest.mark.parametrize(
    ("name", "codec", "layout"), [("a.mp4", "mp4v", ">HH"), ("a.avi", "MJPG", "<II"), ("a.mkv", "MJPG", ">H2sH")]
)
def test_an_enormous_claim_is_refused_before_anything_is_decoded(tmp_path, monkeypatch, name, codec, layout):
    def packed(width, height):
        return struct.pack(layout, width, *[b"\xba\x82"] * layout.count("s"), height)

    path = write_video(tmp_path / name, [np.zeros((272, 336, 3), np.uint8)], codec)
    path.write_bytes(path.read_bytes().replace(packed(336, 272), packed(16000, 12000)))
    monkeypatch.delattr(cv2, "VideoCapture")
    with pytest.raises(InputError, match="16000x12000"):
        open_source(path)


@pytest.mark.parametrize(("codec", "levels"), [("mp4v", 219), ("MJPG", 255)], ids=["studio range", "full range"])
def test_brightness_comes_from_the_luma_plane_which_every_processor_decodes_alike(tmp_path, codec, levels):
    path = write_video(tmp_path / "a.avi", [np.dstack([np.tile(np.arange(256, dtype=np.uint8), (32, 1))] * 3)], codec)
    luma = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, (cv2.CAP_PROP_CONVERT_RGB, 0)).read()[1].astype(int)
    (frame,) = open_source(path)
    np.testing.assert_array_equal(frame.counts, np.rint((luma - 16 * (levels < 255)) * 255 / levels).clip(0, 255))


def test_a_video_that_starts_with_flat_grey_keeps_its_range(tmp_path):
    ramp = np.dstack([np.tile(np.arange(256, dtype=np.uint8), (32, 1))] * 3)
    *_, last = open_source(write_video(tmp_path / "a.avi", [np.full_like(ramp, 113), *[ramp] * 3], "mp4v"))
    assert np.abs(last.counts - ramp[..., 0].astype(int)).mean() < 3
