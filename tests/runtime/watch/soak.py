"""A long live run with port, disk and page, measured by tenths: python -m tests.runtime.watch.soak [FRAMES]"""

import contextlib
import os
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tests.runtime.rig import FarEnd, scene, warm_model, watching
from thermwatch.runtime.capture import Source
from thermwatch.runtime.output.journal import read_journal
from thermwatch.runtime.web.live import LiveRun

STORAGE_MB = 5


class Reading(NamedTuple):
    memory_mb: float
    threads: float
    files: float
    latency_ms: float  # from capture to result
    cpu_ms: float = 0  # a frame, over all threads
    stored_mb: float = 0


class Unpaced(Source):
    """A live camera that has a new frame whenever it is asked."""

    live = True


def traffic(frames):
    """Every 50,000 frames are alike, so that the parts of a long run can be compared."""
    for index in range(frames):
        ships = [(4 + index // 200 % 3 * 30, 3, 8, 4)] if index % 200 < 5 else []  # too brief to be announced
        if index % 2500 < 500:
            ships.append((5 + index // 2500 % 2 * 55, 14, 20, 5))
        if index % 25_000 < 600:
            ships.append((6, 28, 60, 8))  # long enough for its hull to be judged
        yield replace(scene(index, ships, fire=100 < index % 25_000 < 700), time_s=time.monotonic())


def soak(frames, folder, parts=10, report=lambda reading: None):
    """Give the median reading of each part of the run, and how many alerts of each kind were raised."""
    port, out = FarEnd(folder / "port"), folder / "out"
    options = {"serial": str(port.path), "protocol": "json", "storage_gb": STORAGE_MB / 1000}
    medians, readings, cpu_s = [], [], time.process_time()
    source = Unpaced(traffic(frames), name="soak")
    with watching(source, model=warm_model(folder / "warm.onnx"), out=out, **options) as watch:
        camera, page = watch.cameras[0], LiveRun(watch)
        while len(medians) < parts:
            time.sleep(0.1)
            assert camera.error is None, camera.error
            for message in port.messages():
                if message["kind"] not in ("heartbeat", "contact") and message["state"] == "raised":
                    port.write(b'{"acknowledge": %d}\n' % message["id"])
            port.received = port.received.rpartition(b"\n")[2]
            if camera.latest:
                readings.append(_read(camera))
            if camera.tally.frames >= frames * (len(medians) + 1) / parts:
                page.state(), page.picture(0)
                median = Reading(*map(statistics.median, zip(*readings or [_read(camera)], strict=True)))
                cpu_ms = 1000 * (time.process_time() - cpu_s) * parts / frames
                medians.append(median._replace(cpu_ms=cpu_ms, stored_mb=_stored_mb(out)))
                readings, cpu_s = [], time.process_time()
                report(medians[-1])
    port.unplug()
    return medians, Counter(entry.kind for entry in read_journal(out) if entry.state == "raised")


def _read(camera):
    memory_mb = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
    latency_ms = 1000 * (camera.latest_s - camera.latest.frame.time_s)
    return Reading(memory_mb, threading.active_count(), len(list(Path("/proc/self/fd").iterdir())), latency_ms)


def _stored_mb(out):
    total = 0
    for folder, _, names in os.walk(out):
        for path in (Path(folder, name) for name in names if name != "alerts.jsonl"):
            with contextlib.suppress(FileNotFoundError):
                total += path.stat().st_size
    return total / 1e6


def assert_flat(readings):
    """From the second part on, when every library has loaded."""
    early, late = readings[1], readings[-1]
    assert late.memory_mb < early.memory_mb + 10
    assert late.threads <= early.threads
    assert late.files <= early.files


if __name__ == "__main__":
    print(*(f"{name:>11}" for name in Reading._fields))
    with tempfile.TemporaryDirectory() as scratch:
        tenths, raised = soak(
            int(sys.argv[1]) if sys.argv[1:] else 500_000,
            Path(scratch),
            report=lambda tenth: print(*(f"{value:11.2f}" for value in tenth), flush=True),
        )
    print("Raised:", dict(raised))
    assert_flat(tenths)
    assert tenths[-1].latency_ms < 1.5 * tenths[1].latency_ms
