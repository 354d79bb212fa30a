"""The real footage behind the bundled model: the Halmstad thermal clips and the InfML-HDD sea frames.

`python -m thermwatch.datasets.public_sets DATA OUT` writes their training part as a labelled folder.
"""

import csv
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import msgspec
import numpy as np
from tqdm import tqdm

from ..runtime.arrays import Array
from ..runtime.capture import open_source, read_image
from .labelled import write_sample
from .labelme import Drawing, Shape
from .sample import Sample
from .simulator import CLASSES, FIRST_TRAINING_SEED, simulate_scene
from .simulator.chance import Chance
from .simulator.composites import ships_before_land, ships_on_sea
from .simulator.skies import busy_sky, cut_out

VALIDATION_SCENES = ("cloudy-gate", "apron", "conifers", "high-sky")
Boxes = list[tuple[str, float, float, float, float]]  # kind, x, y, width, height
_COMPOSITES = 9000


def halmstad_frames(data: Path, *, validation: bool, every: int) -> Iterator[tuple[str, str, Array, Boxes]]:
    """Scene, name, pixels and boxes of one frame in `every`."""
    boxes: dict[tuple[str, int], Boxes] = defaultdict(list)
    for row in _rows(data / "halmstad-ir" / "boxes.csv"):
        x, y, w, h = (float(row[key]) for key in "xywh")
        boxes[row["clip"], int(row["frame"])].append((row["class"], x, y, w, h))
    for row in _rows(data / "halmstad-ir" / "clips.csv"):
        if (row["scene"] in VALIDATION_SCENES) == validation:
            with open_source(data / "halmstad-ir" / "clips" / f"{row['clip']}.mp4") as frames:
                for frame in frames:
                    if frame.index % every == 0:
                        name = f"{row['clip']}-{frame.index:04}"
                        yield row["scene"], name, frame.counts, boxes[row["clip"], frame.index]


def sea_frames(data: Path, *, validation: bool) -> list[tuple[Array, float]]:
    """Pixels and the horizon's lowest row. The last third is for validation."""
    rows = _rows(data / "infml-sea" / "horizon.csv")
    cut = len(rows) * 2 // 3
    return [
        (read_image(data / "infml-sea" / row.pop("file")).counts, max(map(float, row.values())))
        for row in (rows[cut:] if validation else rows[:cut])
    ]


def write_training_set(data: Path, out: Path) -> None:
    land, aircraft = defaultdict(list), []
    for scene, name, pixels, boxes in tqdm(halmstad_frames(data, validation=False, every=12), "Clips", unit="frame"):
        height, width = pixels.shape
        shapes = [
            Shape("__ignore__" if kind == "bird" else "aircraft", [(x, y), (x + w, y + h)], "rectangle")
            for kind, x, y, w, h in boxes
        ]
        if scene == "marina":  # its boats have no labels
            shapes.append(Shape("__ignore__", [(0, height * 0.6), (width, height)], "rectangle"))
        elif scene != "overlay":
            land[scene].append(_without(pixels, boxes))
        aircraft += [cut for box in boxes if box[0] != "bird" and (cut := cut_out(pixels, *box[1:])) is not None]
        _write_drawing(out / scene / f"{name}.png", pixels, shapes)

    seas = sea_frames(data, validation=False)
    for index, (pixels, _) in enumerate(seas):
        _write_drawing(out / "sea" / f"{index:04}.png", pixels, [])
    for index in tqdm(range(_COMPOSITES), "Composites"):
        seed, name = FIRST_TRAINING_SEED + index, f"{index:04}"
        chance = Chance(seed)
        shore, other = (chance.one_of(chance.one_of(list(land.values()))) for _ in range(2))
        write_sample(out / "ships-before-land", name, ships_before_land(seed, shore, other), CLASSES)
        if index % 3:
            write_sample(
                out / "distant-aircraft",
                name,
                busy_sky(seed, shore, chance.one_of(land["cloudy-fence"]), aircraft),
                CLASSES,
            )
        else:
            write_sample(out / "ships-on-sea", name, ships_on_sea(seed, *chance.one_of(seas), shore), CLASSES)
    for index in range(100):
        scene_ = simulate_scene(FIRST_TRAINING_SEED - 1 - index, (384, 288), video=index % 2 == 0)
        write_sample(out / "check", f"{index:04}", Sample(scene_.frame.counts, scene_.labels), CLASSES)


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def _without(pixels: Array, boxes: Boxes) -> Array:
    holes = np.zeros(pixels.shape, np.uint8)
    for _, x, y, w, h in boxes:
        cv2.rectangle(holes, (int(x) - 2, int(y) - 2, int(w) + 5, int(h) + 5), (1,), cv2.FILLED)
    return np.asarray(cv2.inpaint(pixels, holes, 2, cv2.INPAINT_TELEA))


def _write_drawing(path: Path, pixels: Array, shapes: list[Shape]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), pixels)
    path.with_suffix(".json").write_bytes(msgspec.json.encode(Drawing(shapes, path.name)))


if __name__ == "__main__":
    write_training_set(*map(Path, sys.argv[1:]))
