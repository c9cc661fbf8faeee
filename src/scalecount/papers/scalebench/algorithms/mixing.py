"""Algorithms that give each sample something of one from another domain: Mixup and EFDM."""

from collections.abc import Sequence

import torch
from pydantic import Field
from torch import Tensor

from scalecount.networks.network import Batch, Output
from scalecount.networks.options import Options
from scalecount.training.algorithms.erm import Erm, joined
from scalecount.training.algorithms.padding import shown_parts


def partners(batches: Sequence[Batch]) -> tuple[int, list[Batch]]:
    """How far to roll the joined batch to meet another domain, and the batches in that order."""
    steps = int(torch.randint(1, len(batches), ()))
    return steps * len(batches[0].images), [*batches[-steps:], *batches[:-steps]]


class _MixupOptions(Options):
    alpha: float = Field(0.2, gt=0)


class MixupImage(Erm):
    """The two losses are blended, which for a squared error has the blended mask's gradient."""

    OPTIONS = _MixupOptions
    FEWEST_DOMAINS = 2

    def mixed(self, images: Tensor, shift: int, share: float) -> Output:
        return self.network.decode(self.network.encode(images.lerp(images.roll(shift, 0), share)))

    def forward(self, batches: Sequence[Batch], done: float) -> Tensor:
        shift, others = partners(batches)
        share = float(torch.distributions.Beta(self.options.alpha, self.options.alpha).sample())
        output = self.mixed(joined(batches), shift, share)
        return self.risks(output, batches).lerp(self.risks(output, others), share).mean()


class ManifoldMixup(MixupImage):
    """Skip connections are blended too, since the labels are."""

    def mixed(self, images: Tensor, shift: int, share: float) -> Output:
        features = self.network.encode(images)
        return self.network.decode([x.lerp(x.roll(shift, 0), share) for x in features])


def matched(content: Tensor, style: Tensor) -> Tensor:
    """Each channel's values from `style`, in the ranks of `content`, whose gradient it keeps."""
    order, values = content.flatten(-2).argsort(), style.flatten(-2).sort().values
    ranks = (torch.arange(order.shape[-1], device=order.device) + 0.5) / order.shape[-1]
    values = values[..., (ranks * values.shape[-1]).long()]
    swapped = torch.empty_like(values).scatter(-1, order, values).view(content.shape)
    return content + swapped - content.detach()


def exchanged(maps: Tensor, batches: Sequence[Batch]) -> Tensor:
    """Each of the joined batches' maps matched to one of another domain. Padding stays as it is."""
    parts, shift = shown_parts(batches, maps.shape[-1]), partners(batches)[0]
    result = maps.clone()
    for at, own in enumerate(parts):
        other = maps[at - shift, :, *parts[at - shift]]
        result[at, :, *own] = matched(maps[at, :, *own], other)
    return result


class EfdmImage(Erm):
    FEWEST_DOMAINS = 2

    def forward(self, batches: Sequence[Batch], done: float) -> Tensor:
        features = self.network.encode(exchanged(joined(batches), batches))
        return self.risks(self.network.decode(features), batches).mean()


class EfdmFeatures(Erm):
    FEWEST_DOMAINS = 2

    def forward(self, batches: Sequence[Batch], done: float) -> Tensor:
        *skips, encoding = self.network.encode(joined(batches))
        encoding = exchanged(encoding, batches)
        return self.risks(self.network.decode([*skips, encoding]), batches).mean()
