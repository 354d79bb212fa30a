"""What a person sees of a run."""

import contextlib
import shlex
import sys
import time
from collections import Counter
from functools import partial
from math import inf
from typing import NoReturn

from tqdm import tqdm

from ..runtime.alerts import Alert
from ..runtime.links.protocols import sentences
from ..runtime.links.settings import LinkSettings
from ..runtime.threads import Worker
from ..runtime.watch import Watch

_LOG_PROGRESS_S = 10.0
_STARTING_S = 10.0
_HURRIED_CLOSE_S = 0.2
_STILL_STARTING = "Still starting: only a first run has to compile its kernels or build its engine."


class Console:
    """Prints from a thread of its own, so that a paused terminal or a full pipe holds up no alert."""

    def __init__(self, watch: Watch, serial: LinkSettings) -> None:
        self._watch, self._serial = watch, serial
        self._printer = Worker("console", backlog=1000)
        self._raised: Counter[str] = Counter()
        self._introduced: set[str] = set()
        counts = [camera.source.frame_count for camera in watch.cameras]
        self._total = sum(filter(None, counts)) if all(counts) else None
        self._bar: tqdm[NoReturn] | None = None
        self._logged_s, self._logged = time.monotonic(), ""
        # A live run with no frames may have no camera, and its health alerts say which.
        self._explain_at_s = inf if watch.live else time.monotonic() + _STARTING_S

    def say(self, text: str) -> None:
        self._printer.submit(partial(_print, text))

    def show(self, alerts: list[Alert]) -> None:
        self._raised.update(alert.kind for alert in alerts if alert.state == "raised")
        self._printer.submit(partial(self._print_alerts, alerts), wait=self._watch.mode.waits)

    def tick(self) -> None:
        if not self._printer.waiting:
            self._printer.submit(self._print_progress, wait=False)

    def summarise(self) -> None:
        self._printer.submit(self._print_summary, wait=not self._hurried)

    def close(self) -> None:
        self._printer.close(_HURRIED_CLOSE_S if self._hurried else None, self._end_progress)
        if self._printer.error:
            raise self._printer.error

    @property
    def _hurried(self) -> bool:
        return self._watch.live or self._watch.stopping

    def _introduce(self) -> None:
        for camera in self._watch.cameras:
            if camera.pipeline and camera.name not in self._introduced:
                self._introduced.add(camera.name)
                _print(f"{_prefix(camera.name)}Watching {camera.source.name}, back end {camera.pipeline.backend}")

    def _print_alerts(self, alerts: list[Alert]) -> None:
        self._introduce()
        for alert in alerts:
            when = f"{alert.utc:%H:%M:%S}Z" if self._watch.live else f"{alert.time_s:6.1f} s"
            wire = sentences(alert, self._serial)[0].strip()
            _print(f"{alert.file if alert.still else when}  {alert.kind} {alert.state}: {alert.text}\n    {wire}")

    def _print_progress(self) -> None:
        self._introduce()
        frames = sum(camera.tally.frames for camera in self._watch.cameras)
        if not self._introduced:
            return
        if not frames and time.monotonic() > self._explain_at_s:
            self._explain_at_s = inf
            _print(_STILL_STARTING)
        if sys.stderr.isatty():
            if self._bar is None:
                self._bar = tqdm(total=self._total, unit=" frames", leave=False)
            self._bar.update(frames - self._bar.n)
        elif frames and not self._watch.live and time.monotonic() - self._logged_s > _LOG_PROGRESS_S:
            self._logged_s = time.monotonic()
            text = f"Frame {frames} of {self._total or 'an unknown number'}"
            if text != self._logged:
                _print(text)
            self._logged = text

    def _end_progress(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _print_summary(self) -> None:
        watch = self._watch
        self._introduce()
        self._end_progress()
        for camera in watch.cameras:
            summary = camera.summary()
            _print(
                f"{_prefix(camera.name)}{'Stopped after' if watch.stopping else 'Done:'} {summary.frames} "
                f"frame{'s' * (summary.frames != 1)} at {summary.fps:.1f} fps, {summary.dropped} dropped"
            )
            if summary.stage_ms:
                _print("Median ms: " + ", ".join(f"{stage} {ms:.2f}" for stage, ms in summary.stage_ms.items()))
        _print("Alerts raised: " + (", ".join(f"{count} {kind}" for kind, count in self._raised.items()) or "none"))
        if watch.out:
            _print(f"Results are in {watch.out}. To see the evidence: thermwatch review {shlex.quote(str(watch.out))}")


def _prefix(camera: str) -> str:
    return f"{camera}: " if camera else ""


def _print(text: str) -> None:
    # Nobody reading the output is no reason to stop watching.
    with tqdm.external_write_mode() if sys.stdout.isatty() else contextlib.nullcontext(), contextlib.suppress(OSError):
        print(text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding), flush=True)
