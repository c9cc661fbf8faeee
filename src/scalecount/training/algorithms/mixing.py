"""Algorithms that give each sample something of one from another domain: Mixup and EFDM."""

from collections.abc import Sequence

import torch
from pydantic import Field
from torch import Tensor

from scalecount.networks.network import Batch, Output
from scalecount.networks.options import Options
from scalecount.training.algorithms.erm import Erm, joined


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
    order = content.flatten(2).argsort(dim=2)
    values = style.flatten(2).sort(dim=2).values
    return (
        content
        + torch.empty_like(values).scatter(2, order, values).view(content.shape)
        - content.detach()
    )


class EfdmImage(Erm):
    FEWEST_DOMAINS = 2

    def forward(self, batches: Sequence[Batch], done: float) -> Tensor:
        images = joined(batches)
        features = self.network.encode(matched(images, images.roll(partners(batches)[0], 0)))
        return self.risks(self.network.decode(features), batches).mean()


class EfdmFeatures(Erm):
    FEWEST_DOMAINS = 2

    def forward(self, batches: Sequence[Batch], done: float) -> Tensor:
        *skips, encoding = self.network.encode(joined(batches))
        encoding = matched(encoding, encoding.roll(partners(batches)[0], 0))
        return self.risks(self.network.decode([*skips, encoding]), batches).mean()
