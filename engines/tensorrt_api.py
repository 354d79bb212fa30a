"""Every call into TensorRT, and so every difference between its versions.

Precision is in the graph and the network is strongly typed, so 10.3 to 11 and RTX take the same route.
"""

import importlib
import re
from collections import deque
from functools import cache
from typing import Any

from tqdm import tqdm

from ..common.errors import InputError, ThermwatchError
from .cuda import Gpu, GpuUnavailableError

RTX = "tensorrt_rtx"  # builds with no GPU, for any RTX card; it has no Jetson target
_SUPPORTED = {"tensorrt": ((10, 3), (12, 0)), RTX: ((1, 7), (2, 0))}  # from, and up to but not including
_LOG_LINES = 200_000
_PRECISIONS = {"Float": "fp32", "Half": "fp16", "Int8": "int8"}


class BuildFailedError(ThermwatchError):
    """TensorRT took the graph, and then could not make an engine of it."""


@cache
def library() -> Any:
    """TensorRT itself or, failing that, TensorRT for RTX."""
    for name, (oldest, too_new) in _SUPPORTED.items():
        try:
            trt = importlib.import_module(name)
        except (ImportError, OSError) as error:
            if isinstance(error, ModuleNotFoundError) and error.name == name:
                continue
            raise GpuUnavailableError(f"{name} is installed but does not load ({error}). Reinstall it.") from error
        if not oldest <= tuple(int(part) for part in trt.__version__.split(".")[:2]) < too_new:
            raise GpuUnavailableError(
                f"{name} {trt.__version__} is not supported. Install {oldest[0]}.{oldest[1]} to {too_new[0] - 1}.x "
                "(on a Jetson, JetPack 6.1 or later)."
            )
        return trt
    raise GpuUnavailableError(
        "TensorRT is not installed. On a Jetson use a venv with --system-site-packages; elsewhere, the rtx extra."
    )


def rtx_target(gpu: Gpu | None) -> str | None:
    """What TensorRT for RTX calls this GPU's architecture."""
    trt, target = library(), gpu.architecture.replace("sm_", "SM") if gpu else None
    if target and not hasattr(trt.ComputeCapability, target):
        raise GpuUnavailableError(f"TensorRT for RTX does not support {gpu}. Install the full TensorRT.")
    return target


@cache
def _logger() -> Any:
    """TensorRT keeps the first logger it is given for the life of the process."""
    trt = library()

    class Logger(trt.ILogger):  # type: ignore[misc,name-defined]
        def __init__(self) -> None:
            trt.ILogger.__init__(self)
            self.lines: deque[str] = deque(maxlen=_LOG_LINES)
            self.errors: deque[str] = deque(maxlen=100)

        def log(self, severity: Any, text: str) -> None:
            self.lines.append(text)
            if int(severity) <= int(trt.ILogger.Severity.ERROR):
                self.errors.append(" ".join(text.split()).rstrip("."))

    return Logger()


def log_text() -> str:
    return "\n".join(_logger().lines)


def logged_precisions(log: str) -> dict[str, str]:
    """The input precision of each ONNX node that was built into a convolution. Only RTX's log tells."""
    return {
        node: _PRECISIONS.get(datatype[1], datatype[1])
        for line in log.splitlines()
        if re.search(r"LayerType: correlation|^Name: __myl_(Corr|Fc)", line)
        and (datatype := re.search(r"Datatype: (\w+)", line))
        for node in re.findall(r"ONNX Layer: ([^\]]+)", line)
    }


def _first_error() -> str:
    """Later ones are its consequences."""
    errors = _logger().errors
    first: str = errors[0] if errors else "it gave no reason"
    errors.clear()
    return first


def _progress_monitor() -> Any:
    trt = library()

    class Monitor(trt.IProgressMonitor):  # type: ignore[misc,name-defined]
        def __init__(self) -> None:
            trt.IProgressMonitor.__init__(self)
            self.bars: dict[str, Any] = {}

        def phase_start(self, phase: str, parent: str | None, steps: int) -> None:
            self.bars[phase] = tqdm(desc=phase, total=steps, leave=False, disable=None, delay=1)

        def step_complete(self, phase: str, step: int) -> bool:
            if phase in self.bars:  # an exception here would cancel the build
                self.bars[phase].update()
            return True

        def phase_finish(self, phase: str) -> None:
            if phase in self.bars:
                self.bars.pop(phase).close()

    return Monitor()


def compile_graph(graph: bytes, workspace_mib: int, timings: bytes, target: str = "") -> tuple[bytes, bytes]:
    """An ONNX graph of fixed size, and kernel timings from earlier builds -> the engine and the timings now.

    `target` is from `rtx_target`. The full TensorRT takes none, and builds for the GPU present.
    """
    trt = library()
    builder = trt.Builder(_logger())
    # The flag's number differs between 10 and 11.
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, _logger())
    if not parser.parse(graph):
        fault = parser.get_error(0)
        raise InputError(
            f"TensorRT cannot convert node '{fault.node_name()}' ({fault.node_operator()}): "
            f"{' '.join(fault.desc().split()).rstrip('.')}. Replace that layer and export again, or use --backend cpu."
        )

    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, workspace_mib << 20)
    config.profiling_verbosity = trt.ProfilingVerbosity.DETAILED
    config.max_aux_streams = 0  # the kernels that follow share the one stream
    if target:
        config.num_compute_capabilities = 1
        config.set_compute_capability(getattr(trt.ComputeCapability, target), 0)
    config.progress_monitor = monitor = _progress_monitor()
    timing_cache = config.create_timing_cache(timings)
    if timing_cache is None or not config.set_timing_cache(timing_cache, False):  # damaged: time the kernels afresh
        timing_cache = config.create_timing_cache(b"")
        config.set_timing_cache(timing_cache, False)

    _logger().errors.clear()
    plan = builder.build_serialized_network(network, config)
    del monitor  # TensorRT only borrows it
    if plan is None:
        raise BuildFailedError(
            f"TensorRT failed to build: {_first_error()}. If memory is the cause, change --workspace."
        )
    return bytes(plan), bytes(timing_cache.serialize())


class Execution:
    """A loaded engine. Make, use and close it on one thread, within the primary context."""

    def __init__(self, plan: bytes) -> None:
        trt = library()
        self._runtime = trt.Runtime(_logger())
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        self._context = None if self._engine is None else self._engine.create_execution_context()
        if self._context is None:
            raise ThermwatchError(f"TensorRT cannot load the engine: {_first_error()}. Rebuild it with build-engine.")

    def shape(self, tensor: str) -> tuple[int, ...]:
        return tuple(self._engine.get_tensor_shape(tensor))

    def bind(self, tensor: str, pointer: int) -> None:
        assert self._context is not None
        if not self._context.set_tensor_address(tensor, pointer):
            raise ThermwatchError(f"TensorRT refused the buffer for {tensor}: {_first_error()}. Run thermwatch doctor.")

    def enqueue(self, stream_handle: int) -> None:
        assert self._context is not None
        if not self._context.execute_async_v3(stream_handle):
            raise ThermwatchError(f"TensorRT failed to run the engine: {_first_error()}. Run thermwatch doctor.")

    def close(self) -> None:
        del self._context, self._engine, self._runtime  # each must go before the one that made it
