"""The picture a person looks at: outlines, names and marked zones."""

from collections import Counter

import cv2
import numpy as np

from ..alerts import KINDS
from ..arrays import Array
from ..navigation import Sighting
from ..result import Result
from ..targets import Box, Target

Colour = tuple[int, int, int]  # blue, green, red

_HULL_COLOURS = {"normal": (120, 230, 90), "anomalous": (40, 190, 255), "not_judged": (235, 220, 80)}
_HOT, _COLD = (70, 70, 255), (255, 150, 70)
_HORIZON, _IGNORED = (255, 255, 255), (220, 130, 220)
_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.42
_OUTLINE_GAP = np.ones((3, 3), np.uint8)


def grey_picture(result: Result) -> Array:
    """In 8 bits, at the source's size."""
    counts = result.frame.counts
    return counts if counts.dtype == np.uint8 else cv2.convertScaleAbs(result.image, alpha=255)


def draw_overlay(result: Result, min_width: int = 640) -> Array:
    """A BGR picture. A small frame is enlarged by a whole factor, so that the labels do not bury it."""
    grey = grey_picture(result)
    zoom = max(1, min_width // max(grey.shape))
    if zoom > 1:
        grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)

    if horizon := result.horizon:  # only its ends, since distant ships lie on it
        for start, end in ((0, 0.04), (0.96, 1)):
            ends = [
                (round(zoom * horizon.width * x), round(zoom * horizon.row(horizon.width * x))) for x in (start, end)
            ]
            cv2.line(picture, ends[0], ends[1], _HORIZON, 2)
    for corners in result.ignored:
        cv2.polylines(picture, [zoom * corners], True, _IGNORED)
        x, y = corners[corners[:, 1].argmin()].tolist()
        _label(picture, "ignored", zoom * x + 3, zoom * y + 14, _IGNORED)
    for target in result.targets:
        _outline(picture, target, result.view.sightings.get(target.track), zoom)
    labelled: Counter[int | None] = Counter()  # the findings on one target get a line each
    for finding in result.findings:
        if finding.box is None:
            continue
        box = Box(*(zoom * value for value in finding.box))
        colour = _COLD if (finding.delta_k or 0) < 0 else _HOT
        cv2.rectangle(picture, (box.x - 2, box.y - 2), (box.x + box.w + 1, box.y + box.h + 1), colour, 2)
        # Rounded twice, as the alert's text is, so that the two agree.
        size = "" if finding.delta_k is None else f" {round(finding.delta_k, 1):+.0f} K"
        labelled[finding.track] += 1
        _label(
            picture, finding.kind.replace("_", " ") + size, box.x, box.y + box.h + 17 * labelled[finding.track], colour
        )
    if result.fault:
        _label(picture, "NO TARGETS MEASURED: the engine failed", 4, 16, _HOT)
    elif result.withheld:
        _label(picture, f"{result.withheld} contacts not yet announced", 4, 16, _HULL_COLOURS["anomalous"])
    return picture


def encode_jpeg(picture: Array) -> bytes:
    return cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, 88))[1].tobytes()


def _outline(picture: Array, target: Target, sighting: Sighting | None, zoom: int) -> None:
    """The line runs just outside the target, so that a small one stays visible."""
    urgent = target.alert in KINDS and not KINDS[target.alert].routine
    colour = _HULL_COLOURS["anomalous" if urgent else target.hull]
    x, y = target.box.x * zoom, target.box.y * zoom
    shape = cv2.resize(target.mask.astype(np.uint8), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
    shape = cv2.dilate(cv2.copyMakeBorder(shape, 1, 1, 1, 1, cv2.BORDER_CONSTANT), _OUTLINE_GAP)
    contours, _ = cv2.findContours(shape, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(x - 1, y - 1))
    cv2.drawContours(picture, contours, -1, colour, 1)
    warmest = "" if target.max_c is None else f" {target.max_c:.0f}C"
    distance = f" {sighting.range_m:.0f}m" if sighting and sighting.range_m is not None else ""
    name = sighting.ais.name if sighting and sighting.ais and sighting.ais.name else target.class_name
    _label(picture, f"{name} {target.track}{warmest}{distance}", x, y - 7, colour)


def _label(picture: Array, text: str, x: int, baseline: int, colour: Colour) -> None:
    """On a darkened plate, and kept inside the picture."""
    (width, height), descent = cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)
    x = max(2, min(x, picture.shape[1] - width - 2))
    baseline = max(height + 2, min(baseline, picture.shape[0] - descent))
    picture[baseline - height - 2 : baseline + descent, x - 2 : x + width + 2] //= 3
    cv2.putText(picture, text, (x, baseline), _FONT, _FONT_SCALE, colour, 1, cv2.LINE_AA)
