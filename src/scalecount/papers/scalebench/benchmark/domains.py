"""Sorting patches into four domains of scale (§5.2.2), and photos into splits."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scalecount.errors import LabelError
from scalecount.papers.scalebench.benchmark.patches import Patch

DOMAINS = ("tiny", "small", "normal", "big")
SPLITS = {"train": 0.7, "val": 0.1, "test": 0.2}
KEPT_SHARE = 0.8
FEWEST_PATCHES = 24
_DRAWS = 200


def resampled(scales: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.intp]:
    """Which of an interval's scales to keep, each with a Gaussian chance around its midpoint.

    A patch stays if a uniform draw u < exp(−d²/2σ²), which is σ² > d²/(−2 ln u). So the width
    that keeps `KEPT_SHARE` of them needs no search.
    """
    distances = scales - (scales.min() + scales.max()) / 2
    variances = distances**2 / (-2 * np.log(rng.uniform(1e-12, 1, len(scales))))
    return np.sort(np.argsort(variances, kind="stable")[: round(KEPT_SHARE * len(scales))])


def into_domains(patches: Sequence[Patch], rng: np.random.Generator) -> dict[str, list[Patch]]:
    if len(patches) < FEWEST_PATCHES:
        raise LabelError(
            f"too little data for four domains: {len(patches)} usable patches, of at least "
            f"{FEWEST_PATCHES}; add images, or lower the least height of a patch"
        )
    scales = np.array([patch.scales.mean() for patch in patches])
    intervals = np.array_split(np.argsort(scales, kind="stable"), len(DOMAINS))
    if not (np.diff([scales[members].mean() for members in intervals]) > 1e-6).all():
        raise LabelError("too little variety for four domains: the objects are of one size")
    return {
        name: [patches[at] for at in members[resampled(scales[members], rng)]]
        for name, members in zip(DOMAINS, intervals, strict=True)
    }


def split_photos(
    domains: Mapping[str, Sequence[Patch]], rng: np.random.Generator
) -> dict[Path, str]:
    """One split for each photo, whichever domains its patches are in.

    Of many random draws, the one is taken whose thinnest split in any domain is fullest.
    """
    photos = sorted({patch.image.path for patches in domains.values() for patch in patches})
    numbers = {photo: at for at, photo in enumerate(photos)}
    owners = [[numbers[patch.image.path] for patch in patches] for patches in domains.values()]
    shares = np.array(list(SPLITS.values()))
    dealt = np.cumsum(shares).searchsorted((np.arange(len(photos)) + 0.5) / len(photos))

    def thinnest(splits: NDArray[np.intp]) -> float:
        found = [np.bincount(splits[own], minlength=len(SPLITS)) / len(own) for own in owners]
        return float((np.array(found) / shares).min())

    best = max((rng.permutation(dealt) for _ in range(_DRAWS)), key=thinnest)
    if not thinnest(best):
        raise LabelError(
            f"too little data for four domains: {len(photos)} photos cannot give each of them "
            "a training, a validation and a test split"
        )
    return {photo: list(SPLITS)[split] for photo, split in zip(photos, best, strict=True)}
