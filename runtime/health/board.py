"""The computer's own temperature and clock."""

import contextlib
import time
from pathlib import Path

from ..targets import Observation
from .recent import Recent

THERMAL_ZONES = Path("/sys/devices/virtual/thermal")
_COOLED_K = 5.0
_CLOCK_STEP_S = 5.0


class Board:
    def __init__(self, hot_c: float) -> None:
        self.temp_c: float | None = None
        self._hot_c = hot_c
        self._hot = False
        self._clock_offset_s = time.time() - time.monotonic()
        self._stepped = Recent(hold_s=5)

    def observe(self) -> list[Observation]:
        # Intervals use the monotonic clock and go on unharmed, but whoever reads the journal's times must know.
        offset_s = time.time() - time.monotonic()
        if abs(offset_s - self._clock_offset_s) > _CLOCK_STEP_S:
            self._stepped.note(f"by {offset_s - self._clock_offset_s:+.0f} s")
        self._clock_offset_s = offset_s
        observations = [self._stepped.observation("clock_stepped")]

        self.temp_c = _hottest_c()
        if self.temp_c is not None:
            self._hot = self.temp_c >= self._hot_c - (_COOLED_K if self._hot else 0)
            observations.append(Observation("board_hot", self._hot, detail=f"{self.temp_c:.0f} C"))
        return observations


def _hottest_c() -> float | None:
    temps_c = []
    for zone in THERMAL_ZONES.glob("thermal_zone*"):
        # A sensor that is off fails to read or gives -256, and the power chip's zone gives a constant.
        with contextlib.suppress(OSError, ValueError):
            if b"pmic" not in (zone / "type").read_bytes().lower():
                with (zone / "temp").open("rb", buffering=0) as file:
                    temps_c.append(int(file.read(16) or b"") / 1000)
    return max((temp_c for temp_c in temps_c if temp_c > -100), default=None)
