"""TensorRT, then ESSG in CUDA: one graph launch and one synchronisation a frame, and the scores stay on the GPU."""

import threading
from contextlib import ExitStack
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from ...common.errors import ThermwatchError
from ...engines.builder import build_engine
from ...engines.cuda import Staged
from ...engines.cuda_graph import CudaGraph
from ...engines.gpu import GpuNetwork
from ...engines.gpu_thread import GpuThread, setting_up
from ...engines.graphs import read_info
from ...engines.manifest import Engine, sha256
from ..arrays import Floats
from ..refinement import NOT_FINITE
from ..refinement.cuda import CudaRefiner
from .segmenter import Segmentation, Segmenter, has_scene_map


class _Chain(ExitStack):
    """Everything on the GPU for frames of one size."""

    def __init__(self, engine: Engine, size_hw: tuple[int, int], refine: bool) -> None:
        super().__init__()
        with setting_up, ExitStack() as owner:
            self.network = network = owner.enter_context(GpuNetwork(engine))
            padded_height, padded_width = padded_hw = network.image.host.shape
            network.check_scores(network.shapes[0], padded_hw)
            self._results = [Staged(size_hw, np.uint8, network.gpu, owner) for _ in range(2)]  # mask and confidence
            self._results.append(Staged((1,), np.int32, network.gpu, owner))  # the fault
            self._scene = None
            if has_scene_map(network.shapes, padded_hw):
                self._scene = Staged(network.shapes[1][1:], np.float32, network.gpu, owner)
                network.bind(1, self._scene.pointer)
            logits, classes = network.info.output == "logits", len(network.info.classes)
            padded_hw = padded_height, padded_width
            self._refiner = owner.enter_context(
                CudaRefiner(size_hw, classes, logits=logits, refine=refine, padded_hw=padded_hw, coarse=network.coarse)
            )
            self._graph = CudaGraph(network.stream, [network.enqueue, self._refine], owner)
            self._first = True
            self.push(owner.pop_all())

    def run(self, padded: Floats) -> Segmentation:
        mask, confidence, fault = (result.host for result in self._results)
        self.network.image.host[...], fault[0] = padded, 0
        self._graph.launch()
        self.network.stream.synchronize()
        stage_ms = dict(zip(("network", "refine"), self._graph.stage_ms(), strict=True))
        if self._first:
            with setting_up:
                self._first = False
                self._graph.capture()
        if fault[0]:
            raise ThermwatchError(NOT_FINITE)
        return Segmentation(mask.copy(), confidence.copy(), stage_ms, self._scene.host.copy() if self._scene else None)

    def _refine(self) -> None:
        network, (mask, confidence, fault) = self.network, self._results
        fault.send(network.stream)
        results = mask.pointer, confidence.pointer, fault.pointer
        self._refiner.enqueue(network.image.pointer, network.pointers[0], *results, network.stream)
        for result in filter(None, (*self._results, self._scene)):
            result.download(network.stream)


class _SharedModel:
    """One model's thread and engines, for all the cameras that use it. It keeps as many sizes as it has users."""

    def __init__(self) -> None:
        self.thread, self.users = GpuThread(), 0
        self.chains: dict[tuple[int, int], _Chain] = {}
        self.lock = threading.Lock()
        self.thread.owner.callback(_close_oldest, self.chains, 0)


def _close_oldest(chains: dict[tuple[int, int], _Chain], keep: int) -> None:
    while len(chains) > keep:
        chains.pop(next(iter(chains))).close()


_models: WeakValueDictionary[tuple[str, bool], _SharedModel] = WeakValueDictionary()


class GpuSegmenter(Segmenter):
    backend = "tensorrt"

    def __init__(self, model: Engine | Path, refine: bool) -> None:
        if isinstance(model, Engine):
            self._model: Engine | bytes = model
            self.info, digest = model.manifest.info, model.manifest.engine_sha256
        else:
            self._model = graph = model.read_bytes()
            self.info, digest = read_info(graph, model), sha256(graph)
        self._refine, self._closed = refine, False
        with setting_up:
            shared = _models.get((digest, refine))
            self._shared = _models[digest, refine] = shared if shared and shared.users else _SharedModel()
            self._shared.users += 1

    def _segment(self, image: Floats, padded: Floats) -> Segmentation:
        if self._closed:
            raise ValueError("The GPU back end is closed.")
        shared, size_hw = self._shared, (image.shape[0], image.shape[1])
        with shared.lock:
            if (chain := shared.chains.pop(size_hw, None)) is None:
                engine = self._model
                if not isinstance(engine, Engine):  # built on the caller's thread, so that Ctrl-C can end it
                    engine = build_engine(engine, self.info, size_hw[::-1]).engine
                shared.thread.call(lambda: _close_oldest(shared.chains, shared.users - 1))
                chain = shared.thread.call(lambda: _Chain(engine, size_hw, self._refine))
            self._chain = shared.chains[size_hw] = chain
            return shared.thread.call(lambda: chain.run(padded))

    def latest_scores(self) -> Floats:
        network = self._chain.network
        return network.at_full_size(self._shared.thread.call(lambda: network.fetch(0))[0])

    def close(self) -> None:
        with setting_up:
            self._shared.users -= not self._closed
            self._closed = True
        if not self._shared.users:
            self._shared.thread.close()
