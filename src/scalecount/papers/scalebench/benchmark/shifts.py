"""How far apart two distributions of scale are."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from scalecount.labels.sizes import COUNT_BINS, SIZE_BINS

Table = NDArray[np.float64]


def as_table(histogram: Mapping[str, int]) -> Table:
    """(size bins, count bins) objects."""
    table = np.zeros((SIZE_BINS, COUNT_BINS))
    for key, objects in histogram.items():
        size, count = map(int, key.split(","))
        table[size, count] = objects
    return table


def kl_divergence(first: Table, second: Table) -> float:
    """Of two histograms, in nats. Half an object in each used bin keeps it finite."""
    used = (first + second) > 0
    p, q = ((each[used] + 0.5) / (each[used] + 0.5).sum() for each in (first, second))
    return float((p * np.log(p / q)).sum())


def diversity_shift(first: Table, second: Table) -> float:
    """Eq. 9: ½ Σ |p₁(c) − p₂(c)|, from 0 for equal scales to 1 for scales with no overlap."""
    p, q = (each.sum(axis=1) / each.sum() for each in (first, second))
    return float(np.abs(p - q).sum() / 2)


def correlation_shift(first: Table, second: Table) -> float:
    """Eq. 9: ½ Σ √(p₁(c) p₂(c)) Σ |p₁(y|c) − p₂(y|c)|, with y the count of an object's image."""
    p, q = (each.sum(axis=1) / each.sum() for each in (first, second))
    a, b = (each / each.sum(axis=1, keepdims=True).clip(min=1) for each in (first, second))
    return float((np.sqrt(p * q) * np.abs(a - b).sum(axis=1)).sum() / 2)
