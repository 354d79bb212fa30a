"""The value that goes into the chain."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from .arrays import Array, Floats

ZERO_CELSIUS_K = 273.15


class Radiometry(Protocol):
    """What a camera's counts mean. More counts are always warmer."""

    def kelvin(self, counts: Array) -> Floats: ...

    def counts(self, kelvin: float) -> float:
        """The inverse, so that a threshold is converted instead of a whole frame."""
        ...


class StoredCorrection(Protocol):
    def save(self, path: Path) -> None: ...


@dataclass(frozen=True)
class LinearScale:
    kelvin_per_count: float
    offset_k: float = 0.0

    def kelvin(self, counts: Array) -> Floats:
        return np.asarray(counts, np.float32) * np.float32(self.kelvin_per_count) + np.float32(self.offset_k)

    def counts(self, kelvin: float) -> float:
        return (kelvin - self.offset_k) / self.kelvin_per_count


@dataclass(frozen=True)
class Frame:
    """One picture as the camera gave it. No stage writes to its counts."""

    counts: Array  # (H, W) uint8, uint16 or float32
    time_s: float = 0.0  # on the recording's own clock; monotonic for a live source
    index: int = 0
    radiometry: Radiometry | None = None  # None when the counts are not temperatures
    file: str | None = None  # its name, when it came from a file of its own
    still: bool = False  # unrelated to other frames: judged alone and alerted on at once
    ffc: bool = False  # frozen by the shutter's flat-field correction, or just after: not evidence of anything
    utc: datetime | None = None
    frozen: bool = False  # unchanged for longer than any shutter takes: a fault
    picture_only: str | None = None  # why no setting can make these counts temperatures, and what would give some
    correction: StoredCorrection | None = None  # the sensor correction that made `counts` ...
    uncorrected: Array | None = None  # ... from these
    navigation: dict[str, Any] | None = None  # own position, when replaying a recording that holds it

    @property
    def raw_counts(self) -> Array:
        return self.counts if self.uncorrected is None else self.uncorrected
