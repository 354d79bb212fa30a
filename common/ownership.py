"""A command deletes or replaces only what it wrote, and only while nobody has changed it."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import InputError
from .files import write_atomically
from .signatures import bears_signature

LIST_NAME = ".thermwatch-files"  # lines of [path, command, SHA-256]; the last line for a path holds
_BEING_WRITTEN = ""
_MAKES_DATA = ("simulate", "label")  # what they write is there to be read


class OwnFiles:
    """The files that one command has written in or below a folder. `option` is how the user names another place."""

    def __init__(self, command: str, folder: Path, option: str = "--out") -> None:
        self._command, self._option = command, option
        self._folder = folder.resolve()
        self._listed = _read_list(self._folder / LIST_NAME)
        self._witnesses: dict[Path, bool] = {}

    def wrote(self, path: Path) -> bool:
        return self.author(path) == self._command

    def author(self, path: Path) -> str | None:
        """The command that wrote the file as it is now. Of the files that are not listed, it knows only its own."""
        with suppress(PermissionError, FileNotFoundError):
            if path.is_symlink() or not path.is_file():
                return None
            if listed := self._listed and self._listed.get(self._name(path)):
                return listed[0] if listed[1] in (_BEING_WRITTEN, _digest(path)) else None
            if bears_signature(self._command, path.absolute(), self._is_witness):
                return self._command
        return None

    def check(self, *paths: Path) -> None:
        """Refuse if any of these holds something that is not ours."""
        if others := [path for path in paths if _is_taken(path) and not self.wrote(path)]:
            more = f" The same holds for {len(others) - 1} more, such as {others[1].name}." if others[1:] else ""
            raise InputError(
                f"{others[0]} was not written by thermwatch {self._command}, or has been changed since, so it is kept."
                f"{more} Give another {self._option}, or move it away."
            )

    def claim(self, *paths: Path) -> None:
        """Check all that the command may write, before any work."""
        self.check(*paths)
        # Those known by their signature are listed now, while their witnesses are still there.
        unlisted = [path for path in paths if _is_taken(path) and self._name(path) not in self._listed]
        self._note({path: _digest(path) for path in unlisted}, sync=False)

    @contextmanager
    def writing(self, *paths: Path, sync: bool = True) -> Iterator[None]:
        """Claim the paths, and list whatever the block leaves at them. A block that is killed leaves them ours."""
        self.claim(*paths)
        self._note(dict.fromkeys(paths, _BEING_WRITTEN), sync=sync)
        try:
            yield
        finally:
            self._note({path: _digest(path) if path.is_file() else "absent" for path in paths}, sync=False)

    def write(self, path: Path, content: bytes, *, sync: bool = True) -> None:
        """Without `sync`, for files by the thousand, a power cut may spoil the file."""
        with self.writing(path, sync=sync):
            if sync:
                write_atomically(path, content)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)

    def remove(self, paths: Iterable[Path]) -> None:
        """Delete those of these that are ours, in the order given, and leave the rest."""
        ours = [path for path in paths if self.wrote(path)]
        for path in ours:
            path.unlink()
        if [path for path in ours if self._listed.pop(self._name(path), None)]:
            write_atomically(self._folder / LIST_NAME, _lines(self._listed))

    def _name(self, path: Path) -> str:
        return os.path.relpath(path.parent.resolve() / path.name, self._folder)

    def _is_witness(self, path: Path) -> bool:
        """A listed file vouches for nothing, since all that was written with it is listed too."""
        if path not in self._witnesses:
            self._witnesses[path] = self.wrote(path)
        return self._witnesses[path] and self._name(path) not in self._listed

    def _note(self, digests: dict[Path, str], *, sync: bool) -> None:
        if entries := {self._name(path): (self._command, digest) for path, digest in digests.items()}:
            self._folder.mkdir(parents=True, exist_ok=True)
            with (self._folder / LIST_NAME).open("ab", buffering=0) as file:
                file.write(_lines(entries))
                if sync:
                    os.fsync(file.fileno())
            self._listed.update(entries)


class Results:
    """Tells a command's results from footage and labels, for files anywhere below a folder."""

    def __init__(self, root: Path) -> None:
        self._lists = {root: OwnFiles("run", root)}

    def __contains__(self, path: Path) -> bool:
        return self._nearest(path.parent).author(path) not in (None, *_MAKES_DATA)

    def _nearest(self, folder: Path) -> OwnFiles:
        if folder not in self._lists:
            self._lists[folder] = (
                OwnFiles("run", folder) if (folder / LIST_NAME).is_file() else self._nearest(folder.parent)
            )
        return self._lists[folder]


def _read_list(path: Path) -> dict[str, tuple[str, str]]:
    listed = {}
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with suppress(ValueError, TypeError):  # torn by a power cut
            name, command, digest = json.loads(line)
            listed[name] = command, digest
    return listed


def _lines(entries: dict[str, tuple[str, str]]) -> bytes:
    """Each starts on a new line, so that a torn one does not take the next with it."""
    return "".join("\n" + json.dumps([name, *entry]) for name, entry in entries.items()).encode()


def _is_taken(path: Path) -> bool:
    """An empty file, such as mktemp makes, only reserves the name. Nor is anything lost with a link to a device."""
    if path.is_symlink():
        return not path.is_char_device()
    return path.exists() and not (path.is_file() and path.stat().st_size == 0)


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
