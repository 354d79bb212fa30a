"""Compiling the kernels with NVRTC, once for each source, compiler, driver and GPU."""

import ctypes
import hashlib
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ...common.cache import kept
from ...engines.cuda import Gpu, GpuUnavailableError

_FILES = ("essg.cu", "connectivity.cu", "vote.cu")
_OPTIONS = ("--std=c++17", "--fmad=false")  # a fused multiply-add rounds differently from the CPU's two steps
_OLDEST_CUDA = 12


def kernel_source() -> str:
    return "".join(f'#line 1 "{name}"\n{Path(__file__).with_name(name).read_text()}' for name in _FILES)


def compile_kernels(gpu: Gpu) -> bytes:
    """The cubin for this GPU."""
    nvrtc = load_nvrtc(int(gpu.cuda.partition(".")[0]))
    inputs = kernel_source(), _OPTIONS, nvrtc.nvrtcVersion()[1:], gpu.cuda
    key = hashlib.sha256(repr(inputs).encode()).hexdigest()[:24]
    return kept(f"kernels/{key}.{gpu.architecture}", b"", lambda: run_nvrtc(nvrtc, gpu.architecture)[0])


def run_nvrtc(nvrtc: Any, architecture: str, *further_options: str) -> tuple[bytes, str]:
    """The cubin and the compiler's log."""
    options = [option.encode() for option in (f"--gpu-architecture={architecture}", *_OPTIONS, *further_options)]
    _, program = nvrtc.nvrtcCreateProgram(kernel_source().encode(), b"essg.cu", 0, [], [])
    try:
        (failed,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        nvrtc.nvrtcGetProgramLog(program, log := bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1]))
        text = log.rstrip(b"\0\n").decode()
        if failed:
            raise GpuUnavailableError(
                f"NVRTC cannot compile the kernels for {architecture}; update CUDA. It says: {text}"
            )
        nvrtc.nvrtcGetCUBIN(program, cubin := bytearray(nvrtc.nvrtcGetCUBINSize(program)[1]))
        return bytes(cubin), text
    finally:
        nvrtc.nvrtcDestroyProgram(program)


@cache
def load_nvrtc(driver_major: int) -> Any:
    """A driver refuses what a newer major version has compiled, and left alone the bindings load the newest."""
    toolkits = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), sys.prefix, "/usr/local/cuda"]
    folders = [Path(root, name) for root in toolkits if root for name in ("lib64", "lib")]
    folders += [folder for entry in sys.path for folder in Path(entry).glob("nvidia/*/lib")]
    for major in range(driver_major, _OLDEST_CUDA - 1, -1):
        for folder in (*folders, Path()):  # a bare name is the system's own search
            with suppress(OSError, ImportError):
                ctypes.CDLL(str(folder / f"libnvrtc.so.{major}"), ctypes.RTLD_GLOBAL)
                from cuda.bindings import nvrtc

                if nvrtc.nvrtcVersion()[1] <= driver_major:
                    return nvrtc
    raise GpuUnavailableError(
        f"There is no NVRTC, CUDA's run-time compiler, that suits this CUDA {driver_major} driver. "
        f"Install thermwatch's cuda extra, and the CUDA {driver_major} toolkit (part of JetPack)."
    )
