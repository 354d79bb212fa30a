"""Folders of labelled frames: LabelMe, COCO or YOLO files, or images/ and masks/ with a classes.txt."""

import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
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
from .coco import is_coco, read_coco
from .labelme import Annotated, Drawing, is_drawing, paint_drawing, read_drawing
from .sample import ANY_SURFACE, IGNORE, Sample
from .yolo import YAML_SUFFIXES, read_yolo, root_of

log = logging.getLogger(__name__)
_SCENES = "scenes"  # beside images/, for scene maps


@dataclass(frozen=True)
class Entry:
    name: str  # the image's path within the set
    image: Path
    label_file: Path
    drawing: Drawing | None
    numbers: dict[str, int]  # the class of each label, or of each mask value
    scene_file: Path | None = None

    @property
    def files(self) -> tuple[Path, ...]:
        return self.image, self.label_file, *filter(None, [self.scene_file])

    def load(self) -> Sample:
        counts = read_image(self.image).counts
        try:
            labels = (
                paint_drawing(self.drawing, counts, self.numbers) if self.drawing else self._read_mask(counts.shape)
            )
        except (ValueError, OSError, Image.DecompressionBombError) as error:
            raise InputError(f"{self.label_file} does not label {self.image.name}: {error}.") from error
        if self.scene_file is None:
            return Sample(counts, labels)
        scene_map = read_image(self.scene_file).counts
        if scene_map.shape != counts.shape or scene_map.max() > ANY_SURFACE:
            raise InputError(f"{self.scene_file} must be a grey PNG of its image's size, with values up to 7.")
        return Sample(counts, labels, np.where(scene_map, scene_map, ANY_SURFACE).astype(np.uint8))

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

    Labels match whatever their case and outer spaces. Images with no label file are left out. A COCO file or a
    data.yaml may stand for its folder.
    """
    folder, chosen = _folder_and_file(folder)
    pairs, converted = _pair(folder, chosen)
    own = {image: file for image, file in pairs.items() if image not in converted}
    drawings = {image: read_drawing(file) for image, file in own.items() if file.suffix.lower() == ".json"}
    drawings |= {image: labels.drawing for image, labels in converted.items()}
    lists = _class_lists(folder, list(own.values()))
    named = {  # how each image's labels or values are spelled, and the names they stand for
        image: {shape.label: shape.label for shape in drawings[image].shapes}
        if image in drawings
        else {str(IGNORE): IGNORED} | {str(value): name for value, name in lists[file].items()}
        for image, file in pairs.items()
    }
    if classes is None:
        listed = [name for names in lists.values() for name in names.values()]
        in_use = sorted({plain(name) for names in named.values() for name in names.values()})
        declared = with_background(chain(*dict.fromkeys(labels.classes for labels in converted.values())))
        classes = with_background(
            [*listed, *(name for name in declared if name in in_use), *([] if listed else in_use)]
        )
    known = {plain(name): number for number, name in enumerate(classes)} | {"background": 0, IGNORED: IGNORE}
    entries = []
    for image, file in pairs.items():
        if image not in drawings and not lists[file]:
            raise InputError(
                f"{file} needs a {CLASS_LIST} in {folder}, with lines such as '0 background' and '1 ship'."
            )
        if unknown := [name for name in named[image].values() if plain(name) not in known]:
            raise InputError(f"{file} uses the label '{unknown[0]}', but the classes are: {', '.join(classes)}.")
        numbers = {spelling: known[plain(name)] for spelling, name in named[image].items()}
        name, scene = image.relative_to(folder).as_posix(), image.parent.parent / _SCENES / f"{image.stem}.png"
        scene_file = scene if image.parent.name == "images" and scene.is_file() else None
        entries.append(Entry(name, image, file, drawings.get(image), numbers, scene_file))
    return LabelledSet(tuple(classes), tuple(entries))


def write_sample(folder: Path, name: str, sample: Sample, classes: Sequence[str]) -> None:
    """Add one frame to a folder of images and masks."""
    for path, png in zip(sample_paths(folder, name), encode_sample(sample), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(png)
    if sample.scene_map is not None:
        (folder / _SCENES).mkdir(exist_ok=True)
        cv2.imwrite(str(folder / _SCENES / f"{name}.png"), sample.scene_map)
    (folder / CLASS_LIST).write_bytes(class_list_text(classes))


def sample_paths(folder: Path, name: str) -> tuple[Path, Path]:
    return folder / "images" / f"{name}.png", folder / "masks" / f"{name}.png"


def encode_sample(sample: Sample) -> tuple[bytes, bytes]:
    return cv2.imencode(".png", sample.counts)[1].tobytes(), encode_mask(sample.labels)


def class_list_text(classes: Sequence[str]) -> bytes:
    return "".join(f"{name}\n" for name in classes).encode()


def _folder_and_file(given: Path) -> tuple[Path, Path | None]:
    if given.is_dir():
        return given, None
    if given.is_file() and given.suffix.lower() in YAML_SUFFIXES:
        return root_of(given), given
    if given.is_file() and given.suffix.lower() == ".json" and is_coco(given):
        file = given.absolute()
        return file.parents[file.parent.name.lower() == "annotations"], file
    raise InputError(f"{given} is not a folder. Give one that holds labelled frames, a COCO file or a data.yaml.")


def _pair(folder: Path, chosen: Path | None) -> tuple[dict[Path, Path], dict[Path, Annotated]]:
    """Each labelled image with its label file, and what was read from those of COCO and YOLO."""
    visible = [
        path
        for path in sorted(folder.rglob("*"))
        if not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]
    folders = [path for path in visible if path.is_dir() and not _holds_labels(path.relative_to(folder), folder)]
    images = [image for below in (folder, *folders) for image in list_images(below)]
    by_stem = {_stem(image): image for image in images}
    pairs: dict[Path, Path] = {}
    results, strays = Results(folder), []
    files = [file for file in visible if file.is_file() and file not in results]
    cocos = [file for file in ([chosen] if chosen else files) if file.suffix.lower() == ".json" and is_coco(file)]
    for file in () if chosen else (file for file in files if file not in cocos):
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
    converted = _converted(images, pairs, cocos, [] if chosen and cocos else files, None if cocos else chosen)
    pairs |= {image: labels.file for image, labels in converted.items()}
    if strays:
        log.warning("Passed over JSON that is not from LabelMe or COCO: %s.", some_of(strays, folder))
    if not pairs:
        raise InputError(
            f"{folder} has no labels. Give LabelMe, COCO or YOLO files with their images, or images/ and masks/."
        )
    if bare := [image for image in images if image not in pairs and image not in results and not chosen]:
        log.warning(
            "%d images in %s have no label file and are left out: %s.", len(bare), folder, some_of(bare, folder)
        )
    return {image: pairs[image] for image in images if image in pairs}, converted


def _converted(
    images: list[Path], done: Collection[Path], cocos: list[Path], files: list[Path], description: Path | None
) -> dict[Path, Annotated]:
    """A set is often kept in several formats. LabelMe and masks come first, then COCO, and then YOLO."""
    found: dict[Path, Annotated] = {}
    for labels in (labels for file in cocos for labels in read_coco(file, images) if labels.image not in done):
        if (other := found.setdefault(labels.image, labels)) is not labels:
            raise InputError(f"{other.file} and {labels.file} both label {labels.image.name}. Give one of them itself.")
    if files:
        taken = {*done, *found}
        found |= {labels.image: labels for labels in read_yolo(images, taken, files, description)}
    return found


def _holds_labels(path: Path, folder: Path) -> bool:
    return "masks" in path.parts or (path.name == _SCENES and (folder / path.with_name("images")).is_dir())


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
