"""Optimisers and learning rates. By default, Muon for the convolutions and AdamW for the rest."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from scalecount.training.settings import Settings

MUON_DECAY = 0.03
WARM_UP_STEPS, WARM_UP_SHARE = 40, 0.1
"""The learning rate rises for whichever of these is over first."""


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

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                state = self.state[weight]
                if not state:
                    state["momentum"] = torch.zeros_like(weight)
                state["momentum"].lerp_(weight.grad, 0.05)
                update = orthogonalised(weight.grad.lerp(state["momentum"], 0.95).flatten(1))
                weight.mul_(1 - group["lr"] * group["decay"])
                scale = 0.2 * max(update.shape) ** 0.5
                weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * scale)


def optimisers_for(
    model: nn.Module, settings: Settings, own_rates: Mapping[nn.Parameter, float]
) -> list[torch.optim.Optimizer]:
    """Each group of weights keeps its highest learning rate under the key `peak`."""

    def groups(weights: Iterable[nn.Parameter]) -> list[dict[str, Any]]:
        by_rate = defaultdict(list)
        for weight in weights:
            by_rate[own_rates.get(weight, settings.learning_rate)].append(weight)
        return [{"params": some, "lr": rate, "peak": rate} for rate, some in by_rate.items()]

    weights = [weight for weight in model.parameters() if weight.requires_grad]
    decay = settings.weight_decay
    if settings.optimiser == "adam":
        return [torch.optim.Adam(groups(weights), weight_decay=decay or 0)]
    if settings.optimiser == "sgd":
        return [torch.optim.SGD(groups(weights), momentum=0.9, weight_decay=decay or 0)]
    hidden = dict.fromkeys(w for w in weights if w.ndim == 4 and min(len(w), w[0].numel()) > 8)
    rest = [weight for weight in weights if weight not in hidden]
    return [
        Muon(groups(hidden), {"decay": MUON_DECAY if decay is None else decay}),
        torch.optim.AdamW(groups(rest), betas=(0.9, 0.99), weight_decay=0),
    ]


def rate_share(settings: Settings, step: int, done: float) -> float:
    """The learning rate, as a share of its peak, when the share `done` of the run is over."""
    shares = {
        "linear": 1 - done,
        "constant": 1,
        "polynomial": (1 - done) ** 0.9,
        "cosine": (1 + math.cos(math.pi * done)) / 2,
    }
    warmth = min(max((step + 1) / WARM_UP_STEPS, done / WARM_UP_SHARE), 1)
    return (warmth if settings.stabilise else 1) * shares[settings.schedule]
