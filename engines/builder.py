"""Building engines, once each. TensorRT runs in a child process, so that the kernel's memory killer ends only that."""

import logging
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from platformdirs import user_cache_path

from .cuda import find_gpu
from .errors import InputError, ThermwatchError
from .files import write_atomically
from .manifest import Engine, Manifest, Toolchain, beside, sha256
from .model_info import ModelInfo
from .settings import DEFAULT_WORKSPACE_MIB
from .tensorrt_api import compile_graph, log_text

log = logging.getLogger(__name__)

_CACHED_ENGINES = 16


class Build(NamedTuple):
    engine: Engine
    log: str  # TensorRT's own
    reused: bool


def build_engine(
    graph: bytes, info: ModelInfo, size_wh: tuple[int, int], workspace_mib: int = DEFAULT_WORKSPACE_MIB
) -> Build:
    """Build an ONNX graph unchanged, for frames of one size. The cache's key is content, never a file name."""
    info = msgspec.structs.replace(info, size_wh=info.padded_wh(*size_wh))
    toolchain = Toolchain.here()
    cache = user_cache_path("thermwatch") / "engines"
    graph_sha256 = sha256(graph)
    path = cache / f"{sha256(msgspec.json.encode((graph_sha256, info, toolchain, workspace_mib)))}.engine"
    with suppress(OSError, InputError):  # absent or damaged
        build = Build(Engine.load(path), beside(path, "log").read_text("utf-8"), reused=True)
        with suppress(OSError):
            path.touch()
        return build

    log.info("Building a %dx%d engine with %s. On a Jetson this takes minutes, once.", *size_wh, toolchain)
    graph, input_name, output_name = _fix_size(graph, info)
    timings = cache / f"{sha256(msgspec.json.encode(toolchain))}.timings"
    plan, text, new_timings = _compile_apart(graph, workspace_mib, timings.read_bytes() if timings.exists() else b"")
    manifest = Manifest(
        info=info,
        input=input_name,
        output=output_name,
        toolchain=toolchain,
        built_on=find_gpu(),
        workspace_mib=workspace_mib,
        graph_sha256=graph_sha256,
        engine_sha256=sha256(plan),
    )
    engine = Engine(plan, manifest)
    try:
        write_atomically(timings, new_timings)
        write_atomically(beside(path, "log"), text.encode())
        engine.save(path)
        _forget_oldest(cache)
    except OSError as error:  # a full disk must not stop the watch
        log.warning("The engine cannot be kept in %s (%s), so the next start builds it again.", cache, error.strerror)
    return Build(engine, text, reused=False)


def _fix_size(graph: bytes, info: ModelInfo) -> tuple[bytes, str, str]:
    """The graph at the engine's size, and the names of its input and output."""
    import onnx

    assert info.size_wh
    model = onnx.load_model_from_string(graph)
    image, scores = model.graph.input[0], model.graph.output[0]
    for dimension, length in zip(image.type.tensor_type.shape.dim, (1, 1, *info.size_wh[::-1]), strict=True):
        dimension.dim_value = length
    return model.SerializeToString(), image.name, scores.name


def _forget_oldest(cache: Path) -> None:
    for engine in sorted(cache.glob("*.engine"), key=lambda path: path.stat().st_mtime_ns)[:-_CACHED_ENGINES]:
        for path in cache.glob(f"{engine.name}*"):
            path.unlink(missing_ok=True)


def _compile_apart(graph: bytes, workspace_mib: int, timings: bytes) -> tuple[bytes, str, bytes]:
    with tempfile.TemporaryDirectory(prefix="thermwatch-") as name:
        folder = Path(name)
        (folder / "graph").write_bytes(graph)
        (folder / "timings").write_bytes(timings)
        code = subprocess.run([sys.executable, "-m", __name__, name, str(workspace_mib)], check=False).returncode
        if code == 0:
            return (
                (folder / "plan").read_bytes(),
                (folder / "log").read_text("utf-8"),
                (folder / "timings").read_bytes(),
            )
        if (folder / "error").exists():
            raise (InputError if code == InputError.exit_code else ThermwatchError)(
                (folder / "error").read_text("utf-8")
            )
    if code == -signal.SIGKILL:
        raise ThermwatchError(
            "The build was killed, most likely for lack of memory. Close the desktop and other programs, add swap, "
            f"or lower --workspace (now {workspace_mib} MiB)."
        )
    if code in (-signal.SIGINT, -signal.SIGTERM):
        raise ThermwatchError("The build was interrupted.")
    raise ThermwatchError(f"TensorRT crashed while building (exit status {code}). Run thermwatch doctor.")


def _compile_in(folder: Path, workspace_mib: int) -> int:
    """The child's side."""
    try:
        plan, timings = compile_graph((folder / "graph").read_bytes(), workspace_mib, (folder / "timings").read_bytes())
    except ThermwatchError as error:
        (folder / "error").write_text(str(error), "utf-8")
        return error.exit_code
    (folder / "plan").write_bytes(plan)
    (folder / "timings").write_bytes(timings)
    (folder / "log").write_text(log_text(), "utf-8")
    return 0


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's own handler would wait for TensorRT to return
    sys.exit(_compile_in(Path(sys.argv[1]), int(sys.argv[2])))
