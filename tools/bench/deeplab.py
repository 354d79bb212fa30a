"""The main job beside a bare DeepLabV3+ (MobileNetV2) in ONNX Runtime, and beside whole tools, at 640×512."""

import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...engines.model_info import BUNDLED_MODEL
from ...runtime import Pipeline, open_source
from ...runtime.preparation import prepare
from . import scaling
from ._peers import Peer, bare, bare_deeplab, deeplab_with_slic_vote, ultralytics_nano, ultralytics_nano_int8
from ._runs import FPS, KELVIN_PER_COUNT, time_command, write_stack
from ._scenes import best_ms

_FRAMES, _ROUNDS = 150, 3
_BARE, _OURS, _RUN = "DeepLabV3+, bare", "Our network in FP32, bare", "thermwatch run, with the overlay"
_PEERS = {
    _BARE: bare_deeplab,
    "DeepLabV3+ with a fast-slic vote": deeplab_with_slic_vote,
    "YOLO26n-seg, predict()": ultralytics_nano,
    "YOLO26n-seg in INT8, bare": ultralytics_nano_int8,
}


def run(model: Path | None = None) -> None:
    cores = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch:
        stack = write_stack(Path(scratch), _FRAMES)
        try:
            for count in sorted({1, min(len(cores), 4)}):
                os.sched_setaffinity(0, cores[:count])  # threads and processes that start from now on inherit it
                _compare(stack, model, count)
        finally:
            os.sched_setaffinity(0, cores)


def _compare(stack: Path, model: Path | None, cores: int) -> None:
    """All take turns. A peer's time is that of its best frame; the run's is the mean over its best round."""
    counts = np.array(np.load(stack, mmap_mode="r")[0])
    works: dict[str, Peer] = {_OURS: bare((model or BUNDLED_MODEL).read_bytes(), prepare(counts)[None, None], cores)}
    for name, make in _PEERS.items():
        try:
            works[name] = make(counts, cores)
        except ImportError as error:
            print(f"Left out for want of {error.name}: {name}. `make bench` installs the peers.")
    rounds, runs = [], []
    for _ in range(_ROUNDS):
        rounds.append([best_ms(work, 5, time.perf_counter) for work in works.values()])
        runs.append(time_command(stack, model, "--backend=cpu", f"--threads={cores}").fps)
    times_ms = dict(zip(works, np.min(rounds, axis=0), strict=True)) | {_RUN: 1000 / max(runs)}
    print(f"\n{f'Held to {cores} core(s)':36}{'ms':>7}{'times the run':>15}")
    for name, ms in times_ms.items():
        print(f"{name:36}{ms:7.1f}{ms / times_ms[_RUN]:15.2f}")
    if cores == 1 and _BARE in times_ms:
        stage_ms = {"read": _read_ms(stack)} | _beside_a_gpu(model)
        print(f"With a GPU and five ships, {sum(stage_ms.values()):.1f} ms stay on the CPU,", end=" ")
        print(f"or 1/{times_ms[_BARE] / sum(stage_ms.values()):.0f} of DeepLabV3+:")
        print(", ".join(f"{stage} {ms:.2f}" for stage, ms in stage_ms.items()))


def _read_ms(stack: Path) -> float:
    with open_source(stack, fps=FPS, kelvin_per_count=KELVIN_PER_COUNT) as frames:
        return 1000 * float(np.diff([time.perf_counter() for _ in frames]).mean())


def _beside_a_gpu(model: Path | None) -> dict[str, float]:
    """The mean time of each stage but the two that a GPU takes over."""
    frame = scaling.fleet((640, 512), 5, 56).frame
    with Pipeline(model=model, backend="cpu", threads=1) as pipeline:
        frames = (replace(frame, time_s=index / (3 * FPS), index=index) for index in range(_FRAMES))
        timed = [pipeline.process(one).stage_ms for one in frames][_FRAMES // 5 :]
    stages = [stage for stage in timed[0] if stage not in ("network", "refine")]
    return {stage: float(np.mean([ms[stage] for ms in timed])) for stage in stages}
