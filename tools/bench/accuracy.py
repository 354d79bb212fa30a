"""The figures of the model card: simulated scenes, and real footage that was not trained on."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import numpy as np

from ...datasets import measuring
from ...datasets.evaluation import Evaluation
from ...datasets.measuring import Labelled
from ...datasets.sample import Sample
from ...datasets.simulator import simulate_scene
from ...datasets.simulator.shoreline import shoreline
from ...runtime import Pipeline
from ...runtime.arrays import Array
from ...runtime.frame import Frame
from ...runtime.targets import Target

_SCENES = range(5000, 5200)
_VESSELS, _ALARM = ("ship", "object"), "person_in_water"
_PASSAGES, _PASSAGE_S, _FPS = 120, 30, 2


def run(model: Path | None = None, data: Path | None = None) -> None:
    with Pipeline(model=str(model) if model else None) as pipeline:
        if data is None:
            print("Real footage: not measured. Give --data.")
        else:
            real_footage(pipeline, data)
        _polarity(pipeline)
        swimmers(pipeline)
    for video in (False, True):
        _simulated(model, video)
    false_alarms(model)


def real_footage(pipeline: Pipeline, data: Path) -> None:
    vessels = list(measuring.vessel_frames(data))
    _report(pipeline, "Vessels", vessels, _VESSELS)
    for factor in (2, 3, 4):
        _report(pipeline, f"Vessels enlarged {factor} times", (one.enlarged(factor) for one in vessels), _VESSELS)
    _report(pipeline, "Towns, bridges and clouds", measuring.clutter_frames(data, every=3), ())
    _report(pipeline, "Empty sea", measuring.empty_sea_frames(data), ())
    _report(pipeline, "People on land", measuring.people_frames(data), ("person",))
    _report(pipeline, "Aircraft", measuring.aircraft_frames(data, every=10), ("aircraft",))


def _targets(pipeline: Pipeline, counts: Array) -> list[Target]:
    return pipeline.process(Frame(counts, still=True)).targets


def _report(pipeline: Pipeline, title: str, frames: Iterable[Labelled], names: tuple[str, ...]) -> None:
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for frame in frames:
        targets = _targets(pipeline, frame.counts)
        found, false = frame.match(targets, names)
        tally = Counter(frames=1, labelled=len(frame.sure), alarms=any(one.alert == _ALARM for one in targets))
        tally.update([f"as {one.class_name}" for one in found] + [f"false {one.class_name}" for one in false])
        for group in ("all", frame.group):
            tallies[group].update(tally)
    for group, tally in list(tallies.items())[len(tallies) == 2 :]:
        shares = [f"{100 * tally[f'as {name}'] / tally['labelled']:.1f} % as {name}" for name in names]
        mistakes = {key: count / tally["frames"] for key, count in sorted(tally.items()) if key.startswith("false")}
        print(
            f"{title}, {group}, {tally['frames']} frames:",
            *([f"of {tally['labelled']},", " and ".join(shares) + ";"] if names else []),
            f"{sum(mistakes.values()):.3f} false a frame",
            f"({', '.join(f'{rate:.3f} {key}' for key, rate in mistakes.items()) or 'none'});",
            f"{_ALARM} in {tally['alarms']} frames",
        )


def swimmers(pipeline: Pipeline) -> None:
    tally: Counter[str] = Counter()
    for seed in range(400):
        (scene,) = shoreline(seed, [0.0], swimmer=True)
        targets = pipeline.process(scene.frame).targets
        for swimmer in (one for one in scene.objects if one.kind == "swimmer" and one.box.length >= 6):
            near = [target for target in targets if target.box.overlap(swimmer.box)]
            tally.update(all=1, seen=bool(near), alarm=any(target.alert == _ALARM for target in near))
    seen, alarm = (100 * tally[key] / tally["all"] for key in ("seen", "alarm"))
    print(
        f"Simulated swimmers of 6 px or more: of {tally['all']}, {alarm:.1f} % as {_ALARM}, {seen:.1f} % as any class"
    )


def false_alarms(model: Path | None, passages: int = _PASSAGES) -> None:
    alarms = things = 0
    for seed in range(1000, 1000 + passages):
        with Pipeline(model=str(model) if model else None) as pipeline:
            raised = set()
            for scene in shoreline(seed, [index / _FPS for index in range(_PASSAGE_S * _FPS)]):
                raised |= {alert.id for alert in pipeline.process(scene.frame).alerts if alert.kind == _ALARM}
            alarms, things = alarms + len(raised), things + len(scene.objects)
    minutes = passages * _PASSAGE_S // 60
    print(
        f"{minutes} minutes of simulated shoreline at {_FPS} fps, with {things} buoys and birds: {alarms} false alarms"
    )


def _simulated(model: Path | None, video: bool) -> None:
    with closing(Evaluation(model)) as evaluation:
        for seed in _SCENES:
            scene = simulate_scene(seed, video=video)
            evaluation.add(str(seed), Sample(scene.frame.counts, scene.labels))
    report = evaluation.report()
    bands = report["targets"]
    print(
        f"Simulated, {'8-bit video' if video else '16-bit'}, {report['frames']} scenes: IoU",
        ", ".join(f"{name} {100 * iou:.1f}" for name, iou in report["iou"].items() if iou is not None) + "; found",
        ", ".join(f"{count['found']}/{count['labelled']} {band}" for band, count in bands.items()) + ";",
        f"{sum(count['false'] for count in bands.values()) / report['frames']:.2f} false targets a frame",
    )


def _polarity(pipeline: Pipeline) -> None:
    pictures = [simulate_scene(seed, video=True).frame.counts for seed in _SCENES[:40]]
    same = 0
    for picture in pictures:
        white, black = ([(t.class_name, t.box) for t in _targets(pipeline, p)] for p in (picture, np.invert(picture)))
        same += white == black
    print(f"Black-hot and white-hot copies: the same classes and boxes in {same} of {len(pictures)} scenes")
