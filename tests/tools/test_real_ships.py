"""`thermwatch run` on real vessels."""

import json
import shutil

from thermwatch.datasets.massmind import harbour_frames
from thermwatch.runtime.targets import Box
from thermwatch.tools.cli import main


def test_a_real_harbour_boat_is_reported_as_a_ship(real_data, tmp_path):
    (tmp_path / "in").mkdir()
    for photograph in (real_data / "massmind").glob("*[0-9].png"):  # the others are its labels
        shutil.copy(photograph, tmp_path / "in")
    assert main(["run", str(tmp_path / "in"), "--out", str(tmp_path / "out")]) == 0
    frames = map(json.loads, (tmp_path / "out" / "frames.jsonl").read_text().splitlines())
    assert any(
        target["class"] == "ship" and harbour.obstacles[Box(*target["box"]).slices].mean() > 0.2
        for frame, harbour in zip(frames, harbour_frames(real_data), strict=True)
        for target in frame["targets"]
    )
