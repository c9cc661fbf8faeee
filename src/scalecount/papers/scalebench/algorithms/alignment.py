"""Penalties on the distance between sets of encodings: CORAL, MMD and CausIRL."""

from collections.abc import Callable
from itertools import combinations

import torch
from torch import Tensor

from scalecount.training.algorithms.erm import Pass, Penalised


def moment_distance(x: Tensor, y: Tensor) -> Tensor:
    """Mean squared difference of two (N, C) samples' means, plus that of their covariances."""

    def covariance(sample: Tensor) -> Tensor:
        centred = sample - sample.mean(dim=0)
        return centred.T @ centred / max(1, len(sample) - 1)

    means = (x.mean(dim=0) - y.mean(dim=0)).square().mean()
    return means + (covariance(x) - covariance(y)).square().mean()


def kernel_distance(x: Tensor, y: Tensor) -> Tensor:
    """Squared maximum mean discrepancy, under a sum of seven Gaussian kernels."""
    sharpness = torch.logspace(-3, 3, 7, device=x.device)[:, None, None]

    def similarity(a: Tensor, b: Tensor) -> Tensor:
        return (-sharpness * (a[:, None] - b).square().sum(dim=2)).exp().sum(dim=0).mean()

    return similarity(x, x) + similarity(y, y) - 2 * similarity(x, y)


def _between_domains(seen: Pass, distance: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    return torch.stack([distance(*pair) for pair in combinations(seen.summaries(), 2)]).mean()


def _between_mixtures(seen: Pass, distance: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """Each domain's batch is cut at random. The first parts are one mixture, the rest another."""
    parts = [x.tensor_split([int(torch.randint(1, len(x), ()))]) for x in seen.summaries()]
    return distance(*(torch.cat(mixture) for mixture in zip(*parts, strict=True)))


class Coral(Penalised):
    FEWEST_DOMAINS = 2

    def penalty(self, seen: Pass) -> Tensor:
        return _between_domains(seen, moment_distance)


class Mmd(Penalised):
    FEWEST_DOMAINS = 2

    def penalty(self, seen: Pass) -> Tensor:
        return _between_domains(seen, kernel_distance)


class IrlGaussian(Penalised):
    def penalty(self, seen: Pass) -> Tensor:
        return _between_mixtures(seen, kernel_distance)


class IrlMmd(Penalised):
    """CausIRL's other mode, which matches means and covariances."""

    def penalty(self, seen: Pass) -> Tensor:
        return _between_mixtures(seen, moment_distance)
