"""The papers' losses. Logits are (N, C, H, W); labels are (N, H, W), with IGNORE where nothing is known."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..datasets.sample import IGNORE, LAND, SKY, WATER
from ..runtime.refinement import refine
from .settings import LossName

_HARD_SHARE = 0.02
_SMALL_TARGET_PX = 1000
_SCENE_STRIDE = 8


def segmentation_loss(name: LossName, logits: Tensor, labels: Tensor, image: Tensor, feedback: float) -> Tensor:
    """`feedback` is η of equation 25, the weight of the loss on the refined edges."""
    log_probabilities = logits.float().log_softmax(1)
    known = (labels != IGNORE).unsqueeze(1)
    truth = _one_hot(labels, logits.shape[1])
    cross_entropy = functional.nll_loss(log_probabilities, labels.long(), ignore_index=IGNORE, reduction="none")
    probabilities = log_probabilities[:, 1:].exp()
    if name == "focal":
        loss = 4 * (cross_entropy * (1 - torch.exp(-cross_entropy)) ** 2).mean()
    elif name == "ce":
        loss = cross_entropy.mean()
    else:
        weights = _small_target_weights(labels, log_probabilities[:, 0].detach() < -0.7) * known
        if name == "edge-dice":
            # Equation 8 counts outlines only, which would leave the inside and the sea free: they keep a floor.
            weights = weights * (1 + 4 * _edges(truth).amax(1, keepdim=True))
        loss = _ohem(cross_entropy * weights[:, 0]) + _dice(probabilities, truth, weights)
    if feedback:
        loss = loss + feedback * _edge_feedback(log_probabilities, probabilities, image)
    return loss


def scene_loss(logits: Tensor, scene_map: Tensor) -> Tensor:
    """Cross-entropy for partial labels: a cell is right with any of the surfaces that its middle pixel allows."""
    middles = scene_map[:, None, _SCENE_STRIDE // 2 :: _SCENE_STRIDE, _SCENE_STRIDE // 2 :: _SCENE_STRIDE]
    allowed = middles & torch.tensor([WATER, SKY, LAND], device=logits.device).view(1, 3, 1, 1) > 0
    return -logits.float().log_softmax(1).masked_fill(~allowed, -1e4).logsumexp(1).mean()


def _one_hot(labels: Tensor, classes: int) -> Tensor:
    """Without the background."""
    return (labels.unsqueeze(1) == torch.arange(1, classes, device=labels.device).view(1, -1, 1, 1)).float()


def _ohem(cross_entropy: Tensor) -> Tensor:
    """Online hard example mining: the worst pixels count once more, so that an easy sea hides no false target."""
    sample = cross_entropy.detach().flatten()[::37]
    hard = cross_entropy.detach() >= sample.kthvalue(round(len(sample) * (1 - _HARD_SHARE))).values
    return (cross_entropy * (1 + hard * 0.25 / _HARD_SHARE)).mean()


def _dice(probabilities: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    claimed, over = probabilities * weights, (0, 2, 3)
    total = claimed.sum(over) + (truth * weights).sum(over)
    return 1 - ((2 * (claimed * truth).sum(over) + 50) / (total + 50)).mean()


def _small_target_weights(labels: Tensor, claimed: Tensor) -> Tensor:
    """Above 1 on and around a small target, so that ten pixels of drone are not lost beside ten thousand of ship.

    A small false target counts as much as a true one.
    """
    targets = ((labels > 0) | claimed) & (labels != IGNORE)
    # The frames are labelled in one call, with blank rows between them.
    spaced = functional.pad(targets, (0, 0, 0, 5))
    around = cv2.dilate(spaced.flatten(0, 1).cpu().numpy().view(np.uint8), np.ones((5, 5), np.uint8))
    parts = torch.from_numpy(cv2.connectedComponents(around)[1]).to(labels.device).view_as(spaced)[:, :-5].long()
    by_part = (_SMALL_TARGET_PX / parts[parts > 0].bincount(minlength=1).clamp(min=1)).clamp(min=1).sqrt()
    by_part[0] = 1
    return by_part[parts][:, None]


def _edges(maps: Tensor) -> Tensor:
    """Sobel's gradient in 0..1, as shifted sums, which cost far less than a grouped convolution."""
    padded = functional.pad(maps, (1, 1, 1, 1), mode="replicate")
    across, down = padded[..., 2:] - padded[..., :-2], padded[..., 2:, :] - padded[..., :-2, :]
    across = across[..., 2:, :] + 2 * across[..., 1:-1, :] + across[..., :-2, :]
    down = down[..., 2:] + 2 * down[..., 1:-1] + down[..., :-2]
    return (across.abs() + down.abs()) / 6


def _edge_feedback(log_probabilities: Tensor, probabilities: Tensor, image: Tensor) -> Tensor:
    """Equations 21 and 24: the prediction's edges are drawn to those of the refined mask, which is detached.

    Two frames of the batch stand for it, which keeps the cost small.
    """
    seen = zip(image[:2, 0].cpu().numpy(), log_probabilities[:2].detach().exp().cpu().numpy(), strict=True)
    refined = torch.from_numpy(np.stack([refine(*pair) for pair in seen])).to(image.device)
    return functional.mse_loss(_edges(probabilities[:2]), _edges(_one_hot(refined, log_probabilities.shape[1])))
