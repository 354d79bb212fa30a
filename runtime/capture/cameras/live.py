"""A source that serves only the newest frame, and never gives up on its camera."""

import atexit
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timezone

from ....common.errors import InputError
from ...frame import Frame
from ...mode import LIVE
from ..ffc import FfcDetector
from ..source import Source

LOST_AFTER_S = 3.0  # longer than any shutter's pause
OPEN_TIMEOUT_S = 7.0  # a stream opens only at its next key frame
_HUNG_AFTER_S = OPEN_TIMEOUT_S + LOST_AFTER_S + 1  # the driver has ignored both of its deadlines
_MAX_HUNG_READERS = 8
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.1, 0.5
_POLL_S = 0.1

Connection = Generator[Frame, None, None]


class CameraAwayError(Exception):
    """Its text says why there are no frames. Trying again may help."""


class LiveSource(Source):
    """`connect` opens the camera and yields its frames; `finish` runs only on those that are served."""

    mode = LIVE

    def __init__(
        self, connect: Callable[[], Connection], finish: Callable[[Frame], Frame], *, name: str, kind: str
    ) -> None:
        super().__init__((), name=name, kind=kind)
        self._connect, self._finish = connect, finish
        self._shutter = FfcDetector()
        self._arrival = threading.Condition()
        self._newest: Frame | None = None
        self._refusal: InputError | None = None
        self._cause = "it does not answer"
        self._started_s: float | None = None
        self._last_frame_s: float | None = None
        self._readers: list[threading.Thread] = []  # the last is the current one; any others are hung

    @property
    def fault(self) -> str | None:
        since_s = self._last_frame_s or self._started_s
        if since_s is None or time.monotonic() - since_s < LOST_AFTER_S:
            return None
        return self._cause

    def __iter__(self) -> Iterator[Frame]:
        if self._started_s is None:
            self._started_s = time.monotonic()
            threading.Thread(target=self._keep_connected, name="camera watch", daemon=True).start()
        index = 0
        while not self._stopped.is_set():
            with self._arrival:
                self._arrival.wait_for(lambda: self._newest or self._refusal, _POLL_S)
                frame, self._newest = self._newest, None
            if self._refusal:
                raise self._refusal
            if frame:
                yield self._finish(replace(frame, index=index))
                index += 1

    def __exit__(self, *_: object) -> None:
        self.stop()
        for reader in self._readers[-1:]:
            reader.join(0.5)
            if reader.is_alive():  # a thread that leaves OpenCV while Python is shutting down aborts the process
                atexit.register(reader.join, LOST_AFTER_S)

    def _keep_connected(self) -> None:
        retry_s = _FIRST_RETRY_S
        while not self._stopped.is_set() and not self._refusal:
            tried_s = time.monotonic()
            alive = [reader for reader in self._readers if reader.is_alive()]
            if len(alive) < _MAX_HUNG_READERS:
                reader = threading.Thread(target=self._read, name="camera reader", daemon=True)
                with self._arrival:
                    reader.start()
                    self._readers = [*alive, reader]
                while reader.is_alive() and time.monotonic() - max(tried_s, self._last_frame_s or 0) < _HUNG_AFTER_S:
                    reader.join(_POLL_S)
            gave_frames = (self._last_frame_s or 0) > tried_s
            retry_s = _FIRST_RETRY_S if gave_frames else min(2 * retry_s, _LONGEST_RETRY_S)
            self._stopped.wait(retry_s)

    def _read(self) -> None:
        try:
            with closing(self._connect()) as frames:
                for frame in frames:
                    with self._arrival:
                        if self._stopped.is_set() or threading.current_thread() is not self._readers[-1]:
                            return
                        self._offer(frame)
        except Exception as error:  # whatever a driver throws, the watch must go on
            self._cause = str(error).strip().rstrip(".") or type(error).__name__
            if isinstance(error, InputError) and self._last_frame_s is None:  # never right: a mistake, not a fault
                self._refusal = error

    def _offer(self, frame: Frame) -> None:
        self._last_frame_s, self._cause = time.monotonic(), "it has stopped sending"
        frame = self._shutter(replace(frame, time_s=self._last_frame_s, utc=datetime.now(timezone.utc)))
        if self._newest:
            self.dropped += 1
            # A 9 Hz camera repeats most frames, and a slow consumer must not be left with only the repeats.
            if frame.ffc and not self._newest.ffc:
                return
        self._newest = frame
        self._arrival.notify()
