"""The main job beside a bare DeepLabV3+ (MobileNetV2) in ONNX Runtime, and beside two whole tools, at 640×512."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np

from ...engines.model_info import BUNDLED_MODEL
from ...runtime.preparation import prepare
from ._peers import Peer, bare, bare_deeplab, deeplab_with_slic_vote, ultralytics_nano
from ._runs import time_command, write_stack
from ._scenes import best_ms

_FRAMES, _ROUNDS = 150, 3
_BARE, _OURS, _RUN = "DeepLabV3+, bare", "Our network, bare", "thermwatch run, reading to alerts"
_PEERS = {
    _BARE: bare_deeplab,
    "DeepLabV3+ with a fast-slic vote": deeplab_with_slic_vote,
    "Ultralytics YOLO26n-seg, predict()": ultralytics_nano,
}


def run(model: Path | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        stack = write_stack(Path(scratch), _FRAMES)
        for threads in sorted({1, min(os.cpu_count() or 1, 4)}):
            _compare(stack, model or BUNDLED_MODEL, threads)


def _compare(stack: Path, model: Path, threads: int) -> None:
    """All take turns. A peer's time is that of its best frame; the run's is the mean over its best round."""
    counts = np.array(np.load(stack, mmap_mode="r")[0])
    works: dict[str, Peer] = {_OURS: bare(model.read_bytes(), prepare(counts)[None, None], threads)}
    for name, make in _PEERS.items():
        try:
            works[name] = make(counts, threads)
        except ImportError as error:
            print(f"Left out for want of {error.name}: {name}. `make bench` installs the peers.")
    rounds, runs = [], []
    for _ in range(_ROUNDS):
        rounds.append([best_ms(work, 5, time.perf_counter) for work in works.values()])
        runs.append(time_command(stack, model, "--no-overlay", "--backend=cpu", f"--threads={threads}"))
    best = max(runs, key=lambda timed: timed.fps)
    times_ms = dict(zip(works, np.min(rounds, axis=0), strict=True)) | {_RUN: 1000 / best.fps}
    print(f"{f'{threads} thread(s)':36}{'ms':>7}{'times the run':>15}")
    for name, ms in times_ms.items():
        print(f"{name:36}{ms:7.1f}{ms / times_ms[_RUN]:15.2f}")
    if _BARE in times_ms:
        rest_ms = sum(ms for stage, ms in best.stage_ms.items() if stage != "network")
        print(f"Our network takes 1/{times_ms[_BARE] / times_ms[_OURS]:.1f} of the time of DeepLabV3+,", end=" ")
        print(f"and all other stages {rest_ms:.1f} ms, or 1/{times_ms[_BARE] / rest_ms:.0f}\n")
