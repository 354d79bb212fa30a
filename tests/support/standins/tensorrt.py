"""A stand-in for TensorRT, for tests of our side of it: an engine is its ONNX graph.

It shares no code with the product. A graph that holds FP16 is run by ONNX's reference evaluator, which really computes
in FP16, and any other by ONNX Runtime. It works on the real CUDA driver and on the stand-in one.

It is a top-level module so that the builder's child process finds it too. STANDIN_TENSORRT sets its version, and
STANDIN_BUILD makes a build end in "kill" or "fail", or fail only on "half scales". With STANDIN_WAITS,
the engine synchronises, and so cannot be captured in a CUDA graph.
"""

import ctypes
import enum
import functools
import os
import signal
import sys
from types import SimpleNamespace

import numpy as np
import onnx

__version__ = os.environ.get("STANDIN_TENSORRT", "10.3.0")

NetworkDefinitionCreationFlag = SimpleNamespace(STRONGLY_TYPED=int(__version__.startswith("10")))
MemoryPoolType = SimpleNamespace(WORKSPACE=0)
ProfilingVerbosity = SimpleNamespace(DETAILED=2)


def alter(scores):
    """Tests replace this to make an engine that differs from its graph."""
    return scores


def _halves(model):
    return {tensor.name for tensor in model.graph.initializer if tensor.data_type == onnx.TensorProto.FLOAT16}


def _has_half_scales(graph):
    model = onnx.load_from_string(graph)
    return bool(_halves(model) & {node.input[1] for node in model.graph.node if node.op_type == "QuantizeLinear"})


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
        if os.environ.get("STANDIN_BUILD") in ("fail", "half scales" if _has_half_scales(network.graph) else "fail"):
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
        model = onnx.load_from_string(plan)
        if _halves(model):
            from onnx.reference import ReferenceEvaluator

            self._session = ReferenceEvaluator(model)
        else:
            import onnxruntime

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1
            self._session = onnxruntime.InferenceSession(plan, options)
        self._input, self._outputs = model.graph.input[0], [output.name for output in model.graph.output]
        self._image = np.zeros([side.dim_value for side in self._input.type.tensor_type.shape.dim], np.float32)
        self._addresses, self._pinned = {}, {}
        self._results = functools.lru_cache(1)(self._run)  # timing repeats one frame, and the evaluator is slow
        self._on_stream = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._run_in_place)

    def create_execution_context(self):
        return self

    def get_tensor_shape(self, name):
        return self._results(self._image.tobytes())[self._outputs.index(name)].shape

    def set_tensor_address(self, name, pointer):
        self._addresses[name] = pointer
        return name in (self._input.name, *self._outputs) and pointer % 256 == 0

    def execute_async_v3(self, stream_handle):
        import pycuda.driver as cuda

        if not self._addresses.keys() >= {self._input.name, *self._outputs}:
            return False
        if not os.environ.get("STANDIN_WAITS"):
            stream = ctypes.c_void_p(stream_handle)
            if hasattr(cuda, "standin"):
                return not cuda.standin.cuLaunchHostFunc(stream, self._on_stream, None)
            return self._enqueue_with_copies(ctypes.CDLL(sys.modules["pycuda._driver"].__file__), stream)
        cuda.Context.synchronize()
        cuda.memcpy_dtoh(self._image, self._addresses[self._input.name])
        for name, values in self._infer():
            cuda.memcpy_htod(self._addresses[name], values)
        cuda.Context.synchronize()
        return True

    def _enqueue_with_copies(self, cuda, stream):
        """The host cannot touch a real GPU's memory, so it works on pinned copies."""
        if not self._pinned:
            self._sizes = {name: values.nbytes for name, values in ((self._input.name, self._image), *self._infer())}
            for name, size in self._sizes.items():
                pointer = ctypes.c_void_p()
                assert not cuda.cuMemAllocHost_v2(ctypes.byref(pointer), ctypes.c_size_t(size))
                self._pinned[name] = pointer.value

        def copy(name, to, source):
            return cuda.cuMemcpyAsync(*map(ctypes.c_uint64, (to[name], source[name], self._sizes[name])), stream)

        codes = [copy(self._input.name, self._pinned, self._addresses)]
        codes.append(cuda.cuLaunchHostFunc(stream, self._on_stream, None))
        return not any(codes + [copy(name, self._addresses, self._pinned) for name in self._outputs])

    def _run(self, _pixels):
        with np.errstate(all="ignore"):
            return self._session.run(None, {self._input.name: self._image})

    def _run_in_place(self, _):
        addresses = self._pinned or self._addresses
        ctypes.memmove(self._image.ctypes.data, addresses[self._input.name], self._image.nbytes)
        for name, values in self._infer():
            ctypes.memmove(addresses[name], values.ctypes.data, values.nbytes)

    def _infer(self):
        scores, *others = self._results(self._image.tobytes())
        for name, values in zip(self._outputs, (alter(scores.copy()), *others), strict=True):
            yield name, np.ascontiguousarray(values)
