import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.runtime.capture.samples import scene, write_video
from tests.runtime.conftest import warm  # noqa: F401
from tests.runtime.rig import read_lines
from tests.runtime.rig import scene as seascape
from thermwatch.common.errors import InputError
from thermwatch.runtime.capture import list_images, open_source
from thermwatch.tools.cli import main

V1 = Path(__file__).parents[2] / "released" / "v1"
PNG = cv2.imencode(".png", scene())[1].tobytes()


def fill(folder, *names, content=PNG):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def files_read(folder):
    return [frame.file for frame in open_source(folder)]


def test_a_folder_as_copied_from_other_computers(tmp_path, caplog):
    fill(tmp_path, "frame10.png", "Frame2.PNG", "frame1.png", "frame1 (2).png", os.fsdecode(b"gr\xfcn.png"))
    fill(tmp_path, "._frame1.png", ".DS_Store", "Thumbs.db", "desktop.ini", "__MACOSX/a.png", content=b"junk")
    assert files_read(tmp_path) == ["frame1.png", "frame1 (2).png", "Frame2.PNG", "frame10.png", "gr?n.png"]
    assert len(list_images(tmp_path)) == 5 and not caplog.text


@pytest.mark.parametrize(
    "stems",
    [
        "0.0 0.125 0.25 0.5 1 1.05 1.5 10.0",
        "t=0,25s t=0,5s t=1,125s",
        "bay_1700000000.95_T bay_1700000001.125_T bay_1700000001.5_T",
        "12-30-05.25 12-30-05.5 12-30-06",
        "take1.2 take1.9 take1.10 take1.11 take2.1",
        "2027.1.4 2027.1.12 2027.2.1",
    ],
)
def test_decimal_times_are_in_time_order_and_counters_in_theirs(tmp_path, stems):
    fill(tmp_path, *(names := [f"{stem}.png" for stem in stems.split()]))
    assert files_read(tmp_path) == names


def test_a_tree_is_read_to_any_depth_but_not_its_bin_or_our_results(tmp_path, caplog):
    names = ["top.png", "a/b/c/d/e/f/deep.png", "DCIM/100_FLIR/b.png", "DCIM/101_FLIR/a.png", "out/evidence/mine.png"]
    fill(tmp_path, *names, ".Trashes/c.png", "$RECYCLE.BIN/d.png")
    shutil.copytree(V1 / "run", tmp_path / "out", dirs_exist_ok=True)
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert files_read(tmp_path) == names
    assert "Results of thermwatch (7): out/alerts.jsonl" in caplog.text


def test_whatever_a_folder_leaves_out_is_counted_and_named(tmp_path, caplog):
    fill(tmp_path, "b.png", "d.png", "more/e.png", "more/f.heic", "masks/b.png")
    fill(tmp_path, "a.png", "c.png", "clip.MP4", content=b"")
    shutil.copytree(V1 / "recording", tmp_path / "patrol" / "recording")
    frames = list(open_source(tmp_path, fps=10))
    assert [(frame.index, frame.file) for frame in frames] == [(0, "b.png"), (1, "d.png"), (2, "more/e.png")]
    for told in (
        "3 of 6 files were skipped: a.png, c.png, clip.MP4",
        "(1): more/f.heic",
        "(1): masks",
        "(1): patrol/rec",
    ):
        assert told in caplog.text


def test_a_folder_with_nothing_readable_is_one_error(tmp_path, caplog):
    with pytest.raises(InputError, match="holds no images"):
        open_source(tmp_path)
    fill(tmp_path, "a.png", "b.png", content=b"junk")
    with pytest.raises(InputError, match="No image in"):
        open_source(tmp_path)
    assert not caplog.text


def test_each_video_keeps_its_clock_and_images_stay_stills(tmp_path):
    fill(tmp_path, "b.png")
    for name in ("a.avi", "c.avi"):
        write_video(tmp_path / name, [scene(48, 64, seed).astype(np.uint8) for seed in range(2)], fps=10)
    assert [(frame.file, frame.still, round(frame.time_s, 1)) for frame in open_source(tmp_path)] == [
        *[("a.avi", False, 0), ("a.avi", False, 0.1), ("b.png", True, 0)],
        *[("c.avi", False, 3600), ("c.avi", False, 3600.1)],
    ]


def test_every_fire_in_a_tree_is_raised_once_though_a_subfolder_was_an_output(warm, tmp_path):  # noqa: F811
    day, burning = tmp_path / "trip" / "day1", [seascape(index, ships=(), fire=True).counts for index in range(12)]
    fill(day, "fire.png", content=cv2.imencode(".png", burning[0])[1].tobytes())
    for name in ("clip1.mkv", "clip2.mkv"):
        write_video(day / name, burning, "FFV1", fps=5)
    for source, out in ((day, day), (day.parent, tmp_path / "out")):
        options = ["--model", warm, "--threads", "1", "--kelvin-per-count", "0.01", "--masks", "--record"]
        assert main(["run", str(source), "--out", str(out), *options]) == 0
    assert len(read_lines(out / "frames.jsonl")) == 25
    fires = [line for line in read_lines(out / "alerts.jsonl") if line["kind"] == "over_temperature"]
    assert [line["file"] for line in fires if line["state"] == "raised"] == [
        f"day1/{name}" for name in ("clip1.mkv", "clip2.mkv", "fire.png")
    ]
