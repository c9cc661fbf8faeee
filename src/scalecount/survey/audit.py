"""Correcting a survey's total by a random sample of plots that a person has checked."""

import os
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile, zip_longest
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scalecount.errors import UsageError
from scalecount.outputs.audited import AuditedTotal
from scalecount.outputs.report import Report
from scalecount.outputs.saving import save_tallies
from scalecount.outputs.table import CountsTable
from scalecount.survey.estimating import FEWEST_PLOTS, Stratum, TotalEstimate, estimate
from scalecount.survey.plots import MOST_THINGS, Plot
from scalecount.tally import Tally


class Check(NamedTuple):
    truth: int
    """The true number of things in a plot."""
    wrong: int | None = None
    """How many of the model's points there mark nothing; None if that was not said."""


def _whole(value: object, what: str) -> int:
    if not isinstance(value, Real) or not 0 <= float(value) < 2**53 or float(value) % 1:
        raise UsageError(f"{what} must be a whole number, from 0, not {value!r}")
    return int(float(value))


def _strata(plots: Sequence[Plot]) -> NDArray[np.intp]:
    """(N,) Where most plots look empty, those are stratum 1, or they would fill the sample."""
    is_empty = np.array([not plot.count for plot in plots], bool)
    return (is_empty & (0.5 < is_empty.sum() / max(len(plots), 1) < 1)).astype(np.intp)


def unplaced_count(tallies: Sequence[Tally]) -> int:
    """Of a survey's pictures, how many are added in full, whatever the others show."""
    return sum(each.view.footprint is None for each in tallies) if len(tallies) > 1 else 0


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """Get one from `Survey.audit`. It never changes: `checked` gives a new one."""

    object: str
    seed: int
    plots: tuple[Plot, ...]
    """In the order in which they are to be checked."""
    checks: Mapping[int, Check] = field(default_factory=dict)
    """By the plot's place in that order."""
    results: Sequence[Tally] = ()
    """The counts that the plots were cut from, for the report."""
    added_up: int = 0
    """How many of the pictures were not placed among the others."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """The files that could not be counted, each with the cause."""

    @classmethod
    def draw(
        cls, name: str, plots: Sequence[Plot], seed: int, results: Sequence[Tally] = ()
    ) -> "Audit":
        """Shuffle the plots. If there are two strata, they take turns."""
        seed = _whole(seed, "the seed")
        order, strata = np.random.default_rng(seed).permutation(len(plots)), _strata(plots)
        turns = zip_longest(*(order[strata[order] == stratum] for stratum in (0, 1)))
        drawn = tuple(plots[at] for turn in turns for at in turn if at is not None)
        return cls(name, seed, drawn, results=results, added_up=unplaced_count(results))

    def checked(self, plot: Plot, count: int, *, wrong: int | None = None) -> "Audit":
        """A new audit, which knows that `plot` truly holds `count` things.

        `wrong` is how many of the model's points in it mark nothing. It serves only for
        precision and recall.
        """
        if plot not in self.plots:
            raise UsageError("that is not one of this audit's plots")
        count = _whole(count, "a plot's true count")
        if wrong is not None:
            wrong, least = _whole(wrong, "`wrong`"), max(0, plot.count - count)
            if not least <= wrong <= plot.count:
                raise UsageError(
                    f"of {plot.count} points in a plot with {count} things, "
                    f"{least} to {plot.count} can be wrong, not {wrong}"
                )
        return replace(self, checks={**self.checks, self.plots.index(plot): Check(count, wrong)})

    @cached_property
    def _sample(self) -> list[Check]:
        """Only an unbroken run from the start is random: a person may skip the hard plots."""
        run = takewhile(self.checks.__contains__, range(len(self.plots)))
        return [self.checks[at] for at in run]

    @property
    def sample_size(self) -> int:
        """How many plots are checked, from the first on and without a gap."""
        return len(self._sample)

    @cached_property
    def _stratum_of(self) -> NDArray[np.intp]:
        return _strata(self.plots)

    @cached_property
    def _by_stratum(self) -> list[Stratum]:
        counted = np.array([plot.count for plot in self.plots], float)
        truths, strata = np.array([each.truth for each in self._sample], float), self._stratum_of
        return [
            Stratum(counted[strata == at], truths[strata[: len(truths)] == at]) for at in (0, 1)
        ]

    @cached_property
    def _estimate(self) -> TotalEstimate:
        return estimate(self._by_stratum)

    @property
    def count(self) -> int:
        """The corrected total."""
        return round(self._estimate.total)

    @property
    def interval(self) -> tuple[int, int] | None:
        """Holds the true total 9 times in 10. None under ten plots, unless that is all of them."""
        if self.sample_size == len(self.plots):
            return self.count, self.count
        if self.sample_size < FEWEST_PLOTS:
            return None
        below, above = (max(1, round(each)) for each in self._estimate.reach())
        seen = sum(each.truth for each in self._sample)
        return max(seen, self.count - below), self.count + above

    def plots_needed(self, share: float) -> int | None:
        """About how many more plots would bring the interval to ± that share of the total.

        It is None while there is no interval.
        """
        if not self.interval:
            return None

        def is_enough(plots: int) -> bool:
            sizes = np.bincount(self._stratum_of[:plots], minlength=2).tolist()
            return (
                sum(estimate(self._by_stratum, sizes).reach()) / 2 <= share * self._estimate.total
            )

        return bisect_left(range(self.sample_size, len(self.plots)), True, key=is_enough)

    def _rates(self) -> tuple[float | None, float | None]:
        """Each plot weighs as many as it stands for. Without `wrong`, they are upper bounds."""
        sums = np.zeros(3)
        for plot, (count, wrong), at in zip(
            self.plots, self._sample, self._stratum_of, strict=False
        ):
            right = min(plot.count, count) if wrong is None else plot.count - wrong
            stratum = self._by_stratum[at]
            sums += (
                np.array([right, plot.count, count]) * len(stratum.counted) / len(stratum.truths)
            )
        precision, recall = (float(sums[0] / whole) if whole else None for whole in sums[1:])
        return precision, recall

    @property
    def precision(self) -> float | None:
        """The share of the model's points in the checked plots that are right."""
        return self._rates()[0]

    @property
    def recall(self) -> float | None:
        """The share of the things in the checked plots that the model found."""
        return self._rates()[1]

    @property
    def method(self) -> str:
        """A paragraph for a paper or a report."""
        from scalecount import __version__

        model_count, plots = sum(plot.count for plot in self.plots), len(self.plots)
        text = (
            f"Objects ({self.object}) were counted automatically with scalecount {__version__}, "
            f"which found {model_count:,}. The surveyed ground was divided into {plots:,} plots "
            f"of at most about {MOST_THINGS} detections each. "
        )
        if self.added_up:
            text += (
                f"Of the pictures, {self.added_up:,} had no known place among the others, and "
                "were assumed to overlap none. "
            )
        else:
            text += "The plots cover it exactly once. "
        if self.left_out:
            text += (
                f"Of the files, {len(self.left_out):,} could not be counted, and were left out. "
            )
        design = "A simple random sample"
        if self._stratum_of.any():
            design = "A random sample, drawn in turn from the plots with and without detections,"
        text += (
            f"{design} of {self.sample_size:,} plots (seed {self.seed}) was checked by a person, "
            "who counted each object whose centre lay in the plot. "
        )
        if self.sample_size == plots:
            return (
                f"{text}As that is every plot, the total of {self.count:,} has no sampling error."
            )
        text += (
            f"The total of {self.count:,} is a regression estimate: checked counts were regressed "
            "on automatic counts by least squares, with weights 1 / (automatic count + 3), and "
            "the fit was summed over all plots. "
        )
        if not self.interval:
            return f"{text}With fewer than {FEWEST_PLOTS} plots, no interval is given."
        if self._estimate.unseen_variance:
            text += "The upper limit allows for a group that both model and sample missed. "
        return text + (
            "Its 90% confidence interval, {:,} to {:,}, uses Student's t on the leave-one-out "
            "residuals, with the finite-population correction."
        ).format(*self.interval)

    def summary(self) -> AuditedTotal:
        """What reports and tables say of it."""
        return AuditedTotal(
            object=self.object,
            count=self.count,
            interval=self.interval,
            plots_checked=self.sample_size,
            plots=len(self.plots),
            seed=self.seed,
            precision=self.precision,
            recall=self.recall,
            rates_are_bounds=any(each.wrong is None for each in self._sample),
            method=self.method,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the survey's report (.html) or its table of counts (.csv), with this audit."""
        kind = {".html": Report, ".csv": CountsTable}.get(Path(path).suffix.lower())
        if not kind:
            raise UsageError(f"{path}: an audit goes into a report (.html) or a table (.csv)")
        sink = kind(Path(path))
        sink.add_audit(self.summary())
        save_tallies(self.results, sink, self.left_out)

    def __repr__(self) -> str:
        checked = f"{self.sample_size} of {len(self.plots)} plots checked"
        return f"Audit({self.count} {self.object}, interval={self.interval}, {checked})"
