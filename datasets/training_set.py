"""The bundled model's training data, made from the training part of the public recordings.

`python -m thermwatch.datasets.training_set DATA OUT` writes labelled frames to OUT/frames, and real pictures for the
simulator to OUT/backdrops.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ..runtime.arrays import Array, Floats, Labels
from ..runtime.capture import read_image
from ..runtime.targets import Box
from . import irstd
from .boxes import paint_box
from .labelled import write_sample
from .public_sets import Boxes, campus_frames, halmstad_frames, sea_frames
from .sample import ANY_SURFACE, IGNORE, LAND, SKY, WATER, Sample
from .simulator import CLASSES, FIRST_TRAINING_SEED, simulate_scene
from .simulator.backdrops import Backdrops
from .simulator.chance import Chance
from .simulator.composites import composite
from .simulator.crowds import crowded_street
from .simulator.passage import harsh_moment
from .simulator.rough_sea import rough_sea
from .simulator.shoreline import shoreline
from .simulator.skies import busy_sky, cut_out, wispy_sky
from .simulator.small_craft import small_craft
from .simulator.world import AIRCRAFT, PERSON

_CLEAR_SCENES = ("low-treeline", "bare-trees", "hangars")  # their skyline is the first bright thing from above
_Named = Iterator[tuple[str, Sample]]


class _Collection:
    """Each recorded source also adds pictures to the backdrops. The other sources are made from those."""

    def __init__(self, data: Path) -> None:
        self.data = data
        self.backdrops: dict[str, list[Array]] = defaultdict(list)
        self._skies: dict[str, list[tuple[Array, Labels]]] = defaultdict(list)
        self._aircraft: list[Floats] = []

    def halmstad(self) -> _Named:
        for scene, name, pixels, boxes in halmstad_frames(self.data, validation=False, every=15):
            labels, scene_map, empty = np.zeros_like(pixels), np.full_like(pixels, SKY | LAND), _without(pixels, boxes)
            for kind, *box in boxes:
                if kind == "bird":
                    labels[_window(*box)] = IGNORE
                else:
                    paint_box(labels, pixels, _window(*box), AIRCRAFT)
                    self._aircraft += [cut for cut in [cut_out(pixels, *box)] if cut is not None]
            if scene in _CLEAR_SCENES:
                scene_map[:] = np.where(np.maximum.accumulate(cv2.blur(empty, (5, 5)) > 205), LAND, SKY)
            else:
                scene_map[: len(pixels) // 3] = SKY
            if scene == "marina":  # its boats have no labels
                labels[len(pixels) * 6 // 10 :], scene_map[len(pixels) * 6 // 10 :] = IGNORE, ANY_SURFACE
            elif scene != "overlay":
                self._skies[scene].append((empty, scene_map))
            if name.endswith("0000") and scene in ("cloudy-fence", "marina"):
                self.backdrops["sky"].append(empty[: len(empty) // 2])
            elif name.endswith("0000") and scene == "hangars":
                self.backdrops["land"].append(empty[len(empty) * 2 // 3 :])
            yield name, Sample(pixels, labels, scene_map)

    def campus(self) -> _Named:
        for name, pixels, boxes in campus_frames(self.data, validation=False):
            people = [box for box in boxes if box[0] == "person"]
            self.backdrops["aerial"].append(_without(pixels, people))
            cuts = (cut_out(pixels, *box[1:], least=45, calm=1.5) for box in people)
            self.backdrops["people"] += [(255 * cut).astype(np.uint8) for cut in cuts if cut is not None]
            yield name, Sample(pixels, _people(pixels, boxes), np.full_like(pixels, LAND))

    def clutter(self) -> _Named:
        """Most frames hold a small target with no label. On land it may stay; elsewhere it is painted out."""
        for number in (*irstd.WATER, *irstd.SHORE, *irstd.LAND, *irstd.SKY, *irstd.SKYLINE):
            pixels = read_image(self.data / "irstd-1k" / f"XDU{number}.png").counts
            height, scene_map, spots = len(pixels), np.full_like(pixels, SKY | LAND), _spots(pixels)
            clean = np.asarray(cv2.inpaint(pixels, spots, 2, cv2.INPAINT_TELEA))
            if number in irstd.LAND:
                scene_map[height // 3 :] = LAND
                self.backdrops["land"].append(clean[height // 8 :])
            elif number in irstd.SKY:
                scene_map[: height // 2] = SKY
                self.backdrops["sky"].append(clean[: height * 6 // 10])
            elif number in irstd.SKYLINE:
                scene_map[clean < 50], scene_map[clean > 215] = SKY, LAND
            else:
                row = round(height * irstd.SHORE.get(number, 0.1))
                scene_map[max(0, row - 12) :], scene_map[row + 8 :] = ANY_SURFACE, WATER
                scene_map[:row] |= WATER * (number in irstd.WATER)
                self.backdrops["water"].append(clean[row + 8 :])
            if number in (*irstd.SKY, *irstd.SKYLINE):
                small = cv2.resize(clean, (320, 256), interpolation=cv2.INTER_AREA)
                small_map = np.asarray(cv2.resize(scene_map, (320, 256), interpolation=cv2.INTER_NEAREST), np.uint8)
                self._skies[f"clutter-{number % 2}"].append((small, small_map))
            yield f"{number:04}", Sample(clean, spots * np.uint8(IGNORE), scene_map)

    def sea(self) -> _Named:
        for number, (pixels, horizon) in enumerate(sea_frames(self.data, validation=False)):
            if number % 3 == 0:
                self.backdrops["water"].append(pixels[int(horizon.max()) + 4 :])
            scene_map = np.where(np.arange(len(pixels))[:, None] > horizon, np.uint8(WATER), np.uint8(SKY))
            yield f"{number:04}", Sample(pixels, np.zeros_like(pixels), scene_map)

    def skies(self, seed: int) -> Sample:
        chance = Chance(seed)
        picture, scene_map = chance.one_of(chance.one_of(list(self._skies.values())))
        return busy_sky(seed, picture, scene_map, chance.one_of(self._skies["cloudy-fence"])[0], self._aircraft)

    def coasts(self, seed: int) -> Sample:
        return composite(seed, (384, 288), Backdrops(**self.backdrops), confusing=True)

    def crowds(self, seed: int) -> Sample:
        return crowded_street(seed, Backdrops(**self.backdrops))

    def wisps(self, seed: int) -> Sample:
        chance = Chance(seed)
        return wispy_sky(seed, *chance.one_of(chance.one_of(list(self._skies.values()))))


def _passage(seed: int) -> Sample:
    scene = harsh_moment(seed, (384, 288), Chance(seed, 4))
    return Sample(scene.frame.counts, scene.labels, np.full_like(scene.labels, WATER | SKY))


def _inshore(seed: int) -> Sample:
    (scene,) = shoreline(seed, [0.0], swimmer=seed % 2 == 0)
    return Sample(scene.frame.counts, scene.labels)


def _check(seed: int) -> Sample:
    scene = simulate_scene(2 * FIRST_TRAINING_SEED - 1 - seed, (384, 288), video=seed % 2 == 0, afloat=True)
    return Sample(scene.frame.counts, scene.labels, scene.scene_map)


def _write_share(folder: Path, make: Callable[[int], Sample], numbers: range) -> None:
    for number in numbers:
        write_sample(folder, f"{number:05}", make(FIRST_TRAINING_SEED + number), CLASSES)


def write_training_set(data: Path, out: Path) -> None:
    sets, cores = _Collection(data), os.cpu_count() or 1
    for source in (sets.halmstad, sets.campus, sets.clutter, sets.sea):
        for name, sample in tqdm(source(), source.__name__, unit="frame", disable=None):
            write_sample(out / "frames" / source.__name__, name, sample, CLASSES)
    made: dict[str, tuple[Callable[[int], Sample], int]] = {
        "skies": (sets.skies, 7000),
        "coasts": (sets.coasts, 8000),
        "crowds": (sets.crowds, 2000),
        "wisps": (sets.wisps, 2500),
        "passages": (_passage, 800),
        "craft": (small_craft, 6000),
        "inshore": (_inshore, 3000),
        "rough": (rough_sea, 3000),
        "check": (_check, 100),
    }
    for name, (make, count) in tqdm(made.items(), "simulating", unit="folder", disable=None):
        _write_share(folder := out / "frames" / name, make, range(1))  # compiles once, before the fork
        shares = [(folder, make, range(1 + core, count, cores)) for core in range(cores)]
        workers = [get_context("fork").Process(target=_write_share, args=share) for share in shares]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        if any(worker.exitcode for worker in workers):
            raise SystemExit(f"{folder} is incomplete.")
    for kind, pictures in sets.backdrops.items():
        (out / "backdrops" / kind).mkdir(parents=True, exist_ok=True)
        for number, picture in enumerate(pictures):
            cv2.imwrite(str(out / "backdrops" / kind / f"{number:04}.png"), picture)


def _window(x: float, y: float, w: float, h: float) -> tuple[slice, slice]:
    return Box(max(0, round(x)), max(0, round(y)), round(w), round(h)).slices


def _people(pixels: Array, boxes: Boxes) -> Labels:
    """The boxes are tight, so a person is the middle of one. Where two boxes meet is background, to keep them apart."""
    labels, near = np.zeros_like(pixels), np.zeros_like(pixels)
    for kind, *box in boxes:
        if kind in ("bicycle", "dont_care", "person"):  # a bicycle may have a rider
            labels[_window(*box)] = IGNORE
    people = [box[1:] for box in boxes if box[0] == "person"]
    rows, columns = np.ogrid[: len(pixels), : pixels.shape[1]]
    offsets = [np.hypot((columns + 0.5 - x - w / 2) / w, (rows + 0.5 - y - h / 2) / h) * 2 for x, y, w, h in people]
    for offset in offsets:
        labels[offset < 0.72] = PERSON
        near += offset < 1.15
    labels[near > 1] = 0
    for offset in offsets:
        labels[offset < 0.45] = PERSON
    return labels


def _spots(pixels: Array) -> Labels:
    """1 on and around the few small things that stand out most from their surroundings."""
    peaks = cv2.morphologyEx(cv2.blur(pixels, (2, 2)), cv2.MORPH_TOPHAT, np.ones((15, 15), np.uint8)).astype(np.float32)
    spots = peaks > 4.5 * cv2.blur(peaks, (61, 61)) + 5
    return np.asarray(cv2.dilate(spots.view(np.uint8), np.ones((7, 7), np.uint8)))


def _without(pixels: Array, boxes: Boxes) -> Array:
    holes = np.zeros(pixels.shape, np.uint8)
    for _, x, y, w, h in boxes:
        cv2.rectangle(holes, (int(x) - 2, int(y) - 2, int(w) + 5, int(h) + 5), (1,), cv2.FILLED)
    return np.asarray(cv2.inpaint(pixels, holes, 2, cv2.INPAINT_TELEA))


if __name__ == "__main__":
    cv2.setNumThreads(1)  # its threads would not survive the fork
    write_training_set(*map(Path, sys.argv[1:]))
