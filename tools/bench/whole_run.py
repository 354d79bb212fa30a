"""What the whole of `thermwatch run` costs on 640x512 16-bit frames with a ship in view, through each of its doors."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import numpy as np

from ...datasets.simulator import passage
from ...runtime import Pipeline, open_source

_FRAMES, _DISTINCT, _FPS = 120, 20, 10
_COMMAND = sys.executable, "-c", "import sys; from thermwatch.tools.cli import main; sys.exit(main())"
_VIEWER_PAUSE_S = 0.1
_DOORS = {
    "frames.jsonl only": ("--no-overlay",),
    "overlay": (),
    "overlay and masks": ("--masks",),
    "raw recording": ("--no-overlay", "--record"),
    "live view, watched": ("--no-overlay", "--web", "--web-address", "127.0.0.1:0"),
}


def run(model: Path | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        stack, out = Path(scratch, "frames.npy"), Path(scratch, "out")
        frames = [scene.frame.counts for scene in passage(1, fps=_FPS, seconds=_DISTINCT / _FPS)]
        np.save(stack, np.resize(np.stack(frames + frames[-2:0:-1]), (_FRAMES, *frames[0].shape)))
        python_fps, spread = _through_python(stack, model)  # first, so that the commands find their caches made
        print(f"{'Python, stream()':22}{python_fps:6.1f} fps; 99th percentile of frame time {spread:.2f} x the median")

        for door, options in _DOORS.items():
            first_s, peak_mb = _through_command(stack, out, *options, *(("--model", str(model)) if model else ()))
            summary = json.loads((out / "summary.json").read_text())
            print(f"{door:22}{summary['fps']:6.1f} fps; first result after {first_s:.2f} s; peak {peak_mb:.0f} MB")
            print(f"{'':22}" + ", ".join(f"{stage} {ms:.2f}" for stage, ms in summary["stage_ms"].items()) + " ms")

    started_s = time.perf_counter()
    subprocess.run([*_COMMAND, "--help"], check=True, capture_output=True)
    print(f"{'--help':22}{time.perf_counter() - started_s:6.2f} s")


def _through_python(stack: Path, model: Path | None) -> tuple[float, float]:
    with Pipeline(model=model) as pipeline, open_source(stack, fps=_FPS, kelvin_per_count=0.01) as frames:
        times_s = np.diff([time.perf_counter() for _ in pipeline.stream(frames)])[10:]
    return float(1 / times_s.mean()), float(np.percentile(times_s, 99) / np.median(times_s))


def _through_command(stack: Path, out: Path, *options: str) -> tuple[float, float]:
    """The seconds until frames.jsonl has a line, and the peak memory in MB."""
    lines, first_s, peak_kb = out / "frames.jsonl", 0.0, 0
    lines.unlink(missing_ok=True)
    arguments = "run", str(stack), "--fps", str(_FPS), "--kelvin-per-count", "0.01", "--out", str(out), *options
    started_s = time.perf_counter()
    with subprocess.Popen([*_COMMAND, *arguments], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        page = process.stdout.readline().split()[-1] if "--web" in options else None
        while process.poll() is None:
            time.sleep(_VIEWER_PAUSE_S if first_s else 0.01)
            if not first_s and lines.exists() and lines.stat().st_size:
                first_s = time.perf_counter() - started_s
            with contextlib.suppress(OSError, IndexError):  # no picture yet, or the run has just ended
                # A child's rusage starts from its parent's peak, so that figure would not do.
                peak_kb = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
                for path in ("state.json", "cameras/0/snapshot.jpg") if page else ():
                    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{page}{path}").read()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return first_s, peak_kb * 1024 / 1e6
