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

from ..common.errors import InputError, ThermwatchError
from ..common.files import write_atomically
from .builds import building
from .cuda import find_gpu
from .graphs import coarsened, fix_size, with_fp32_scales
from .manifest import Engine, Manifest, Toolchain, beside, sha256
from .model_info import ModelInfo
from .settings import DEFAULT_WORKSPACE_MIB
from .tensorrt_api import RTX, BuildFailedError, compile_graph, log_text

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
    padded_wh = info.padded_wh(*size_wh)
    info = msgspec.structs.replace(info, size_wh=padded_wh)
    toolchain, gpu = Toolchain.here(), find_gpu()
    machine = toolchain, gpu and gpu.multiprocessors
    cache = user_cache_path("thermwatch") / "engines"
    graph_sha256 = sha256(graph)
    path = cache / f"{sha256(msgspec.json.encode((graph_sha256, info, machine, workspace_mib)))}.engine"
    with suppress(OSError, InputError):  # absent or damaged
        build = Build(Engine.load(path), beside(path, "log").read_text("utf-8"), reused=True)
        with suppress(OSError):
            path.touch()
        return build

    log.info("Building a %dx%d engine with %s. On a Jetson this takes minutes, once.", *size_wh, toolchain)
    graph, coarse = coarsened(graph)
    graph, input_name, (output_name, *further_outputs) = fix_size(graph, padded_wh)
    timings = cache / f"{sha256(msgspec.json.encode(machine))}.timings"
    target = (toolchain.library == RTX and toolchain.gpu) or ""
    plan, text, new_timings = _compile(graph, workspace_mib, timings.read_bytes() if timings.exists() else b"", target)
    manifest = Manifest(
        info=info,
        input=input_name,
        output=output_name,
        further_outputs=tuple(further_outputs),
        coarse=coarse,
        toolchain=toolchain,
        built_on=gpu,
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


@building()
def _compile(graph: bytes, workspace_mib: int, timings: bytes, target: str) -> tuple[bytes, str, bytes]:
    """Some TensorRT releases have no kernels for Q/DQ with FP16 scales on an Orin."""
    try:
        return _compile_apart(graph, workspace_mib, timings, target)
    except BuildFailedError as error:
        if (widened := with_fp32_scales(graph)) is None:
            raise
        log.warning("%s\nTrying again with FP32 around the INT8 layers, which is somewhat slower.", error)
    try:
        return _compile_apart(widened, workspace_mib, timings, target)
    except BuildFailedError as error:
        raise BuildFailedError(f"{error}\nIf it is not, build the FP32 model with --precision fp16.") from error


def _forget_oldest(cache: Path) -> None:
    for engine in sorted(cache.glob("*.engine"), key=lambda path: path.stat().st_mtime_ns)[:-_CACHED_ENGINES]:
        for path in cache.glob(f"{engine.name}*"):
            path.unlink(missing_ok=True)


def _compile_apart(graph: bytes, workspace_mib: int, timings: bytes, target: str) -> tuple[bytes, str, bytes]:
    with tempfile.TemporaryDirectory(prefix="thermwatch-") as name:
        folder = Path(name)
        (folder / "graph").write_bytes(graph)
        (folder / "timings").write_bytes(timings)
        code = subprocess.run(
            [sys.executable, "-m", __name__, name, str(workspace_mib), target], check=False
        ).returncode
        if code == 0:
            return (
                (folder / "plan").read_bytes(),
                (folder / "log").read_text("utf-8"),
                (folder / "timings").read_bytes(),
            )
        if (folder / "error").exists():
            raise (InputError if code == InputError.exit_code else BuildFailedError)(
                (folder / "error").read_text("utf-8")
            )
    if code == -signal.SIGKILL:
        raise ThermwatchError(
            "The build was killed, most likely for lack of memory. Close the desktop and other programs, add swap, "
            f"or lower --workspace (now {workspace_mib} MiB)."
        )
    if code in (-signal.SIGINT, -signal.SIGTERM):
        raise ThermwatchError("The build was interrupted.")
    raise BuildFailedError(f"TensorRT crashed while building (exit status {code}). Run thermwatch doctor.")


def _compile_in(folder: Path, workspace_mib: int, target: str) -> int:
    """The child's side."""
    try:
        plan, timings = compile_graph(
            (folder / "graph").read_bytes(), workspace_mib, (folder / "timings").read_bytes(), target
        )
    except ThermwatchError as error:
        (folder / "error").write_text(str(error), "utf-8")
        return error.exit_code
    (folder / "plan").write_bytes(plan)
    (folder / "timings").write_bytes(timings)
    (folder / "log").write_text(log_text(), "utf-8")
    return 0


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's own handler would wait for TensorRT to return
    sys.exit(_compile_in(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]))
