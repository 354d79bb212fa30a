"""Tracks, contacts, the horizon and ranges, with BoT-SORT beside them.

One part is `python -m thermwatch.tools.bench.tracking PART`, and an option there makes the sample smaller.
"""

import csv
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

import click
import numpy as np

from ...datasets.public_sets import VALIDATION_SCENES
from ...runtime.capture import open_source, read_image
from ...runtime.frame import Frame
from ...runtime.navigation import Navigation
from ...runtime.pipeline import Pipeline
from ...runtime.result import Result
from ...runtime.targets import Box
from ._identities import IdentityScore, Script, bot_sort
from ._peers import bare_deeplab
from ._scenes import best_ms
from ._voyage import HEIGHT_M, Deck, imperfect, solid, voyage

_FIRST_SEED = 100  # lower ones were looked at while the tracker was designed
_HARD = Deck(fov_deg=32, roll=10, pitch=10, yaw=10, sweep=25)
_ROLLING = Deck(fov_deg=24, roll=10, pitch=2, yaw=2)
_UNLIMITED = {"contacts_per_minute": 600}
_PARTS = "identities", "aircraft", "sea", "crowd", "horizon", "ranges", "speed"


def identities(passages: int) -> None:
    print("Simulated: 8 boats for 30 s, with ±10° of roll, pitch and yaw, a ±25° sweep, and imperfect detections")
    for fps in (9, 30):
        totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for seed in range(_FIRST_SEED, _FIRST_SEED + passages):
            for name, (score, contacts) in _passage(seed, fps).items():
                totals[name].update(matched=score.matched, boxes=score.boxes, contacts=contacts)
                totals[name].update(objects=len(score.objects), numbers=len(score.numbers))
        for name, n in totals.items():
            print(f"  {fps:2} fps, {name:26} IDF1 {2 * n['matched'] / n['boxes']:.3f}; for each object", end=" ")
            announced = f" and {n['contacts'] / n['objects']:.2f} contacts" if n["contacts"] else ""
            print(f"{n['numbers'] / n['objects']:.2f} numbers{announced}")


def _passage(seed: int, fps: float) -> dict[str, tuple[IdentityScore, int]]:
    script, rng, now_s = Script(), np.random.default_rng(seed), 0.0
    navigation = Navigation(lambda: now_s)
    mounting = {"horizontal_fov_deg": _HARD.fov_deg, "yaw_deg": 0}
    ours = {
        name: Pipeline(detector=script, navigation=navigation, alerts=_UNLIMITED, mounting=mounted)
        for name, mounted in {"with a compass": mounting, "from the picture alone": None}.items()
    }
    peer = None
    with suppress(ImportError):  # `make bench` installs it
        peer = bot_sort(fps)
    scores: defaultdict[str, IdentityScore] = defaultdict(IdentityScore)
    contacts: Counter[str] = Counter()
    for glimpse in voyage(seed, _HARD, fps, 30, boats=8):
        frame, script.targets = replace(glimpse.frame, radiometry=None), imperfect(glimpse, rng)
        now_s = frame.time_s
        navigation.heading_deg.set(glimpse.heading_deg)
        for name, pipeline in ours.items():
            result = pipeline.process(frame)
            scores[name].add(glimpse.truth, [(target.track, target.box) for target in result.targets])
            contacts[name] += len(_contacts(result))
        if peer:
            scores["Ultralytics' BoT-SORT"].add(glimpse.truth, peer(frame, script.targets))
    return {name: (score, contacts[name]) for name, score in scores.items()}


def aircraft(data: Path, model: Path | None, every: int) -> None:
    folder = data / "halmstad-ir"
    labels: defaultdict[str, defaultdict[int, list[Box]]] = defaultdict(lambda: defaultdict(list))
    for row in _rows(folder / "boxes.csv"):
        if row["class"] != "bird":
            labels[row["clip"]][int(row["frame"])].append(Box(*(round(float(row[key])) for key in "xywh")))
    clips = [row["clip"] for row in _rows(folder / "clips.csv") if row["scene"] in VALIDATION_SCENES]
    n: Counter[str] = Counter()
    for clip in [clip for clip in clips if clip in labels][::every]:
        n.update(clips=1, aircraft=max(map(len, labels[clip].values())))
        on_aircraft, announced = set(), []
        with Pipeline(model=model, threads=1) as pipeline, open_source(folder / "clips" / f"{clip}.mp4") as frames:
            for result in map(pipeline.process, frames):
                announced += _contacts(result)
                for box in labels[clip][result.frame.index]:
                    # The labels are loose, so most of the smaller box is enough.
                    hits = {t.track for t in result.targets if 2 * t.box.overlap(box) >= min(t.box.area, box.area)}
                    on_aircraft |= hits
                    n.update(labelled=1, covered=bool(hits))
        n.update("own" if track in on_aircraft else "other" for track in announced)
    print(f"Real: {n['aircraft']} aircraft in {n['clips']} Halmstad validation clips")
    print(f"  {n['covered'] / n['labelled']:.1%} of {n['labelled']} labels are covered by a confirmed track")
    print(f"  {n['own'] / n['aircraft']:.2f} contacts an aircraft, and {n['other']} contacts on other things")


def empty_sea(model: Path | None, minutes: int) -> None:
    contacts = 0
    for seed in range(_FIRST_SEED, _FIRST_SEED + minutes):
        with Pipeline(model=model, threads=1) as pipeline:
            glimpses = voyage(seed, _ROLLING, 5, 60, boats=0, size_wh=(320, 256), rough=True)
            contacts += sum(len(_contacts(pipeline.process(glimpse.frame))) for glimpse in glimpses)
    print(f"Simulated: {minutes} minutes of empty, rough sea at 320x256 and 5 fps raise {contacts} contacts")


def crossing_delay_s(seed: int) -> float:
    """From a boat's first pixel to its contact, among 50 moored boats and with 10 contacts a minute."""
    rng, script, fps = np.random.default_rng(seed), Script(), 9
    moored = [Box(20 + n % 10 * 60, 200 + n // 10 * 20, int(rng.integers(14, 40)), 8) for n in range(50)]
    start_s, speed, length = rng.uniform(1, 8), rng.uniform(15, 150) * rng.choice((-1, 1)), int(rng.integers(60, 160))
    counts, whole = np.zeros((512, 640), np.uint8), Box(0, 0, 640, 512)
    pipeline = Pipeline(detector=script, alerts={"contacts_per_minute": 10}, contacts_only=True)
    for index in range(round((start_s + 4) * fps)):
        time_s = index / fps
        x = round((-length if speed > 0 else whole.w) + speed * (time_s - start_s))
        seen = Box(max(0, x), 400, min(whole.w, x + length) - max(0, x), length // 4)
        boats = [box._replace(x=box.x + int(rng.integers(2))) for box in moored] + [seen] * (seen.w > 0)
        script.targets = [solid(box, 0.95) for box in boats]
        alerts = pipeline.process(Frame(counts, time_s, index)).alerts
        if any(alert.kind == "contact" and alert.box == seen for alert in alerts):
            return time_s - start_s
    return np.inf


def crowd(trials: int) -> None:
    delays_s = np.array([crossing_delay_s(seed) for seed in range(_FIRST_SEED, _FIRST_SEED + trials)])
    print("Simulated detections: a boat crosses ahead of 50 moored ones, with 10 contacts a minute")
    print(f"  announced within 1.5 s {(delays_s <= 1.5).sum()} times of {trials}; at worst {delays_s.max():.2f} s")


def horizons(data: Path, model: Path | None) -> None:
    errors_px = []
    with Pipeline(model=model, threads=1) as pipeline:
        for row in _rows(data / "infml-sea" / "horizon.csv")[-26:]:
            horizon = pipeline.process(replace(read_image(data / "infml-sea" / row.pop("file")), still=True)).horizon
            labels = [(int(key.removeprefix("y_at_x")) + 0.5, float(y)) for key, y in row.items()]
            errors_px.append(max(abs(horizon.row(x) - y) for x, y in labels) if horizon else np.inf)
    near = sum(error <= 4 for error in errors_px)
    print(f"Real: in {near} of the last {len(errors_px)} InfML-HDD frames, all of the horizon is within 4 px")
    print(f"  of the label; the median of its largest error is {np.median(errors_px):.1f} px")


def ranges(model: Path | None, passages: int) -> None:
    n: Counter[str] = Counter()
    for seed in range(_FIRST_SEED, _FIRST_SEED + passages):
        mounting = {"horizontal_fov_deg": _ROLLING.fov_deg, "height_m": HEIGHT_M}
        with Pipeline(model=model, threads=1, mounting=mounting) as pipeline:
            for glimpse in voyage(seed, _ROLLING, 5, 6, boats=4):
                result = pipeline.process(glimpse.frame)
                n.update(frames=1, horizons=bool(result.horizon))
                for boat, target in product(glimpse.truth, result.targets):
                    if target.box.iou(boat.box) >= 0.3:
                        n["tracked"] += 1
                        seen, true_m = result.view.sight(target.track), glimpse.ranges_m[boat.track]
                        if seen and seen.range_m and seen.range_error_m:
                            miss_m = abs(seen.range_m - true_m)
                            n.update(ranged=1, close=miss_m <= 0.15 * true_m, held=miss_m <= seen.range_error_m)
    print(f"Simulated: boats 150 to 800 m away in {passages} weathers, from 6 m up with a 24° lens and ±10° of roll")
    print(f"  a horizon in {n['horizons']} of {n['frames']} frames; a range for {n['ranged']} of {n['tracked']} boats")
    print(f"  {n['close'] / n['ranged']:.1%} are within 15 %, and {n['held'] / n['ranged']:.1%} within their error")


def speed() -> None:
    script = Script()
    pipeline = Pipeline(detector=script, mounting={"horizontal_fov_deg": 24, "height_m": HEIGHT_M, "yaw_deg": 0})
    stages_ms = []
    for glimpse in list(voyage(_FIRST_SEED, _ROLLING, 30, 3, boats=5)):
        script.targets = glimpse.truth
        stage_ms = pipeline.process(replace(glimpse.frame, radiometry=None)).stage_ms
        stages_ms.append([stage_ms[stage] for stage in ("motion", "track", "alert")])
    motion_ms, track_ms, alert_ms = np.median(stages_ms, axis=0)
    print(f"At 640x512 with five ships: motion and horizon {motion_ms:.2f} ms, tracking {track_ms:.2f} ms,", end=" ")
    print(f"ranges and alerts {alert_ms:.2f} ms")
    with suppress(ImportError):
        deeplab_ms = best_ms(bare_deeplab(glimpse.frame.counts, 1), 5, time.process_time)
        print(
            f"  a bare DeepLabV3+ takes {deeplab_ms:.0f} ms on one thread: {deeplab_ms / motion_ms:.0f} times the first"
        )


def _contacts(result: Result) -> list[int | None]:
    return [alert.track for alert in result.alerts if alert.kind == "contact" and alert.state == "raised"]


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def run(model: Path | None = None, data: Path | None = None, parts: tuple[str, ...] = (), shorten: int = 1) -> None:
    works: dict[str, Callable[[], object]] = {
        "identities": lambda: identities(max(1, 6 // shorten)),
        "aircraft": lambda: aircraft(data, model, shorten) if data else print("The aircraft need --data."),
        "sea": lambda: empty_sea(model, max(1, 60 // shorten)),
        "crowd": lambda: crowd(max(1, 100 // shorten)),
        "horizon": lambda: horizons(data, model) if data else print("The horizon needs --data."),
        "ranges": lambda: ranges(model, max(1, 30 // shorten)),
        "speed": speed,
    }
    for part in parts or _PARTS:
        works[part]()


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS))
@click.option("--model", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Not the bundled model.")
@click.option("--data", type=click.Path(exists=True, file_okay=False, path_type=Path), help="The public recordings.")
@click.option("--shorten", type=click.IntRange(1), default=1, help="Divide each sample by this.")
def _main(parts: tuple[str, ...], model: Path | None, data: Path | None, shorten: int) -> None:
    run(model, data, parts, shorten)


if __name__ == "__main__":
    _main()
