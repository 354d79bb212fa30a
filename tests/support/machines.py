"""Fixtures that give a test a machine with or without a GPU and TensorRT."""

import importlib
import os
import sys
from pathlib import Path

import pytest

from tests.support import cuda_driver
from thermwatch.engines import builder, tensorrt_api

_COMPILE_APART = builder._compile_apart
_STANDINS = str(Path(__file__).parent / "standins")


@pytest.fixture
def use_tensorrt(monkeypatch, tmp_path):
    """Call it with a version to get the stand-in, "rtx" for the real TensorRT for RTX, or None for no TensorRT."""
    monkeypatch.setattr(builder, "user_cache_path", lambda _: tmp_path / "cache")
    earlier, hiding = sys.modules.get("tensorrt"), pytest.MonkeyPatch()

    def forget():
        hiding.undo()
        tensorrt_api.library.cache_clear()
        tensorrt_api._logger.cache_clear()
        sys.modules.pop("tensorrt", None)

    def compile_here(graph, workspace_mib, timings, target):
        plan, timings = tensorrt_api.compile_graph(graph, workspace_mib, timings, target)
        return plan, tensorrt_api.log_text(), timings

    def use(version, apart=False):
        forget()
        in_child = apart or version == "rtx"  # starting one takes a while, so the stand-in does without unless asked
        monkeypatch.setattr(builder, "_compile_apart", _COMPILE_APART if in_child else compile_here)
        if version is None:
            hiding.setitem(sys.modules, "tensorrt_rtx", None)
        if version in (None, "rtx"):
            sys.modules["tensorrt"] = None
            return pytest.importorskip("tensorrt_rtx") if version else None
        monkeypatch.setenv("STANDIN_TENSORRT", version)
        hiding.setenv("PYTHONPATH", _STANDINS, prepend=os.pathsep)
        monkeypatch.syspath_prepend(_STANDINS)
        return importlib.import_module("tensorrt")

    yield use
    forget()
    if earlier:
        sys.modules["tensorrt"] = earlier


@pytest.fixture
def no_gpu(monkeypatch):
    for name in ("pycuda", "pycuda.driver"):
        monkeypatch.setitem(sys.modules, name, None)


@pytest.fixture
def driver(monkeypatch, use_tensorrt):
    """The real PyCUDA and kernels on the stand-in driver, with the stand-in TensorRT 10.3."""
    use_tensorrt("10.3.0")
    installed = cuda_driver.install(monkeypatch)
    yield installed
    installed.forget_calls()
    assert not installed.library.standin_pushed()
