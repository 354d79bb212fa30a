"""What clips cost at 640×512 and 60 fps, with an alarm every 20 s: python -m tests.runtime.output.clip_cost"""

import tempfile
import threading
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

from thermwatch.datasets.simulator import demo_frames
from thermwatch.runtime import Pipeline
from thermwatch.runtime.mode import FILE
from thermwatch.runtime.output.clips import Clips
from thermwatch.runtime.output.storage import Storage

FPS, SECONDS = 60, 60


def _memory_mb(field):
    status = Path("/proc/self/status").read_text()
    return int(status.partition(field)[2].split()[0]) / 1000


def measure(folder):
    frames = list(islice(demo_frames(), 24))
    with Pipeline(threads=1) as pipeline:
        results = [pipeline.process(frame) for frame in frames[:4]]
        started_s = time.process_time()
        results += [pipeline.process(frame) for frame in frames[4:]]
        chain_s = (time.process_time() - started_s) / 20 * FPS

    clips, saved = Clips(Storage(folder, 1e9), FILE), threading.Event()
    saved.set()
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before_mb, started_s, own_s = _memory_mb("VmRSS:"), time.process_time(), time.thread_time()
    for index in range(FPS * SECONDS):
        result = results[index // 15 % len(results)]  # the clip's pictures all differ
        clips.see(result := replace(result, frame=replace(result.frame, time_s=index / FPS)))
        if index % (20 * FPS) == 10 * FPS:
            (folder / str(index)).mkdir()
            clips.keep(result, str(index), saved)
    own_s = (time.thread_time() - own_s) / SECONDS
    clips.end_all()
    clips.close(None)
    all_s = (time.process_time() - started_s) / SECONDS
    sizes = [round(path.stat().st_size / 1e6, 1) for path in folder.glob("*/clip.webm")]
    print(f"CPU seconds a second: chain {chain_s:.2f}, clips {all_s:.3f} ({all_s / chain_s:.1%} of the chain)")
    print(f"on the camera's thread {own_s:.3f}; memory {_memory_mb('VmHWM:') - before_mb:.0f} MB; clips of {sizes} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch))
