"""The product's .cu source, built for this CPU."""

import ctypes
import functools
import subprocess
import tempfile
import threading
from pathlib import Path

from thermwatch.runtime.refinement.compiler import kernel_source

_one_at_a_time = threading.Lock()


@functools.cache
def library(sanitized=False):
    """A sanitized build loads only into a process that preloads libasan."""
    checks = ["-g", "-fsanitize=address,bounds", "-fno-sanitize-recover", "--param=asan-stack=0"] if sanitized else []
    shim = Path(__file__).with_name("cuda_on_host.h")
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder) / "kernels.so"
        options = [
            "-std=c++17",
            "-O1",
            "-ffp-contract=off",
            "-Wall",
            "-Werror",
            "-Wno-unknown-pragmas",
            "-shared",
            "-fPIC",
            *checks,
        ]
        source = f"{kernel_source()}\nDEFINE_LAUNCH(Job)\n"
        subprocess.run(
            ["g++", *options, "-include", shim, "-xc++", "-", "-o", built], input=source, text=True, check=True
        )
        return ctypes.CDLL(str(built))


def launch(kernels, name, argument, blocks, threads, reverse):
    with _one_at_a_time:
        failure = kernels.launch(getattr(kernels, name), argument, len(argument), *blocks, threads, reverse)
    assert not failure, f"{name}: {['', 'the argument has the wrong size', 'not all threads reach a barrier'][failure]}"
