"""From a prepared image to a class mask, on the GPU or the CPU."""

from pathlib import Path

from ...engines.model_info import BUNDLED_MODEL
from .segmenter import NonFiniteOutputError, Segmentation, Segmenter

__all__ = ["NonFiniteOutputError", "Segmentation", "Segmenter", "open_segmenter"]


def open_segmenter(
    model: Path | None = None, backend: str = "auto", threads: int | None = None, refine: bool = True
) -> Segmenter:
    """Open an ONNX file or an engine; None is the bundled model."""
    from .cpu import CpuSegmenter

    return CpuSegmenter(model or BUNDLED_MODEL, threads, refine)
