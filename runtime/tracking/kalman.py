"""A constant-velocity Kalman filter for every track, in pixels, with the camera's motion taken out.

A track keeps the place where it was last seen, which moves with the picture, and its own velocity apart from that.
Pairs of values are across and down.
"""

import numpy as np

from ..arrays import Array
from .flow import project
from .kernel import kernel
from .motion import MEASURED_PX

TRACK = np.dtype(
    [
        ("place", "f8", 2),
        ("expected", "f8", 2),  # the middle of its box in this frame
        ("velocity", "f8", 2),
        ("size", "f8", 2),
        ("variance", "f8", 2),
        ("covariance", "f8", 2),
        ("velocity_variance", "f8", 2),
        ("doubt", "f8", 2),  # a squared velocity that may have been only noise when it was last seen
        ("ragged", "f8", 2),  # the variance of its size from frame to frame
        ("ray", "f8", 3),  # the true direction of its place, or zeros
        ("agility", "f8"),  # the acceleration that it has shown, in px/s²
        ("placed_s", "f8"),  # the time since `place` was set
        ("missed_s", "f8"),  # the part of that for which it was in view
        ("away_s", "f8"),  # and the rest
        ("hidden_s", "f8"),  # the time for which it has been inside another's outline
        ("age_s", "f8"),  # from its first sighting to its latest
        ("whole_px", "f8"),  # its greatest recent length in one piece
        ("evidence", "f8"),  # 1 confirms it
        ("proof_per_s", "f8"),  # of its latest clear detection, halved by each weak one since
        ("seen_s", "f8"),  # the time for which it has been detected
        ("lead", "f8"),  # of its kind, in the vote
        ("alarm_s", "f8"),  # for how much longer it has called for an alarm than not
        ("kind", "i8"),
        ("hits", "i8"),
        ("number", "i8"),  # 0 until it has one
        ("confirmed", "?"),
        ("alarming", "?"),  # it has called for an alarm for long enough
        ("sudden", "?"),  # it came from nothing on the water, and not over the frame's edge
        ("cut", "?"),  # by the frame's edge, so that its size is only a lower limit
        ("away", "?"),  # the camera has turned from its place
    ],
    align=True,
)
# The columns of a detection. The first four are its box.
SIZE, KIND, VOTE, PROOF_PER_S, WEAK, AFLOAT, LOW, ALARM, JOINED = 2, 4, 5, 6, 7, 8, 9, 10, 11

_CALM, _AGILE = 1.5, 800.0  # the limits of a track's agility
_UNSTEADY = 12.0  # the least agility while the camera's motion is not measured
RECALL_S = 2.0  # after this long out of view, the compass knows a place better than the picture does
_SETTLED_S, _RESIZING = 1.0, 1.25  # from this age, its size changes by at most this factor a sighting
_FAR, _BEYOND = 5.0, 2.0  # frame widths


@kernel
def start(track: Array, detection: Array, height: int, width: int) -> None:
    for axis in range(2):
        track["size"][axis] = detection[SIZE + axis]
        track["place"][axis] = track["expected"][axis] = detection[axis] + detection[SIZE + axis] / 2
        track["variance"][axis] = _noise(detection[SIZE + axis]) ** 2
        track["velocity_variance"][axis] = (width * (0.04 if detection[WEAK] else 0.15)) ** 2
    track["agility"], track["kind"], track["cut"] = _UNSTEADY, int(detection[KIND]), is_cut(detection, height, width)


@kernel
def predict(
    tracks: Array, homography: Array, error_px: float, to_pixels: Array, step_s: float, height: int, width: int
) -> None:
    """`to_pixels` takes a true direction into this frame, and is zeros if the heading is not known."""
    turn = np.arctan2(homography[1, 0] - homography[0, 1], homography[0, 0] + homography[1, 1])
    cos, sin = np.cos(turn), np.sin(turn)
    for track in tracks:
        place, velocity = track["place"], track["velocity"]
        x, y = place[0], place[1]
        recalled = (
            track["away_s"] > RECALL_S
            and has_ray(track)
            and (to_pixels[2, 0] or to_pixels[2, 1] or to_pixels[2, 2]) != 0
        )
        if recalled:
            place[0], place[1] = _in_picture(to_pixels, track["ray"], width)
        else:  # far outside the frame, the perspective is too uncertain to extend
            margin = _BEYOND * width
            near_x, near_y = min(max(x, -margin), width + margin), min(max(y, -margin), height + margin)
            to_x, to_y = project(homography, near_x, near_y)
            place[0] = to_x + cos * (x - near_x) - sin * (y - near_y)
            place[1] = to_y + sin * (x - near_x) + cos * (y - near_y)
        velocity[0], velocity[1] = cos * velocity[0] - sin * velocity[1], sin * velocity[0] + cos * velocity[1]
        track["away"] = not (0 <= place[0] <= width and 0 <= place[1] <= height)
        if track["away"] and track["cut"] and track["away_s"] == 0:  # it may be sailing out of a steady picture
            beyond = max(-place[0], place[0] - width, -place[1], place[1] - height)
            track["away"] = beyond > max(track["size"][0], track["size"][1]) / 2 + 0.02 * width
        track["placed_s"] += step_s
        if track["away"]:
            track["away_s"] += step_s
        else:
            track["missed_s"] += step_s

        slip = min(error_px, 1.0) ** 2 + (0.03 * min(np.hypot(place[0] - x, place[1] - y), 0.2 * width)) ** 2
        noise = max(track["agility"], _UNSTEADY if error_px > MEASURED_PX else _CALM) ** 2 * step_s
        variance, covariance, spread = track["variance"], track["covariance"], track["velocity_variance"]
        for axis in range(2):
            sure = velocity[axis] ** 2 / (
                velocity[axis] ** 2 + track["doubt"][axis] * min(track["placed_s"] - step_s, 1) + 1e-9
            )
            track["expected"][axis] = place[axis] + sure * velocity[axis] * track["placed_s"]
            if track["placed_s"] - step_s > RECALL_S:
                noise = 0.0  # what is known of its velocity must last until it is seen again
            variance[axis] += step_s * (2 * covariance[axis] + step_s * (spread[axis] + noise / 3)) + slip * step_s * 5
            covariance[axis] += step_s * (spread[axis] + noise / 2)
            spread[axis] += noise


@kernel
def has_ray(track: Array) -> bool:
    return bool(track["ray"][0] or track["ray"][1] or track["ray"][2])


@kernel
def _in_picture(to_pixels: Array, ray: Array, width: int) -> tuple[float, float]:
    x = y = depth = 0.0
    for at in range(3):
        x, y, depth = x + to_pixels[0, at] * ray[at], y + to_pixels[1, at] * ray[at], depth + to_pixels[2, at] * ray[at]
    return (x / depth, y / depth) if depth > 0.1 else (2 * _FAR * width, 0.0)


@kernel
def compare(track: Array, detection: Array, axis: int, height: int, width: int) -> tuple[float, float, float]:
    """How far the detection is from where it was expected, the size that it implies, and the change of size.

    A box that the frame cuts is measured at its other edge. It may also have lost its tallest part.
    """
    low, length, size = detection[axis], detection[SIZE + axis], track["size"][axis]
    expected, cut_low, cut_high = track["expected"][axis], low <= 0, low + length >= (height if axis else width)
    if cut_low != cut_high:
        offset = low + length - expected - size / 2 if cut_low else low - expected + size / 2
        return offset, max(length, size), 0.0 if track["cut"] else max(0.0, length - size)
    offset = low + length / 2 - expected
    if length < size and is_cut(detection, height, width):
        return offset - min(max(offset, (length - size) / 2), (size - length) / 2), size, 0.0
    return offset, length, length - size


@kernel
def correct(track: Array, detection: Array, height: int, width: int) -> None:
    surprise: float = 0.0
    variance, covariance, spread = track["variance"], track["covariance"], track["velocity_variance"]
    for axis, side in enumerate((width, height)):
        offset, size, change = compare(track, detection, axis, height, width)
        if track["age_s"] > _SETTLED_S and not track["cut"]:  # for a frame, it may have merged with its neighbours
            settled = min(max(size, track["size"][axis] / _RESIZING - 1), track["size"][axis] * _RESIZING + 1)
            offset -= min(max(offset, -abs(size - settled) / 2), abs(size - settled) / 2)
            size = settled
        # A piece that comes or goes shifts the middle without any motion.
        track["ragged"][axis] += (change**2 - track["ragged"][axis]) / min(track["hits"], 30)
        total = variance[axis] + _noise(size) ** 2 + max(change**2, track["ragged"][axis])
        surprise = max(surprise, offset**2 / total)
        if offset**2 > 25 * total:  # a jerk of the camera says nothing about the velocity
            variance[axis] += offset**2
            total += offset**2
        gain, velocity_gain = variance[axis] / total, covariance[axis] / total
        grown = (
            (size - track["size"][axis])
            / 2
            * (int(detection[axis] + detection[SIZE + axis] >= side) - int(detection[axis] <= 0))
        )
        shifted = min(max((1 - gain) * offset, -abs(change) / 2), abs(change) / 2)
        track["place"][axis] = track["expected"][axis] + gain * offset + shifted + grown
        track["velocity"][axis] += velocity_gain * (offset - (shifted if abs(change) > 0.15 * size + 2 else 0))
        track["size"][axis] = size
        spread[axis] -= velocity_gain * covariance[axis]
        track["doubt"][axis] = spread[axis] + track["ragged"][axis] / 4
        variance[axis] *= 1 - gain
        covariance[axis] *= 1 - gain
    agility: float = track["agility"] * (1.6 if surprise > 4 else np.exp(-0.7 * min(float(track["placed_s"]), 0.5)))
    most = _UNSTEADY + 0.1 * track["size"][0] if detection[AFLOAT] else _AGILE
    track["agility"] = min(max(agility, _CALM), most)
    track["cut"] = is_cut(detection, height, width)


@kernel
def is_cut(box: Array, height: int, width: int) -> bool:
    return bool(min(box[0], box[1], width - box[0] - box[2], height - box[1] - box[3]) <= 0)


@kernel
def _noise(size_px: float) -> float:
    return 0.7 + 0.02 * size_px
