"""Zones on hulls that the hull model has never met, through the whole pipeline: drawn by other code, and real.

For the real ones, `--data` must hold `InfraredShip`, `Ship-Detection` and the boxes in `measuring`.
"""

import csv
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...runtime.alerts import KINDS
from ...runtime.arrays import Array
from ...runtime.configuration import load_settings
from ...runtime.detector import Detector, open_detector
from ...runtime.frame import Frame, LinearScale
from ...runtime.pipeline import Pipeline
from ...runtime.preparation import prepare
from ...runtime.targets import Box, Target

_FPS, _DEADLINE_S, _LEAD_S = 5, 2.0, 2.0
_ZONES_K = (6, -6, 15, -15, 60)
_SPAN_K = 15.0  # assumed, from black to white
_WIDEST_PX = 576
_REAL = {"InfraredShip": "infrared-ship.csv", "Ship-Detection": "ship-detection.csv"}
# Model-labelled: the pictures whose widest ship is whole, side-on and over 50 px long.
_SIDE_ON = ("15", "16", "17", "18", "1 (13)", "1 (14)", "1 (15)", "1 (17)", "1 (8)", "img_201", "img_401")


class Ship(NamedTuple):
    kelvin: Array
    mask: Array  # where a zone may be painted
    box: Box


def drawn_ship(seed: int) -> Ship:
    """It shares no code with the simulator: a bell of engine heat, strakes, a patch of paint and a row of tyres."""
    rng = np.random.default_rng(seed)
    sea_k, length = rng.uniform(278, 300), int(rng.integers(110, 270))
    x, y, depth = int(rng.integers(10, 310 - length)), int(rng.integers(110, 160)), round(length / rng.uniform(10, 16))
    kelvin = sea_k + cv2.GaussianBlur(rng.normal(0, 1.2, (192, 320)), (0, 0), 4, sigmaY=0.8)
    kelvin[:80] = sea_k - np.linspace(18, 3, 80)[:, None]
    mask = np.zeros(kelvin.shape, np.uint8)
    cv2.fillPoly(mask, [np.array([(x, y - depth), (x + length, y - depth), (x + length - depth, y), (x + 2, y)])], (1,))
    mask[y - 2 * depth : y - depth, x + length // 12 : x + length // 4] = 1
    mask[y - 5 * depth // 2 : y - depth, x + length // 8 : x + length // 6] = 1
    along = (np.arange(320) - x) / length
    engine_k = rng.uniform(2, 8) / np.cosh((along - rng.uniform(0.1, 0.28)) / rng.uniform(0.08, 0.14))
    paint_k = rng.uniform(-1, 1) * (np.abs(along - rng.random()) < 0.15)
    ship_k = sea_k + rng.uniform(4, 8) + engine_k + paint_k + rng.normal(0, 0.15, (192, 1))
    for share in np.arange(0.15, 0.9, 0.14) if rng.random() < 0.3 else ():
        cv2.circle(ship_k, (round(x + share * length), y - 2 * depth // 3), max(1, depth // 6), (sea_k + 3,), -1)
    kelvin = np.asarray(cv2.GaussianBlur(np.where(mask, ship_k, kelvin), (0, 0), 0.7), float)
    mask[: y - depth] = 0
    flip = int(rng.choice((1, -1)))
    return Ship(kelvin[:, ::flip], mask[:, ::flip], Box(x if flip > 0 else 319 - x - length, y - depth, length, depth))


def real_ships(data: Path, detector: Detector) -> Iterator[Ship]:
    """A zone is painted on the network's outline of the unchanged picture, or on the box if it finds none."""
    for folder, table in _REAL.items():
        with (data / "measuring" / table).open(encoding="utf-8", newline="") as file:
            rows = [row for row in csv.DictReader(file) if row["sure"] == "1" and Path(row["file"]).stem in _SIDE_ON]
        rows.sort(key=lambda row: (round(float(row["right"]) - float(row["left"]), 2), -float(row["left"])))
        for name, row in {row["file"]: row for row in rows}.items():
            grey = np.asarray(cv2.imread(str(data / folder / name), cv2.IMREAD_GRAYSCALE))
            corners = np.array([float(row[key]) for key in ("left", "top", "right", "bottom")])
            left, top, right, bottom = np.rint(corners * np.tile(grey.shape[::-1], 2)).astype(int).tolist()
            first = max(0, min(left - 100, grey.shape[1] - _WIDEST_PX))  # the rest of a wide frame only takes time
            grey, left, right = grey[:, first : first + _WIDEST_PX], left - first, right - first
            kelvin, box = 283 + grey * _SPAN_K / 255, Box(left, top, right - left, bottom - top)
            frame, mask = _frame(kelvin, 0), np.zeros(grey.shape, np.uint8)
            found = _target_at(box, detector.detect(frame, prepare(frame.counts)).targets)
            mask[found.box.slices if found else box.slices] = found.mask if found else 1
            yield Ship(kelvin, mask, box)


def _frame(kelvin: Array, index: int) -> Frame:
    noise_k = np.random.default_rng(index).normal(0, 0.04, kelvin.shape)
    return Frame((100 * (kelvin + noise_k)).astype(np.uint16), index / _FPS, index, LinearScale(0.01))


def _target_at(box: Box, targets: Sequence[Target]) -> Target | None:
    ships = [target for target in targets if target.has_hull and 3 * target.box.overlap(box) > box.area / 2]
    return max(ships, key=lambda target: target.box.iou(box), default=None)


def _with_zone(ship: Ship, delta_k: float, rng: np.random.Generator) -> Array:
    """7 to 15 % of the length at half its height, centred in the middle 70 %, with edges from sharp to a bell's."""
    along = (np.arange(ship.kelvin.shape[1]) - ship.box.x) / ship.box.w
    away = np.abs(along - rng.uniform(0.15, 0.85)) / rng.uniform(0.035, 0.075)
    share = (1.0 * (away < 1), 1 / (1 + away**6), 0.5 ** (away**2))[rng.integers(3)]
    return np.asarray(ship.kelvin + delta_k * cv2.GaussianBlur(ship.mask * share, (0, 0), 0.6))


def _watch(detector: Detector, ship: Ship, later_k: Array, from_s: float) -> tuple[set[str], Target | None]:
    """The kinds of temperature alert that are raised on the ship by the deadline, and how it is judged then."""
    pipeline, kinds = Pipeline(detector=detector), set()
    for index in range(round((from_s + _DEADLINE_S) * _FPS) + 1):
        result = pipeline.process(_frame(later_k if index >= from_s * _FPS else ship.kelvin, index))
        on_ship = [alert for alert in result.alerts if alert.box and alert.box.overlap(ship.box)]
        kinds |= {alert.kind for alert in on_ship if KINDS[alert.kind].subject == "temperature"}
    return kinds, _target_at(ship.box, result.targets)


def _report(name: str, detector: Detector, ships: Sequence[Ship], repeats: int) -> None:
    normal = [_watch(detector, ship, ship.kelvin, _LEAD_S) for ship in ships]
    reasons = [target.hull_reason if target else "not detected" for _, target in normal]
    judged = [ship for ship, reason in zip(ships, reasons, strict=True) if reason is None]
    print(f"{name}: {len(judged)} of {len(ships)} judged {sorted(filter(None, reasons)) or ''}")
    print(f"  With no zone, {sum(bool(kinds) for kinds, _ in normal)} raised a temperature alert")
    for title, from_s in {"appearing in view": _LEAD_S, "from first sight": 0.0}.items():
        rng, cells = np.random.default_rng(0), []
        for delta_k in _ZONES_K:
            tried = judged * repeats if abs(delta_k) < 10 else judged[: max(12, len(judged) // 2)]
            raised = [_watch(detector, ship, _with_zone(ship, delta_k, rng), from_s)[0] - {"rising"} for ship in tried]
            cells.append(f"{delta_k:+} K {raised.count({'hot_zone' if delta_k > 0 else 'cold_zone'})}/{len(tried)}")
        print(f"  Alerted within {_DEADLINE_S:g} s, with the right sign only, {title}: {', '.join(cells)}", flush=True)


def run(model: Path | None = None, data: Path | None = None, drawn: int = 40) -> None:
    settings = load_settings(model=model, threads=1)
    with closing(open_detector(settings, settings.each_camera[""])) as detector:
        if drawn:
            _report("Drawn ships", detector, [drawn_ship(seed) for seed in range(drawn)], repeats=1)
        if data and all((data / folder).is_dir() for folder in _REAL):
            _report(f"Real ships, over an assumed {_SPAN_K:g} K", detector, list(real_ships(data, detector)), repeats=2)
        else:
            print(f"For real ships as well, give --data with {' and '.join(_REAL)}.")
