"""Taking those of the vote's changes that neither erase a target nor invent one."""

from ..arrays import Array, Labels
from .jit import compiled

_REACH_PX = 16


@compiled
def _is_solid(proposal: Labels, y: int, x: int) -> bool:
    """Whether the proposal keeps a 3x3 patch of target here."""
    height, width = proposal.shape
    solid = 0 < y < height - 1 and 0 < x < width - 1
    for j in range(9 if solid else 0):
        solid &= proposal[y + j // 3 - 1, x + j % 3 - 1] > 0
    return solid


@compiled
def _is_anchored(before: Labels, proposal: Labels, y: int, x: int) -> bool:
    """Whether a straight line in one of eight directions supports the pixel's change.

    From a target's pixel the line must stay within that target. To join a class, it runs through pixels proposed for
    the class to one that the network gave it. To join the background, it runs to a solid part that stays.
    """
    (height, width), label, was_target = before.shape, proposal[y, x], before[y, x] > 0
    for direction in range(9):
        for step in range(1, 1 if direction == 4 else _REACH_PX + 1):
            j, i = y + step * (direction // 3 - 1), x + step * (direction % 3 - 1)
            if not (0 <= j < height and 0 <= i < width):
                break
            if (was_target and not before[j, i]) or (label and proposal[j, i] != label):
                break
            if before[j, i] == label if label else _is_solid(proposal, j, i):
                return True
    return False


@compiled
def copy_boxes(mask: Labels, boxes: Array, before: Labels, proposal: Labels) -> None:
    for top, bottom, left, right in boxes:
        for y in range(top, bottom):
            labels, old, new = mask[y, left:right], before[y, left:right], proposal[y, left:right]
            for i in range(len(labels)):
                old[i] = new[i] = labels[i]


@compiled
def settle(before: Labels, proposal: Labels, boxes: Array, mask: Labels) -> None:
    """It leaves `before` and `proposal` all background, for the next frame."""
    for top, bottom, left, right in boxes:
        for y in range(top, bottom):
            old, new = before[y, left:right], proposal[y, left:right]
            for i in range(len(old)):
                if old[i] != new[i] and _is_anchored(before, proposal, y, left + i):
                    mask[y, left + i] = new[i]
    for top, bottom, left, right in boxes:
        before[top:bottom, left:right] = proposal[top:bottom, left:right] = 0
