"""The shapes and places of the hot things that are no fire: the sun, and a funnel or its reflection."""

import cv2
import numpy as np

from ..arrays import Array
from ..frame import Frame, Radiometry
from ..targets import Box, Target
from ..tracking import Horizon
from ..tracking.outline import level, middle_value
from . import limits
from .subject import within


def body_around(frame: Frame, radiometry: Radiometry, spot: Box, warmer_k: float) -> Target | None:
    """What stands out from the sea and sky and holds the spot, such as a boat that the network has missed."""
    reach = max(24, 12 * spot.length)
    window = within(spot.grown(reach, reach // 2), frame)
    rows = np.sort(frame.counts[window.slices[0], :: 1 + frame.counts.shape[1] // 64], axis=1)
    background_k = radiometry.kelvin(rows[:, rows.shape[1] // 4, None])
    warm = radiometry.kelvin(frame.counts[window.slices]) > background_k + warmer_k
    _, groups, stats, _ = cv2.connectedComponentsWithStats(warm.view(np.uint8))
    group = groups[spot.y + spot.h // 2 - window.y, spot.x + spot.w // 2 - window.x]
    if not group:
        return None
    part = Box(*stats[group, :4].tolist())
    box = part._replace(x=part.x + window.x, y=part.y + window.y)
    return Target("body", box, 1.0, groups[part.slices] == group, has_hull=True)


def fits_funnel(spot: Box, area: int, vessel: Target, horizon: Horizon | None) -> bool:
    """Small beside its vessel, and on its upper works or, from above, near its centre line."""
    rest = int(np.count_nonzero(vessel.mask)) - area
    share = limits.FUNNEL_SMALL_SHARE if area <= limits.FUNNEL_SMALL_PX else limits.FUNNEL_SHARE
    if area > share * rest or spot.length > limits.FUNNEL_MAX_LENGTH * vessel.box.length:
        return False
    if not vessel.has_hull:  # an aircraft's exhaust may be anywhere on it
        return area <= limits.EXHAUST_PX
    outline = level(vessel.box, vessel.mask)
    to_grid = cv2.invertAffineTransform(outline.to_frame)
    inside, step = outline.inside, outline.pixels_per_sample
    centre, middle = to_grid @ (spot.x + (spot.w - 1) / 2, spot.y + (spot.h - 1) / 2, 1) + 0.5
    filled = outline.thickness > 0
    if not filled.any():
        return False
    beam = middle_value(outline.thickness[filled])
    if outline.symmetric and horizon is None and np.count_nonzero(filled) > 2.5 * beam:
        off_axis = abs(middle - middle_value(outline.bottom[filled]) + beam / 2)
        if off_axis <= 0.3 * beam and area <= limits.FUNNEL_SHARE * rest:
            return True
    if vessel.mask.all():  # a detector that gives only boxes
        return spot.y + spot.h / 2 <= vessel.box.y + 0.4 * vessel.box.h
    if outline.tilt_deg > limits.STRIP_MAX_HEEL_DEG:  # taller than long, so its long axis is no waterline
        inside, step = vessel.mask, 1.0
        centre, middle = spot.x + spot.w / 2 - vessel.box.x, spot.y + spot.h / 2 - vessel.box.y
    others = np.asarray(inside.any(axis=0))
    others[max(0, round(centre - spot.w / 2 / step) - 2) : round(centre + spot.w / 2 / step) + 3] = False
    if not others.any():
        return False
    waterline = len(inside) - middle_value(inside[::-1, others].argmax(axis=0))
    heights = waterline - inside[:, others].argmax(axis=0)
    deck, works = middle_value(heights, 0.1), middle_value(heights, 0.95)
    if len(heights) > 5 * deck:  # side-on, where rails and cargo add to the outline
        deck = min(deck, limits.STRIP_MAX_FREEBOARD * np.count_nonzero(filled))
    half = spot.h / 2 / step
    foot, top = waterline - middle - half, waterline - middle + half
    return bool(foot >= 1.3 * deck + 1 or (top >= works - 1 and foot >= 0.8 * deck - 2))


def fits_reflection(spot: Box, funnel: Box, vessel: Box | None) -> bool:
    """In the water straight beneath a funnel, no larger than waves make it, and about as far down as that is up."""
    waterline = vessel.y + vessel.h if vessel else funnel.y + funnel.h
    depth = spot.y + spot.h / 2 - waterline
    reach = 1.5 * (waterline - funnel.y) if vessel else 12 * funnel.length
    aside = abs(spot.x + spot.w / 2 - funnel.x - funnel.w / 2)
    beneath = aside <= funnel.w + 0.35 * (spot.y - funnel.y)  # the camera may be rolled
    return beneath and -spot.h < depth <= reach and spot.y > funnel.y and spot.area <= 2 * funnel.area


def fits_sun(frame: Frame, radiometry: Radiometry, spot: Box, horizon: Horizon | None) -> bool:
    """A small, even disc in the sky with nothing attached. The frame's edge or the horizon may cut it."""
    height, width = frame.counts.shape
    if spot.length > limits.SUN_MAX_WIDTH * width:
        return False
    window = within(spot.grown(3, 3), frame)
    kelvin = radiometry.kelvin(frame.counts[window.slices])
    if not _in_sky(frame, radiometry, spot, horizon):
        return False
    rise_k = float(kelvin.max() - kelvin.min())
    outlines, _ = cv2.findContours(
        (kelvin > kelvin.min() + rise_k / 2).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
    )
    if len(outlines) != 1:
        return False
    rim = outlines[0][:, 0].astype(float)
    in_frame = rim + window[:2]
    rim = rim[(in_frame > 0).all(axis=1) & (in_frame < (width - 1, height - 1)).all(axis=1)]
    if len(rim) < 8:  # too small, or too little of it is in the picture, to have a shape
        return spot.length <= 4 or not spot.clear_of_edges(frame)
    setting = horizon is None or spot.y + spot.h + 2 >= horizon.row(spot.x)
    if not any(_is_disc(kelvin, rise_k, points) for points in (rim, rim[rim[:, 1] < rim[:, 1].max()])[: 1 + setting]):
        return False
    body = body_around(frame, radiometry, spot, limits.SUN_BODY_K)
    if body is None or not body.box.clear_of_edges(frame):
        return True
    lopsided = np.abs(2 * np.subtract(body.box[:2], spot[:2]) + np.subtract(body.box[2:], spot[2:])).max()
    return bool(lopsided <= 2 + 0.7 * spot.length)


def _in_sky(frame: Frame, radiometry: Radiometry, spot: Box, horizon: Horizon | None) -> bool:
    if horizon:
        return spot.y + spot.h / 2 < horizon.row(spot.x + spot.w / 2)
    beside, lowest = frame.counts[max(0, spot.y - 2)], frame.counts[-3:][0]
    beside_k, lowest_k = radiometry.kelvin(np.array([middle_value(beside), middle_value(lowest)]))
    return bool(beside_k < lowest_k - limits.SUN_SKY_K)


def _is_disc(kelvin: Array, rise_k: float, rim: Array) -> bool:
    """Whether the rim lies on a circle, and the temperature within depends on the radius alone."""
    if len(rim) < 5:
        return False
    solution = np.linalg.lstsq(np.c_[2 * rim, np.ones(len(rim))], (rim**2).sum(axis=1), rcond=None)[0]
    radii = np.hypot(*(rim - solution[:2]).T)
    radius = float(radii.mean())
    if np.abs(radii - radius).max() > max(0.8, 0.08 * radius) or radius > 2 * max(kelvin.shape):
        return False
    rows, columns = np.indices(kelvin.shape)
    squares = ((columns - solution[0]) ** 2 + (rows - solution[1]) ** 2) / radius**2
    inner = (squares < max(0.0, 1 - 2 / radius) ** 2) & (rows < rim[:, 1].max() - 1)
    if np.count_nonzero(inner) < 12:
        return True
    terms = np.vander(squares[inner], 3)
    unevenness_k = (kelvin[inner] - terms @ np.linalg.lstsq(terms, kelvin[inner], rcond=None)[0]).std()
    return bool(unevenness_k < limits.SUN_UNEVEN_SHARE * rise_k)
