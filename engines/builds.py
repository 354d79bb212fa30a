"""Whether an engine is being built. That takes minutes, and a watchdog must not take it for a hang."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_S = 20 * 60.0
_started_s: list[float] = []


@contextmanager
def building() -> Iterator[None]:
    _started_s.append(now := time.monotonic())
    try:
        yield
    finally:
        _started_s.remove(now)


def is_building() -> bool:
    return any(time.monotonic() - started_s < _LONGEST_S for started_s in _started_s.copy())
