"""Running the bundled model and the kernels, and holding the GPU's results against the CPU's."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from statistics import median

import numpy as np

from ...common.errors import ThermwatchError
from ...datasets.simulator import simulate_scene
from ...engines.cpu import CpuNetwork
from ...engines.cuda import GpuUnavailableError, Staged, driver, find_gpu, primary_context, resident
from ...engines.manifest import Toolchain
from ...engines.model_info import BUNDLED_MODEL
from ...runtime.arrays import Array, Floats, Labels
from ...runtime.preparation import prepare
from ...runtime.refinement import refine_scores
from ...runtime.refinement.cuda import CudaRefiner
from ...runtime.segmentation import open_segmenter
from ..timing import paced_ms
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
            Toolchain.here()
        except GpuUnavailableError as error:
            yield Finding("GPU engine", "absent", f"not tried: {error}")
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
        stage_ms = {stage: median(result.stage_ms[stage] for result in results) for stage in results[-1].stage_ms}
        return results[-1].mask, stage_ms | {"paced": paced_ms(lambda: segmenter.segment(image), _RUNS)}


def _refine_on_gpu(image: Floats, scores: Floats) -> tuple[Labels, dict[str, float]]:
    """On the CPU's scores, so that it needs no TensorRT."""
    with ExitStack() as owner:
        gpu, stream = owner.enter_context(primary_context()), driver().Stream()
        blank = np.zeros(image.shape, np.uint8)
        arrays: tuple[Array, ...] = (image, blank, blank, np.zeros(1, np.int32))
        picture, mask, confidence, fault = buffers = [Staged(array.shape, array.dtype, gpu, owner) for array in arrays]
        for buffer, array in zip(buffers, arrays, strict=True):
            buffer.upload(array, stream)
        refiner = owner.enter_context(CudaRefiner(_SIZE_WH[::-1], len(scores), logits=True))
        pointers = picture.pointer, resident(scores, owner), mask.pointer, confidence.pointer, fault.pointer

        def refine() -> None:
            refiner.enqueue(*pointers, stream)
            mask.download(stream)
            stream.synchronize()

        refine_ms = paced_ms(refine, _RUNS)
        stream = None  # freed while its context is current
        return mask.host.copy(), {"refine": refine_ms}
