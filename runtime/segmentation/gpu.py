"""TensorRT, then ESSG in CUDA: one stream, one synchronisation a frame, and only the mask and confidence come back."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ...common.errors import ThermwatchError
from ...engines.builder import build_engine
from ...engines.cuda import Staged
from ...engines.gpu import GpuNetwork
from ...engines.gpu_thread import GpuThread
from ...engines.graphs import read_info
from ...engines.manifest import Engine
from ..arrays import Floats
from ..refinement import NOT_FINITE
from ..refinement.cuda import CudaRefiner
from .segmenter import Segmentation, Segmenter


class _Chain:
    """Everything on the GPU for frames of one size."""

    def __init__(self, engine: Engine, size_hw: tuple[int, int], refine: bool, owner: ExitStack) -> None:
        self.network = network = owner.enter_context(GpuNetwork(engine))
        self._mask, self._confidence = (Staged(size_hw, np.uint8, network.gpu, owner) for _ in range(2))
        self._fault = Staged((1,), np.int32, network.gpu, owner)
        padded_height, padded_width = network.image.host.shape
        self._refiner = owner.enter_context(
            CudaRefiner(
                size_hw,
                len(network.info.classes),
                logits=network.info.output == "logits",
                refine=refine,
                padded_hw=(padded_height, padded_width),
            )
        )

    def run(self, padded: Floats) -> Segmentation:
        network, results = self.network, (self._mask, self._confidence, self._fault)
        self._fault.upload(np.zeros(1, np.int32), network.stream)
        network.enqueue(padded)
        mask, confidence, fault = (result.pointer for result in results)
        self._refiner.enqueue(network.image.pointer, network.scores_pointer, mask, confidence, fault, network.stream)
        for result in results:
            result.download(network.stream)
        network_ms, refine_ms = network.wait()
        if self._fault.host[0]:
            raise ThermwatchError(NOT_FINITE)
        stage_ms = {"network": network_ms, "refine": refine_ms}
        return Segmentation(self._mask.host.copy(), self._confidence.host.copy(), stage_ms)


class GpuSegmenter(Segmenter):
    backend = "tensorrt"

    def __init__(self, model: Engine | Path, refine: bool) -> None:
        if isinstance(model, Engine):
            self._model: Engine | bytes = model
            self.info = model.manifest.info
        else:
            self._model = model.read_bytes()
            self.info = read_info(self._model, model)
        self._refine = refine
        self._chains: dict[tuple[int, int], _Chain] = {}  # of the latest size only
        self._thread = GpuThread()

    def _segment(self, image: Floats, padded: Floats) -> Segmentation:
        height, width = image.shape
        if (height, width) not in self._chains:
            engine = self._model
            if not isinstance(engine, Engine):  # built on the caller's thread, so that Ctrl-C can end it
                engine = build_engine(engine, self.info, (width, height)).engine
            self._thread.call(lambda: self._open(engine, (height, width)))
        return self._thread.call(lambda: self._chains[height, width].run(padded))

    def latest_scores(self) -> Floats:
        (chain,) = self._chains.values()
        return self._thread.call(chain.network.fetch_scores)

    def _open(self, engine: Engine, size_hw: tuple[int, int]) -> None:
        owner = self._thread.owner
        owner.close()
        self._chains[size_hw] = _Chain(engine, size_hw, self._refine, owner)
        owner.callback(self._chains.clear)

    def close(self) -> None:
        self._thread.close()
