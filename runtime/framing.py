"""The part of a frame that the network sees, and at what size. Results are mapped back to source pixels."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from ..engines.model_info import ModelInfo
from .arrays import Array, Floats, Labels
from .frame import Frame
from .targets import Box, Target

Size = str | tuple[int, int]  # "auto", "native", or a width and height
_LOOK_AGAIN_S = 5.0
_NARROWEST_BAR_PX = 8
_BLACK = 24  # of 255; video's black is 16
_SPAN_PX, _SPANS = 64, 96
# In cycles a pixel. Most of a picture's edge energy lies below the first. A native one's does not lie below the second.
_USUAL_CUTOFF, _ENLARGED_CUTOFF = 0.32, 0.15
_FACTORS = (2, 3, 4, 6, 8)
_SHORTEST_SIDE_PX, _USUAL_SIDE_PX = 240, 640  # of the longer side, when it is reduced


class Framing(NamedTuple):
    window: Box  # the picture within the frame
    size_wh: tuple[int, int]  # its working size

    @classmethod
    def whole(cls, counts: Array) -> "Framing":
        height, width = counts.shape
        return cls(Box(0, 0, width, height), (width, height))

    @classmethod
    def chosen_for(cls, counts: Array) -> "Framing":
        """Without black bars, and reduced as far as it has been enlarged."""
        window = picture_window(counts)
        factor = enlargement(counts[window.slices])
        return cls(window, (max(1, round(window.w / factor)), max(1, round(window.h / factor))))

    def view(self, counts: Array) -> Array:
        picture = counts[self.window.slices]
        if picture.shape[::-1] == self.size_wh:
            return picture
        smaller = self.size_wh[0] < self.window.w
        return cv2.resize(picture, self.size_wh, interpolation=cv2.INTER_AREA if smaller else cv2.INTER_LINEAR)

    def hides_picture(self, counts: Array) -> bool:
        """Whether what was taken for a bar has lit up."""
        x, y, w, h = self.window
        bars = (counts[:y], counts[y + h :], counts[:, :x], counts[:, x + w :])
        return any(bar.size and (bar[::4, ::4] > _BLACK + 8).mean() > 0.2 for bar in bars)

    def box(self, box: Box) -> Box:
        """From the working size to source pixels."""
        across, down = self.window.w / self.size_wh[0], self.window.h / self.size_wh[1]
        x, y = round(box.x * across), round(box.y * down)
        w, h = round((box.x + box.w) * across) - x, round((box.y + box.h) * down) - y
        x, y = min(x, self.window.w - 1), min(y, self.window.h - 1)
        return Box(self.window.x + x, self.window.y + y, max(w, 1), max(h, 1))

    def target(self, target: Target) -> Target:
        box = self.box(target.box)
        cover = cv2.resize(target.mask.astype(np.float32), (box.w, box.h))
        return replace(target, box=box, mask=cover >= min(0.5, cover.max()))

    def mask(self, mask: Labels, shape: tuple[int, ...]) -> Labels:
        whole = np.zeros(shape, np.uint8)
        whole[self.window.slices] = cv2.resize(mask, self.window[2:], interpolation=cv2.INTER_NEAREST_EXACT)
        return whole

    def scene(self, probabilities: Floats, shape: tuple[int, ...]) -> Labels:
        """As bytes, over the whole frame. A bar is no place."""
        _, rows, columns = probabilities.shape
        x, y, w, h = self.window
        below, beside = (shape[0] - y - h) * rows / h, (shape[1] - x - w) * columns / w
        margins = [(0, 0), (round(y * rows / h), round(below)), (round(x * columns / w), round(beside))]
        scene = (255 * probabilities).astype(np.uint8)
        return scene if (h, w) == shape else np.pad(scene, margins)


class Framer:
    """Keeps one framing while the frame's size stays, unless it turns out to hide something."""

    def __init__(self, asked: Size, info: ModelInfo) -> None:
        self._asked, self._info = asked, info
        self._kept: dict[tuple[int, ...], Framing] = {}  # for the latest frame size only
        self._looked_s, self._sharper = 0.0, False

    def framing_of(self, frame: Frame) -> Framing | None:
        """None for a blank frame before any other, as cameras send at first. It holds nothing and settles nothing."""
        counts, kept = frame.counts, self._kept.get(frame.counts.shape)
        if frame.still:
            return choose_framing(counts, self._asked, self._info)
        if kept is None and counts.min() == counts.max():
            return None
        if kept is None or kept.hides_picture(counts):
            kept, self._looked_s = choose_framing(counts, self._asked, self._info), frame.time_s
        elif kept.size_wh != kept.window[2:] and abs(frame.time_s - self._looked_s) >= _LOOK_AGAIN_S:
            # A wet or unfocused lens at the start looks like an enlarged picture.
            fresh, self._looked_s = choose_framing(counts, self._asked, self._info), frame.time_s
            sharper = fresh.size_wh[0] > 1.5 * kept.size_wh[0]
            kept, self._sharper = fresh if sharper and self._sharper else kept, sharper and not self._sharper
        self._kept = {counts.shape: kept}
        return kept


def choose_framing(counts: Array, asked: Size, info: ModelInfo) -> Framing:
    """An engine's own size wins over the one that is asked for."""
    whole = Framing.whole(counts)
    if isinstance(asked, tuple):
        framing = Framing(picture_window(counts), asked)
    else:
        framing = Framing.chosen_for(counts) if asked == "auto" else whole
    if info.size_wh is None:
        return framing
    for fitting in (framing, whole):  # padding is exact, and scaling is not
        if all(0 <= own - side < info.size_multiple for own, side in zip(info.size_wh, fitting.size_wh, strict=True)):
            return fitting
    return framing._replace(size_wh=info.size_wh)


def picture_window(counts: Array) -> Box:
    """Bars come in pairs of equal width, which tells them from a sky or a sea that is clipped to black."""
    height, width = counts.shape
    if counts.dtype.kind == "f":
        return Box(0, 0, width, height)
    (x, w), (y, h) = (
        _between_bars(lines) for lines in (counts[:: max(1, height // 128)].T, counts[:, :: max(1, width // 128)])
    )
    return Box(x, y, w, h)


def _between_bars(lines: Array) -> tuple[int, int]:
    """The first line of the picture, and how many it has. Text on a bar is allowed for."""
    lit = np.flatnonzero((np.abs(lines.astype(np.int32) - min(np.median(lines[0]), _BLACK)) > 3).mean(1) > 0.3)
    if len(lit):
        before, after = int(lit[0]), len(lines) - 1 - int(lit[-1])
        if _NARROWEST_BAR_PX <= before <= 0.35 * len(lines) and abs(before - after) <= 2 + len(lines) // 200:
            return before, len(lines) - before - after
    return 0, len(lines)


def enlargement(picture: Array) -> int:
    """How many of its pixels stand for one of the sensor's, judged by the finest detail that it holds."""
    longer = max(picture.shape)
    if longer < 2 * _SHORTEST_SIDE_PX or min(picture.shape) <= _SPAN_PX:
        return 1
    # Rounding adds detail of its own, and so does the compression of a large 8-bit picture.
    floor = 0.0 if picture.dtype.kind == "f" else 0.5 if picture.dtype == np.uint8 and longer > 800 else 0.1
    cutoff = max(_cutoff(lines, floor) for lines in (picture, picture.T))
    if not cutoff:  # nothing to judge by
        return max(1, longer // _USUAL_SIDE_PX)
    most = min(_USUAL_CUTOFF / cutoff, longer / _SHORTEST_SIDE_PX) if cutoff < _ENLARGED_CUTOFF or longer > 800 else 1
    return max((factor for factor in _FACTORS if factor <= most), default=1)


def _cutoff(lines: Array, floor: float) -> float:
    """The frequency below which 85 % of the energy of the edges along the lines lies; 0 if there is hardly any."""
    lines = lines[:: max(1, len(lines) // _SPANS), : lines.shape[1] // _SPAN_PX * _SPAN_PX].astype(np.float32)
    slopes = np.diff(lines.reshape(-1, _SPAN_PX))
    slopes -= slopes.mean(1, keepdims=True)
    energy, taper, frequencies = (slopes**2).sum(1), np.hanning(_SPAN_PX - 1), np.fft.rfftfreq(_SPAN_PX)
    slopes = slopes[energy <= np.quantile(energy, 0.97)]  # on-screen text is drawn after enlarging
    power = (np.abs(np.fft.rfft(slopes * taper, _SPAN_PX)) ** 2).mean(0) / (taper**2).sum()
    power = np.maximum(power - floor * (2 * np.sin(np.pi * frequencies)) ** 2, 0)
    return float(frequencies[np.searchsorted(power.cumsum(), 0.85 * power.sum())]) if power.mean() > floor / 20 else 0.0
