"""Catto: causal feature decomposition and anisotropic processing, the paper's Eq. 13."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from scalecount.networks.network import Batch
from scalecount.networks.options import Options
from scalecount.training.algorithms.erm import Erm, Pass, joined


class CattoOptions(Options):
    hook: bool = True
    scaled: bool = True
    invariance: bool = True
    hook_weight: float = Field(0.3, ge=0)
    perturbation: Literal["noise", "colour", "interpolation"] = "noise"
    noise: float = Field(0.1, ge=0)
    feature: Literal["hook", "global"] = "hook"
    anneal: bool = True


def gamma(done: float) -> float:
    """How much of the clean encoding is taken away: from 0 up to 0.417."""
    return 0.5 * (1 - (1 + 10 * done) ** -0.75)


def rescaled(batch: Batch) -> Batch:
    """The batch at half to twice its size, log-uniformly, with a side that networks take."""
    side, step = batch.images.shape[-1], 64 if batch.paired else 32
    new = max(64, step * round(side * 2 ** (2 * float(torch.rand(())) - 1) / step))
    images = F.interpolate(batch.images.float(), new, mode="bilinear", antialias=True)
    return Batch(images, [objects.scaled(new / side) for objects in batch.objects], batch.paired)


class Catto(Erm):
    OPTIONS = CattoOptions

    def perturbed(self, batches: Sequence[Batch]) -> Tensor:
        images = joined(batches)
        if self.options.perturbation == "noise":
            return images + self.options.noise * torch.randn_like(images)
        if self.options.perturbation == "colour":
            gain, shift = 0.4 * torch.rand(2, len(images), 3, 1, 1, device=images.device) - 0.2
            return images * (1 + gain) + shift
        return rescaled(Batch(images, [])).images

    def hook_risk(self, seen: Pass, done: float) -> Tensor:
        """Eq. 10. Skip connections come from the clean image."""
        *skips, clean = seen.features
        encoding = self.network.encode(self.perturbed(seen.batches))[-1]
        if encoding.shape != clean.shape:
            encoding = F.interpolate(encoding, clean.shape[2:], mode="bilinear")
        if self.options.feature == "hook":
            share = gamma(done if self.options.anneal else 1)
            encoding = (1 - share) * (encoding - share * clean)
        return self.risks(self.network.decode([*skips, encoding]), seen.batches).mean()

    def forward(self, batches: Sequence[Batch], done: float) -> Tensor:
        seen, options = self.see(batches), self.options
        loss = seen.risks.mean()
        if options.hook:
            loss = loss + options.hook_weight * self.hook_risk(seen, done)
        if options.scaled or options.invariance:
            scaled = torch.cat([self.see([rescaled(batch)]).risks for batch in batches])
            # Eq. 11, and Eq. 12: VREx's variance of each domain's two risks.
            loss = loss + options.scaled * scaled.mean()
            loss = loss + options.invariance * ((seen.risks - scaled) / 2).square().mean()
        return loss
