"""What the user can say about a conversion."""

from pathlib import Path
from typing import Literal

import msgspec

from ..engines.settings import DEFAULT_WORKSPACE_MIB

Precision = Literal["fp32", "fp16", "int8"]
Method = Literal["error", "max", "percentile", "entropy"]
DEFAULT_SIZE_WH = (640, 512)
MAX_FRAMES = 1000


class BuildSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    precision: Precision | None = None  # None keeps the model's own
    size_wh: tuple[int, int] | None = None
    frames: int = 200
    ranges: Method = "error"
    validation: Path | None = None
    gate: bool = True
    gate_classes: tuple[str, ...] | None = None  # None is all of them
    workspace_mib: int = DEFAULT_WORKSPACE_MIB
