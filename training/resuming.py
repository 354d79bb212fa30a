"""Whether a checkpoint belongs to the run that is asked for: the same settings, frames and labels."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec

from ..common.errors import InputError
from ..datasets.labelled import Entry
from .networks import Design
from .settings import TrainingSettings

CHECKPOINT_NAME = "checkpoint.safetensors"
RESULT_NAMES = ("model.onnx", "model.safetensors", CHECKPOINT_NAME, "curves.png")
# Any other field counts only when it is set, so that adding one does not orphan stored checkpoints.
_ALWAYS_COUNTED = frozenset(
    {"network", "size", "without", "start", "steps", "loss", "simulated", "hull_classes", "hold_out", "seed", "classes"}
)


def identify(settings: TrainingSettings, design: Design, entries: Iterable[Entry]) -> dict[str, str]:
    """For the checkpoint's `progress`. It loads every entry, and so checks them all."""
    names, content = list[str](), hashlib.sha256()
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        pending = iter(entries)
        while some := list(islice(pending, 64)):
            names += [entry.name for entry in some]
            for array in chain.from_iterable(pool.map(Entry.load, some)):
                if array is not None:
                    content.update(f"{array.shape}{array.dtype}".encode() + array.tobytes())
    asked = msgspec.json.encode([_counted(settings), _counted(design), names])
    return {"identity": hashlib.sha256(asked).hexdigest(), "data": content.hexdigest()}


def check_resumable(path: Path, progress: Mapping[str, Any], now: dict[str, str], entries: Sequence[Entry]) -> None:
    remedy = f"Give another --out, with --weights {path.with_name('model.safetensors')} to build on that run."
    if progress.get("identity") != now["identity"]:
        raise InputError(f"{path.parent} holds a run with other settings or frames. {remedy}")
    if "data" in progress:
        changed = progress["data"] != now["data"]
    else:  # the first release kept no digest
        changed = any(file.stat().st_mtime > path.stat().st_mtime for entry in entries for file in entry.files)
    if changed:
        raise InputError(f"The frames or labels have changed since the run in {path.parent}. {remedy}")


def _counted(values: msgspec.Struct) -> dict[str, Any]:
    pairs = ((field, getattr(values, field.name)) for field in msgspec.structs.fields(values))
    return {field.name: value for field, value in pairs if field.name in _ALWAYS_COUNTED or value != field.default}
