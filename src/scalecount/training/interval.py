"""Fitting the interval's three constants to the errors of counts."""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

LEVEL = 0.9
_BY_COUNT = np.geomspace(0.02, 0.5, 20).tolist()
_BY_VARIANCE = [0, *np.geomspace(0.01, 0.3, 10).tolist()]
"""The shared parts that are tried, for each unit of the independent one."""


def fit_interval(*datasets: tuple[NDArray[np.float64], int]) -> dict[str, float]:
    """Fields of a `Calibration`, from each dataset's samples and number of images.

    A sample is a weight, a truth, a count and a variance. The constants' ratios are chosen by
    Laplace likelihood. Their scale is the conformal quantile of the errors, in the dataset where
    that is largest: an easy dataset must not narrow the interval of a hard one.
    """
    weight, truth, count, variance = np.concatenate([samples for samples, _ in datasets]).T
    error = np.abs(count - truth)

    def spread(ratios: tuple[float, float]) -> NDArray[np.float64]:
        shared = ratios[0] * count + ratios[1] * variance
        return np.asarray(np.sqrt(variance + shared**2 + 0.1))

    def cost(ratios: tuple[float, float]) -> float:
        scale = np.average(error / spread(ratios), weights=weight) + 1e-9
        return float(np.average(np.log(scale * spread(ratios)), weights=weight))

    ratios = min(product(_BY_COUNT, _BY_VARIANCE), key=cost)
    ends = np.cumsum([len(samples) for samples, _ in datasets])
    scale, errors = 0.0, np.split(error / spread(ratios), ends[:-1])
    for (samples, images), own in zip(datasets, errors, strict=True):
        level = min(1, math.ceil(LEVEL * (images + 1)) / images)
        needed = np.quantile(own, level, weights=samples[:, 0], method="inverted_cdf")
        scale = max(scale, float(needed))
    fitted = {"independent": 1, "shared": ratios[0], "shared_by_variance": ratios[1]}
    return {name: round(scale * ratio, 4) for name, ratio in fitted.items()}
