"""Joining the pieces of a hull: a stray mast, a part that was there a moment ago, or the two sides of a cold zone."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..targets import Target
from .kalman import TRACK
from .kernel import kernel, nowhere
from .matching import first_from, shared_area
from .outline import level, middle_value

SURE_SCORE = 0.9  # a piece that scores less may be part of a neighbour
_MAX_GAP = 0.2  # of the whole length
_MIN_LENGTH_PX = 40  # of a hull that is mended at a cut
_GROWTH = 1.03
_BOXY = 0.85  # the share of its levelled box that a barge fills


def join_pieces(targets: Sequence[Target]) -> list[Target]:
    """In a frame that has no others before it."""
    return join_with_history(targets, np.zeros(0, TRACK))[0]


def join_with_history(targets: Sequence[Target], tracks: Array) -> tuple[list[Target], set[int]]:
    """The whole targets, largest first, and which of them were joined. What came as two ships stays two."""
    pieces = sorted(targets, key=lambda target: (target.weak, -target.box.area))
    hulls = [index for index, piece in enumerate(pieces) if piece.has_hull and not piece.instance]
    if len(hulls) < 2:
        return pieces, set()
    boxes = np.array([pieces[index].box for index in hulls], float)
    pairs, track_at = _neighbours(boxes, boxes[:, 0].argsort(), boxes[:, 2:].max(), tracks)
    whole, into = dict(enumerate(pieces)), dict[int, int]()
    for small, large in sorted(pairs, key=lambda pair: (pair[0], _enlargement(*(pieces[hulls[at]] for at in pair)))):
        while large in into:
            large = into[large]
        if small in into:
            continue
        piece, ship = whole[hulls[small]], whole[hulls[large]]
        main, own = (tracks[at] if at >= 0 else None for at in (track_at[large], track_at[small]))
        length = ship.box.union(piece.box).length
        # Two ships that draw apart were one outline too, but theirs grows.
        fits = main is not None and length < _GROWTH * main["whole_px"]
        was_one = fits and (length > _GROWTH * ship.box.length or _was_inside(piece, main))
        broke_off = was_one and length > _GROWTH * ship.box.length and _is_younger(own, main)
        if own is not None and track_at[small] != track_at[large] and not broke_off:
            continue
        if was_one or _is_stray(piece, ship) or (not piece.weak and _are_halves(piece, ship)):
            into[small] = large
            del whole[hulls[small]]
            whole[hulls[large]] = ship if piece.weak else ship.joined(piece)
    joined = [index for index, (key, target) in enumerate(whole.items()) if target is not pieces[key]]
    return list(whole.values()), set(joined)


@kernel
def _neighbours(boxes: Array, order: Array, longest: float, tracks: Array) -> tuple[list[tuple[int, int]], Array]:
    """Pairs of a later and an earlier box that are near, and the confirmed track that fits each of those, or -1."""
    pairs, paired = [(0, 0) for _ in range(0)], np.zeros(len(boxes), np.bool_)
    for place, first in enumerate(order):
        x, y, w, h = boxes[first, 0], boxes[first, 1], boxes[first, 2], boxes[first, 3]
        for second in order[place + 1 :]:
            gap_x = boxes[second, 0] - x - w
            if gap_x > 0.5 * longest:
                break
            gap_y = max(boxes[second, 1] - y - h, y - boxes[second, 1] - boxes[second, 3])
            length = max(w + boxes[second, 2] + gap_x, h + boxes[second, 3] + gap_y, w, h)
            if max(gap_x, gap_y) <= _MAX_GAP * length:
                pairs.append((max(first, second), min(first, second)))
                paired[first] = paired[second] = True
    track_at, best = nowhere(len(boxes)), np.zeros(len(boxes))
    for at in range(len(tracks) if pairs else 0):
        track = tracks[at]
        middle, w, h = track["expected"][0], track["size"][0], track["size"][1]
        for index in order[
            first_from(boxes, order, middle - w / 2 - longest) : first_from(boxes, order, middle + w / 2)
        ]:
            if paired[index] and track["confirmed"]:
                shared = shared_area(track, boxes[index])
                iou = shared / (w * h + boxes[index, 2] * boxes[index, 3] - shared)
                if iou > max(0.3, best[index]):
                    best[index], track_at[index] = iou, at
    return pairs, track_at


def _enlargement(piece: Target, ship: Target) -> int:
    return ship.box.union(piece.box).area - ship.box.area


def _is_younger(track: Array | None, other: Array | None) -> bool:
    return track is not None and other is not None and bool(track["age_s"] < other["age_s"])


def _was_inside(piece: Target, track: Array | None) -> bool:
    return track is not None and shared_area(track, np.array(piece.box, float)) > 0.7 * piece.box.area


def _is_stray(piece: Target, ship: Target) -> bool:
    """A sail inside the ship's box, or something doubtful just beside it. Above is mostly a mast, and beside foam."""
    if ship.box.overlap(piece.box) > 0.8 * piece.box.area and piece.box.y + piece.box.h < ship.box.y + ship.box.h:
        return piece.class_name == ship.class_name
    around = ship.box.grown(ship.box.length // 10, ship.box.length // 5)
    doubtful = piece.weak or piece.score < SURE_SCORE
    return doubtful and piece.class_name == ship.class_name and 2 * around.overlap(piece.box) >= piece.box.area


def _are_halves(piece: Target, ship: Target) -> bool:
    """A cut hull has two unlike parts, and a bow or upper works on at least one. Barges in line have not."""
    twins = all(abs(one - other) <= 1 + 0.1 * other for one, other in zip(piece.box[2:], ship.box[2:], strict=True))
    if twins or ship.box.union(piece.box).length < _MIN_LENGTH_PX:
        return False
    return _is_cut(ship.joined(piece)) and not (_is_boxy(piece) and _is_boxy(ship))


def _is_boxy(target: Target) -> bool:
    thickness = level(target.box, target.mask).thickness
    return bool(thickness.sum() >= _BOXY * thickness.max() * np.count_nonzero(thickness))


def _is_cut(joined: Target) -> bool:
    """Whether the pieces face each other with square ends, equally deep and in line. Bows and sterns do not."""
    outline = level(joined.box, joined.mask)
    thickness, bottom = outline.thickness, outline.bottom
    columns = np.flatnonzero(thickness)
    if len(columns) < 2:
        return False
    at = int(np.diff(columns).argmax()) + 1
    before, after = columns[:at][::-1], columns[at:]  # both run away from the gap
    if not 1 < after[0] - before[0] <= _MAX_GAP * (columns[-1] - columns[0]):
        return False

    depth = middle_value(thickness[columns], 0.3)
    inset = round(depth / 5)  # the network rounds corners
    if min(len(before), len(after)) <= 2 * inset or len(columns) < 4 * depth:
        return False
    waterline = middle_value(bottom[columns])
    ends = [before[inset], after[inset]]
    in_line = np.abs(bottom[ends] - waterline).max() <= max(1, 0.15 * depth)
    return bool(in_line and thickness[ends].min() >= max(0.85 * depth, 0.75 * thickness[ends].max()))
