"""What the names of a set's classes mean: which is the background, and which the simulator also draws."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from ..common.errors import InputError
from ..engines.classes import VESSEL_NAMES
from ..runtime.arrays import Array
from .sample import IGNORE

CLASS_LIST = "classes.txt"
BACKGROUND, IGNORED = "background", "__ignore__"
_BACKGROUND_SPELLINGS = frozenset({BACKGROUND, "_background_", "__background__", "bg"})
_SURROUNDINGS = frozenset(
    {"sea", "water", "ocean", "sky", "land", "other", "none", "nothing", "empty", "void", "unlabeled", "unlabelled"}
)
_OTHER_NAMES = {
    "ship": tuple(VESSEL_NAMES),
    "aircraft": ("airplane", "aeroplane", "plane", "helicopter", "drone", "uav"),
    "person": ("people", "human", "swimmer"),
    "object": ("buoy", "debris", "obstacle"),
}
_NUMBER_FIRST = re.compile(r"(?P<value>\d{1,5})[\s:,;=.)]+(- +)?(?P<name>\D.*)")
_NUMBER_LAST = re.compile(r"(?P<name>\D.*?)\s*[:,;=\t]\s*(?P<value>\d{1,5})")


def plain(name: str) -> str:
    name = name.strip().lower()
    return BACKGROUND if name in _BACKGROUND_SPELLINGS else name


def with_background(names: Iterable[str]) -> list[str]:
    return [BACKGROUND, *dict.fromkeys(name for name in map(plain, names) if name not in ("", BACKGROUND, IGNORED))]


def read_class_list(path: Path, count_values: Callable[[], Array | None]) -> dict[int, str]:
    """The name of each mask value. `count_values` gives the pixels of each value, or None if there are no masks."""
    try:
        lines = [line for line in map(plain, path.read_text(encoding="utf-8-sig").splitlines()) if line]
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    lines = [line for line in lines if not line.startswith("#")]
    if not lines or not all(line.replace("\t", " ").isprintable() for line in lines):
        raise InputError(f"{path} must name the classes as UTF-8 text, a line each, starting with 'background'.")
    if numbered := _numbered(path, lines):
        return _with_numbered_background(path, numbered, count_values)
    names = lines[lines[0] == IGNORED :]  # LabelMe's lists start with it, as number -1
    if names[:1] != [BACKGROUND]:
        pixels = count_values()
        names = [BACKGROUND, *names] if pixels is None else _place_background(path, names, pixels)
    return dict(enumerate(names))


def simulated_numbers(simulated: Sequence[str], classes: Sequence[str], hull_classes: Sequence[str]) -> list[int]:
    """The set's number for each of the simulator's classes.

    Where the set has no such class, or several, it is ignored: a target is never taught as background.
    """
    numbers = []
    for name in simulated:
        alike = [one for one in classes if _kind_of(one) == name or (name == "ship" and one in hull_classes)]
        alike = [name] if name in classes else alike
        numbers.append(classes.index(alike[0]) if len(alike) == 1 else IGNORE)
    return numbers


def _kind_of(name: str) -> str | None:
    return next((kind for kind, names in _OTHER_NAMES.items() if {name, name.removesuffix("s")} & {kind, *names}), None)


def _numbered(path: Path, lines: list[str]) -> dict[int, str]:
    """Lines such as '1 ship' or 'ship: 1' state their values."""
    for pattern in (_NUMBER_FIRST, _NUMBER_LAST):
        if len(found := [match for line in lines if (match := pattern.fullmatch(line))]) == len(lines):
            names = {int(match["value"]): plain(match["name"]) for match in found}
            if len(names) < len(lines):
                raise InputError(f"{path} gives one number to several lines. Give each its own.")
            return names
    return {}


def _with_numbered_background(path: Path, names: dict[int, str], count: Callable[[], Array | None]) -> dict[int, str]:
    if BACKGROUND in names.values() or (pixels := count()) is None:
        return names
    if _kind_of(names.get(0, "")) and pixels[0] > pixels.sum() / 2:
        raise InputError(f"{path} calls value 0 '{names[0]}', but it covers most of the masks. Add '0 background'.")
    placed = {value: BACKGROUND if name in _SURROUNDINGS else name for value, name in names.items()}
    # A list that starts with '1 sea' may only be counting its lines, so it must not leave 0 to be the background too.
    return placed if _kind_of(names.get(0, "")) or BACKGROUND in placed.values() else placed | {0: BACKGROUND}


def _place_background(path: Path, names: list[str], pixels: Array) -> list[str]:
    """The first line may be value 0 or, with the background left out, value 1. The masks must show which."""
    pixels = np.pad(pixels, (0, len(names) + 1))
    if BACKGROUND in names:
        if pixels[names.index(BACKGROUND)] > pixels[0]:
            return names
    elif pixels[len(names)] or len(names) == 1:
        return [BACKGROUND, *names]
    elif names[0] in _SURROUNDINGS or any(
        name in _SURROUNDINGS and pixels[at] > pixels[0] for at, name in enumerate(names)
    ):
        return [BACKGROUND if name in _SURROUNDINGS else name for name in names]
    elif _kind_of(names[0]):
        return [BACKGROUND, *names]
    raise InputError(
        f"{path} does not show whether its first line, '{names[0]}', is mask value 0 or 1. "
        "Start each line with its value, such as '0 background' and '1 ship'."
    )
