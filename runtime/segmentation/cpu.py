"""ONNX Runtime, then ESSG in Numba."""

from pathlib import Path
from time import perf_counter

from ...engines.cpu import CpuNetwork
from ..arrays import Floats
from ..refinement import refine_scores
from .segmenter import Segmentation, Segmenter, has_scene_map


class CpuSegmenter(Segmenter):
    backend = "cpu"

    def __init__(self, model: Path, threads: int | None, refine: bool) -> None:
        self._network = CpuNetwork(model.read_bytes(), model, threads, coarse=True)
        self._refine = refine
        self.info = self._network.info

    def _segment(self, image: Floats, padded: Floats) -> Segmentation:
        start = perf_counter()
        network = self._network
        outputs = network.outputs(padded)
        network.check_scores(outputs[0].shape, padded.shape)
        self._scores, inferred = outputs[0][0], perf_counter()
        rows, columns = (side // 2 + 1 if network.coarse else side for side in image.shape)
        logits, scores = self.info.output == "logits", self._scores[:, :rows, :columns]
        mask, confidence = refine_scores(image, scores, logits=logits, refine=self._refine, coarse=network.coarse)
        stage_ms = {"network": 1000 * (inferred - start), "refine": 1000 * (perf_counter() - inferred)}
        has_scene = has_scene_map([output.shape for output in outputs], padded.shape)
        return Segmentation(mask, confidence, stage_ms, outputs[1][0] if has_scene else None)

    def latest_scores(self) -> Floats:
        return self._network.at_full_size(self._scores)

    def close(self) -> None:
        """ONNX Runtime frees its session with the object."""
