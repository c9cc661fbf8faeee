"""Muon for the convolutions, AdamW for the rest."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

WEIGHT_DECAY = 0.03


def orthogonalised(matrix: Tensor) -> Tensor:
    """`matrix` with its singular values moved near 1, by five Newton-Schulz steps.

    The steps run on the small Gram matrix in float32. `torch.optim.Muon` runs them on the
    whole matrix in bfloat16, which most laptop processors only emulate.
    """
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    gram = matrix @ matrix.T
    identity = product = torch.eye(len(gram), device=gram.device)
    for remaining in reversed(range(5)):
        factor = 3.4445 * identity - 4.7750 * gram + 2.0315 * gram @ gram
        product = factor @ product
        if remaining:
            gram = factor @ gram @ factor
    return product @ matrix


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised updates, scaled to share AdamW's learning rate."""

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                state = self.state[weight]
                if not state:
                    state["momentum"] = torch.zeros_like(weight)
                state["momentum"].lerp_(weight.grad, 0.05)
                update = orthogonalised(weight.grad.lerp(state["momentum"], 0.95).flatten(1))
                weight.mul_(1 - group["lr"] * WEIGHT_DECAY)
                scale = 0.2 * max(update.shape) ** 0.5
                weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * scale)


def optimisers_for(network: nn.Module, lr: float) -> list[torch.optim.Optimizer]:
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    hidden = [weight for weight in weights if weight.ndim == 4 and len(weight) > 8]
    rest = [weight for weight in weights if not any(weight is other for other in hidden)]
    return [Muon(hidden, lr), torch.optim.AdamW(rest, lr, (0.9, 0.99), weight_decay=0)]
