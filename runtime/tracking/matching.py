"""Which detection is which track's. Only neighbours are compared, so the time grows as the number of targets does."""

import numpy as np

from ..arrays import Array
from .kalman import KIND, PROOF_PER_S, RECALL_S, SIZE, WEAK, compare, has_ray, is_cut
from .kernel import kernel, nowhere

_NO_MATCH = 1.7  # the cost from which a pair is refused
_CLOSE_FIT = 0.6
_MAX_JERK = 0.25  # of the frame's width
_TENTATIVE = 0.9  # the least cost of an unconfirmed track, so that confirmed ones choose first
_SLIVER_S = 4.0  # what may be a remembered track coming back is not taken for a new one sooner
_DRIFT_PER_S = 0.01  # of the frame's width: without a compass, errors add up while a place is out of view
_PART_SHOWN, _MOST_SHOWN = 0.2, 0.75  # of a remembered track's length, at the frame's edge
_COVERED = 0.6  # of a track's box: with this much inside a detection, it may be hidden there


def assign(tracks: Array, detections: Array, steady: bool, height: int, width: int) -> tuple[Array, Array]:
    """For each track, its detection, and a detection that covers its place; -1 for none."""
    order = detections[:, 0].argsort()
    widest = float(detections[:, SIZE].max(initial=0))
    own, covering, contested = _candidates(tracks, detections, order, widest, steady, height, width)
    if contested:
        from scipy.optimize import linear_sum_assignment

        *sides, costs = zip(*contested, strict=True)
        (rivals, rows), (wanted, columns) = (np.unique(side, return_inverse=True) for side in sides)
        table = np.full((len(rivals), len(wanted)), _NO_MATCH)
        table[rows, columns] = costs
        rows, columns = linear_sum_assignment(table)
        own[rivals] = -1
        own[rivals[rows]] = np.where(table[rows, columns] < _NO_MATCH, wanted[columns], -1)
    return own, covering


@kernel
def _candidates(
    tracks: Array, detections: Array, order: Array, widest: float, steady: bool, height: int, width: int
) -> tuple[Array, Array, list[tuple[int, int, float]]]:
    """Each track's first choice and its cover. Then the pairs, with costs, among which first choices collide."""
    own, covering = nowhere(len(tracks)), nowhere(len(tracks))
    found = [(0, 0, 0.0) for _ in range(0)]
    followed = np.zeros(len(detections), np.bool_)
    for jerk in (0.0, _MAX_JERK * width):
        held = False
        for at in range(len(tracks) - 1, -1, -1):  # the newest first
            track = tracks[at]
            if track["hidden_s"] == np.inf:  # it has been succeeded
                continue
            if jerk and not (track["confirmed"] and track["placed_s"] < 0.6):
                continue
            reach_x, reach_y = _reach(track, 0, width) + jerk, _reach(track, 1, width) + jerk
            span, least = reach_x + track["size"][0] + widest, _NO_MATCH
            for index in order[first_from(detections, order, track["expected"][0] - span - widest) :]:
                detection = detections[index]
                if detection[0] > track["expected"][0] + span:
                    break
                if abs(detection[1] - track["expected"][1]) > reach_y + track["size"][1] + 2 * detection[SIZE + 1]:
                    continue
                cost = _cost(track, detection, reach_x, reach_y, height, width)
                if cost < _NO_MATCH and _is_sliver(tracks, at, detection, height, width):
                    detection[PROOF_PER_S] = min(detection[PROOF_PER_S], 1 / _SLIVER_S)
                elif cost < _limit(track, detection, followed[index], jerk > 0):
                    found.append((at, index, cost))
                    held |= track["confirmed"]
                    if cost < least:
                        least, own[at] = cost, index
                if shared_area(track, detection) > _COVERED * track["size"][0] * track["size"][1]:
                    covering[at] = index
            if own[at] >= 0 and not track["confirmed"]:
                followed[own[at]] = True
        if steady or held:  # else the camera may have jerked unseen, since every track has lost its target at once
            break

    claims, rival, spreading = np.zeros(len(detections)), np.zeros(len(tracks), np.bool_), True
    for index in own:
        if index >= 0:
            claims[index] += 1
    while spreading:
        spreading = False
        for at, index, _ in found:
            if (claims[index] > 1 and own[at] == index and not rival[at]) or (rival[at] and claims[index] < 2):
                claims[index], rival[at], spreading = 2, True, True
    return own, covering, [pair for pair in found if rival[pair[0]]]


@kernel
def _limit(track: Array, detection: Array, followed: bool, jerked: bool) -> float:
    """A track that has long been missing is looked for widely, so it takes only a close fit or what was seen twice."""
    if jerked:
        return 0.0 if detection[WEAK] else 1.3
    if track["placed_s"] > RECALL_S and not followed and (track["confirmed"] or track["away_s"]):
        return _CLOSE_FIT
    return float(_NO_MATCH - 0.5 * detection[WEAK] * track["confirmed"])


@kernel
def first_from(boxes: Array, order: Array, x: float) -> int:
    """The first place in `order`, which runs from left to right, whose box starts at `x` or beyond."""
    low, high = 0, len(order)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if boxes[order[middle], 0] < x else (low, middle)
    return low


@kernel
def _reach(track: Array, axis: int, width: int) -> float:
    """How far from its expected place a track is looked for. It is bounded, or an old track would take anything."""
    travel = abs(track["velocity"][axis]) * track["placed_s"]
    spread = 3.5 * np.sqrt(track["variance"][axis])
    if track["away_s"] > RECALL_S:  # the compass is late, and the target has had time to move
        drift = 0.0 if has_ray(track) else _DRIFT_PER_S * track["away_s"]
        # What looked like a rise or a fall may have been only our own heave.
        slack = travel + width * (0.03 + drift / 2) if axis else 0.6 * travel + width * (0.14 + drift)
        return float(min(spread, 0.05 * width) + slack)
    limit = 0.03 * width + 0.6 * travel + min(track["agility"], 0.15 * width) if track["confirmed"] else 0.2 * width
    return float(4 + min(spread, limit))


@kernel
def _cost(track: Array, detection: Array, reach_x: float, reach_y: float, height: int, width: int) -> float:
    dx, w, wider = compare(track, detection, 0, height, width)
    dy, h, taller = compare(track, detection, 1, height, width)
    old_w, old_h = track["size"][0], track["size"][1]
    distance = np.hypot(dx / (reach_x + 0.5 * max(w, old_w)), dy / (reach_y + 0.5 * max(h, old_h)))
    if distance > 1:
        return _NO_MATCH
    reshaping = abs(np.log(1 + wider / (old_w + 4))) + abs(np.log(1 + taller / (old_h + 4)))
    vagueness = np.log((reach_x + old_w) * (reach_y + old_h) / ((4 + old_w) * (4 + old_h)))
    doubts = 0.25 * detection[WEAK] + 0.15 * (detection[KIND] != track["kind"])
    cost: float = 0.8 * distance + (0.6 if track["away_s"] > RECALL_S else 0.35) * reshaping + 0.08 * vagueness + doubts
    return cost if track["confirmed"] else _TENTATIVE + cost * (_NO_MATCH - _TENTATIVE) / 1.3


@kernel
def _is_sliver(tracks: Array, at: int, detection: Array, height: int, width: int) -> bool:
    """Whether too little has come into the frame to say that it is this remembered track, and not its neighbour.

    A small part is enough if it has the right height or length, and fits no other track.
    """
    if tracks[at]["away_s"] <= RECALL_S or not is_cut(detection, height, width) or detection[SIZE] >= width / 5:
        return False
    across, down = detection[SIZE] / tracks[at]["size"][0], detection[SIZE + 1] / tracks[at]["size"][1]
    if not (_MOST_SHOWN < max(across, down) < 1.3 and min(across, down) > _PART_SHOWN):
        return True
    for other in range(len(tracks) if min(across, down) <= _MOST_SHOWN else 0):
        rival = tracks[other]
        if other != at and rival["confirmed"]:
            cost = _cost(rival, detection, _reach(rival, 0, width), _reach(rival, 1, width), height, width)
            if cost < _NO_MATCH:
                return True
    return False


@kernel
def shared_area(track: Array, box: Array) -> float:
    """Of a box and the one in which the track is expected."""
    area = 1.0
    for axis in range(2):
        low, high = track["expected"][axis] - track["size"][axis] / 2, track["expected"][axis] + track["size"][axis] / 2
        area *= max(0.0, min(high, box[axis] + box[SIZE + axis]) - max(low, box[axis]))
    return area
