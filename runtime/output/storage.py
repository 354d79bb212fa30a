"""Naming the folders under --out, and keeping a live run's within its cap."""

import logging
import os
import re
import shutil
import threading
import time
from datetime import datetime, timezone
from pathlib import Path

from ...common.signatures import NUMBERED_FOLDER
from ..alerts import KINDS
from ..health.recent import Recent
from .run_files import drop_folder, holds_own_files

log = logging.getLogger(__name__)

EVIDENCE = "evidence"
# The number gives the order, since the clock may step. Nothing without such a name is ever deleted.
FOLDER_NAME = re.compile(NUMBERED_FOLDER)
_ROUTINE = tuple(f"-{name}" for name, kind in KINDS.items() if kind.routine)
_RESERVE_BYTES = 200e6  # left free for the journal and for alarms' evidence; on a small disk, a twentieth of it
_LONGEST_PAUSE_S = 5.0
_OPEN_SHARE = 0.1  # of the cap, for the folders being written, which cannot be dropped


def numbered_folders(parent: Path) -> list[str]:
    """Our own folders in `parent`, oldest first."""
    if not parent.is_dir():
        return []
    with os.scandir(parent) as entries:
        names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    return sorted(filter(FOLDER_NAME.fullmatch, names), key=_number)


class Storage:
    """One thread sweeps and writes evidence; each camera's writer opens and closes its own folders."""

    def __init__(self, root: Path, cap_bytes: float) -> None:
        self.root = root
        self.fault = Recent(hold_s=12)  # longer than a writer waits before it tries again
        self.evidence_dropped = Recent(hold_s=12)
        self.full = False
        self._cap_bytes = cap_bytes
        self._open_bytes: dict[str, int] = {}
        self._closed_bytes: dict[str, int] = {}
        self._grown: set[str] = set()
        self._last_number = 0
        self._numbering = threading.Lock()
        self._told_of_dropping = False
        self._sweep_at_s = 0.0

    def resume(self) -> None:
        """Number on from the folders of earlier runs."""
        self._number_past(numbered_folders(self.root) + numbered_folders(self.root / EVIDENCE))

    def evidence_name(self, kind: str) -> str:
        return f"{EVIDENCE}/{self._new_name(kind)}"

    def open_folder(self, camera: str) -> Path:
        name = self._new_name(camera)
        self._open_bytes[name] = 0
        return self.root / name

    def outgrown(self, folder: Path) -> bool:
        return self._open_bytes[folder.name] > _OPEN_SHARE * self._cap_bytes / len(self._open_bytes)

    def close_folder(self, folder: Path) -> None:
        del self._open_bytes[folder.name]

    def grew(self, evidence: str) -> None:
        """Have the next sweep measure this folder again."""
        self._grown.add(evidence)

    def failed(self, error: Exception) -> None:
        self.fault.note(getattr(error, "strerror", None) or str(error))

    def sweep_if_due(self) -> None:
        """Among many thousands of files a sweep takes a while, and is then done less often."""
        if time.monotonic() >= self._sweep_at_s:
            started_s = time.thread_time()
            self.sweep()
            self._sweep_at_s = time.monotonic() + min(100 * (time.thread_time() - started_s), _LONGEST_PAUSE_S)

    def sweep(self) -> None:
        """Drop the oldest routine data, then contacts' evidence, then alarms', until the rest is within the cap."""
        routine, kept = numbered_folders(self.root), numbered_folders(self.root / EVIDENCE)
        self._number_past(routine[-1:] + kept[-1:])  # the disk may have been away at the start
        writing = self._open_bytes.copy()
        for name in writing:
            writing[name] = _size(self.root / name)
            if name in self._open_bytes:
                self._open_bytes[name] = writing[name]
        routine = [name for name in routine if name not in writing]
        evidence = [f"{EVIDENCE}/{name}" for name in kept]
        evidence.sort(key=lambda name: not name.endswith(_ROUTINE))
        while self._grown:
            self._closed_bytes.pop(self._grown.pop(), None)
        closed = [
            name for name in routine + evidence if name in self._closed_bytes or holds_own_files(self.root / name)
        ]
        sizes = {name: self._closed_bytes.get(name) or _size(self.root / name) for name in closed}
        self._closed_bytes = sizes.copy()

        disk = shutil.disk_usage(self.root)
        over_cap = sum(sizes.values()) + sum(writing.values()) - self._cap_bytes
        short = min(_RESERVE_BYTES, disk.total / 20) - disk.free
        for name, size in sizes.items():
            is_evidence = name.startswith(EVIDENCE)
            # Another program may be what fills the disk, so evidence gives way to the cap alone.
            if over_cap <= 0 and (short <= 0 or is_evidence):
                break
            drop_folder(self.root / name)
            del self._closed_bytes[name]
            over_cap, short = over_cap - size, short - size
            if is_evidence:
                self.evidence_dropped.note("storage_gb is reached")
            elif not self._told_of_dropping:
                self._told_of_dropping = True
                log.warning("%s is at its limit: the oldest frames, videos and recordings now make room.", self.root)
        self.full = short > 0
        if self.full:
            self.fault.note("the disk is full")

    def _number_past(self, names: list[str]) -> None:
        with self._numbering:
            self._last_number = max([self._last_number, *map(_number, names)])

    def _new_name(self, label: str) -> str:
        with self._numbering:
            self._last_number = number = self._last_number + 1
        name = f"{number:06d}-{datetime.now(timezone.utc):%Y%m%dT%H%M%SZ}"
        return f"{name}-{label}" if label else name


def _number(name: str) -> int:
    return int(name.partition("-")[0])


def _size(folder: Path) -> int:
    """In blocks, because a mask takes more of the disk than its length."""
    total = 0
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                total += _size(Path(entry)) if entry.is_dir(follow_symlinks=False) else entry.stat().st_blocks * 512
    except FileNotFoundError:
        pass  # not made yet, or renamed meanwhile: the next sweep will see it
    return total
