"""A port with a thread of its own, so that a slow or dead one delays no other."""

import logging
import select
import threading
import time
from abc import ABC, abstractmethod
from math import inf
from typing import TypeVar

from ..mode import Mode
from ..navigation.receiver import Receiver
from ..navigation.state import Clock
from .port import Port
from .settings import LinkSettings

log = logging.getLogger(__name__)

_POLL_S = 0.02
_HURRIED_CLOSE_S = 1.0
_Self = TypeVar("_Self", bound="Endpoint")


class Endpoint(ABC):
    """A run that persists waits for a missing port for ever. Any other refuses to start without it."""

    def __init__(self, settings: LinkSettings, receiver: Receiver, mode: Mode, clock: Clock) -> None:
        self.settings, self.receiver, self._mode, self._clock = settings, receiver, mode, clock
        self.port = Port(settings.address or "", settings.line_baud)
        self._started_s = clock()
        self._stop_at_s: float | None = None
        self._thread = threading.Thread(target=self._run, name="link", daemon=True)

    @property
    def fault(self) -> str | None:
        return self.port.fault or self.receiver.fault()

    def __enter__(self: _Self) -> _Self:
        if not self._mode.persists:
            self.port.open(self._clock())
        self._thread.start()
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self.stop(inf if self._mode.waits and not kind else _HURRIED_CLOSE_S)
        self.join()

    def stop(self, timeout_s: float) -> None:
        """Deliver what is queued, for as long as the port takes it but no longer than `timeout_s`."""
        self._stop_at_s = min(self._stop_at_s or inf, self._clock() + timeout_s)

    def join(self) -> None:
        if self._thread.is_alive() and self._stop_at_s is not None:
            self._thread.join(None if self._stop_at_s == inf else max(0.0, self._stop_at_s - self._clock()) + 0.2)

    @abstractmethod
    def pump(self) -> None:
        """One turn of the thread's loop. It waits for nothing but a new connection, so a test can drive it."""

    def _drained(self) -> bool:
        return True

    def _run(self) -> None:
        port = self.port
        try:
            while self._stop_at_s is None or not (port.fault or self._clock() >= self._stop_at_s or self._drained()):
                try:
                    self.pump()
                except Exception:  # nothing else would deliver the next alarm
                    log.exception("The link on %s failed, and carries on.", port.address)
                    time.sleep(1)
                now = self._clock()
                flooded = now - port.flooded_s < 1  # then it is always readable, and the thread would never rest
                select.select([] if flooded else port.descriptors, [], [], min(_POLL_S, port.wait_s(now)))
        finally:
            port.close()
