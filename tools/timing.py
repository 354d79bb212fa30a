"""Timing GPU work as a run meets it."""

import time
from collections.abc import Callable
from statistics import median

CAMERA_FPS = 30


def paced_ms(work: Callable[[], object], frames: int) -> float:
    """The median time at a camera's pace, where a Jetson lowers its clocks between frames."""
    times_ms = []
    for _ in range(frames):
        started_s = time.perf_counter()
        work()
        times_ms.append(1000 * (time.perf_counter() - started_s))
        time.sleep(max(0.0, 1 / CAMERA_FPS - times_ms[-1] / 1000))
    return median(times_ms)
