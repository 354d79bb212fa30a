"""`make jetson-check`: the product on aarch64 under QEMU, in the root that stage.sh makes."""

import os
import shlex
import signal
import subprocess
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.runtime.rig import FarEnd, eventually
from thermwatch.runtime import Pipeline
from thermwatch.tools.capture_options import open_named

CHECKOUT = Path(__file__).parents[2]
ROOT = CHECKOUT / ".build/jetson"
CLIP = CHECKOUT.parent / "shared/data/halmstad-ir/clips/IR_HELICOPTER_033.mp4"
QEMU = ["qemu-aarch64-static", "-cpu", "cortex-a76", "-r", "5.15.148-tegra", "-E", f"LD_LIBRARY_PATH={ROOT}/lib"]
PYTHON = [*QEMU, "-L", ROOT / "aarch64-conda-linux-gnu/sysroot", ROOT / "bin/python3.10"]

pytestmark = [pytest.mark.long, pytest.mark.skipif(not ROOT.is_dir(), reason="make jetson-check stages the root")]


def start(*arguments, path="", **options):
    environment = os.environ | {"PYTHONPATH": str(path), "NUMBA_CACHE_DIR": str(ROOT / "numba")}
    return subprocess.Popen([*PYTHON, *arguments], cwd=CHECKOUT, env=environment, **options)


def test_the_staged_power_mode_aborts_a_faulty_onnx_runtime_and_not_ours():
    script = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); import onnxruntime"
    assert start("-c", script, path=ROOT / "faulty").wait() == -signal.SIGABRT
    assert start("-c", f"{script}; import numpy; assert numpy.__version__ < '2'").wait() == 0


def test_a_second_of_footage_sends_its_contact_and_gives_the_same_targets_as_here(tmp_path):
    source, count = (str(CLIP), 30) if CLIP.exists() else ("demo", 10)
    port, masks = FarEnd(tmp_path / "port"), tmp_path / "out/masks"
    options = ["--backend", "cpu", "--threads", "1", "--serial", port.path, "--masks", "--out", masks.parent]
    with start("-m", "thermwatch.tools", "run", source, *options) as run:
        try:
            eventually(lambda: run.poll() is not None or (masks / f"{count:06d}.png").exists(), timeout_s=3000)
            assert run.poll() is None
            eventually(lambda: any(line.startswith("$IIAL") and "CONTACT" in line for line in port.lines()), 60)
        finally:
            run.terminate()
    assert run.returncode == 0

    with Pipeline(backend="cpu") as pipeline, open_named(source) as frames:
        here = np.array([result.mask for result in pipeline.stream(islice(frames, count))])
    there = np.array([Image.open(masks / f"{index:06d}.png") for index in range(count)])
    iou = ((here == there) & (here > 0)).sum() / ((here > 0) | (there > 0)).sum()
    print(f"Target pixels of {count} frames match at an IoU of {iou:.4f}")
    assert iou >= 0.95


def test_the_superpixel_tests_pass():
    python = ROOT / "bin/emulated-python"  # what a test starts must be emulated too
    python.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, PYTHON))} "$@"\n')
    python.chmod(0o755)
    arguments = ["-q", "-p", "no:cacheprovider", "tests/runtime/refinement/test_superpixels.py"]
    script = f"import sys, pytest; sys.executable = '{python}'; sys.exit(pytest.main({arguments}))"
    assert start("-c", script).wait() == 0
