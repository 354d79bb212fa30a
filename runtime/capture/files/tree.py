"""Finding the footage in a folder tree, as it comes off cameras, cards and other computers."""

import os
import re
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from ....common.ownership import Results
from ....common.wording import some_of

IMAGE_SUFFIXES = frozenset(
    ".apng .bmp .fff .jfif .jpe .jpeg .jpg .npy .pgm .png .pnm .ppm .tif .tiff .webp".split()  # noqa: SIM905
)
VIDEO_SUFFIXES = frozenset(
    ".264 .265 .3gp .asf .avi .csq .flv .gif .h264 .h265 .hevc .m2ts .m4v .mjpeg .mjpg .mkv .mov .mp4 .mpeg .mpg .mts "  # noqa: SIM905
    ".mxf .ogv .seq .ts .webm .wmv .y4m".split()
)
RECORDING_HEADER = "recording.json"
_SYSTEM_NAMES = frozenset(
    {"__macosx", "$recycle.bin", "@eadir", "lost+found", "system volume information", "thumbs.db", "desktop.ini"}
)
_WHOLE = re.compile(r"([0-9]+)")
_DECIMAL = re.compile(r"((?<![0-9][.,])(?<![0-9])[0-9]+[.,][0-9]+(?![.,]?[0-9])|[0-9]+)")  # but not a date's 1.2.3


@dataclass
class Survey:
    """Every file in and below a folder but hidden and system files, by what becomes of it."""

    folder: Path
    footage: list[Path] = field(default_factory=list)
    recording_parts: list[Path] = field(default_factory=list)
    results: list[Path] = field(default_factory=list)
    labels: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)
    closed: list[Path] = field(default_factory=list)

    @property
    def is_recording(self) -> bool:
        """A recording or one of its parts, or else a run's folder with recordings and no other footage."""
        near = any(self.folder in (part, part.parent) for part in self.recording_parts)
        return near or bool(self.recording_parts and not self.footage)

    def left_out(self) -> list[str]:
        kinds = {
            "Folders that cannot be read": self.closed,
            "Recordings, which are read when given by name": sorted({part.parent for part in self.recording_parts}),
            "Results of thermwatch": self.results,
            "Folders of labels": self.labels,
            "Files not named like an image or a video": self.others,
        }
        return [
            f"{kind} ({len(paths)}): {some_of(list(dict.fromkeys(map(self._in_brief, paths))), self.folder)}."
            for kind, paths in kinds.items()
            if paths
        ]

    def _in_brief(self, path: Path) -> Path:
        """A run's many pictures are named by their folder."""
        folders = (self.folder / parent for parent in path.relative_to(self.folder).parents[:-1])
        return next((folder for folder in folders if folder.name in ("evidence", "overlays")), path)


def survey(folder: Path) -> Survey:
    found, results, visited = Survey(folder), Results(folder), set[Path]()
    waiting = [folder]
    while waiting:
        current = waiting.pop()
        if current.resolve() in visited:  # through a link
            continue
        visited.add(current.resolve())
        if (current / RECORDING_HEADER).is_file() and any(current.glob("[0-9]" * 9 + ".tif")):
            found.recording_parts.append(current)
            continue
        entries, below = _entries(current), list[Path]()
        for path in entries:
            if not path.is_dir():
                is_footage = path.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES
                (found.results if path in results else found.footage if is_footage else found.others).append(path)
            elif path.name.lower() == "masks" or (path.name == "scenes" and current / "masks" in entries):
                found.labels.append(path)
            else:
                (below if os.access(path, os.R_OK | os.X_OK) else found.closed).append(path)
        waiting += reversed(below)
    return found


def list_images(folder: Path) -> list[Path]:
    """The images directly in a folder, with frame2 before frame10. Hidden files are left out."""
    return [path for path in _entries(folder) if path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir()]


def _entries(folder: Path) -> list[Path]:
    paths = [path for path in folder.iterdir() if path.name[0] != "." and path.name.lower() not in _SYSTEM_NAMES]
    stems = {path: re.sub(r"\.[a-z]\w*$", "", path.name.casefold()) for path in paths}
    number = _DECIMAL if _are_decimals(list(stems.values())) else _WHOLE

    def natural(path: Path) -> tuple[list[str | Decimal], str]:
        parts = number.split(stems[path])
        return [Decimal(part.replace(",", ".")) if at % 2 else part for at, part in enumerate(parts)], path.name

    return sorted(paths, key=natural)


def _are_decimals(stems: list[str]) -> bool:
    """Whether 1.25 comes before 1.5. A counter gives itself away by 1.10 beside 1.9, and by never writing 1.05."""
    numbers = (re.split("[.,]", number) for stem in stems for number in _DECIMAL.findall(stem))
    fractions = {parts[1] for parts in numbers if parts[1:] and parts[1] != "0"}
    return any(digits.startswith("0") for digits in fractions) or not any(digits.endswith("0") for digits in fractions)
