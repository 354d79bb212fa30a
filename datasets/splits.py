"""Dividing a labelled set so that no scene or sequence is on both sides."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from ..common.errors import InputError
from .labelled import Entry

_VALIDATION_SHARE = 0.15


def source_of(entry: Entry) -> str:
    """Its top folder within the set, if it has one."""
    return next((part for part in PurePosixPath(entry.name).parts[:-1] if part != "images"), "")


def sequence_of(entry: Entry) -> str:
    """Its folder and its name, less the frame number at the end."""
    return re.sub(r"[\d\W_]*$", "", str(PurePosixPath(entry.name).with_suffix("")))


def split(entries: Sequence[Entry], hold_out: Sequence[str] = ()) -> tuple[list[Entry], list[Entry]]:
    """Training and validation entries: the sources in `hold_out` or else, spread over the set, whole sequences.

    A set that is nearly all one sequence gives up its last frames instead.
    """
    sources = sorted({source_of(entry) for entry in entries})
    if missing := set(hold_out) - set(sources):
        raise InputError(
            f"There is no folder '{missing.pop()}' to hold out. There are: {', '.join(sources) or 'none'}."
        )
    chosen = {entry.name for entry in entries if source_of(entry) in hold_out} or _whole_sequences(entries)
    chosen = chosen or {entry.name for entry in entries[-max(1, round(_VALIDATION_SHARE * len(entries))) :]}
    training = [entry for entry in entries if entry.name not in chosen]
    if not training:
        raise InputError("No frames are left for training. Label at least two, and hold fewer out.")
    return training, [entry for entry in entries if entry.name in chosen]


def _whole_sequences(entries: Sequence[Entry]) -> set[str]:
    sequences = defaultdict(list)
    for entry in entries:
        sequences[sequence_of(entry)].append(entry.name)
    chosen: set[str] = set()
    seen = 0
    for names in sequences.values():
        seen += len(names)
        if (
            len(chosen) < _VALIDATION_SHARE * (seen - len(names) / 2)
            and len(names) <= len(entries) / 2
            and seen > len(names)
        ):
            chosen.update(names)
    return chosen
