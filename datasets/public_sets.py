"""Reading the public recordings that the bundled model is trained and measured on."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..runtime.arrays import Array
from ..runtime.capture import open_source, read_image

VALIDATION_SCENES = ("cloudy-gate", "apron", "conifers", "high-sky")
VALIDATION_DAYS = ("20210116", "20210121")
Boxes = list[tuple[str, float, float, float, float]]  # kind, x, y, width, height


def halmstad_frames(data: Path, *, validation: bool, every: int) -> Iterator[tuple[str, str, Array, Boxes]]:
    """Scene, name, pixels and boxes of one frame in `every`."""
    boxes: dict[tuple[str, int], Boxes] = defaultdict(list)
    for row in read_rows(data / "halmstad-ir" / "boxes.csv"):
        x, y, w, h = (float(row[key]) for key in "xywh")
        boxes[row["clip"], int(row["frame"])].append((row["class"], x, y, w, h))
    for row in read_rows(data / "halmstad-ir" / "clips.csv"):
        if (row["scene"] in VALIDATION_SCENES) == validation:
            with open_source(data / "halmstad-ir" / "clips" / f"{row['clip']}.mp4") as frames:
                for frame in frames:
                    if frame.index % every == 0:
                        name = f"{row['clip']}-{frame.index:04}"
                        yield row["scene"], name, frame.counts, boxes[row["clip"], frame.index]


def campus_frames(data: Path, *, validation: bool) -> Iterator[tuple[str, Array, Boxes]]:
    """Name, pixels and boxes of HIT-UAV's frames."""
    boxes: dict[str, Boxes] = defaultdict(list)
    for row in read_rows(data / "hit-uav" / "boxes.csv"):
        x, y, w, h = (float(row[key]) for key in "xywh")
        boxes[row["file"]].append((row["class"], x, y, w, h))
    for path in sorted((data / "hit-uav").glob("*/*.jpg")):
        if ((day := path.parent.name) in VALIDATION_DAYS) == validation:
            yield f"{day}-{path.stem}", read_image(path).counts, boxes[f"{day}/{path.name}"]


def sea_frames(data: Path, *, validation: bool) -> list[tuple[Array, Array]]:
    """Pixels, and the horizon's row in each column. The last third is for validation."""
    rows, frames = read_rows(data / "infml-sea" / "horizon.csv"), []
    cut = len(rows) * 2 // 3
    for row in rows[cut:] if validation else rows[:cut]:
        pixels = read_image(data / "infml-sea" / row.pop("file")).counts
        columns, horizon = [int(key.removeprefix("y_at_x")) for key in row], [float(y) for y in row.values()]
        frames.append((pixels, np.interp(np.arange(pixels.shape[1]), columns, horizon)))
    return frames


def read_rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
