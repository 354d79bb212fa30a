"""What capture costs: CPU time for a live frame, and memory over a long recording. The frames are made-up noise."""

import itertools
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...runtime.arrays import Array
from ...runtime.capture import CaptureSettings, Recorder, open_source
from ...runtime.capture.cameras.live import Connection, LiveSource
from ...runtime.capture.cameras.profiles import load_profile
from ...runtime.capture.radiometry.nuc import Correction
from ...runtime.capture.radiometry.thermometry import Thermometry
from ...runtime.frame import Frame
from ...runtime.preparation import prepare

_SIZE_HW = (512, 640)
_FPS = 60
_CLIP_FRAMES = 300  # ten seconds at 30 a second


def _live_cpu_ms(buffers: Array, finish: Callable[[Frame], Frame]) -> float:
    """Every thread's time, from the copy out of a driver's buffer to the network's input. Best of five seconds."""

    def connect() -> Connection:
        profile = load_profile("boson")
        for buffer in itertools.cycle(buffers):
            time.sleep(1 / _FPS)
            yield profile.unpack("camera", buffer.copy())[0]

    marks_s = []
    with LiveSource(connect, finish, name="camera", kind="camera") as source:
        for frame in itertools.islice(source, 5 * _FPS + 1):
            prepare(frame.counts)
            if frame.index % _FPS == 0:
                marks_s.append(time.process_time())
    return float(np.diff(marks_s).min()) * 1000 / _FPS


def _record(folder: Path, pictures: Array, count: int) -> None:
    with Recorder(folder) as recorder:
        for number in range(count):
            recorder.write(Frame(pictures[number % len(pictures)], number / 30))


def _recording_cost(pictures: Array, count: int = 100) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        started_s = time.process_time()
        _record(Path(scratch), pictures, count)
        cpu_ms = (time.process_time() - started_s) * 1000 / count
        kilobytes = sum(path.stat().st_size for path in Path(scratch).rglob("*.tif")) / count / 1000
    return f"{cpu_ms:.1f} ms and {kilobytes:.0f} kB"


def _peak_mb(pictures: Array, count: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        tracemalloc.start()
        _record(Path(scratch), pictures, count)
        for frame in open_source(scratch):
            prepare(frame.counts)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak_bytes / 1e6


def run() -> None:
    rng = np.random.default_rng(0)
    buffers = rng.normal(29000, 5, (4, _SIZE_HW[0] + 2, _SIZE_HW[1])).astype(np.uint16)  # 50 mK, with telemetry rows
    gain, offset = (rng.normal(mean, spread, _SIZE_HW).astype(np.float32) for mean, spread in ((1, 0.01), (0, 30)))
    correction = Correction(gain, offset, rng.random(_SIZE_HW) < 0.001, "uint16")
    thermometry = Thermometry("camera", CaptureSettings(kelvin_per_count=0.01))
    print(f"CPU time to read and prepare a 640x512 16-bit frame at {_FPS} a second")
    print(f"  as it comes       {_live_cpu_ms(buffers, thermometry):.2f} ms")
    print(f"  with a correction {_live_cpu_ms(buffers, lambda frame: thermometry(correction(frame))):.2f} ms")
    print(f"Recording it takes {_recording_cost(buffers[:, 2:])}")
    for count in (_CLIP_FRAMES, 10 * _CLIP_FRAMES):
        peak_mb = _peak_mb(buffers[:, :256, :320], count)
        print(f"Recording and replaying {count} frames of 320x256 peaks at {peak_mb:.1f} MB")
