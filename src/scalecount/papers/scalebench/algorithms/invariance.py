"""Penalties on risks, features and outputs: IRM, VREx, the information bottleneck and SD."""

import torch
from pydantic import Field
from torch import Tensor

from scalecount.training.algorithms.erm import Pass, Penalised, Weighted
from scalecount.training.algorithms.padding import shown


class Irm(Penalised):
    """No domain should gain from scaling the prediction."""

    def penalty(self, seen: Pass) -> Tensor:
        prediction, *rest = seen.output
        scales = torch.ones(len(seen.batches), device=prediction.device, requires_grad=True)
        scaled = torch.cat(
            [w * p for w, p in zip(scales, prediction.chunk(len(scales)), strict=True)]
        )
        risks = self.risks((scaled, *rest), seen.batches)
        return torch.autograd.grad(risks.sum(), scales, create_graph=True)[0].square().mean()


class Vrex(Penalised):
    FEWEST_DOMAINS = 2

    def penalty(self, seen: Pass) -> Tensor:
        return seen.risks.var(correction=0)


def feature_variance(seen: Pass) -> Tensor:
    """The encoding's variance over each domain's batch, summed over domains."""
    encoding, variances = seen.features[-1].float(), []
    masks = shown(seen.batches, encoding).chunk(len(seen.batches))
    for features, mask in zip(encoding.chunk(len(seen.batches)), masks, strict=True):
        images = mask.sum(dim=0)
        mean = (features * mask).sum(dim=0) / images.clamp(min=1)
        squares = ((features - mean).square() * mask).mean(dim=1).sum()
        variances.append(squares / (images - 1).clamp(min=0).sum().clamp(min=1))
    return torch.stack(variances).sum()


class _BottleneckOptions(Weighted):
    weight: float = Field(1, ge=0)


class IbErm(Penalised):
    OPTIONS = _BottleneckOptions

    def penalty(self, seen: Pass) -> Tensor:
        return feature_variance(seen)


class _BothOptions(_BottleneckOptions):
    irm_share: float = Field(0.3, ge=0)


class IbIrm(Irm):
    OPTIONS = _BothOptions

    def penalty(self, seen: Pass) -> Tensor:
        return feature_variance(seen) + self.options.irm_share * super().penalty(seen)


class SpectralDecoupling(Penalised):
    def penalty(self, seen: Pass) -> Tensor:
        return seen.output[0].float().square().mean()
