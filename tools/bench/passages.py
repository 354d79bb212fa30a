"""Passing vessels through the whole pipeline, with the network's own masks: false alerts, and how soon a zone is sent.

The full run is `python -m thermwatch.tools.bench.passages --vessels 300 --zones 100`.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import click
import numpy as np
from tqdm import tqdm

from ...datasets.hull_scoring import ZONE_K, ZONE_SECTIONS
from ...datasets.simulator.passage import HullZone, Passage
from ...runtime.alerts import KINDS, Alert
from ...runtime.links.protocols import sentences
from ...runtime.pipeline import Pipeline

SIZE_WH, FPS, SECONDS = (384, 288), 5.0, 10.0
_ZONE_FROM_S, _ZONE_SECONDS = 3.0, 4.0
_FIRST_SEED = 2000  # lower ones were looked at while the checks were designed
_DEADLINE_S = 2.0
_BYTES_PER_S = 480  # 4800 baud


@dataclass(frozen=True)
class Watched:
    alerts: list[Alert]  # about temperature, as raised
    judged: float  # the share of frames in which a hull was


def watch(passage: Passage, model: Path | None) -> Watched:
    with Pipeline(threads=1, model=model) as pipeline:
        results = [pipeline.process(scene.frame) for scene in passage.scenes(FPS)]
    raised = [alert for result in results for alert in result.alerts if alert.state == "raised"]
    judged = np.mean([any(target.hull != "not_judged" for target in result.targets) for result in results])
    return Watched([alert for alert in raised if KINDS[alert.kind].subject == "temperature"], float(judged))


def zone_outcome(seed: int, model: Path | None, from_s: float) -> tuple[str, float]:
    """What became of a zone that appears at once, and the seconds until its alert's last byte on an idle line."""
    length = ZONE_SECTIONS / 100
    centre = np.random.default_rng(seed).uniform(length / 2, 1 - length / 2)
    zone = HullZone(ZONE_K * (-1) ** seed, centre, length, from_s)
    passage = Passage(seed, SIZE_WH, from_s + _ZONE_SECONDS, zone, harsh=True)
    watched = watch(passage, model)
    if len(watched.alerts) != 1:
        return ("several alerts" if watched.alerts else "missed" if watched.judged > 0.5 else "not judged"), math.inf
    (alert,) = watched.alerts
    left, right = sorted(passage.column(alert.time_s, centre + side * length / 2) for side in (-1, 1))
    there = alert.box and alert.box.x < right and alert.box.x + alert.box.w > left
    if not there or alert.time_s < zone.start_s or alert.kind != ("hot_zone" if zone.delta_k > 0 else "cold_zone"):
        return "wrong alert", math.inf
    delay_s = alert.time_s - zone.start_s + sum(len(line) + 2 for line in sentences(alert)) / _BYTES_PER_S
    return ("once, in time" if delay_s <= _DEADLINE_S else "once, late"), delay_s


def _seeds(first: int, count: int, name: str) -> Iterator[int]:
    return iter(tqdm(range(first, first + count), name, leave=False, disable=None))


def run(vessels: int = 15, zones: int = 10, first_seed: int = _FIRST_SEED, model: Path | None = None) -> None:
    print(f"Simulated passages at {SIZE_WH[0]}x{SIZE_WH[1]} and {FPS:g} fps, with default settings")
    normal = {s: watch(Passage(s, SIZE_WH, SECONDS, harsh=True), model) for s in _seeds(first_seed, vessels, "Normal")}
    if normal:
        false = [f"seed {seed}: {alert.text}" for seed, watched in normal.items() for alert in watched.alerts]
        judged = np.mean([watched.judged for watched in normal.values()])
        heading = f"{vessels} normal vessels, {SECONDS:g} s each, judged in {judged:.1%} of frames"
        print(f"{heading}: {len(false)} temperature alerts", *false, sep="\n  ")
    for title, from_s in {"That appear in view": _ZONE_FROM_S, "There from first sight": 0.0}.items() if zones else ():
        outcomes = [zone_outcome(seed, model, from_s) for seed in _seeds(first_seed, zones, "Zones")]
        print(f"Zones of {ZONE_K:g} K over {ZONE_SECTIONS} %. {title}:")
        for name, some in (("hot", outcomes[first_seed % 2 :: 2]), ("cold", outcomes[1 - first_seed % 2 :: 2])):
            if some:
                counts = "; ".join(f"{n} {what}" for what, n in Counter(what for what, _ in some).most_common())
                print(f"  {name}: {counts}. Median {median(delay_s for _, delay_s in some):.2f} s to the wire")


@click.command()
@click.option("--vessels", type=click.IntRange(0), default=300, help="Normal vessels.")
@click.option("--zones", type=click.IntRange(0), default=100, help="Vessels with a zone, hot and cold by turns.")
@click.option("--first-seed", type=click.IntRange(0), default=_FIRST_SEED)
@click.option("--model", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Not the bundled model.")
def _main(vessels: int, zones: int, first_seed: int, model: Path | None) -> None:
    run(vessels, zones, first_seed, model)


if __name__ == "__main__":
    _main()
