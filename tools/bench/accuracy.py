"""The figures of the model card: simulated scenes, and real footage that was not trained on."""

from collections import Counter
from pathlib import Path

import numpy as np

from ...datasets.evaluation import Evaluation
from ...datasets.massmind import Harbour, harbour_frames, shrunken_boat
from ...datasets.public_sets import halmstad_frames, sea_frames
from ...datasets.sample import Sample
from ...datasets.simulator import simulate_scene
from ...runtime.arrays import Array
from ...runtime.detection import find_targets
from ...runtime.preparation import prepare
from ...runtime.segmentation import Segmenter, open_segmenter
from ...runtime.targets import Target

_SCENES = range(5000, 5200)


def run(model: Path | None = None, data: Path | None = None) -> None:
    with open_segmenter(model) as segmenter:
        for video in (False, True):
            _simulated(segmenter, video)
        _polarity(segmenter)
        if data is None:
            print("Real footage: not measured. Give --data.")
            return
        _aircraft(segmenter, data)
        seas = sea_frames(data, validation=True)
        false = sum(len(_targets(segmenter, pixels)) for pixels, _ in seas)
        print(f"Real empty sea: {false / len(seas):.3f} false targets a frame in {len(seas)} frames")
        _boats(segmenter, data)


def _targets(segmenter: Segmenter, counts: Array) -> list[Target]:
    found = segmenter.segment(prepare(counts))
    return find_targets(found.mask, found.confidence, segmenter.info)


def _simulated(segmenter: Segmenter, video: bool) -> None:
    scenes = ((seed, simulate_scene(seed, video=video)) for seed in _SCENES)
    report = Evaluation(segmenter, ((str(seed), Sample(s.frame.counts, s.labels)) for seed, s in scenes)).report()
    bands = report["targets"]
    print(
        f"Simulated, {'8-bit video' if video else '16-bit'}, {report['frames']} scenes: IoU",
        ", ".join(f"{name} {100 * iou:.1f}" for name, iou in report["iou"].items() if iou is not None) + "; found",
        ", ".join(f"{count['found']}/{count['labelled']} {band}" for band, count in bands.items()) + ";",
        f"{sum(count['false'] for count in bands.values()) / report['frames']:.2f} false targets a frame",
    )


def _polarity(segmenter: Segmenter) -> None:
    pictures = [simulate_scene(seed, video=True).frame.counts for seed in _SCENES[:40]]
    same = 0
    for picture in pictures:
        white, black = ([(t.class_name, t.box) for t in _targets(segmenter, p)] for p in (picture, np.invert(picture)))
        same += white == black
    print(f"Black-hot and white-hot copies: the same classes and boxes in {same} of {len(pictures)} scenes")


def _boats(segmenter: Segmenter, data: Path, count: int = 240) -> None:
    """A ship is found at a box IoU of 0.3. Any other target is false, fragments too, unless it is on an obstacle."""
    close, *waters = sorted(harbour_frames(data), key=lambda frame: -frame.obstacles.sum())
    for name, frame in zip(("a close boat", "moored boats", "no boat"), (close, *waters), strict=True):
        on_obstacle = [frame.obstacles[t.box.slices][t.mask].mean() > 0.5 for t in _targets(segmenter, frame.counts)]
        print(
            f"Real harbour with {name}: {sum(on_obstacle)} targets on obstacles, {on_obstacle.count(False)} elsewhere"
        )
    pixels, horizon_row = sea_frames(data, validation=True)[-1]
    nothing = np.zeros(pixels.shape, bool)
    waters.append(Harbour(pixels, nothing, nothing, np.indices(pixels.shape)[0] > horizon_row))
    found = false = 0
    for picture, box, obstacles in shrunken_boat(close, waters, count):
        targets = _targets(segmenter, picture)
        boat = [target for target in targets if target.class_name == "ship" and target.box.iou(box) >= 0.3][:1]
        found += len(boat)
        false += sum(obstacles[t.box.slices][t.mask].mean() < 0.5 for t in targets if not (boat and t is boat[0]))
    print(f"One real boat, shrunk onto real water: {found} of {count} found, {false / count:.2f} false targets a frame")


def _aircraft(segmenter: Segmenter, data: Path) -> None:
    """The boxes are loose, so a target matches one that holds its centre. Birds count neither way."""
    tally: Counter[tuple[str, str]] = Counter()
    for scene, _, pixels, boxes in halmstad_frames(data, validation=True, every=10):
        targets = _targets(segmenter, pixels)
        matched = set()
        for kind, x, y, w, h in boxes:
            inside = [t for t in targets if x <= t.box.x + t.box.w / 2 <= x + w and y <= t.box.y + t.box.h / 2 <= y + h]
            right = inside if kind == "bird" else [t for t in inside if t.class_name == "aircraft"][:1]
            matched |= {target.box for target in right}
            for group in (scene, kind, "all") if kind != "bird" else ():
                tally[group, "labelled"] += 1
                tally[group, "found"] += len(right)
        for group in (scene, "all"):
            tally[group, "frames"] += 1
            tally[group, "false"] += len(targets) - len(matched)
    for group in sorted({group for group, _ in tally}):
        found, labelled, false, frames = (tally[group, key] for key in ("found", "labelled", "false", "frames"))
        mistakes = f", {false / frames:.3f} false targets a frame in {frames} frames" if frames else ""
        print(f"Real aircraft, {group}: {100 * found / labelled:.1f} % of {labelled} found{mistakes}")
