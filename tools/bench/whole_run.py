"""What the whole of `thermwatch run` costs from Python and from the command line."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from ...runtime import Pipeline, open_source
from ._runs import COMMAND, FPS, KELVIN_PER_COUNT, time_command, write_stack

_FRAMES, _WARM_UP_FRAMES = 400, 10
_OUTPUTS = {
    "frames.jsonl only": ("--no-overlay",),
    "overlay": (),
    "overlay and masks": ("--masks",),
    "raw recording": ("--no-overlay", "--record"),
    "live view, watched": ("--no-overlay", "--web", "--web-address", "127.0.0.1:0", "--fps=1000"),
}


def run(model: Path | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        stack = write_stack(Path(scratch), _FRAMES)
        _through_python(stack, model)  # first, so that the commands find their caches made
        for way, options in _OUTPUTS.items():
            timed = time_command(stack, model, *options)
            print(
                f"{way:22}{timed.fps:6.1f} fps; first result after {timed.first_s:.2f} s; peak {timed.peak_mb:.0f} MB"
            )
            print(f"{'':22}" + ", ".join(f"{stage} {ms:.2f}" for stage, ms in timed.stage_ms.items()) + " ms")

    started_s = time.perf_counter()
    subprocess.run([*COMMAND, "--help"], check=True, capture_output=True)
    print(f"{'--help':22}{time.perf_counter() - started_s:6.2f} s")


def _through_python(stack: Path, model: Path | None) -> None:
    for way in ("process", "stream"):
        with (
            Pipeline(model=model) as pipeline,
            open_source(stack, fps=FPS, kelvin_per_count=KELVIN_PER_COUNT) as frames,
        ):
            results = pipeline.stream(frames) if way == "stream" else map(pipeline.process, frames)
            times_s = np.diff([time.perf_counter() for _ in results])[_WARM_UP_FRAMES:]
        name, spread = f"Python, {way}()", np.percentile(times_s, 99) / np.median(times_s)
        print(f"{name:22}{1 / times_s.mean():6.1f} fps; 99th percentile of frame time {spread:.2f} x the median")
