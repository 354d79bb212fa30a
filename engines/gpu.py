"""Running an engine on the GPU."""

import math
from contextlib import ExitStack
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cuda import Staged, allocate, driver, primary_context
from .cuda_graph import CudaGraph
from .manifest import Engine
from .network import Network
from .tensorrt_api import Execution

_WARM_UP_RUNS = 20  # a Jetson raises its clocks under load
_TIMED_RUNS = 50


class GpuNetwork(Network):
    """An engine with its stream and buffers, all made once. One thread opens, uses and closes it.

    `enqueue` leaves the outputs on the GPU, at `pointers`. Calling it, as one calls a CpuNetwork, brings them back.
    """

    def __init__(self, engine: Engine) -> None:
        manifest = engine.manifest
        self.info, self.coarse = manifest.info, manifest.coarse
        assert self.info.size_wh
        with ExitStack() as owner:
            self.gpu = owner.enter_context(primary_context())
            owner.callback(vars(self).clear)  # PyCUDA frees a stream with its object
            self.stream = driver().Stream()
            self._execution = Execution(engine.plan)
            owner.callback(self._execution.close)
            self.image = Staged(self.info.size_wh[::-1], np.float32, self.gpu, owner)
            self._execution.bind(manifest.input, self.image.pointer)
            self._names = manifest.output, *manifest.further_outputs
            self.shapes = [self._execution.shape(name) for name in self._names]
            self.pointers = [allocate(4 * math.prod(shape), owner) for shape in self.shapes]
            for index, pointer in enumerate(self.pointers):
                self.bind(index, pointer)
            self._owner = owner.pop_all()

    def bind(self, index: int, pointer: int) -> None:
        """Have an output written to this address."""
        self.pointers[index] = pointer
        self._execution.bind(self._names[index], pointer)

    def enqueue(self) -> None:
        """Run on what `image.host` holds."""
        self.image.send(self.stream)
        self._execution.enqueue(self.stream.handle)

    def outputs(self, image: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        self.image.host[...] = image
        self.enqueue()
        self.stream.synchronize()
        return [self.fetch(index) for index in range(len(self.shapes))]

    def fetch(self, index: int) -> NDArray[np.float32]:
        values = np.empty(self.shapes[index], np.float32)
        driver().memcpy_dtoh(values, self.pointers[index])
        return values

    def latency_ms(self) -> float:
        """The median time of the bare engine, replayed as in a run, on a frame that is already on the GPU."""
        self.outputs(np.random.default_rng(0).random(self.image.host.shape, np.float32))
        with ExitStack() as owner:
            graph = CudaGraph(self.stream, [lambda: self._execution.enqueue(self.stream.handle)], owner)
            graph.capture()
            times_ms = []
            for _ in range(_WARM_UP_RUNS + _TIMED_RUNS):
                graph.launch()
                self.stream.synchronize()
                times_ms += graph.stage_ms()
        return median(times_ms[_WARM_UP_RUNS:])

    def __enter__(self) -> "GpuNetwork":
        return self

    def __exit__(self, *exception: Any) -> None:
        self._owner.__exit__(*exception)
