"""Optimisers and learning rates. By default, Muon for the convolutions and AdamW for the rest."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from scalecount.training.settings import Settings

MUON_DECAY = 0.03
WARM_UP_STEPS, WARM_UP_SHARE = 40, 0.1
"""The learning rate rises for whichever of these is over first."""


def _whitening(gram: Tensor) -> Tensor:
    """For (N, k, k) Gram matrices of trace 1, what five Newton-Schulz steps multiply by."""
    identity = torch.eye(gram.shape[-1], device=gram.device)
    product = identity.expand_as(gram)
    for remaining in reversed(range(5)):
        factor = gram.baddbmm(gram, gram, beta=-4.7750, alpha=2.0315).add_(identity, alpha=3.4445)
        product = factor @ product
        if remaining:
            gram = factor @ gram @ factor
    return product


def orthogonalised(matrices: Sequence[Tensor]) -> list[Tensor]:
    """Matrices whose shorter sides are equal, with their singular values moved near 1.

    The steps run on the small Gram matrices in float32, all at once. `torch.optim.Muon` runs them
    on each whole matrix in bfloat16, which most laptop processors only emulate.
    """
    wide = [x.T if len(x) > x.shape[1] else x for x in matrices]
    grams = torch.stack([x @ x.T for x in wide])
    squares = grams.diagonal(dim1=1, dim2=2).sum(dim=1)[:, None, None] + 1e-24
    factors = _whitening(grams / squares) * squares.rsqrt()
    return [
        x @ f.T if len(x) > x.shape[1] else f @ x for f, x in zip(factors, matrices, strict=True)
    ]


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised updates, scaled to share AdamW's learning rate."""

    def _ahead(self, weight: Tensor, gradient: Tensor) -> Tensor:
        """Update the momentum, and return Nesterov's direction as a matrix."""
        state = self.state[weight]
        if not state:
            state["momentum"] = torch.zeros_like(weight)
        return gradient.lerp(state["momentum"].lerp_(gradient, 0.05), 0.95).flatten(1)

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_side: dict[int, dict[Tensor, Tensor]] = defaultdict(dict)
            for weight in group["params"]:
                if weight.grad is not None:
                    direction = self._ahead(weight, weight.grad)
                    by_side[min(direction.shape)][weight] = direction
            for alike in by_side.values():
                for weight, update in zip(alike, orthogonalised([*alike.values()]), strict=True):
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
        "step": 1 if done < 0.8 else 0.1,
        "cosine": (1 + math.cos(math.pi * done)) / 2,
    }
    warmth = min(max((step + 1) / WARM_UP_STEPS, done / WARM_UP_SHARE), 1)
    return (warmth if settings.stabilise else 1) * shares[settings.schedule]


def take_step(optimisers: Iterable[torch.optim.Optimizer], share: float) -> None:
    """With each group's learning rate at that share of its peak."""
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * share
        optimiser.step()
