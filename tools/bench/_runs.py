"""Timing `thermwatch run` as a process, on 640x512 16-bit frames with a ship in view."""

import contextlib
import json
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...datasets.simulator import passage

COMMAND = sys.executable, "-m", "thermwatch.tools"
FPS, KELVIN_PER_COUNT = 10, 0.01
_DISTINCT = 30
_VIEWER_PAUSE_S = 0.1


class Timed(NamedTuple):
    fps: float
    stage_ms: dict[str, float]
    first_s: float  # until frames.jsonl has a line
    peak_mb: float


def write_stack(folder: Path, count: int) -> Path:
    """A passage, played to and fro."""
    frames = [scene.frame.counts for scene in passage(11, fps=FPS, seconds=_DISTINCT / FPS)]
    np.save(folder / "frames.npy", np.resize(np.stack(frames + frames[-2:0:-1]), (count, *frames[0].shape)))
    return folder / "frames.npy"


def time_command(stack: Path, model: Path | None, *options: str) -> Timed:
    out, first_s, peak_kb = stack.with_name("out"), 0.0, 0
    lines = out / "frames.jsonl"
    if lines.exists():
        lines.write_bytes(b"")
    arguments = ["run", str(stack), f"--fps={FPS}", f"--kelvin-per-count={KELVIN_PER_COUNT}", f"--out={out}", *options]
    arguments += [f"--model={model}"] if model else []
    started_s = time.perf_counter()
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        page = process.stdout.readline().split()[-1] if "--web" in options else None
        while process.poll() is None:
            time.sleep(_VIEWER_PAUSE_S if first_s else 0.01)
            if not first_s and lines.exists() and lines.stat().st_size:
                first_s = time.perf_counter() - started_s
            with contextlib.suppress(OSError, IndexError):  # no picture yet, or the run has just ended
                # A child's rusage starts from its parent's peak, so that figure would not do.
                peak_kb = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
                for path in ("state.json", "cameras/0/picture.json") if page else ():
                    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{page}{path}").read()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    summary = json.loads((out / "summary.json").read_text())
    return Timed(summary["fps"], summary["stage_ms"], first_s, peak_kb * 1024 / 1e6)
