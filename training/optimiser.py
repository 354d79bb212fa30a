"""The optimiser: orthogonalised momentum (Muon) for the convolutions, AdamW for the rest."""

import torch
from torch import Tensor, nn

from .networks.encoders import is_pretrained


class Optimiser:
    """torch's own Muon takes neither convolution weights nor float32, which a CPU needs."""

    def __init__(self, network: nn.Module, pretrained_share: float = 1.0) -> None:
        self.pretrained_share = pretrained_share  # of the rate
        self.parameters = dict(network.named_parameters())
        self.state = {f"{kind}/{name}": torch.zeros_like(p) for name, p in self.parameters.items() for kind in "mv"}

    @torch.no_grad()
    def step(self, number: int, rate: float) -> None:
        """`number` counts from 1."""
        for name, weight in self.parameters.items():
            if weight.grad is None:
                continue
            momentum, variance = self.state[f"m/{name}"].lerp_(weight.grad, 0.1), self.state[f"v/{name}"]
            if weight.ndim == 4 and min(weight.shape[:2]) >= 16:
                direction = _orthogonalised(weight.grad.lerp(momentum, 0.9).flatten(1))
                # Scaled to the size of an AdamW step, so that one rate serves both.
                step = direction.view_as(weight) * 0.2 * max(direction.shape) ** 0.5
            else:
                variance.lerp_(weight.grad.square(), 0.01)
                step = momentum / (1 - 0.9**number) / ((variance / (1 - 0.99**number)).sqrt() + 1e-8)
            own_rate = rate * (self.pretrained_share if is_pretrained(name) else 1)
            weight.mul_(1 - own_rate * 0.03 * (weight.ndim > 1)).sub_(step, alpha=own_rate)
            weight.grad = None


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps bring every singular value near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-7)
    # Iterating on the small Gram matrix touches the wide one only twice.
    gram, identity = matrix @ matrix.T, torch.eye(len(matrix), device=matrix.device)
    whole = identity
    for _ in range(5):
        factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315).add_(identity, alpha=3.4445)
        whole, gram = factor @ whole, factor @ gram @ factor
    return whole @ matrix
