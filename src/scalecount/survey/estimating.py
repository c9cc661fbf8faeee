"""A total and its interval, from the true counts of a random sample of plots."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Floats = NDArray[np.float64]
FEWEST_PLOTS = 10
"""With fewer, there is no interval."""
_FEWEST_FOR_A_LINE = 5
_NOISE_FLOOR = 3
"""A plot's error is taken to have a variance in proportion to its count plus this."""


class Stratum(NamedTuple):
    """Plots that were drawn with equal chances."""

    counted: Floats
    """(N,) the model's count in each, in the order of drawing."""
    truths: Floats
    """(n,) the true counts of the first n."""


class TotalEstimate(NamedTuple):
    total: float
    variance: float
    freedom: float
    """The variance's degrees of freedom."""
    unseen_variance: float
    """More of it, upwards only, for groups that the model and the sample both missed."""

    def reach(self) -> tuple[float, float]:
        """How far the 90% interval goes below the total, and above it."""
        variances = np.array([self.variance, self.variance + self.unseen_variance])
        below, above = stdtrit(self.freedom, 0.95) * np.sqrt(variances)
        return float(below), float(above)


def _fit(stratum: Stratum) -> tuple[float, Floats]:
    """The stratum's total, and each checked plot's error when it is left out of the fit.

    The model's error is regressed on its count. The residuals sum to zero, which is what keeps
    the total right even where a line fits badly.
    """
    counted, truths = stratum
    sample, spreads = slice(len(truths)), counted + _NOISE_FLOOR
    # A slope needs several plots, of which no single one decides it.
    commonest = np.unique(counted[sample], return_counts=True)[1].max()
    has_slope = len(truths) >= _FEWEST_FOR_A_LINE and commonest <= len(truths) - 3
    terms = np.c_[np.ones(len(counted)), counted] if has_slope else spreads[:, None]
    weighted, errors = terms[sample] / spreads[sample, None], truths - counted[sample]
    solver = np.linalg.solve(weighted.T @ terms[sample], weighted.T)
    fitted = counted + terms @ (solver @ errors)
    leverages = (terms[sample] * solver.T).sum(axis=1)
    left_out = (truths - fitted[sample]) / (1 - leverages).clip(0.05)
    return float(truths.sum() + max(fitted[len(truths) :].sum(), 0)), left_out


def _error_variance(left_out: Floats) -> float:
    """At least that of one plot that is wrong by one: a faultless sample does not prove more."""
    return float(max(np.square(left_out).sum(), 1) / len(left_out))


def estimate(strata: Sequence[Stratum], sample_sizes: Sequence[int] | None = None) -> TotalEstimate:
    """With `sample_sizes`, the variance is the one to expect when so many plots are checked."""
    total, unseen, variances, freedoms = 0.0, 0.0, [], []
    truths = np.concatenate([each.truths for each in strata])
    sizes = sample_sizes or [len(each.truths) for each in strata]
    for stratum, size in zip(strata, sizes, strict=True):
        if not len(stratum.truths):
            total += stratum.counted.sum()
            continue
        (own, left_out), plots = _fit(stratum), len(stratum.counted)
        total += own
        factor = plots * (plots - size) / size
        variances.append(factor * _error_variance(left_out))
        if truths.any() and not stratum.counted.any() and not stratum.truths.any():
            # No plot that looks empty has held anything yet. The next one may be an occupied one.
            unseen += factor * np.square(truths[truths > 0]).mean() / len(left_out)
        freedoms.append(max(size - 2, 1))
    variance = sum(variances)
    # Satterthwaite's degrees of freedom for a sum of variances.
    freedom = variance**2 / (np.square(variances) / freedoms).sum() if variance else 1
    return TotalEstimate(float(total), variance, freedom, unseen)
