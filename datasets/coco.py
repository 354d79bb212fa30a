"""COCO's JSON files: polygons, run-length masks and boxes, as drawings."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

import cv2
import msgspec
import numpy as np

from ..common.errors import InputError
from ..runtime.capture.pixels import MAX_PIXELS
from .class_names import IGNORED
from .labelme import Annotated, Drawing, Shape, is_usable

log = logging.getLogger(__name__)


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Category(msgspec.Struct):
    id: int | str
    name: str


class _Runs(msgspec.Struct):
    size: tuple[int, int]  # height first
    counts: list[int] | str  # down the columns, starting with the background


class _Annotation(msgspec.Struct):
    image_id: int | str
    category_id: int | str
    id: int | str = "without an id"
    bbox: list[float] | None = None
    segmentation: list[list[float]] | _Runs | None = None
    iscrowd: int | bool | None = 0


class _Coco(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def is_coco(path: Path) -> bool:
    """By its keys, so that a damaged one is still known. Its captions and its results have others."""
    content = path.read_bytes()
    if b'"categories"' in content and b'"category_id"' in content:
        return True
    return b'"images"' in content and b'"file_name"' in content and b'"caption"' not in content


def read_coco(path: Path, pictures: Sequence[Path]) -> Iterator[Annotated]:
    """Each image that the file lists, found among `pictures`. One with no annotation shows no target."""
    try:
        coco = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_Coco, strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path} is not a whole COCO file in UTF-8: {error}.") from error
    names = {str(category.id): category.name for category in coco.categories}
    drawings = {str(image.id): Drawing([], image.file_name, image.width, image.height) for image in coco.images}
    if len(names) < len(coco.categories) or len(drawings) < len(coco.images):
        raise InputError(f"{path} gives one id to several categories or images. Export it again.")
    for annotation in coco.annotations:
        drawing, name = drawings.get(str(annotation.image_id)), names.get(str(annotation.category_id))
        try:
            if drawing is None or name is None:
                missing = f"image {annotation.image_id}" if drawing is None else f"category {annotation.category_id}"
                raise ValueError(f"belongs to {missing}, which the file does not list")
            shapes = _shapes(annotation, name, drawing)
        except ValueError as error:
            raise InputError(f"{path}: annotation {annotation.id} {error}. Correct it, or export again.") from error
        if not shapes:
            log.warning("%s: annotation %s has no area and is left out.", path, annotation.id)
        drawing.shapes += shapes

    by_name = defaultdict(list)
    for picture in pictures:
        by_name[picture.name.lower()].append(picture)
    listed = tuple(names.values())
    for drawing in drawings.values():
        parts = PureWindowsPath(drawing.image_path.lower()).parts
        likeness = {picture: _likeness(picture, parts, path) for picture in by_name["".join(parts[-1:])]}
        best = [picture for picture, score in likeness.items() if score == max(likeness.values())]
        if not best:
            raise InputError(f"{path} labels {drawing.image_path}, which is not there. Add the image or remove it.")
        if best[1:]:
            raise InputError(f"{path} labels {drawing.image_path}, which may be {best[0]} or {best[1]}. Rename one.")
        yield Annotated(best[0], path, drawing, listed)


def _likeness(picture: Path, named: tuple[str, ...], file: Path) -> tuple[int, int, int]:
    """How much of its path was named, how near it lies, and whether the file is called after its folder."""
    parts = [part.lower() for part in picture.parts]
    matching = sum(ours == theirs for ours, theirs in zip(parts[::-1], named[::-1], strict=False))
    shared = len(set(picture.parents).intersection(file.parents))
    return matching, shared, sum(part in file.stem.lower() for part in parts[:-1])


def _shapes(annotation: _Annotation, name: str, drawing: Drawing) -> list[Shape]:
    outlines = annotation.segmentation
    if isinstance(outlines, _Runs):
        return _painted(outlines, name, drawing)
    if any(len(outline) % 2 for outline in outlines or ()):
        raise ValueError("has a polygon with an odd number of coordinates")
    shapes = [Shape(name, list(zip(one[::2], one[1::2], strict=True))) for one in outlines or () if one[4:]]
    if not shapes:
        if len(annotation.bbox or ()) != 4 or not annotation.bbox or min(annotation.bbox[2:]) < 0:
            raise ValueError("has neither an outline nor a bbox of x, y, width and height")
        x, y, w, h = annotation.bbox
        corners = [(x, y), (round(x + w, 6), round(y + h, 6))]
        shapes = [Shape(IGNORED if annotation.iscrowd else name, corners, "rectangle")] * bool(w and h)
    for shape in shapes:
        beyond = np.min(shape.points, axis=0) >= (drawing.image_width or np.inf, drawing.image_height or np.inf)
        if beyond.any() or not is_usable(shape):
            raise ValueError(f"lies outside {drawing.image_path}")
    return shapes


def _painted(runs: _Runs, name: str, drawing: Drawing) -> list[Shape]:
    height, width = runs.size
    drawing.image_height, drawing.image_width = drawing.image_height or height, drawing.image_width or width
    if runs.size != (drawing.image_height, drawing.image_width) or min(runs.size) < 1 or height * width > MAX_PIXELS:
        raise ValueError(f"has a mask of {width}×{height} pixels, which does not fit {drawing.image_path}")
    lengths = _unpacked(runs.counts) if isinstance(runs.counts, str) else runs.counts
    if sum(lengths) != height * width or min(lengths) < 0:
        raise ValueError(f"has run lengths that do not add up to {width}×{height} pixels")
    mask = np.repeat(np.resize(np.uint8([0, 255]), len(lengths)), lengths).reshape(width, height)  # type: ignore[arg-type]
    y, x, h, w = cv2.boundingRect(mask)
    if not w:
        return []
    png = cv2.imencode(".png", mask.T[y : y + h, x : x + w])[1].tobytes()
    return [Shape(name, [(x, y), (x + w, y + h)], "mask", png)]


def _unpacked(text: str) -> list[int]:
    """Each character from "0" on holds five bits, lowest first, and a sixth that says whether more follow.

    The numbers are signed, and from the fourth on each is the change from the one two before it.
    """
    lengths: list[int] = []
    number = bits = 0
    for code in (ord(character) - ord("0") for character in text):
        if not 0 <= code < 64 or bits > 32:
            raise ValueError("has a damaged run-length mask")
        number, bits = number | (code & 31) << bits, bits + 5
        if code < 32:
            lengths.append(number - (code >> 4 << bits) + (lengths[-2] if lengths[2:] else 0))
            number = bits = 0
    return lengths
