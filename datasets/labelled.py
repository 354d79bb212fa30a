"""Folders of labelled frames: LabelMe files beside their images, or images/ and masks/ with a classes.txt."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath

import cv2
import numpy as np
from PIL import Image

from ..common.errors import InputError
from ..common.ownership import Results
from ..common.wording import some_of
from ..runtime.arrays import Array, Labels
from ..runtime.capture import list_images, read_image
from ..runtime.output.masks import encode_mask
from .class_names import CLASS_LIST, IGNORED, plain, read_class_list, with_background
from .labelme import Drawing, is_drawing, paint_drawing, read_drawing
from .sample import IGNORE, Sample

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    name: str  # the image's path within the set
    image: Path
    label_file: Path
    drawing: Drawing | None
    numbers: dict[str, int]  # the class of each label, or of each mask value

    @property
    def files(self) -> tuple[Path, ...]:
        return self.image, self.label_file

    def load(self) -> Sample:
        counts = read_image(self.image).counts
        try:
            labels = (
                paint_drawing(self.drawing, counts, self.numbers) if self.drawing else self._read_mask(counts.shape)
            )
        except (ValueError, OSError, Image.DecompressionBombError) as error:
            raise InputError(f"{self.label_file} does not label {self.image.name}: {error}.") from error
        return Sample(counts, labels)

    def _read_mask(self, shape: tuple[int, ...]) -> Labels:
        with Image.open(self.label_file) as picture:
            if picture.size != shape[::-1]:
                raise ValueError(f"it has {picture.width}×{picture.height} pixels, not {shape[1]}×{shape[0]}")
            if len(picture.getbands()) > 1:
                raise ValueError("it holds colours; save class numbers as a palette or grey PNG")
            values = np.asarray(picture).astype(np.uint16)
        present = np.flatnonzero(np.bincount(values.ravel()))
        if present.tolist() == [0, IGNORE] and picture.mode != "P":
            raise ValueError("it holds only 0 and 255, and 255 means 'ignore'; give targets their class number")
        table = np.zeros(present[-1] + 1, np.uint8)
        for value in present:
            if str(value) not in self.numbers:
                raise ValueError(f"it holds the value {value}, which {CLASS_LIST} does not name")
            table[value] = self.numbers[str(value)]
        return table[values]


@dataclass(frozen=True)
class LabelledSet:
    classes: tuple[str, ...]
    entries: tuple[Entry, ...]


def open_labelled(folder: Path, classes: Sequence[str] | None = None) -> LabelledSet:
    """Pair images with labels. Without `classes`, they are those of classes.txt or else all labels in use.

    Labels match whatever their case and outer spaces. Images with no label file are left out.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give one that holds labelled frames.")
    pairs = _pair(folder)
    drawings = {file: read_drawing(file) for file in pairs.values() if file.suffix.lower() == ".json"}
    lists = _class_lists(folder, list(pairs.values()))
    named = {  # how each file's labels or values are spelled, and the names they stand for
        file: {shape.label: shape.label for shape in drawings[file].shapes}
        if file in drawings
        else {str(IGNORE): IGNORED} | {str(value): name for value, name in listed.items()}
        for file, listed in lists.items()
    }
    if classes is None:
        listed = [name for names in lists.values() for name in names.values()]
        classes = with_background(listed or sorted(plain(name) for file in named.values() for name in file.values()))
    known = {plain(name): number for number, name in enumerate(classes)} | {"background": 0, IGNORED: IGNORE}
    entries = []
    for image, file in pairs.items():
        if file not in drawings and not lists[file]:
            raise InputError(
                f"{file} needs a {CLASS_LIST} in {folder}, with lines such as '0 background' and '1 ship'."
            )
        if unknown := [name for name in named[file].values() if plain(name) not in known]:
            raise InputError(f"{file} uses the label '{unknown[0]}', but the classes are: {', '.join(classes)}.")
        numbers = {spelling: known[plain(name)] for spelling, name in named[file].items()}
        entries.append(Entry(image.relative_to(folder).as_posix(), image, file, drawings.get(file), numbers))
    return LabelledSet(tuple(classes), tuple(entries))


def write_sample(folder: Path, name: str, sample: Sample, classes: Sequence[str]) -> None:
    """Add one frame to a folder of images and masks."""
    for path, png in zip(sample_paths(folder, name), encode_sample(sample), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(png)
    (folder / CLASS_LIST).write_bytes(class_list_text(classes))


def sample_paths(folder: Path, name: str) -> tuple[Path, Path]:
    return folder / "images" / f"{name}.png", folder / "masks" / f"{name}.png"


def encode_sample(sample: Sample) -> tuple[bytes, bytes]:
    return cv2.imencode(".png", sample.counts)[1].tobytes(), encode_mask(sample.labels)


def class_list_text(classes: Sequence[str]) -> bytes:
    return "".join(f"{name}\n" for name in classes).encode()


def _pair(folder: Path) -> dict[Path, Path]:
    """Each labelled image, with its label file."""
    visible = [
        path
        for path in sorted(folder.rglob("*"))
        if not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]
    folders = [path for path in visible if path.is_dir() and "masks" not in path.relative_to(folder).parts]
    images = [image for below in (folder, *folders) for image in list_images(below)]
    by_stem = {_stem(image): image for image in images}
    pairs: dict[Path, Path] = {}
    results, strays = Results(folder), []
    for file in visible:
        if not file.is_file() or file in results:
            continue
        parts = file.relative_to(folder).parts
        if file.suffix.lower() == ".png" and "masks" in parts:
            image = by_stem.get(_stem(folder.joinpath(*("images" if part == "masks" else part for part in parts))))
        elif file.suffix.lower() == ".json" and not is_drawing(file, beside_image=_stem(file) in by_stem):
            strays.append(file)
            continue
        elif file.suffix.lower() == ".json":
            # The name stored inside is the second choice, since copying or renaming both files leaves it stale.
            image = by_stem.get(_stem(file)) or by_stem.get(
                _stem(file.parent / PureWindowsPath(read_drawing(file).image_path or file.name).as_posix())
            )
        else:
            continue
        if image is None:
            raise InputError(f"{file} has no image in {folder}. Add the image or remove the labels.")
        if image in pairs:
            raise InputError(f"{pairs[image]} and {file} both label {image.name}. Remove one.")
        pairs[image] = file
    if strays:
        log.warning("Passed over JSON that is not from LabelMe: %s.", some_of(strays, folder))
    if not pairs:
        raise InputError(f"{folder} has no labels. Put LabelMe files beside the images, or use images/ and masks/.")
    if bare := [image for image in images if image not in pairs and image not in results]:
        log.warning(
            "%d images in %s have no label file and are left out: %s.", len(bare), folder, some_of(bare, folder)
        )
    return {image: pairs[image] for image in images if image in pairs}


def _class_lists(folder: Path, files: list[Path]) -> dict[Path, dict[int, str]]:
    """For each label file, the names in the nearest classes.txt above it, by mask value."""
    governed: dict[Path | None, list[Path]] = {}
    for file in files:
        above = (folder / parent / CLASS_LIST for parent in file.relative_to(folder).parents)
        governed.setdefault(next(filter(Path.is_file, above), None), []).append(file)
    lists: dict[Path, dict[int, str]] = {}
    for path, below in governed.items():
        lists |= dict.fromkeys(below, read_class_list(path, partial(_count_values, below)) if path else {})
    return lists


def _count_values(files: list[Path]) -> Array | None:
    masks, pixels = [file for file in files if file.suffix.lower() == ".png"], np.zeros(IGNORE, np.int64)
    for mask in masks:
        # A mask that cannot be read is reported when it is loaded.
        with suppress(ValueError, OSError, Image.DecompressionBombError), Image.open(mask) as picture:
            pixels += np.bincount(np.asarray(picture).ravel(), minlength=IGNORE)[:IGNORE]
    return pixels if masks else None


def _stem(path: Path) -> str:
    return str(path.resolve().with_suffix("")).lower()
