"""Running a model on the CPU, with ONNX Runtime."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnxruntime.capi import onnxruntime_pybind11_state as native

from ..common.cache import kept
from ..common.errors import InputError
from .model_info import BUNDLED_MODEL, ModelInfo
from .network import Network

_SILENT = 4  # failures arrive as exceptions; the log would print them a second time
# They share no base class.
RUNTIME_ERRORS = (
    native.Fail,
    native.InvalidArgument,
    native.InvalidGraph,
    native.InvalidProtobuf,
    native.NoModel,
    native.NotImplemented,
    native.RuntimeException,
)

onnxruntime.disable_telemetry_events()


def session_options(threads: int | None = None) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _SILENT
    options.intra_op_num_threads = threads or 0
    # Spinning workers would take the cores from the stages that run beside the network.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Its fused INT8 kernels saturate on some processors, and round differently from TensorRT's.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    return options


def open_session(graph: bytes, options: Any) -> Any:
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


@contextmanager
def explaining(failure: str, remedy: str) -> Iterator[None]:
    """Turn ONNX Runtime's exceptions into one line for the user."""
    try:
        yield
    except RUNTIME_ERRORS as error:
        reason = " ".join(str(error).split(" : ", 3)[-1].split()).rstrip(".")
        raise InputError(f"{failure}: {reason}. {remedy}") from error


def _for_a_run(graph: bytes, *, keep: bool) -> tuple[bytes, bool]:
    """The result can be kept for the next start, because importing onnx takes longer than anything else in one."""

    def make() -> bytes:
        from .graphs import coarsened
        from .rewrites import rewritten_for_cpu

        shortened, coarse = coarsened(graph)
        return bytes([coarse]) + rewritten_for_cpu(shortened)

    code = (Path(__file__).with_name(name).read_bytes() for name in ("graphs.py", "rewrites.py"))
    content = kept("cpu-graph", b"".join([*code, graph]), make) if keep else make()
    return content[1:], bool(content[0])


class CpuNetwork(Network):
    def __init__(self, graph: bytes, path: Path, threads: int | None = None, *, coarse: bool = False) -> None:
        """With `coarse`, a final doubling of the scores is left out, and slow layers are rewritten."""
        self._path = path
        graph, self.coarse = _for_a_run(graph, keep=path == BUNDLED_MODEL) if coarse else (graph, False)
        with explaining(f"{path} is not a usable ONNX model", "Convert it with build-engine."):
            self._session = open_session(graph, session_options(threads))
        self.info = ModelInfo.from_metadata(self._session.get_modelmeta().custom_metadata_map, path)
        self._input = self._session.get_inputs()[0].name

    def outputs(self, image: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        with explaining(f"{self._path} fails on a {image.shape[1]}x{image.shape[0]} frame", "Export it again."):
            return list(self._session.run(None, {self._input: image[None, None]}))
