"""The CUDA kernels' speed, beside cuda-slic."""

import importlib
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from ...engines.cuda import Staged, driver, find_gpu, primary_context, resident
from ...runtime.refinement.cuda import CudaRefiner, CudaSuperpixels
from ..timing import CAMERA_FPS, paced_ms
from ._scenes import Cases, best_ms

_COUNT = 1600
_wall_ms = partial(best_ms, clock_s=time.perf_counter)


def run(model: Path | None = None, scenes: int = 8, frames: int = 200) -> None:
    if find_gpu() is None:
        print("Not measured: there is no GPU.")
        return
    cases = list(Cases(model).simulated(scenes))
    size_hw, classes = cases[0].image.shape, len(cases[0].probabilities)
    with primary_context() as gpu, ExitStack() as owner:
        stream = driver().Stream()
        image = Staged(size_hw, np.float32, gpu, owner)
        scores = resident(cases[0].probabilities, owner)
        labels, fault = Staged(size_hw, np.int32, gpu, owner), Staged((1,), np.int32, gpu, owner)
        mask, confidence = (Staged(size_hw, np.uint8, gpu, owner) for _ in range(2))
        essg = owner.enter_context(CudaSuperpixels(size_hw, classes))
        refiner = owner.enter_context(CudaRefiner(size_hw, classes, logits=False))
        inputs = image.pointer, scores
        launches = {
            "ESSG": partial(essg.enqueue, *inputs, labels.pointer, stream),
            "refine": partial(refiner.enqueue, *inputs, mask.pointer, confidence.pointer, fault.pointer, stream),
        }

        def back_to_back(name: str, count: int = frames) -> None:
            for _ in range(count):
                launches[name]()
            stream.synchronize()

        def host_to_host(number: int) -> None:
            image.upload(cases[number].image, stream)
            driver().memcpy_htod(scores, cases[number].probabilities)
            launches["ESSG"]()
            labels.download(stream)
            stream.synchronize()

        times_ms = [
            [
                _wall_ms(partial(host_to_host, number), 3),
                *(_wall_ms(partial(back_to_back, name), 2) / frames for name in launches),
            ]
            for number in range(scenes)
        ]
        with_copies_ms, essg_ms, refine_ms = np.median(times_ms, axis=0)
        print(f"{gpu}, 640x512, K {_COUNT}, median of {scenes} scenes")
        print(f"ESSG {essg_ms:.3f} ms and refine {refine_ms:.3f} ms on the device, launches included")
        paced = paced_ms(partial(back_to_back, "refine", 1), frames)
        print(f"refine {paced:.3f} ms at {CAMERA_FPS} frames a second, with the wait for its result")
        print(f"ESSG {with_copies_ms:.3f} ms from host memory to host memory")
        launches.clear()
        stream = None  # freed while its context is current
    try:
        slic = importlib.import_module("cuda_slic").slic
    except ImportError:
        print("Not installed, so left out: cuda-slic.")
        return
    # Its connectivity pass runs on the CPU, so it is spared that.
    works = [partial(slic, case.image, _COUNT, 0.1, enforce_connectivity=False) for case in cases]
    peer_ms = np.median([_wall_ms(work, 3) for work in works])
    print(f"cuda-slic {peer_ms:.3f} ms from host memory to host memory: {peer_ms / with_copies_ms:.1f}x as long")
