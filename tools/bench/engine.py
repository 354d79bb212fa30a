"""On a GPU: from a frame in memory to its refined mask in memory, beside the bare engine."""

import time
from pathlib import Path

import numpy as np

from ...datasets.simulator.passage import Passage
from ...engines.builder import build_engine
from ...engines.cuda import find_gpu
from ...engines.gpu import GpuNetwork
from ...engines.manifest import Engine, is_engine
from ...engines.model_info import BUNDLED_MODEL
from ...runtime.preparation import prepare
from ...runtime.segmentation import open_segmenter
from ..timing import CAMERA_FPS, paced_ms

_WARM_UP_FRAMES = 20  # a Jetson raises its clocks under load


def run(model: Path | None = None, frames: int = 200) -> None:
    if find_gpu() is None:
        print("Not measured: there is no GPU.")
        return
    path, times_ms = model or BUNDLED_MODEL, []
    with open_segmenter(path, "tensorrt") as segmenter:
        size_wh = segmenter.info.size_wh or (640, 512)
        counts = Passage(11, size_wh).scene(5).frame.counts
        for _ in range(_WARM_UP_FRAMES + frames):
            started_s = time.perf_counter()
            stage_ms = segmenter.segment(prepare(counts)).stage_ms
            times_ms.append((1000 * (time.perf_counter() - started_s), stage_ms["refine"]))
        paced = paced_ms(lambda: segmenter.segment(prepare(counts)), frames)
    engine = Engine.load(path) if is_engine(path) else build_engine(path.read_bytes(), segmenter.info, size_wh).engine
    with GpuNetwork(engine) as network:
        bare_ms, gpu = network.latency_ms(), network.gpu
    whole_ms, refine_ms = np.median(times_ms[_WARM_UP_FRAMES:], axis=0)
    print(f"{gpu}, {size_wh[0]}x{size_wh[1]}, medians: bare engine {bare_ms:.2f} ms, refinement {refine_ms:.2f} ms")
    print(f"Frame in to refined mask out {whole_ms:.2f} ms: {whole_ms / bare_ms:.2f} x the bare engine")
    print(f"At {CAMERA_FPS} frames a second, {paced:.2f} ms")
