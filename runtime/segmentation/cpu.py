"""ONNX Runtime, then ESSG in Numba."""

from pathlib import Path
from time import perf_counter

from ...engines.cpu import CpuNetwork
from ..arrays import Floats
from ..refinement import refine_scores
from .segmenter import Segmentation, Segmenter


class CpuSegmenter(Segmenter):
    backend = "cpu"

    def __init__(self, model: Path, threads: int | None, refine: bool) -> None:
        self._network = CpuNetwork(model.read_bytes(), model, threads)
        self._refine = refine
        self.info = self._network.info

    def _segment(self, image: Floats, padded: Floats) -> Segmentation:
        start = perf_counter()
        scores = self._scores = self._network(padded)
        inferred = perf_counter()
        height, width = image.shape
        mask, confidence = refine_scores(
            image, scores[:, :height, :width], logits=self.info.output == "logits", refine=self._refine
        )
        stage_ms = {"network": 1000 * (inferred - start), "refine": 1000 * (perf_counter() - inferred)}
        return Segmentation(mask, confidence, stage_ms)

    def latest_scores(self) -> Floats:
        return self._scores

    def close(self) -> None:
        """ONNX Runtime frees its session with the object."""
