"""Pieces of messages."""

from collections.abc import Sequence
from pathlib import Path

_MOST_NAMED = 8


def some_of(paths: Sequence[Path], folder: Path) -> str:
    """Their names within the folder, or the first few and how many more there are."""
    names = ", ".join(path.relative_to(folder).as_posix() for path in paths[:_MOST_NAMED])
    return names + (f" and {len(paths) - _MOST_NAMED} more" if len(paths) > _MOST_NAMED else "")
