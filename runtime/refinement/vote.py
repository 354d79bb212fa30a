"""Semantic refinement: the superpixels around a pixel vote on its class, against the network's confidence."""

from numpy import float32

from ..arrays import Array, Labels
from .jit import compiled

_REACH = 12  # pixels


@compiled
def propose(
    features: Array, probabilities: Array, labels: Array, shares: Array, boxes: Array, ambiguity: float32, out: Labels
) -> None:
    classes = len(probabilities)
    for top, bottom, left, right in boxes:
        for y in range(top, bottom):
            for x in range(left, right):
                for c in range(classes):
                    shares[labels[y, x], c] += probabilities[c, y, x]
    for top, bottom, left, right in boxes:
        for y in range(top, bottom):
            for x in range(left, right):
                if probabilities[out[y, x], y, x] < ambiguity * float32(255):
                    best = -1
                    for c in range(classes):
                        score = shares[labels[y, x], c] * probabilities[c, y, x]
                        if score > best:
                            best, out[y, x] = score, c


@compiled
def _solid(proposal: Labels, y: int, x: int, label: int) -> bool:
    height, width = proposal.shape
    if not (0 < y < height - 1 and 0 < x < width - 1):
        return False
    for j in range(9):  # noqa: SIM110
        if proposal[y + j // 3 - 1, x + j % 3 - 1] != label:
            return False
    return True


@compiled
def _anchored(before: Labels, proposal: Labels, y: int, x: int, joining: bool) -> bool:
    """Whether a straight line from the pixel reaches, within its target, a part on which both masks agree."""
    height, width = before.shape
    path = proposal if joining else before
    label = path[y, x]
    for direction in range(9):
        dy, dx = direction // 3 - 1, direction % 3 - 1
        for step in range(1, _REACH + 1 if dy or dx else 0):
            j, i = y + step * dy, x + step * dx
            if not (0 <= j < height and 0 <= i < width) or path[j, i] != label:
                break
            if before[j, i] == label and (joining or _solid(proposal, j, i, label)):
                return True
    return False


@compiled
def settle(
    before: Labels, proposal: Labels, probabilities: Array, boxes: Array, mask: Labels, confidence: Array
) -> None:
    """Take the proposed changes that neither erase a target nor invent one."""
    for top, bottom, left, right in boxes:
        for y in range(top, bottom):
            olds, news = before[y, left:right], proposal[y, left:right]
            for i in range(len(olds)):
                old, new, x = olds[i], news[i], left + i
                if old == new:
                    continue
                if (not old or _anchored(before, proposal, y, x, False)) and (
                    not new or _anchored(before, proposal, y, x, True)
                ):
                    mask[y, x], confidence[y, x] = new, probabilities[new, y, x] if new else 0
