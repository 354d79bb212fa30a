"""A foreign network on the CPU or the GPU, with all its outputs brought to the host."""

from pathlib import Path

from msgspec import structs

from ...engines.builder import build_engine
from ...engines.gpu import GpuNetwork
from ...engines.gpu_thread import GpuThread, setting_up
from ...engines.manifest import Engine
from ...engines.model_info import ModelInfo
from ...engines.network import Network
from ..arrays import Floats


def whole_outputs(network: Network, image: Floats) -> list[Floats]:
    """As the ONNX graph gives them, even from an engine that left out its last enlargement."""
    first, *others = network.outputs(image)
    return [network.at_full_size(first[0])[None], *others]


class CpuBackend:
    name = "cpu"

    def __init__(self, graph: bytes, path: Path, threads: int | None) -> None:
        from ...engines.cpu import CpuNetwork  # running an engine must not load ONNX Runtime

        network = CpuNetwork(graph, path, threads)
        self.info, self.outputs = network.info, network.outputs

    def close(self) -> None:
        """ONNX Runtime frees its session with the object."""


class GpuBackend:
    name = "tensorrt"

    def __init__(self, model: Engine | bytes, info: ModelInfo) -> None:
        self._model, self.info = model, info
        self._networks: dict[tuple[int, ...], GpuNetwork] = {}  # of the latest size only
        self._thread = GpuThread()
        self.close = self._thread.close

    def outputs(self, image: Floats) -> list[Floats]:
        if image.shape not in self._networks:
            engine = self._model
            if not isinstance(engine, Engine):  # built on the caller's thread, so that Ctrl-C can end it
                size_wh = (image.shape[1], image.shape[0])
                engine = build_engine(engine, structs.replace(self.info, size_wh=size_wh), size_wh).engine
            self._thread.call(lambda: self._open(engine, image.shape))
        return self._thread.call(lambda: whole_outputs(self._networks[image.shape], image))

    def _open(self, engine: Engine, shape: tuple[int, ...]) -> None:
        owner = self._thread.owner
        with setting_up:
            owner.close()
            self._networks[shape] = owner.enter_context(GpuNetwork(engine))
        owner.callback(self._networks.clear)


Backend = CpuBackend | GpuBackend
