"""Dividing a labelled set so that no scene or clip is on both sides."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from ..common.errors import InputError
from .labelled import Entry

_VALIDATION_SHARE, _LEAST_SHARE = 0.15, 0.05
_NUMBER = re.compile(r"((?:\d\d[-_.:h]\d\d[-_.:m]\d\d(?!\d)|\d+)(?:\.\d+)?)")  # a time of day is one number
_COPY_MARK = re.compile(r"(_[a-z]+)?\.rf\.[0-9a-f]+$| \(\d+\)$|( -)? copy$")  # from Roboflow and file managers
_NO_NAME = re.compile(r"(frame|image|img|f)?[\W_]*")
_CLIP_WORD = re.compile(r"(clip|seq|sequence|video|vid|cam|camera|take)[\W_]*$")


def source_of(entry: Entry) -> str:
    """Its top folder within the set, if it has one."""
    return next((part for part in PurePosixPath(entry.name).parts[:-1] if part != "images"), "")


def clips_of(names: Sequence[str]) -> list[list[str]]:
    """Frames grouped by clip: by their folder, and by their name less its frame number, wherever that stands."""
    alike: dict[tuple[str, ...], dict[str, list[str]]] = defaultdict(dict)
    for name in names:
        path = PurePosixPath(name.lower())
        parts = _NUMBER.split(_COPY_MARK.sub("", path.stem))
        alike[(str(path.parent), *parts[::2])][name] = parts[1::2]
    clip_of: dict[str, tuple[str, ...]] = {}
    for (folder, *words), numbers in alike.items():
        counting = _frame_fields(words, list(numbers.values()))
        # After a clip's name and the frame number comes a mark such as _T or _flipped, which starts no other clip.
        first = min(counting, default=len(words))
        end = len(words) if not first and _NO_NAME.fullmatch(words[0]) else first + 1
        for name, values in numbers.items():
            clip_of[name] = (folder, *words[:end], *(value for at, value in enumerate(values) if at not in counting))
    clips = defaultdict(list)
    for name in names:
        clips[clip_of[name]].append(name)
    return list(clips.values())


def _frame_fields(words: list[str], numbers: list[list[str]]) -> set[int]:
    """Which numbers count frames: the last that varies and, if it leaves most frames alone, those before it too."""
    fields = range(len(words) - 1)
    varying = [at for at in fields if len({values[at] for values in numbers}) > 1] or list(fields[-1:])
    varying.sort(key=lambda at: (words[at].strip("_- ").endswith("frame"), not _CLIP_WORD.search(words[at])))
    counting: set[int] = set()
    while varying:
        counting.add(varying.pop())
        clips = {tuple(value for at, value in enumerate(values) if at not in counting) for values in numbers}
        if len(clips) <= len(numbers) / 2:
            break
    return counting


def split(entries: Sequence[Entry], hold_out: Sequence[str] = ()) -> tuple[list[Entry], list[Entry]]:
    """Training and validation entries: the sources in `hold_out` or else, spread over the set, whole clips.

    A set that is nearly all one clip gives up its last frames instead.
    """
    hold_out = ["/".join(part for part in PurePosixPath(name).parts if part != "images") for name in hold_out]
    sources = sorted({source_of(entry) for entry in entries})
    if missing := set(hold_out) - set(sources):
        raise InputError(
            f"There is no folder '{missing.pop()}' to hold out. There are: {', '.join(sources) or 'none'}."
        )
    chosen = {entry.name for entry in entries if source_of(entry) in hold_out} or _whole_clips(entries)
    chosen = chosen or {entry.name for entry in entries[-max(1, round(_VALIDATION_SHARE * len(entries))) :]}
    training = [entry for entry in entries if entry.name not in chosen]
    if not training:
        raise InputError("No frames are left for training. Label at least two, and hold fewer out.")
    return training, [entry for entry in entries if entry.name in chosen]


def _whole_clips(entries: Sequence[Entry]) -> set[str]:
    clips = clips_of([entry.name for entry in entries])
    small = [names for names in clips if len(names) <= len(entries) / 2]
    chosen: set[str] = set()
    seen = len(clips[0])
    for names in clips[1:]:
        seen += len(names)
        if len(chosen) < _VALIDATION_SHARE * (seen - len(names) / 2) and len(names) <= len(entries) / 2:
            chosen.update(names)
    return chosen if len(chosen) >= _LEAST_SHARE * len(entries) else _largest_of(small, len(entries))


def _largest_of(clips: list[list[str]], frames: int) -> set[str]:
    names = max(clips, key=len, default=[])
    return set(names) if len(names) >= _LEAST_SHARE * frames else set()
