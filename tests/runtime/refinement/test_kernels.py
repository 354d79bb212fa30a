"""The .cu source: compiled for real GPUs, and run on the host through the real launcher."""

import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from tests.runtime.refinement.cases import SHAPES, assert_back_ends_agree, gpu_refine, random_case
from thermwatch.common.errors import ThermwatchError
from thermwatch.engines.cuda import Gpu
from thermwatch.runtime.refinement import compiler, refine_scores

ORIN = Gpu("Orin", (8, 7), True, "12.6")


def in_a_new_process(script, **environment):
    """A process can load only one NVRTC."""
    options = {"cwd": Path(__file__).parents[3], "env": os.environ | environment, "stdout": subprocess.PIPE}
    return subprocess.run([sys.executable, "-c", script], **options, text=True, check=True).stdout


@pytest.mark.parametrize(("cuda", "architecture"), [(12, "sm_87"), (13, "sm_87"), (13, "sm_90"), (13, "sm_110")])
def test_the_nvrtc_that_suits_the_driver_compiles_without_spills(cuda, architecture):
    log = in_a_new_process(f"""
from thermwatch.runtime.refinement.compiler import *
nvrtc = load_nvrtc({cuda})
assert nvrtc.nvrtcVersion()[1] == {cuda}
cubin, log = run_nvrtc(nvrtc, "{architecture}", "--ptxas-options=--verbose", *["--no-cache"] * ({cuda} > 12))
assert cubin.startswith(b"\\x7fELF")
print(log)
""")
    spills = re.findall(r"(\d+) bytes spill stores, (\d+) bytes spill loads", log)
    assert spills == [("0", "0")] * compiler.kernel_source().count("__global__")
    assert "warning" not in log


def test_a_driver_older_than_every_nvrtc_is_explained():
    with pytest.raises(ThermwatchError, match=r"no NVRTC.*suits this CUDA 11 driver"):
        compiler.load_nvrtc(11)


def test_compiles_once_for_each_source_gpu_driver_and_nvrtc_and_replaces_a_damaged_cache(monkeypatch, tmp_path):
    compiled, version = [], [0, 12, 6]
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(compiler, "load_nvrtc", lambda _: SimpleNamespace(nvrtcVersion=lambda: version))
    monkeypatch.setattr(compiler, "run_nvrtc", lambda _, name: (compiled.append(name) or name.encode(), ""))
    gpus = ORIN, replace(ORIN, capability=(9, 0)), ORIN
    assert [compiler.compile_kernels(gpu) for gpu in gpus] == [b"sm_87", b"sm_90", b"sm_87"]
    assert compiled == ["sm_87", "sm_90"]

    (cached,) = tmp_path.rglob("*.sm_87")
    cached.write_bytes(cached.read_bytes()[:-1])
    assert compiler.compile_kernels(ORIN) == b"sm_87"
    monkeypatch.setattr(compiler, "kernel_source", lambda: "changed")
    compiler.compile_kernels(ORIN)
    assert len(compiled) == 4
    compiler.compile_kernels(replace(ORIN, cuda="13.0"))
    version[2] = 9
    compiler.compile_kernels(ORIN)
    assert len(compiled) == 6


def test_an_unknown_gpu_is_explained():
    with pytest.raises(ThermwatchError, match="sm_999; update CUDA"):
        compiler.compile_kernels(replace(ORIN, capability=(99, 9)))


@pytest.mark.parametrize("reverse", [False, True], ids=["forwards", "backwards"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_kernels_match_the_cpu_in_either_thread_order(driver, shape, reverse):
    driver.reverse = reverse
    assert_back_ends_agree(shape)
    assert not driver.allocations


@pytest.mark.usefixtures("driver")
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
    in_a_new_process(script, LD_PRELOAD=" ".join(preload), ASAN_OPTIONS="detect_leaks=0")


def test_nothing_but_launches_comes_between_the_kernels(driver):
    gpu_refine([random_case(0, 40, 60, 3)], logits=True)
    calls = [call.name for call in driver.calls]
    first = calls.index("cuLaunchKernel")
    assert calls[first : first + len(driver.launches)] == ["cuLaunchKernel"] * 7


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
