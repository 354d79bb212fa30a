"""A track's life: its start, the evidence that confirms it, the vote on its class, crossings, and its end."""

import numpy as np

from ..arrays import Array
from . import kalman
from .flow import project
from .kalman import ALARM, JOINED, KIND, LOW, PROOF_PER_S, SIZE, VOTE, WEAK
from .kernel import kernel, nowhere

_COAST_S = 3.0  # a confirmed track outlives a gap this long, and an old one up to the longer time
_TENTATIVE_COAST_S = 0.5
_HIDDEN_S = 60.0
_AWAY_S, _REMEMBERED_S = 20.0, 120.0  # out of view: without a true bearing, and with one
_UNTIMED_S = 0.1  # what a first sighting counts for, and every frame when frames carry no times
_BREAKER_S = 1.1  # what is low and comes from nothing must outlast a breaking wave
_OUTLAST, _LONGEST_WAIT_S = 4.0, 5.0  # in a rough sea, anything low must outlast the waves by this factor
_WAVE_S, _GONE_S = 2.0, 0.35  # a wave lasts no longer than the first, and is over when missed for the second
_ROUNDING = 1e-6
_FADE_PER_S = 0.6  # of the evidence, while an unconfirmed track is missed
_VOTE_S = 2.0  # a class that has lost for this long is replaced, however long it led
_ALARM_S = 1.5  # a buoy or a bird may look like a swimmer for less than this
WEAK_VOTE, SPECK_PX = 0.3, 48
_SHRINK_PER_S = 0.01
_CROSSING_PX_PER_S = 1.5
_MIN_CROSSER_S, _MIN_CROSSER_PX = 1.0, 10  # anything briefer or smaller is a glint or a stray piece
_SAME_PLACE, _SLACK_PX = 0.4, 6  # the share of the smaller box in which two must overlap, each made this much larger
_MIN_SPEED = 0.004  # frame widths a second

# The columns of what is reported for each detection.
OWNER, CROSSING, SPEED_X, SPEED_Y = range(4)


@kernel
def advance(
    tracks: Array, detections: Array, own: Array, covering: Array, rays: Array,
    step_s: float, longest_coast_s: float, wave_s: float, height: int, width: int,
) -> tuple[Array, Array]:  # fmt: skip
    """The tracks after this frame, and a row for each detection. `rays` is zeros if the heading is not known."""
    report = np.zeros((len(detections), 4))
    owner = nowhere(len(detections))
    for at, index in enumerate(own):
        if index >= 0:
            owner[index] = at
    crossing = _hide(tracks, detections, own, covering, owner)

    after, count = np.zeros(len(tracks) + len(detections), tracks.dtype), 0
    for at in range(len(tracks)):
        track, index = tracks[at], own[at]
        if index >= 0:
            if not crossing[index]:
                kalman.correct(track, detections[index], height, width)
            _count_sighting(track, detections[index], crossing[index], rays, step_s, wave_s)
            owner[index] = count
        elif not _lives_on(track, step_s, longest_coast_s):
            continue
        after[count], count = track, count + 1
    for index in range(len(detections)):
        if owner[index] < 0:
            kalman.start(after[count], detections[index], height, width)
            _count_sighting(after[count], detections[index], False, rays, 0.0, wave_s)
            owner[index], count = count, count + 1
        track = after[owner[index]]
        if track["confirmed"] and not track["number"]:
            _succeed(track, after[:count])
        report[index, OWNER], report[index, CROSSING] = owner[index], crossing[index]
        for axis in range(2):
            speed = track["velocity"][axis]
            if abs(speed) > _MIN_SPEED * width + min(2 * np.sqrt(track["velocity_variance"][axis]), 0.02 * width):
                report[index, SPEED_X + axis] = speed
    return after[:count], report


@kernel
def mark_sudden(tracks: Array, homography: Array, height: int, width: int) -> None:
    """Of the tracks that have just begun: those whose place was in the last frame too, and well inside it."""
    for track in tracks:
        if track["hits"] == 1 and not track["placed_s"]:
            x, y = track["place"][0], track["place"][1]
            next_x, next_y = project(homography, x, y)
            across, down = min(2 * x - next_x, width - 2 * x + next_x), min(2 * y - next_y, height - 2 * y + next_y)
            inside = min(across - track["size"][0] / 2, down - track["size"][1] / 2)
            track["sudden"] = inside > width / 32 and not track["cut"]


@kernel
def spent_waves(tracks: Array, step_s: float) -> list[float]:
    """The lives of things that came from nothing on the water, and have just now been gone for long enough to tell."""
    return [
        track["seen_s"]
        for track in tracks
        if track["sudden"] and 0 < track["seen_s"] < _WAVE_S and _GONE_S < track["missed_s"] <= _GONE_S + step_s
    ]


@kernel
def coasting(tracks: Array) -> list[tuple[int, float, float, float]]:
    """The number, expected middle and time missed of each track that has been seen for much longer than that."""
    return [
        (track["number"], track["expected"][0], track["expected"][1], track["placed_s"])
        for track in tracks
        if track["confirmed"] and 0 < track["placed_s"] <= track["seen_s"] / 2 and not track["hidden_s"]
    ]


@kernel
def _count_sighting(track: Array, detection: Array, crossing: bool, rays: Array, step_s: float, wave_s: float) -> None:
    track["hits"] += 1
    untimed_s = _UNTIMED_S if step_s == 0 and track["hits"] > 1 else 0.0
    track["age_s"] += track["placed_s"] + untimed_s
    track["placed_s"] = track["missed_s"] = track["away_s"] = track["hidden_s"] = 0.0
    # A weak sighting of what was clear a moment ago says more than one of what has always been faint.
    if not detection[WEAK]:
        track["proof_per_s"] = detection[PROOF_PER_S]
    first = track["hits"] == 1 and detection[SIZE] * detection[SIZE + 1] >= SPECK_PX  # specks line up by chance
    track["evidence"] += max(detection[PROOF_PER_S], track["proof_per_s"]) * (step_s + untimed_s + first * _UNTIMED_S)
    track["proof_per_s"] *= 0.5 if detection[WEAK] else 1.0
    track["seen_s"] += step_s + untimed_s
    track["sudden"] &= detection[LOW] > 0
    outlast_s = max(_BREAKER_S * track["sudden"], min(_OUTLAST * wave_s, _LONGEST_WAIT_S) * detection[LOW])
    lasted = track["hits"] >= (3 if step_s < 1 else 2) and track["seen_s"] >= outlast_s - _ROUNDING
    track["confirmed"] |= lasted and track["evidence"] >= 1 - _ROUNDING
    track["away"] = False
    for axis in range(3):
        track["ray"][axis] = rays[axis, 0] * track["place"][0] + rays[axis, 1] * track["place"][1] + rays[axis, 2]
    if crossing:
        return
    if not detection[JOINED]:
        length = max(detection[SIZE], detection[SIZE + 1])
        track["whole_px"] = max(length, track["whole_px"] * (1 - _SHRINK_PER_S * step_s))
    # A name outvotes `object`, so an alarm has a count of its own, in which every class weighs the same.
    say = 1.0 if detection[ALARM] else -WEAK_VOTE if detection[WEAK] else -1.0
    track["alarm_s"] = min(max(track["alarm_s"] + say * min(step_s + untimed_s, _ALARM_S / 2), 0.0), _ALARM_S)
    track["alarming"] = track["alarm_s"] > (0 if track["alarming"] else _ALARM_S - _ROUNDING)
    vote = detection[VOTE] * (min(step_s, _VOTE_S / 3) or 0.03)
    if detection[KIND] == track["kind"]:
        track["lead"] = max(track["lead"], min(track["lead"] + vote, _VOTE_S * detection[VOTE]))
    elif vote > track["lead"]:
        track["kind"], track["lead"] = int(detection[KIND]), vote - track["lead"]
    else:
        track["lead"] -= vote


@kernel
def _succeed(heir: Array, tracks: Array) -> None:
    """A track that is confirmed where another went missing is that one in a new outline, and takes its number."""
    most, lost = _SAME_PLACE, -1
    for at, track in enumerate(tracks):
        if track["confirmed"] and track["number"] and track["placed_s"] > 0:
            for middle in (track["place"], track["expected"]):
                share = 1.0
                for axis in range(2):
                    own, other = heir["size"][axis] + _SLACK_PX, track["size"][axis] + _SLACK_PX
                    share *= min(
                        max((own + other) / 2 - abs(middle[axis] - heir["place"][axis]), 0) / min(own, other), 1
                    )
                if share > most and 0.2 < heir["size"][0] / track["size"][0] < 5:
                    most, lost = share, at
    if lost >= 0:
        old = tracks[lost]
        heir["number"], heir["age_s"] = old["number"], old["age_s"]
        old["number"], old["confirmed"], old["hidden_s"] = 0, False, np.inf


@kernel
def _lives_on(track: Array, step_s: float, longest_coast_s: float) -> bool:
    if track["away_s"] > (_REMEMBERED_S if kalman.has_ray(track) else _AWAY_S) or track["hidden_s"] > _HIDDEN_S:
        return False
    if track["confirmed"]:
        return bool(track["missed_s"] <= max(_COAST_S, 3 * step_s, min(3 * track["age_s"], longest_coast_s)))
    if track["away"]:
        return bool(track["hits"] >= 3)
    track["evidence"] = max(0.0, track["evidence"] - _FADE_PER_S * step_s)
    return bool(track["missed_s"] <= max(_TENTATIVE_COAST_S if track["hits"] > 1 else 0.2, 2.5 * step_s))


@kernel
def _hide(tracks: Array, detections: Array, own: Array, covering: Array, owner: Array) -> Array:
    """Keep the tracks that lie in another's outline. Says for each detection whether tracks pass each other in it.

    Such an outline belongs to the largest of them, and moves them all together without changing size or velocity.
    """
    crossing, passing = np.zeros(len(detections), np.bool_), nowhere(len(tracks))
    for at, track in enumerate(tracks):
        index = covering[at]
        if own[at] >= 0 or index < 0 or owner[index] < 0 or not track["confirmed"]:
            continue
        host = tracks[owner[index]]
        if not host["confirmed"] or track["age_s"] < _MIN_CROSSER_S:
            continue
        track["hidden_s"] += track["missed_s"]
        track["missed_s"] = 0.0
        apart = np.hypot(track["velocity"][0] - host["velocity"][0], track["velocity"][1] - host["velocity"][1])
        doubt = np.sqrt(track["ragged"][0] + host["ragged"][0])
        if apart > max(_CROSSING_PX_PER_S, doubt) and np.hypot(track["size"][0], track["size"][1]) >= _MIN_CROSSER_PX:
            crossing[index], passing[at], passing[owner[index]] = True, index, index
            if track["size"][0] * track["size"][1] > host["size"][0] * host["size"][1]:
                own[owner[index]], own[at], owner[index] = -1, index, at
    for index in range(len(detections)):
        if crossing[index]:
            _move_together(tracks, [at for at in range(len(tracks)) if passing[at] == index], detections[index])
    return crossing


@kernel
def _move_together(tracks: Array, group: list[int], detection: Array) -> None:
    for axis in range(2):
        low, high = np.inf, -np.inf
        for at in group:
            middle, half = tracks[at]["expected"][axis], tracks[at]["size"][axis] / 2
            low, high = min(low, middle - half), max(high, middle + half)
        for at in group:
            track = tracks[at]
            track["place"][axis] = track["expected"][axis] + detection[axis] + (detection[SIZE + axis] - low - high) / 2
            track["variance"][axis], track["covariance"][axis], track["placed_s"] = 16 + 4 * track["hidden_s"], 0.0, 0.0
            track["velocity_variance"][axis] = min(track["velocity_variance"][axis], 16.0)
