"""A stand-in for TensorRT, for tests of our side of it: an engine is its ONNX graph, run by ONNX Runtime.

It is a top-level module so that the builder's child process finds it too. STANDIN_TENSORRT sets its version, and
STANDIN_BUILD makes a build end in "kill" or "fail". It works on the real CUDA driver and on the stand-in one.
"""

import enum
import os
import signal
from types import SimpleNamespace

import numpy as np

__version__ = os.environ.get("STANDIN_TENSORRT", "10.3.0")

NetworkDefinitionCreationFlag = SimpleNamespace(STRONGLY_TYPED=int(__version__.startswith("10")))
MemoryPoolType = SimpleNamespace(WORKSPACE=0)
ProfilingVerbosity = SimpleNamespace(DETAILED=2)


def alter(scores):
    """Tests replace this to make an engine that differs from its graph."""
    return scores


class ILogger:
    Severity = enum.IntEnum("Severity", ["INTERNAL_ERROR", "ERROR", "WARNING", "INFO"], start=0)


class IProgressMonitor:
    pass


class _Config:
    def set_memory_pool_limit(self, pool, size_bytes):
        self.workspace = size_bytes

    def create_timing_cache(self, stored):
        return SimpleNamespace(stored=stored, serialize=lambda: stored + b"+")

    def set_timing_cache(self, timings, ignore_mismatch):
        self.timings = timings.stored
        return True


class Builder:
    def __init__(self, logger):
        self._logger = logger

    def create_network(self, flags):
        assert flags == 1 << NetworkDefinitionCreationFlag.STRONGLY_TYPED
        return SimpleNamespace()

    def create_builder_config(self):
        return _Config()

    def build_serialized_network(self, network, config):
        config.progress_monitor.phase_start("Building", None, 1)
        if os.environ.get("STANDIN_BUILD") == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if os.environ.get("STANDIN_BUILD") == "fail":
            self._logger.log(ILogger.Severity.ERROR, "Could not find any implementation for node a.")
            self._logger.log(ILogger.Severity.ERROR, "Assertion engine != nullptr failed.")
            return None
        assert config.progress_monitor.step_complete("Building", 0)
        config.progress_monitor.phase_finish("Building")
        self._logger.log(ILogger.Severity.INFO, f"workspace {config.workspace}, earlier builds {len(config.timings)}")
        return network.graph


class OnnxParser:
    def __init__(self, network, logger):
        self._network = network

    def parse(self, graph):
        self._network.graph = graph
        return True


class Runtime:
    def __init__(self, logger):
        pass

    def deserialize_cuda_engine(self, plan):
        return _Engine(plan)


class _Engine:
    """And its execution context."""

    def __init__(self, plan):
        import onnx

        from thermwatch.calibration.half import emulation
        from thermwatch.engines.cpu import open_session, session_options

        self._session = open_session(emulation(onnx.load_from_string(plan)).SerializeToString(), session_options(1))
        (self._input,), (self._output,) = self._session.get_inputs(), self._session.get_outputs()
        self._image = np.zeros(self._input.shape, np.float32)
        self._addresses = {}

    def create_execution_context(self):
        return self

    def get_tensor_shape(self, name):
        return self._session.run([name], {self._input.name: self._image})[0].shape

    def set_tensor_address(self, name, pointer):
        self._addresses[name] = pointer
        return name in (self._input.name, self._output.name)

    def execute_async_v3(self, stream_handle):
        import pycuda.driver as cuda

        source, destination = self._addresses[self._input.name], self._addresses[self._output.name]

        def infer(image):
            return alter(self._session.run(None, {self._input.name: image})[0])

        def on_stand_in():
            scores = infer(cuda.view(source, self._image.shape, np.float32))
            cuda.view(destination, scores.shape, np.float32)[...] = scores

        if hasattr(cuda, "streams"):
            cuda.streams[stream_handle].enqueue(on_stand_in)
        else:
            cuda.Context.synchronize()
            cuda.memcpy_dtoh(self._image, source)
            cuda.memcpy_htod(destination, infer(self._image))
            cuda.Context.synchronize()
        return True
