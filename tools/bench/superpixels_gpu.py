"""The CUDA kernels' speed, beside cuda-slic."""

import importlib
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...engines.cpu import CpuNetwork
from ...engines.cuda import Gpu, Staged, driver, find_gpu, primary_context, resident
from ...engines.cuda_graph import CudaGraph
from ...engines.model_info import BUNDLED_MODEL
from ...runtime.refinement.cuda import CudaRefiner, CudaSuperpixels
from ..timing import CAMERA_FPS, paced_ms
from ._scenes import Case, Cases, best_ms

_COUNT = 1600
_wall_ms = partial(best_ms, clock_s=time.perf_counter)


def run(model: Path | None = None, scenes: int = 24, frames: int = 100) -> None:
    if find_gpu() is None:
        print("Not measured: there is no GPU.")
        return
    path = model or BUNDLED_MODEL
    cases, network = list(Cases(model).simulated(scenes)), CpuNetwork(path.read_bytes(), path, threads=1, coarse=True)
    with primary_context() as gpu:
        rows = [_times_ms(case, network, gpu, frames) for case in cases]
    print(f"{f'{gpu}, 640x512, ms over {scenes} scenes':64}{'least':>7}{'median':>7}{'most':>7}")
    medians = {}
    for name in rows[0]:
        least, medians[name], most = np.percentile([row[name] for row in rows], (0, 50, 100))
        print(f"{name:64}{least:7.3f}{medians[name]:7.3f}{most:7.3f}")
    try:
        slic = importlib.import_module("cuda_slic").slic
    except ImportError:
        print("Not installed, so left out: cuda-slic.")
        return
    # Its connectivity pass runs on the CPU, so it is spared that.
    works = [partial(slic, case.image, _COUNT, 0.1, enforce_connectivity=False) for case in cases]
    peer_ms = np.median([_wall_ms(work, 3) for work in works])
    print(f"cuda-slic {peer_ms:.3f} ms with its copies: {peer_ms / medians['ESSG with its copies']:.1f}x as long")


def _times_ms(case: Case, network: CpuNetwork, gpu: Gpu, frames: int) -> dict[str, float]:
    """Each sequence is replayed as a graph, and refinement starts from the scores that an engine would leave."""
    size_hw, classes = case.image.shape, len(case.probabilities)
    with ExitStack() as owner:
        stream = driver().Stream()
        image, labels = Staged(size_hw, np.float32, gpu, owner), Staged(size_hw, np.int32, gpu, owner)
        results = [*(Staged(size_hw, np.uint8, gpu, owner) for _ in range(2)), Staged((1,), np.int32, gpu, owner)]
        probabilities, scores = resident(case.probabilities, owner), resident(network.outputs(case.image)[0], owner)
        essg = owner.enter_context(CudaSuperpixels(size_hw, classes))
        logits = network.info.output == "logits"
        refiner = owner.enter_context(CudaRefiner(size_hw, classes, logits=logits, coarse=network.coarse))

        def replayed(kernels: Callable[[], None], outputs: list[Staged]) -> tuple[Callable[[], None], float]:
            def download() -> None:
                for output in outputs:
                    output.download(stream)

            graph = CudaGraph(stream, [partial(image.send, stream), kernels, download], owner)
            graph.capture()
            work = partial(_frame, graph, image, case, stream)
            on_device_ms = []
            for _ in range(frames):
                work()
                on_device_ms.append(graph.stage_ms()[1])
            return work, float(np.median(on_device_ms))

        mask, confidence, fault = (result.pointer for result in results)
        refine, refine_ms = replayed(
            partial(refiner.enqueue, image.pointer, scores, mask, confidence, fault, stream), results
        )
        whole, essg_ms = replayed(partial(essg.enqueue, image.pointer, probabilities, labels.pointer, stream), [labels])
        return {
            "Refinement's kernels": refine_ms,
            "Refinement with its copies": _wall_ms(refine, frames),
            f"Refinement with its copies, at {CAMERA_FPS} frames a second": paced_ms(refine, -(-frames // 20)),
            f"ESSG's kernels, for {_COUNT} superpixels": essg_ms,
            "ESSG with its copies": _wall_ms(whole, frames),
        }


def _frame(graph: CudaGraph, image: Staged, case: Case, stream: Any) -> None:
    image.host[...] = case.image
    graph.launch()
    stream.synchronize()
