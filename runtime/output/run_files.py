"""Which files under --out are a run's own, and so may be replaced or deleted."""

import logging
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ...common.errors import InputError
from ...common.ownership import OwnFiles
from ...common.signatures import bears_signature
from ..capture import Source
from ..settings import Settings
from .journal import JOURNAL_NAME

FRAMES_NAME, SUMMARY_NAME = "frames.jsonl", "summary.json"
MASKS, OVERLAYS, VIDEO = "masks", "overlays", "overlay.mp4"
_PICTURE_NAME = {MASKS: re.compile(r"\d{6,}\.png"), OVERLAYS: re.compile(r"\d{6,}-.*\.jpg", re.DOTALL)}
_LOGS = (JOURNAL_NAME, "logbook.jsonl")  # each run adds to these
_ASIDE = "thermwatch"
_WITNESSES = ("recording.json", "raw.tif", FRAMES_NAME)  # deleted last, since the other files are known by them

_log = logging.getLogger(__name__)


def claim_out(out: Path, settings: Settings, sources: Mapping[str, Source]) -> Path:
    """Where a run writes. A file run refuses to touch what is not its own; a live run steps aside, into a subfolder."""
    if any(source.mode.durable for source in sources.values()):
        with suppress(OSError):  # a failed disk is an alert, once the run has started
            while other := _another_log(out):
                _log.warning("%s was not written by a run, so results go to %s.", other, out / _ASIDE)
                out /= _ASIDE
        return out
    if other := _another_log(out):
        raise InputError(f"{other} was not written by thermwatch run, so it is kept. Give another --out.")
    for name in sources:
        _claim_folder(out / name, settings)
    return out


def clear_earlier_run(folder: Path, own: OwnFiles) -> None:
    own.remove(files := _routine_files(folder))
    for emptied in {path.parent for path in files} - {folder}:
        with suppress(OSError):  # it holds something of the user's
            emptied.rmdir()


def holds_own_files(folder: Path) -> bool:
    """Whether a numbered folder is a live run's or an alert's evidence, and not only named like one."""
    own = OwnFiles("run", folder)
    return any(map(own.wrote, folder.rglob("*")))


def drop_folder(folder: Path) -> None:
    """Delete a numbered folder, except for what the user has put there, such as notes or labels."""
    paths = sorted(folder.rglob("*"), key=lambda path: path.name in _WITNESSES)
    OwnFiles("run", folder).remove(paths)
    for path in sorted([folder, *filter(Path.is_dir, paths)], reverse=True):
        with suppress(OSError):  # not empty
            path.rmdir()


def _another_log(out: Path) -> Path | None:
    paths = (out / name for name in _LOGS)
    return next(
        (path for path in paths if path.is_dir() or (path.is_file() and not bears_signature("run", path))), None
    )


def _claim_folder(folder: Path, settings: Settings) -> None:
    own = OwnFiles("run", folder)
    sources = {Path(os.path.realpath(Path(one.source or "").expanduser())) for one in settings.each_camera.values()}
    for path in _routine_files(folder):
        read = path.resolve() in sources or (path.parent != folder and path.parent.resolve() in sources)
        if read and own.wrote(path):
            raise InputError(f"This run would overwrite its own source, {path}. Give another --out.")
    wanted = [folder / FRAMES_NAME, folder / SUMMARY_NAME]
    if not settings.no_overlay:
        wanted += [folder / VIDEO, *_pictures(folder / OVERLAYS)]
    if settings.masks:
        masks = _pictures(folder / MASKS)
        # Where none is ours they are someone's labels, and predictions must not be mixed into those.
        wanted += masks if any(map(own.wrote, masks)) else sorted((folder / MASKS).glob("[!.]*"))
    own.check(*wanted)


def _routine_files(folder: Path) -> list[Path]:
    pictures = _pictures(folder / MASKS) + _pictures(folder / OVERLAYS)
    return [*pictures, folder / VIDEO, folder / SUMMARY_NAME, folder / FRAMES_NAME]


def _pictures(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if _PICTURE_NAME[folder.name].fullmatch(path.name))
