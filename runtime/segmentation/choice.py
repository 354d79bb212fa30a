"""Choosing the back end. The CPU never quietly stands in for a GPU."""

import logging
from pathlib import Path

from ...common.errors import InputError, ThermwatchError
from ...engines.cuda import GpuUnavailableError, find_gpu, on_jetson, require_gpu
from ...engines.manifest import Engine, Toolchain, is_engine
from ...engines.model_info import BUNDLED_MODEL
from .segmenter import Segmenter

log = logging.getLogger(__name__)


def open_segmenter(
    model: Path | None = None, backend: str = "auto", threads: int | None = None, refine: bool = True
) -> Segmenter:
    """Open an ONNX file or an engine; None is the bundled model."""
    if backend not in ("auto", "tensorrt", "cpu"):
        raise InputError(f"There is no back end '{backend}'. Choose auto, tensorrt or cpu.")
    path = Path(model or BUNDLED_MODEL)
    engine = None
    if is_engine(path):
        if backend == "cpu":
            raise InputError(f"{path} is a TensorRT engine, which needs a GPU. Give the ONNX file to run on the CPU.")
        engine, backend = Engine.load(path), "tensorrt"

    if use_gpu(backend):
        from .gpu import GpuSegmenter

        return GpuSegmenter(engine or path, refine)
    from .cpu import CpuSegmenter

    return CpuSegmenter(path, threads, refine)


def use_gpu(backend: str) -> bool:
    if backend == "cpu":
        return False
    try:
        require_gpu()
        Toolchain.here()
    except GpuUnavailableError as error:
        remedy = "To run on the CPU instead, much more slowly, give an ONNX model and --backend cpu."
        if backend == "tensorrt":
            raise GpuUnavailableError(f"TensorRT cannot run here: {error}\n{remedy}") from error
        if on_jetson():
            raise ThermwatchError(f"This Jetson's GPU cannot be used: {error}\n{remedy}") from error
        if find_gpu():
            log.warning("Running on the CPU, although there is a GPU: %s", error)
        return False
    return True
