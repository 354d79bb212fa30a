"""YOLO's labels: a text file for each image, with a box or a polygon a line, in fractions of the image."""

import logging
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import yaml

from ..common.errors import InputError
from ..common.wording import some_of
from ..runtime.arrays import Array
from .class_names import CLASS_LIST
from .labelme import Annotated, Drawing, Shape

log = logging.getLogger(__name__)

YAML_SUFFIXES = (".yaml", ".yml")
_NAME_LISTS = (CLASS_LIST, "obj.names")  # as LabelImg and Darknet write them
_LEVELS_SEARCHED = 4  # from labels/val up to data.yaml, and one more
_OVERSHOOT = 0.25  # an outline may run past the edge a little


class _Description(msgspec.Struct):
    names: list[str] | dict[int, str]
    nc: int | None = None
    path: str = ""
    kpt_shape: list[int] = []


class _Names(NamedTuple):
    file: Path
    by_number: dict[int, str]
    has_keypoints: bool = False


class _InFractions(Drawing):
    def corners(self, shape: Shape, size_wh: tuple[int, int]) -> Array:
        """Rounded, since six decimals put a whole pixel's edge a little to one side."""
        return np.round(np.multiply(shape.points, size_wh), 2)


def root_of(description: Path) -> Path:
    """The folder of the set that a data.yaml describes. Its `path` is often one on another machine."""
    stated = description.parent / _read_description(description).path
    return stated if stated.is_dir() else description.parent


def read_yolo(
    images: Sequence[Path], done: Collection[Path], files: Sequence[Path], description: Path | None = None
) -> Iterator[Annotated]:
    """The labels of the images that have them, less those done. Stray labels are looked for among `files`."""
    names_in, has_labels = cache(_names_in), cache(_has_labels)
    stated = description and _described(description)
    texts = {str(file.absolute()).lower(): file for file in files if file.suffix.lower() == ".txt"}
    used, folders, empty = set(), set(), []
    for image in images:
        beside, apart = image.absolute().with_suffix(".txt"), _in_labels(image.absolute())
        file = next(
            (texts.get(str(one).lower(), one) for one in (apart, beside) if one and _is_there(one, texts)), None
        )
        used.add(file)
        if image in done or (file is None and not (apart and has_labels(apart.parent))):
            continue
        above = (file or apart or beside).absolute().parents[:_LEVELS_SEARCHED]
        names = stated or next(filter(None, map(names_in, above)), None)
        if names is None and file and "labels" in file.parts[-_LEVELS_SEARCHED:]:
            raise InputError(f"{file} needs a data.yaml above it, with a line such as 'names: [ship, aircraft]'.")
        # Among labels of another format, a text file beside an image is a note, and classes.txt is that format's.
        if names and not (done and names.file.name in _NAME_LISTS):
            folders.add(apart and apart.parent)
            empty += [image] * (file is None)
            shapes = list(_read_shapes(file, names)) if file else []
            yield Annotated(image, file or names.file, _InFractions(shapes), tuple(names.by_number.values()))
    for file in texts.values():
        if file.absolute().parent in folders and file not in used and file.name not in _NAME_LISTS:
            raise InputError(f"{file} has no image. Add the image or remove the labels.")
    if empty:
        listed = some_of(empty, empty[0].parent)
        log.warning("%d images have no YOLO label file, and so count as showing no target: %s.", len(empty), listed)


def _is_there(file: Path, known: dict[str, Path]) -> bool:
    return file.name not in _NAME_LISTS and (str(file).lower() in known or file.is_file())


def _has_labels(folder: Path) -> bool:
    return any(file.name not in _NAME_LISTS for file in folder.glob("*.txt"))


def _in_labels(image: Path) -> Path | None:
    """The same place, with the last folder called images replaced by labels."""
    for folder in image.parents:
        if folder.name.lower() == "images":
            return folder.with_name("labels") / image.relative_to(folder).with_suffix(".txt")
    return None


def _names_in(folder: Path) -> _Names | None:
    described = [path for suffix in YAML_SUFFIXES for path in sorted(folder.glob(f"[!.]*{suffix}"))]
    found = [_described(path) for path in described if path.stem == "data" or b"\nnames" in b"\n" + path.read_bytes()]
    if any(names.by_number != found[0].by_number for names in found):
        raise InputError(f"{found[0].file} and the YAML beside it name different classes. Give the file itself.")
    for path in filter(Path.is_file, () if found else (folder / name for name in _NAME_LISTS)):
        return _Names(path, dict(enumerate(filter(None, map(str.strip, _text(path).splitlines())))))
    return found[0] if found else None


def _read_description(path: Path) -> _Description:
    try:  # this loader keeps a class called "no" or "747" as text
        return msgspec.convert(yaml.load(_text(path), yaml.BaseLoader), _Description, strict=False)
    except (yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
        reason = " ".join(str(error).replace('"<unicode string>", ', "").split())
        raise InputError(f"{path} is no data.yaml with a line such as 'names: [ship, aircraft]': {reason}") from error


def _described(path: Path) -> _Names:
    description = _read_description(path)
    names = description.names if isinstance(description.names, dict) else dict(enumerate(description.names))
    if description.nc not in (None, len(names)):
        raise InputError(f"{path} has {len(names)} names, but nc is {description.nc}. Correct one of them.")
    if not all(name.strip() for name in names.values()):
        raise InputError(f"{path} has a class with an empty name. Name each.")
    return _Names(path, dict(sorted(names.items())), bool(description.kpt_shape))


def _read_shapes(path: Path, names: _Names) -> Iterator[Shape]:
    for place, line in enumerate(_text(path).splitlines(), 1):
        try:
            if line.strip() and (shape := _shape(line.split()[: 5 if names.has_keypoints else None], names)):
                yield shape
            elif line.strip():
                log.warning("%s, line %d: the box has no area and is left out.", path, place)
        except ValueError as error:
            raise InputError(f"{path}, line {place}: {error}.") from error


def _shape(words: list[str], names: _Names) -> Shape | None:
    try:
        number, *values = map(float, words)
    except ValueError:
        raise ValueError("expected only numbers, with spaces between them and a point in each fraction") from None
    if number not in names.by_number:
        raise ValueError(f"the class is {number:g}, but {names.file.name} has no name for that number")
    if len(values) % 2 or len(values) < 4:
        raise ValueError(f"expected a class and a box's 4 numbers or a polygon's pairs, but {len(values)} follow it")
    if not all(-_OVERSHOOT <= value <= 1 + _OVERSHOOT for value in values):
        raise ValueError("the coordinates must be fractions of the image from 0 to 1, not pixels")
    name = names.by_number[int(number)]
    if len(values) > 4:
        return Shape(name, list(zip(values[::2], values[1::2], strict=True)))
    x, y, w, h = values
    return Shape(name, [(x - w / 2, y - h / 2), (x + w / 2, y + h / 2)], "rectangle") if min(w, h) > 0 else None


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
