"""Replaying and timing a stream's work as a CUDA graph. PyCUDA has no calls for graphs, so these go to the driver."""

import ctypes
import logging
import sys
from collections.abc import Callable
from contextlib import ExitStack
from itertools import pairwise
from typing import Any

from ..common.errors import ThermwatchError
from .cuda import driver

log = logging.getLogger(__name__)

_THREAD_LOCAL_CAPTURE = 1
_EXTERNAL_EVENT = 1  # recorded at every replay, and not merely used to order the graph


class CudaGraph:
    """Runs the same stages on the same buffers again and again: once launch by launch, and from then on as one."""

    def __init__(self, stream: Any, stages: list[Callable[[], object]], owner: ExitStack) -> None:
        driver()
        # A library's handle also finds the symbols of those that it links to.
        self._library = ctypes.CDLL(sys.modules["pycuda._driver"].__file__)
        self._stream, self._stages, self._owner = ctypes.c_void_p(stream.handle), stages, owner
        self._marks = [self._made("cuEventCreate", "cuEventDestroy_v2", 0) for _ in range(len(stages) + 1)]
        self._executable: ctypes.c_void_p | None = None

    def launch(self) -> None:
        if self._executable:
            self._call("cuGraphLaunch", self._executable, self._stream)
        else:
            self._enqueue(0)

    def stage_ms(self) -> list[float]:
        """The GPU's time for each stage of the last launch, once the stream is synchronised."""
        times = [ctypes.c_float() for _ in self._stages]
        for ms, marks in zip(times, pairwise(self._marks), strict=True):
            self._call("cuEventElapsedTime", ctypes.byref(ms), *marks)
        return [ms.value for ms in times]

    def capture(self) -> None:
        """Call it after a first launch, in which TensorRT finishes its own set-up."""
        graph = ctypes.c_void_p()
        try:
            self._call("cuStreamBeginCapture_v2", self._stream, _THREAD_LOCAL_CAPTURE)
            try:
                self._enqueue(_EXTERNAL_EVENT)
            finally:
                self._call("cuStreamEndCapture", self._stream, ctypes.byref(graph))
            self._executable = self._made("cuGraphInstantiateWithFlags", "cuGraphExecDestroy", graph, ctypes.c_uint64())
        except (ThermwatchError, driver().Error) as error:
            log.warning("This engine cannot be replayed as a CUDA graph, so its launches cost more: %s", error)
        if graph:
            self._call("cuGraphDestroy", graph)

    def _enqueue(self, flags: int) -> None:
        self._call("cuEventRecordWithFlags", self._marks[0], self._stream, flags)
        for stage, mark in zip(self._stages, self._marks[1:], strict=True):
            stage()
            self._call("cuEventRecordWithFlags", mark, self._stream, flags)

    def _made(self, create: str, destroy: str, *arguments: object) -> ctypes.c_void_p:
        handle = ctypes.c_void_p()
        self._call(create, ctypes.byref(handle), *arguments)
        self._owner.callback(getattr(self._library, destroy), handle)
        return handle

    def _call(self, function: str, *arguments: object) -> None:
        if code := getattr(self._library, function)(*arguments):
            raise ThermwatchError(f"The GPU failed: {function} gave error {code}. Run thermwatch doctor.")
