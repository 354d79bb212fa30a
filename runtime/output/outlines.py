"""A target's outline as polygons."""

import cv2
import numpy as np

from ..targets import Target

Polygon = list[tuple[float, float]]  # in source pixels; the first pixel reaches from 0 to 1

_FINE = 2  # a contour runs through pixel centres, so it is traced on a finer grid
_LOOSEST_PX = 1.0
_TOLERANCE_SHARE = 0.01  # of the target's length: a small target keeps every pixel


def outline(target: Target) -> list[Polygon]:
    """One polygon for each piece, with few enough corners to be edited by hand."""
    fine = target.mask.view(np.uint8).repeat(_FINE, 0).repeat(_FINE, 1)
    contours, _ = cv2.findContours(fine, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    tolerance = _FINE * min(_LOOSEST_PX, _TOLERANCE_SHARE * target.box.length)
    polygons = []
    for contour in contours:
        simpler = cv2.approxPolyDP(contour, tolerance, closed=True)
        corners = (simpler if len(simpler) > 3 else contour).reshape(-1, 2)
        polygons.append([(x, y) for x, y in ((corners + 0.5) / _FINE + target.box[:2]).tolist()])
    return polygons
