"""From a frame to a foreign network's input, and from its scores back to source pixels."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from ...engines.model_info import Counts, ModelInfo, OwnInput
from ..arrays import Array, Floats, Labels
from ..jit import jit
from ..preparation import prepare
from ..targets import Box

_UNIT = np.arange(256, dtype=np.float32) / 255


def as_picture(counts: Array, how: Counts | None) -> Array:
    """8 bits stay as they are. Deeper counts become float32 in 0..1, as the training pictures were made."""
    if counts.dtype == np.uint8:
        return counts
    if how is None or how == "thermwatch":
        return prepare(counts)
    black, white = cv2.minMaxLoc(counts)[:2] if how == "minmax" else how
    picture = np.subtract(counts, np.float32(black), dtype=np.float32)
    picture /= np.float32(white - black or 1)
    return np.clip(picture, 0, 1, out=picture)


class Fitting(NamedTuple):
    frame_wh: tuple[int, int]
    input_wh: tuple[int, int]
    window: Box  # where the frame lies in the network's input
    own: OwnInput

    @classmethod
    def of(cls, info: ModelInfo, width: int, height: int) -> "Fitting":
        assert info.input
        scaled, padded = info.scaled_wh(width, height), info.padded_wh(width, height)
        left, top = (
            (whole - part) // 2 * (info.input.fit != "pad") for whole, part in zip(padded, scaled, strict=True)
        )
        return cls((width, height), padded, Box(left, top, *scaled), info.input)

    def network_input(self, picture: Array) -> Floats:
        if self.frame_wh != self.window[2:] and self.own.antialias:
            picture = np.asarray(Image.fromarray(picture).resize(self.window[2:], Image.Resampling.BILINEAR))
        elif self.frame_wh != self.window[2:]:
            picture = cv2.resize(picture, self.window[2:])
        bytewise = picture.dtype == np.uint8
        border = cv2.BORDER_REPLICATE if self.own.fit == "pad" else cv2.BORDER_CONSTANT
        picture = self._bordered(picture, border, self.own.padding / (1 if bytewise else 255))
        return np.asarray(cv2.LUT(picture, _UNIT) if bytewise else picture)

    def labels(self, labels: Labels, outside: int) -> Labels:
        """A frame's labels, at the places that its pixels have in the input."""
        scaled = cv2.resize(labels, self.window[2:], interpolation=cv2.INTER_NEAREST_EXACT)
        return self._bordered(scaled, cv2.BORDER_CONSTANT, outside)

    def corners(self, corners: Array) -> Array:
        """Rows of left, top, right and bottom, from the input's pixels to the frame's."""
        (x, y, w, h), (width, height) = self.window, self.frame_wh
        return np.clip(
            (corners - (x, y, x, y)) * (width / w, height / h, width / w, height / h), 0, (width, height) * 2
        )

    def within(self, box: Box, maps: Floats, mixture: Floats | None = None) -> Floats:
        """Maps (N, rows, columns) over the input, at any stride, for the frame's pixels in a box.

        With a `mixture`, their one weighted sum. Only the cells under the box are read.
        """
        stride = max(1, self.input_wh[0] // maps.shape[2])
        # The padding is cut off along whole cells, so they are first divided as far as that needs.
        factor = stride // math.gcd(stride, *self.window) if self.own.fit == "letterbox" else 1
        counts = maps.shape[:0:-1]
        fine = [self._places(axis, box, factor * count) for axis, count in enumerate(counts)]
        steps = [fine] if factor == 1 else [list(map(_under, fine, (factor, factor), counts)), fine]
        columns, rows = (slice(int(places[0]), int(places[-1]) + 2) for places in steps[0])
        maps = maps[:, rows, columns]
        if mixture is not None:
            maps = np.einsum("k,kyx->yx", mixture, maps)[None]
        for across, down in steps:
            maps = _interpolate(np.ascontiguousarray(maps), down - int(down[0]), across - int(across[0]))
        return maps

    def at_frame_size(self, scores: Floats) -> Floats:
        if scores.shape[:0:-1] == self.input_wh and self.window[2:] == self.frame_wh:
            return scores[(slice(None), *self.window.slices)]
        return self.within(Box(0, 0, *self.frame_wh), scores)

    def _places(self, axis: int, box: Box, count: int) -> Array:
        """Where the box's pixels lie among so many cells across the input."""
        start, length = (pixels * count / self.input_wh[axis] for pixels in self.window[axis::2])
        centres = np.arange(box[axis], box[axis] + box[axis + 2]) + 0.5
        places = start + centres * (length / self.frame_wh[axis]) - 0.5
        return places.clip(math.floor(start), min(math.ceil(start + length), count) - 1)

    def _bordered(self, picture: Array, border: int, value: float) -> Array:
        (x, y, w, h), (width, height) = self.window, self.input_wh
        return np.asarray(cv2.copyMakeBorder(picture, y, height - y - h, x, width - x - w, border, value=[value]))


def _under(places: Array, factor: int, count: int) -> Array:
    """Where the divided cells around these places lie among the whole ones."""
    return ((np.arange(int(places[0]), int(places[-1]) + 2) + 0.5) / factor - 0.5).clip(0, count - 1)


@jit
def _interpolate(maps: Floats, down: Array, across: Array) -> Floats:
    """Bilinear. OpenCV's warps round each place to a 32nd of a cell, which moves the outline of a small target."""
    _, rows, columns = maps.shape
    result = np.empty((len(maps), len(down), len(across)), np.float32)
    lefts, line = across.astype(np.uint32), np.zeros(columns + 1, np.float32)
    shares = (across - lefts).astype(np.float32)
    for index in range(len(maps)):
        for y in range(len(down)):
            top = int(down[y])
            above, below, share = maps[index, top], maps[index, min(top + 1, rows - 1)], np.float32(down[y] - top)
            for x in range(columns):
                line[x] = above[x] + (below[x] - above[x]) * share
            for x in range(len(lefts)):
                left = line[lefts[x]]
                result[index, y, x] = left + (line[lefts[x] + 1] - left) * shares[x]
    return result
