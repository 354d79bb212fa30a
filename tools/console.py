"""What a person sees of a run."""

import contextlib
import sys
from collections import Counter
from functools import partial
from typing import NoReturn

from tqdm import tqdm

from ..runtime.alerts import Alert, SerialSettings, sentences
from ..runtime.threads import Worker
from ..runtime.watch import Watch


class Console:
    """Prints from a thread of its own, so that a paused terminal or a full pipe holds up no alert."""

    def __init__(self, serial: SerialSettings, live: bool) -> None:
        self._serial, self._live = serial, live
        self._printer = Worker("console", backlog=1000)
        self._raised: Counter[str] = Counter()
        self._introduced: set[str] = set()
        self._bar: tqdm[NoReturn] | None = None

    def say(self, text: str) -> None:
        self._printer.submit(partial(_print, text), wait=not self._live)

    def introduce(self, watch: Watch) -> None:
        for camera in watch.cameras:
            if camera.pipeline and camera.name not in self._introduced:
                self._introduced.add(camera.name)
                self.say(f"{_prefix(camera.name)}Watching {camera.source.name}, back end {camera.pipeline.backend}")

    def show(self, watch: Watch, alerts: list[Alert]) -> None:
        self.introduce(watch)
        for alert in alerts:
            self._raised[alert.kind] += alert.state == "raised"
            when = f"{alert.utc:%H:%M:%S}" if self._live else f"{alert.time_s:6.1f} s"
            wire = sentences(alert, self._serial)[0].strip()
            self.say(f"{alert.file if alert.still else when}  {alert.kind} {alert.state}: {alert.text}\n    {wire}")

    def tick(self, watch: Watch) -> None:
        if self._introduced and not self._printer.waiting:
            self._printer.submit(partial(self._progress, watch), wait=False)
        self.introduce(watch)

    def summarise(self, watch: Watch) -> None:
        self._printer.submit(self._end_progress, wait=False)
        for camera in watch.cameras:
            summary = camera.summary()
            stages = ", ".join(f"{stage} {ms:.2f}" for stage, ms in summary.stage_ms.items())
            self.say(
                f"{_prefix(camera.name)}{'Stopped after' if watch.stopping else 'Done:'} {summary.frames} frames "
                f"at {summary.fps:.1f} a second, {summary.dropped} dropped."
                + (f"\nMedian ms: {stages}" if stages else "")
            )
        raised = ", ".join(f"{count} {kind}" for kind, count in self._raised.items() if count)
        self.say(f"Alerts raised: {raised or 'none'}")
        if watch.out:
            self.say(f"The results are in {watch.out}. To look through the alerts: thermwatch review {watch.out}")

    def close(self, timeout_s: float | None) -> None:
        self._printer.close(timeout_s, self._end_progress)

    def _progress(self, watch: Watch) -> None:
        if self._bar is None:
            counts = [camera.source.frame_count for camera in watch.cameras]
            total = sum(filter(None, counts)) if all(counts) else None
            # A log gets a line now and then from a long file, and none from a watch that never ends.
            pause_s = 0.0 if sys.stderr.isatty() else 10.0
            quiet = self._live and not sys.stderr.isatty()
            self._bar = tqdm(
                total=total, unit=" frames", leave=False, disable=quiet, delay=pause_s, mininterval=pause_s
            )
        self._bar.update(sum(camera.tally.frames for camera in watch.cameras) - self._bar.n)

    def _end_progress(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _prefix(camera: str) -> str:
    return f"{camera}: " if camera else ""


def _print(text: str) -> None:
    # Nobody reading the output is no reason to stop watching.
    with tqdm.external_write_mode() if sys.stdout.isatty() else contextlib.nullcontext(), contextlib.suppress(OSError):
        print(text, flush=True)
