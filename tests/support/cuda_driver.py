"""The real PyCUDA over a stand-in driver (libcuda.cpp), which runs the product's kernels on the CPU."""

import ctypes
import functools
import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

from thermwatch.runtime.refinement.compiler import kernel_source

_HERE = Path(__file__).parent
_PYCUDA = _HERE.parents[1] / ".build/pycuda"
_NO_MISTAKE = 0, 2, 900, 901  # success, lack of memory, and work that cannot be captured
_ORIN_NANO = {
    "present": 1,
    "version": 12060,
    "major": 8,
    "minor": 7,
    "multiprocessors": 8,
    "integrated": 0,
    "reverse": 0,  # the order in which a kernel's threads run
    "most_allocations": 1000,
}


class Call(NamedTuple):
    name: str
    thread: int
    result: int
    detail: str  # a kernel's name, or a size in bytes


class Driver(ctypes.Structure):
    """Set its fields to change the machine, and read what was asked of it."""

    _fields_ = tuple((name, ctypes.c_int) for name in _ORIN_NANO)

    @property
    def calls(self):
        lines = (line.split(" ") for line in self.library.standin_log().decode().splitlines())
        return [Call(name.removesuffix("_v2"), int(thread), int(code), detail) for name, thread, code, detail in lines]

    @property
    def launches(self):
        """The kernels that have run, whether launched alone or in a graph."""
        return self.details("kernel")

    @property
    def allocations(self):
        return self.library.standin_allocations()

    def details(self, name):
        return [call.detail for call in self.calls if call.name == name]

    def forget_calls(self):
        """PyCUDA only warns of a failure while it cleans up, so every call's result is checked here."""
        refused = [call for call in self.calls if call.result not in _NO_MISTAKE]
        self.library.standin_forget()
        assert not refused


def install(monkeypatch, sanitized=False, **machine):
    """A sanitized build loads only into a process that preloads libasan."""
    if not (_PYCUDA / "pycuda").is_dir():
        pytest.skip("make test builds PyCUDA")
    library, modules = _load(sanitized)
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    library.standin_forget()
    library.standin_purge()
    driver = Driver.in_dll(library, "machine")
    driver.library = library
    for name, value in (_ORIN_NANO | machine).items():
        setattr(driver, name, value)
    return driver


@functools.cache
def _load(sanitized):
    checks = ["-g", "-fsanitize=address,bounds", "-fno-sanitize-recover", "--param=asan-stack=0"] if sanitized else []
    options = ["-std=gnu++17", "-O1", "-ffp-contract=off", "-Wall", "-Werror", "-Wno-unknown-pragmas", *checks]
    source = f'#include "{_HERE}/cuda_on_host.h"\n{kernel_source()}\n#include "{_HERE}/libcuda.cpp"\n'
    with tempfile.TemporaryDirectory() as folder:
        linking = ["-shared", "-fPIC", "-Wl,-soname,libcuda-standin.so", "-o", f"{folder}/driver.so"]
        subprocess.run(["g++", *options, "-xc++", "-", *linking], input=source, text=True, check=True)
        library = ctypes.CDLL(f"{folder}/driver.so")
    library.standin_log.restype = ctypes.c_char_p

    flags = sys.getdlopenflags()
    with pytest.MonkeyPatch.context() as patch:  # a PyCUDA for a real GPU may be installed as well
        patch.syspath_prepend(_PYCUDA)
        for name in _pycuda_modules():
            patch.delitem(sys.modules, name)
        sys.setdlopenflags(os.RTLD_LAZY)  # the stand-in has only the functions that are called
        importlib.import_module("pycuda.driver").standin = library
        sys.setdlopenflags(flags)
        return library, {name: sys.modules.pop(name) for name in _pycuda_modules()}


def _pycuda_modules():
    return [name for name in sys.modules if name.partition(".")[0] == "pycuda"]
