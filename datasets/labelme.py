"""LabelMe's JSON files. Outlines are taken as drawn; a rectangle is a loose box around its target."""

import io
import logging
import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from PIL import Image

from ..common.errors import InputError
from ..runtime.arrays import Array, Labels
from .boxes import paint_box
from .sample import IGNORE

log = logging.getLogger(__name__)
_FEWEST_POINTS = {"polygon": 3, "oriented_rectangle": 4, "rectangle": 2, "circle": 2, "mask": 2}
_NO_AREA = ("line", "linestrip", "point", "points")
_FARTHEST_PX = 1e6


class Shape(msgspec.Struct, omit_defaults=True):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    mask: bytes | None = None

    @property
    def kind(self) -> str:
        return self.shape_type or "polygon"


class Drawing(msgspec.Struct, rename="camel"):
    shapes: list[Shape]
    image_path: str = ""
    image_width: int | None = None
    image_height: int | None = None

    def corners(self, shape: Shape, size_wh: tuple[int, int]) -> Array:
        """In the pixels of an image of that size."""
        return np.array(shape.points)


class Annotated(NamedTuple):
    """One image's labels in another format, as the drawing that LabelMe would have made."""

    image: Path
    file: Path
    drawing: Drawing
    classes: tuple[str, ...]  # all that the format lists, in its order


def is_usable(shape: Shape) -> bool:
    return len(shape.points) >= _FEWEST_POINTS[shape.kind] and bool(np.abs(shape.points).max() < _FARTHEST_PX)


def is_drawing(path: Path, *, beside_image: bool) -> bool:
    """False for other JSON, such as a camera's metadata. Broken JSON beside its image is taken as labels."""
    content = path.read_bytes()
    if b'"shapes"' in content:
        return True
    try:
        msgspec.json.decode(content.decode("utf-8-sig"), type=msgspec.Raw)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return beside_image
    return False


def read_drawing(path: Path) -> Drawing:
    """Lines and points have no area, and are left out."""
    try:
        drawing = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=Drawing, strict=False)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"{path} is not a LabelMe file in UTF-8: {error}.") from error
    for shape in drawing.shapes:
        if shape.kind in _NO_AREA:
            log.warning("%s: the %s labelled '%s' has no area and is left out.", path, shape.kind, shape.label)
        elif shape.kind not in _FEWEST_POINTS:
            raise InputError(f"{path}: '{shape.kind}' is not a shape. Use one of: {', '.join(_FEWEST_POINTS)}.")
        elif not is_usable(shape):
            raise InputError(f"{path}: the {shape.kind} labelled '{shape.label}' has unusable points. Draw it again.")
    drawing.shapes = [shape for shape in drawing.shapes if shape.kind in _FEWEST_POINTS]
    return drawing


def paint_drawing(drawing: Drawing, counts: Array, numbers: Mapping[str, int]) -> Labels:
    """Later shapes paint over earlier ones. `numbers` gives each label's class."""
    height, width = counts.shape
    if (drawing.image_height or height, drawing.image_width or width) != counts.shape:
        raise ValueError(f"it was drawn on {drawing.image_width}×{drawing.image_height} pixels, not {width}×{height}")
    labels = np.zeros(counts.shape, np.uint8)
    for shape in drawing.shapes:
        number, points = numbers[shape.label], drawing.corners(shape, (width, height))
        left, top = (max(0, math.floor(value)) for value in points.min(0))
        right, bottom = (max(0, math.ceil(value)) for value in points.max(0))
        if shape.kind == "rectangle" and number in (0, IGNORE):
            labels[top:bottom, left:right] = number
        elif shape.kind == "rectangle":
            paint_box(labels, counts, (slice(top, bottom), slice(left, right)), number)
        elif shape.kind == "circle":
            x, y = points[0] - 0.5
            rows, columns = np.ogrid[:height, :width]
            labels[np.hypot(columns - x, rows - y) <= math.dist(points[0], points[1])] = number
        elif shape.kind == "mask":
            patch = np.asarray(Image.open(io.BytesIO(shape.mask or b"")).convert("L")) > 0
            window = labels[top : top + patch.shape[0], left : left + patch.shape[1]]
            window[patch[: window.shape[0], : window.shape[1]]] = number
        else:
            _fill(labels[top:bottom, left:right], points - (left, top), number)
    return labels


def _fill(window: Labels, corners: Array, number: int) -> None:
    """The pixels whose centres are inside. Libraries add the outline's pixels, which fattens a small target."""
    rows, columns = np.arange(len(window))[:, None] + 0.5, np.arange(window.shape[1]) + 0.5
    inside = np.zeros(window.shape, bool)
    for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, 0), strict=True):
        crossed = (y0 <= rows[:, 0]) != (y1 <= rows[:, 0])
        inside[crossed] ^= columns < x0 + (rows[crossed] - y0) * (x1 - x0) / (y1 - y0)
    window[inside] = number
