"""Running an engine on the GPU."""

from contextlib import ExitStack
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cuda import Staged, allocate, driver, primary_context
from .manifest import Engine
from .tensorrt_api import Execution

_WARM_UP_RUNS = 20  # a Jetson raises its clocks under load
_TIMED_RUNS = 50


class GpuNetwork:
    """An engine with its stream and buffers, all made once. One thread opens, uses and closes it.

    `enqueue` leaves the scores on the GPU. Calling it, as one calls a CpuNetwork, brings them back.
    """

    def __init__(self, engine: Engine) -> None:
        manifest = engine.manifest
        self.info = manifest.info
        assert self.info.size_wh
        size_hw = self.info.size_wh[::-1]
        with ExitStack() as owner:
            self.gpu = owner.enter_context(primary_context())
            owner.callback(vars(self).clear)  # PyCUDA frees streams and events with their objects
            self.stream = driver().Stream()
            self._marks = [driver().Event() for _ in range(3)]
            self._execution = Execution(engine.plan)
            owner.callback(self._execution.close)
            self.info.check_output(self._execution.shape(manifest.output), size_hw)
            self._scores_shape = (len(self.info.classes), *size_hw)
            self.image = Staged(size_hw, np.float32, self.gpu, owner)
            self.scores_pointer = allocate(len(self.info.classes) * self.image.host.nbytes, owner)
            self._execution.bind(manifest.input, self.image.pointer)
            self._execution.bind(manifest.output, self.scores_pointer)
            self._owner = owner.pop_all()

    def enqueue(self, image: NDArray[np.float32]) -> None:
        self.image.upload(image, self.stream)
        self._marks[0].record(self.stream)
        self._execution.enqueue(self.stream.handle)
        self._marks[1].record(self.stream)

    def wait(self) -> tuple[float, float]:
        """The one synchronisation. Gives the GPU's milliseconds for the network, and for what was queued after it."""
        start, inferred, done = self._marks
        done.record(self.stream)
        self.stream.synchronize()
        return inferred.time_since(start), done.time_since(inferred)

    def __call__(self, image: NDArray[np.float32]) -> NDArray[np.float32]:
        self.enqueue(image)
        self.wait()
        return self.fetch_scores()

    def fetch_scores(self) -> NDArray[np.float32]:
        scores = np.empty(self._scores_shape, np.float32)
        driver().memcpy_dtoh(scores, self.scores_pointer)
        return scores

    def latency_ms(self) -> float:
        """The median time of the bare engine, on a frame that is already on the GPU."""
        image = np.random.default_rng(0).random(self.image.host.shape, np.float32)
        times_ms = []
        for _ in range(_WARM_UP_RUNS + _TIMED_RUNS):
            self.enqueue(image)
            times_ms.append(self.wait()[0])
        return median(times_ms[_WARM_UP_RUNS:])

    def __enter__(self) -> "GpuNetwork":
        return self

    def __exit__(self, *exception: Any) -> None:
        self._owner.__exit__(*exception)
