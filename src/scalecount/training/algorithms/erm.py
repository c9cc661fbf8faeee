"""Empirical risk minimisation, on which the other algorithms are built."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from scalecount.networks.network import Batch, Network, Output
from scalecount.networks.options import Options
from scalecount.training.algorithms.padding import pooled, shown


class Weighted(Options):
    weight: float = Field(0.3, ge=0)


class Pass(NamedTuple):
    """One batch from each domain, taken through the network together."""

    batches: Sequence[Batch]
    features: list[Tensor]
    output: Output
    risks: Tensor
    """(domains,) the network's loss on each."""

    def summaries(self) -> tuple[Tensor, ...]:
        """For each domain, its images' (N, C) encodings, averaged over places."""
        encoding = self.features[-1]
        return pooled(encoding, shown(self.batches, encoding)).chunk(len(self.batches))


def joined(batches: Sequence[Batch]) -> Tensor:
    return torch.cat([batch.images for batch in batches])


def domain_labels(batches: Sequence[Batch]) -> Tensor:
    domains = torch.arange(len(batches), device=batches[0].images.device)
    return domains.repeat_interleave(len(batches[0].images))


@contextmanager
def statistics_kept(network: nn.Module) -> Iterator[None]:
    """Passes in here leave batch normalisation's running statistics alone."""
    momenta = {m: m.momentum for m in network.modules() if isinstance(m, nn.BatchNorm2d)}
    for layer in momenta:
        layer.momentum = 0
    try:
        yield
    finally:
        for layer, momentum in momenta.items():
            layer.momentum = momentum


class Erm(nn.Module):
    """The mean of the domains' risks. Other algorithms override only what they change."""

    OPTIONS: ClassVar[type[Options]] = Options
    DEFAULTS: ClassVar[dict[str, Any]] = {}
    """Settings that it prefers to the network's."""
    FEWEST_DOMAINS: ClassVar[int] = 1
    NEEDS_BATCH_STATISTICS: ClassVar[bool] = False
    """With fixed statistics, an encoder can defeat its adversary by growing without end."""

    def __init__(self, network: Network, domains: int, options: Any) -> None:
        super().__init__()
        self.network, self.options = network, options
        self.extras = self.build_extras(domains)

    def build_extras(self, domains: int) -> nn.ModuleList:
        """Layers that are trained beside the network, and thrown away afterwards."""
        return nn.ModuleList()

    def own_rates(self) -> dict[nn.Parameter, float]:
        return self.network.own_rates()

    @torch.no_grad()
    def probe(self) -> tuple[list[int], int]:
        """The channels of each of the encoder's stages, and of its encoding."""
        stages: list[int] = []

        def note(stage: int, features: Tensor) -> Tensor:
            stages.append(features.shape[1])
            return features

        features = self.network.eval().encode(torch.zeros(1, 3, 64, 64), note)
        return stages, features[-1].shape[1]

    def risks(self, output: Output, batches: Sequence[Batch]) -> Tensor:
        parts = zip(*(tensor.chunk(len(batches)) for tensor in output), strict=True)
        with torch.autocast(output[0].device.type, enabled=False):
            pairs = zip(parts, batches, strict=True)
            return torch.stack([self.network.loss(part, batch) for part, batch in pairs])

    def see(self, batches: Sequence[Batch]) -> Pass:
        features = self.network.encode(joined(batches))
        output = self.network.decode(features)
        return Pass(batches, features, output, self.risks(output, batches))

    def forward(self, batches: Sequence[Batch], done: float) -> Tensor:
        """The loss on one batch from each domain, when the share `done` of the run is over."""
        return self.see(batches).risks.mean()

    def find_gradient(self, backward: Callable[[], Tensor]) -> Tensor:
        """Leave the step's gradient on the weights. `backward` leaves that of the loss."""
        return backward()


class Penalised(Erm):
    OPTIONS = Weighted

    def penalty(self, seen: Pass) -> Tensor:
        raise NotImplementedError

    def forward(self, batches: Sequence[Batch], done: float) -> Tensor:
        seen = self.see(batches)
        with torch.autocast(seen.risks.device.type, enabled=False):
            return seen.risks.mean() + self.options.weight * self.penalty(seen)
