"""Algorithms that train a second network against the encoder: DANN, SagNet and DomainDrop."""

import copy
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from scalecount.networks.layers.blocks import conv_relu
from scalecount.networks.network import Batch
from scalecount.training.algorithms.erm import Erm, Pass, Penalised, Weighted, domain_labels, joined
from scalecount.training.algorithms.padding import pooled, shown


def reversed_gradient(x: Tensor, strength: float) -> Tensor:
    """`x` itself, with its gradient multiplied by `-strength`."""
    return x.detach() - strength * (x - x.detach())


class _DannOptions(Weighted):
    reversal: float = Field(0.2, ge=0)
    discriminator_rate: float = Field(1e-3, gt=0)


class Dann(Penalised):
    OPTIONS = _DannOptions
    FEWEST_DOMAINS = 2
    NEEDS_BATCH_STATISTICS = True

    def build_extras(self, domains: int) -> nn.ModuleList:
        layers = [conv_relu(a, b, 3) for a, b in pairwise((self.probe()[1], 64, 128, 256, 256))]
        return nn.ModuleList([nn.Sequential(*layers, nn.Conv2d(256, domains, 3, padding=1))])

    def own_rates(self) -> dict[nn.Parameter, float]:
        rates = dict.fromkeys(self.extras.parameters(), self.options.discriminator_rate)
        return super().own_rates() | rates

    def penalty(self, seen: Pass) -> Tensor:
        logits = self.extras[0](reversed_gradient(seen.features[-1].float(), self.options.reversal))
        labels = domain_labels(seen.batches)[:, None, None].expand_as(logits[:, 0])
        errors = F.cross_entropy(logits, labels, reduction="none")[:, None]
        return pooled(errors, shown(seen.batches, errors)).mean()


class Style(NamedTuple):
    """Each channel's statistics over places, as (N, C, 1, 1)."""

    mean: Tensor
    variance: Tensor

    @classmethod
    def of(cls, features: Tensor, mask: Tensor) -> "Style":
        mean = pooled(features, mask)[..., None, None]
        return cls(mean, pooled((features - mean).square(), mask)[..., None, None] + 1e-5)

    def reordered(self, order: Tensor) -> "Style":
        return Style(self.mean[order], self.variance[order])

    def towards(self, other: "Style", share: Tensor) -> "Style":
        return Style(self.mean.lerp(other.mean, share), self.variance.lerp(other.variance, share))

    def removed_from(self, features: Tensor) -> Tensor:
        return (features - self.mean) * self.variance.rsqrt()

    def given_to(self, content: Tensor) -> Tensor:
        return content * self.variance.sqrt() + self.mean


class SagNet(Erm):
    """As in ScaleBench's release, where only the encoding is restyled.

    The task is learnt in a blend of two images' styles. A second decoder gets each image's style
    on another's content, and is pushed towards an output of 1 everywhere.
    """

    OPTIONS = Weighted

    def build_extras(self, domains: int) -> nn.ModuleList:
        twin = copy.deepcopy(self.network)
        twin.trunk = nn.Identity()
        return nn.ModuleList([twin])

    def forward(self, batches: Sequence[Batch], done: float) -> Tensor:
        *skips, encoding = self.network.encode(joined(batches))
        style = Style.of(encoding, shown(batches, encoding))
        content = style.removed_from(encoding)
        order = torch.randperm(len(encoding), device=encoding.device)
        shares = torch.rand(len(encoding), 1, 1, 1, device=encoding.device)
        blended = style.towards(style.reordered(order), shares).given_to(content)
        risks = self.risks(self.network.decode([*skips, blended]), batches)

        twin: Any = self.extras[0]
        *other_skips, other_content = (x[order].detach() for x in (*skips, content))
        guess = twin.decode([*other_skips, style.given_to(other_content)])[0].float()
        # A confidence is at most 1. A density is not, and would be pushed up without end.
        return risks.mean() - self.options.weight * (guess.clamp(max=1) + 1e-5).log().mean()


def kept_channels(scores: Tensor, dropped_share: float) -> Tensor:
    """(N, C) multipliers that drop channels, those of high score more often, and keep the mean."""
    low, high = scores.aminmax(dim=1, keepdim=True)
    keys = torch.rand_like(scores) ** ((high - low) / (scores - low + 1e-12))
    dropped = keys.topk(round(dropped_share * scores.shape[1])).indices
    kept = torch.ones_like(scores).scatter(1, dropped, 0)
    return kept / kept.mean()


class _DropOptions(Weighted):
    chance: float = Field(0.8, ge=0, le=1)
    dropped: float = Field(0.33, ge=0, le=0.9)
    reversal: float = Field(0.25, ge=0)
    consistency: float = Field(1.5, ge=0)


class DomainDrop(Erm):
    """Drops the channels that give the domain away, twice, and asks for the same answer."""

    OPTIONS = _DropOptions
    FEWEST_DOMAINS = 2
    NEEDS_BATCH_STATISTICS = True

    def build_extras(self, domains: int) -> nn.ModuleList:
        return nn.ModuleList(nn.Linear(channels, domains) for channels in self.probe()[0])

    def _once(self, batches: Sequence[Batch]) -> tuple[Tensor, Tensor]:
        labels, options, confusions = domain_labels(batches), self.options, []
        chosen = int(torch.randint(len(self.extras), ())) if torch.rand(()) < options.chance else -1

        def edit(stage: int, features: Tensor) -> Tensor:
            classifier: Any = self.extras[stage]
            summary = pooled(features, shown(batches, features))
            logits = classifier(reversed_gradient(summary, options.reversal))
            confusions.append(F.cross_entropy(logits.float(), labels))
            if stage != chosen:
                return features
            kept = kept_channels((summary * classifier.weight[labels]).detach(), options.dropped)
            return features * kept[..., None, None].to(features.dtype)

        output = self.network.decode(self.network.encode(joined(batches), edit))
        return output[0], self.risks(output, batches).mean() + options.weight * sum(confusions)

    def forward(self, batches: Sequence[Batch], done: float) -> Tensor:
        (first, one), (second, other) = self._once(batches), self._once(batches)
        return (one + other) / 2 + self.options.consistency * F.mse_loss(first, second)
