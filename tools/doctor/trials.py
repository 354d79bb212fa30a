"""Running the bundled model and the kernels, and holding the GPU's results against the CPU's."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from statistics import median
from time import perf_counter

import numpy as np

from ...datasets.simulator import simulate_scene
from ...engines.cpu import CpuNetwork
from ...engines.cuda import GpuUnavailableError, Staged, driver, find_gpu, primary_context
from ...engines.errors import ThermwatchError
from ...engines.model_info import BUNDLED_MODEL
from ...engines.tensorrt_api import library
from ...runtime.arrays import Array, Floats, Labels
from ...runtime.preparation import prepare
from ...runtime.refinement import refine_scores
from ...runtime.refinement.cuda import CudaRefiner
from ...runtime.segmentation import open_segmenter
from . import Finding

_SIZE_WH = (320, 256)
_SEEDS = range(20)
_TARGET_PIXELS = 1000
_RUNS = 20
_LEAST_AGREEMENT = 0.98  # TensorRT computes FP32 convolutions in TF32, so outlines move a little


def trials() -> Iterator[Finding]:
    network = CpuNetwork(BUNDLED_MODEL.read_bytes(), BUNDLED_MODEL)
    for seed in _SEEDS:
        image = prepare(simulate_scene(seed, _SIZE_WH).frame.counts)
        scores = network(image)
        expected, _ = refine_scores(image, scores, logits=True, refine=True)
        if np.count_nonzero(expected) >= _TARGET_PIXELS:
            break
    else:
        yield Finding(
            "CPU back end", "failed", "The bundled model sees no ship in a simulated sea. Reinstall thermwatch."
        )
        return
    yield _timed("CPU back end", _segment(image, "cpu")[1])
    if find_gpu():
        yield _compare("GPU kernels", expected, lambda: _refine_on_gpu(image, scores))
        try:
            library()
        except GpuUnavailableError:
            yield Finding("GPU engine", "absent", "not tried, for lack of TensorRT")
        else:
            yield _compare("GPU engine", expected, lambda: _segment(image, "tensorrt"))


def _compare(subject: str, expected: Labels, attempt: Callable[[], tuple[Labels, dict[str, float]]]) -> Finding:
    try:
        mask, stage_ms = attempt()
    except ThermwatchError as error:
        return Finding(subject, "failed", str(error).removesuffix(" Run thermwatch doctor."))
    agreement = float((mask == expected)[(mask | expected) > 0].mean())
    timed = _timed(subject, stage_ms)
    return Finding(
        subject,
        "ok" if agreement >= _LEAST_AGREEMENT else "failed",
        f"{timed.detail}; {agreement:.1%} of target pixels match the CPU's",
        timed.figures | {"agreement": agreement},
    )


def _timed(subject: str, stage_ms: dict[str, float]) -> Finding:
    times = ", ".join(f"{stage} {ms:.2f} ms" for stage, ms in stage_ms.items())
    figures = {f"{stage}_ms": ms for stage, ms in stage_ms.items()}
    return Finding(subject, "ok", f"{times} at {_SIZE_WH[0]}x{_SIZE_WH[1]}", figures)


def _segment(image: Floats, backend: str) -> tuple[Labels, dict[str, float]]:
    with open_segmenter(None, backend) as segmenter:
        results = [segmenter.segment(image) for _ in range(_RUNS)]
    stages = results[-1].stage_ms
    return results[-1].mask, {stage: median(result.stage_ms[stage] for result in results) for stage in stages}


def _refine_on_gpu(image: Floats, scores: Floats) -> tuple[Labels, dict[str, float]]:
    """On the CPU's scores, so that it needs no TensorRT."""
    with ExitStack() as owner:
        gpu, stream = owner.enter_context(primary_context()), driver().Stream()
        blank = np.zeros(image.shape, np.uint8)
        arrays: tuple[Array, ...] = (image, scores, blank, blank, np.zeros(1, np.int32))
        buffers = [Staged(array.shape, array.dtype, gpu, owner) for array in arrays]
        for buffer, array in zip(buffers, arrays, strict=True):
            buffer.upload(array, stream)
        refiner = owner.enter_context(CudaRefiner(_SIZE_WH[::-1], len(scores), logits=True))
        image_at, scores_at, mask_at, confidence_at, fault_at = (buffer.pointer for buffer in buffers)
        times_ms = []
        for _ in range(_RUNS):
            start = perf_counter()
            refiner.enqueue(image_at, scores_at, mask_at, confidence_at, fault_at, stream)
            buffers[2].download(stream)
            stream.synchronize()
            times_ms.append(1000 * (perf_counter() - start))
        del stream  # while its context lives
        return buffers[2].host.copy(), {"refine": median(times_ms)}
