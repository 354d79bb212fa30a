"""Compiling the kernels with NVRTC, once for each source and GPU."""

import ctypes
import hashlib
import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from ...engines.cuda import GpuUnavailableError
from ...engines.files import write_atomically

logger = logging.getLogger(__name__)

_FILES = ("essg.cu", "connectivity.cu", "vote.cu")
_OPTIONS = ("--std=c++17", "--fmad=false")  # a fused multiply-add rounds differently from the CPU's two steps


def kernel_source() -> str:
    return "".join(f'#line 1 "{name}"\n{Path(__file__).with_name(name).read_text()}' for name in _FILES)


def compile_kernels(architecture: str) -> bytes:
    """The cubin for an architecture such as sm_87. One that is cached needs no compiler."""
    key = hashlib.sha256(repr((kernel_source(), _OPTIONS)).encode()).hexdigest()[:24]
    path = platformdirs.user_cache_path("thermwatch") / "kernels" / f"{key}.{architecture}"
    with suppress(OSError):
        cached = path.read_bytes()
        if cached[:32] == hashlib.sha256(cached[32:]).digest():
            return cached[32:]
    cubin, _ = run_nvrtc(architecture)
    try:
        write_atomically(path, hashlib.sha256(cubin).digest() + cubin)
    except OSError as error:
        logger.warning(
            "The GPU kernels will be compiled at every start: %s is not writable (%s).", path.parent, error.strerror
        )
    return cubin


def run_nvrtc(architecture: str, *further_options: str) -> tuple[bytes, str]:
    """The cubin and the compiler's log."""
    nvrtc, program = _load_nvrtc(), ctypes.c_void_p()
    options = [option.encode() for option in (f"--gpu-architecture={architecture}", *_OPTIONS, *further_options)]

    def fetch(what: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        content = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, content)
        return content.raw

    nvrtc.nvrtcCreateProgram(ctypes.byref(program), kernel_source().encode(), b"essg.cu", 0, None, None)
    try:
        failed = nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
        log = fetch("ProgramLog").rstrip(b"\0\n").decode()
        if failed:
            raise GpuUnavailableError(
                f"NVRTC cannot compile the kernels for {architecture}; update CUDA. It says: {log}"
            )
        return fetch("CUBIN"), log
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


def _load_nvrtc() -> Any:
    try:
        from cuda.pathfinder import load_nvidia_dynamic_lib  # type: ignore[import-untyped]

        return ctypes.CDLL(load_nvidia_dynamic_lib("nvrtc").abs_path)
    except (ImportError, RuntimeError) as error:
        raise GpuUnavailableError(
            "NVRTC, CUDA's run-time compiler, does not load. "
            "Install thermwatch's cuda extra, and the CUDA toolkit (part of JetPack) or nvidia-cuda-nvrtc."
        ) from error
