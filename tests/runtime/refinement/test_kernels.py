"""The .cu source: compiled for real GPUs, and run on the host through the real launcher."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.runtime.refinement.cases import SHAPES, assert_back_ends_agree, gpu_refine, random_case
from tests.support import cuda_driver
from thermwatch.engines.errors import ThermwatchError
from thermwatch.runtime.refinement import compiler, refine_scores


@pytest.fixture
def driver(monkeypatch):
    return cuda_driver.install(monkeypatch)


@pytest.mark.parametrize("architecture", ["sm_87", "sm_90", "sm_110"])
def test_compiles_without_spills(architecture):
    cubin, log = compiler.run_nvrtc(architecture, "--ptxas-options=--verbose", "--no-cache")
    spills = re.findall(r"(\d+) bytes spill stores, (\d+) bytes spill loads", log)
    assert cubin.startswith(b"\x7fELF")
    assert spills == [("0", "0")] * compiler.kernel_source().count("__global__")
    assert "warning" not in log


def test_compiles_once_and_replaces_a_damaged_cache(monkeypatch, tmp_path):
    compiled = []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(compiler, "run_nvrtc", lambda name: (compiled.append(name) or name.encode(), ""))
    assert [compiler.compile_kernels(name) for name in ("sm_87", "sm_90", "sm_87")] == [b"sm_87", b"sm_90", b"sm_87"]
    assert compiled == ["sm_87", "sm_90"]

    (cached,) = tmp_path.rglob("*.sm_87")
    cached.write_bytes(cached.read_bytes()[:-1])
    assert compiler.compile_kernels("sm_87") == b"sm_87"
    monkeypatch.setattr(compiler, "kernel_source", lambda: "changed")
    compiler.compile_kernels("sm_87")
    assert len(compiled) == 4


def test_an_unknown_gpu_is_explained():
    with pytest.raises(ThermwatchError, match="sm_999; update CUDA"):
        compiler.compile_kernels("sm_999")


@pytest.mark.parametrize("reverse", [False, True], ids=["forwards", "backwards"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_kernels_match_the_cpu_in_either_thread_order(driver, shape, reverse):
    driver.reverse = reverse
    assert_back_ends_agree(shape)
    assert not driver.allocations


def test_kernels_are_clean_under_address_sanitizer():
    script = """
import pytest
from tests.runtime.refinement.cases import *
from tests.support import cuda_driver
cuda_driver.install(pytest.MonkeyPatch(), sanitized=True)
for shape in SHAPES:
    image, logits = random_case(1, *shape)
    gpu_superpixels(image, softmax(logits), count=90)
    gpu_refine([(image, logits)], logits=True)
"""
    preload = [subprocess.getoutput(f"g++ -print-file-name={name}.so") for name in ("libasan", "libstdc++")]
    environment = {**os.environ, "LD_PRELOAD": " ".join(preload), "ASAN_OPTIONS": "detect_leaks=0"}
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[3], env=environment, check=True)


def test_nothing_but_launches_comes_between_the_kernels(driver):
    gpu_refine([random_case(0, 40, 60, 3)], logits=True)
    calls = [name for name, _ in driver.calls]
    first = calls.index("prepared_async_call")
    assert calls[first : first + len(driver.launches)] == ["prepared_async_call"] * 7


def test_without_refinement_one_kernel_gives_the_networks_mask(driver):
    image, logits = random_case(3, 50, 70, 3)
    ((mask, confidence, _),) = gpu_refine([(image, logits)], logits=True, refine=False)
    np.testing.assert_array_equal((mask, confidence), refine_scores(image, logits, logits=True, refine=False))
    assert driver.launches == ["classify"]


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_score_that_is_not_finite_sets_the_fault(driver, value):
    image, logits = random_case(3, 50, 70, 3)
    logits[2, 49, 69] = value
    assert gpu_refine([(image, logits)], logits=True)[0][2] == 1
