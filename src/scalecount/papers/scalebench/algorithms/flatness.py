"""Algorithms that step by gradients taken near the weights: SAM, SAGM and GAM."""

from collections.abc import Callable
from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor

from scalecount.networks.options import Options
from scalecount.training.algorithms.erm import Erm, statistics_kept

Slope = Callable[[Tensor], Tensor]
"""The loss's gradient at the weights plus an offset, both as flat vectors."""


def unit(vector: Tensor) -> Tensor:
    return vector / (vector.norm() + 1e-12)


class _SamOptions(Options):
    radius: float = Field(0.05, gt=0)


class Sam(Erm):
    OPTIONS = _SamOptions

    def direction(self, gradient: Tensor, slope: Slope) -> Tensor:
        return slope(self.options.radius * unit(gradient))

    def find_gradient(self, backward: Callable[[], Tensor]) -> Tensor:
        loss = backward()
        weights = [weight for weight in self.parameters() if weight.grad is not None]
        start = [weight.detach().clone() for weight in weights]

        def gradient() -> Tensor:
            return torch.cat([w.grad.flatten() for w in weights if w.grad is not None])

        def parts(vector: Tensor) -> list[Tensor]:
            pieces = vector.split([weight.numel() for weight in weights])
            return [piece.view(w.shape) for piece, w in zip(pieces, weights, strict=True)]

        def slope(offset: Tensor) -> Tensor:
            for weight, origin, move in zip(weights, start, parts(offset), strict=True):
                weight.data.copy_(origin + move)
            with statistics_kept(self):
                backward()
            return gradient()

        direction = self.direction(gradient(), slope)
        for weight, origin, part in zip(weights, start, parts(direction), strict=True):
            weight.data.copy_(origin)
            weight.grad = torch.empty_like(weight).copy_(part)
        return loss


class _SagmOptions(_SamOptions):
    alpha: float = Field(0.001, ge=0)


class Sagm(Sam):
    OPTIONS = _SagmOptions
    DEFAULTS: ClassVar[dict[str, Any]] = {"schedule": "constant"}

    def direction(self, gradient: Tensor, slope: Slope) -> Tensor:
        offset = self.options.radius * unit(gradient) - self.options.alpha * gradient
        return (gradient + slope(offset)) / 2


class _GamOptions(_SamOptions):
    radius: float = Field(0.02, gt=0)
    norm_radius: float = Field(0.2, gt=0)
    gamma: float = Field(0.03, ge=0)


class Gam(Sam):
    OPTIONS = _GamOptions
    DEFAULTS: ClassVar[dict[str, Any]] = {"schedule": "cosine"}

    def direction(self, gradient: Tensor, slope: Slope) -> Tensor:
        first = slope(self.options.radius * unit(gradient))
        steepest = self.options.norm_radius * unit(first - gradient)
        second = slope(steepest)
        third = slope(steepest + self.options.radius * unit(second))
        wanted, unwanted = 0.6 * first + 0.4 * third, gradient + 0.5 * second
        along = unit(wanted)
        return wanted - self.options.gamma * (unwanted - (unwanted @ along) * along)
