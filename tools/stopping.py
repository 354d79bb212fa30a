"""Ending a command cleanly and in time on SIGTERM or Ctrl-C."""

import os
import signal
import threading
import time
from collections.abc import Callable

_LAST_RESORT_S = 1.8


class StopSignals:
    """Turns the signals into a call of `on_stop`. Should a driver or a disk then hold on, the process ends anyway."""

    def __init__(self) -> None:
        self.received = False
        self.on_stop: Callable[[], object] = lambda: None

    def __enter__(self) -> "StopSignals":
        numbers = (signal.SIGTERM, signal.SIGINT) if threading.current_thread() is threading.main_thread() else ()
        self._earlier = {number: signal.signal(number, self._receive) for number in numbers}
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if self.received and kind is None:
            os._exit(0)  # all is written; a thread left inside a library would only crash the interpreter's teardown
        for number, handler in self._earlier.items():
            signal.signal(number, handler)

    def wait(self) -> None:
        while not self.received:
            time.sleep(0.1)

    def _receive(self, *_: object) -> None:
        if not self.received:
            self.received = True
            last_resort = threading.Timer(_LAST_RESORT_S, os._exit, (0,))
            last_resort.daemon = True
            last_resort.start()
        self.on_stop()
