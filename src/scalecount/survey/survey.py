"""The counts of a site's pictures, and their total."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from scalecount.errors import UsageError
from scalecount.figures import ZoneCount
from scalecount.measurements import SizeDistribution
from scalecount.outputs import notebook
from scalecount.outputs.saving import save_tallies, sink_for
from scalecount.outputs.table import CountsTable
from scalecount.result import Result
from scalecount.series import Total
from scalecount.survey.audit import Audit
from scalecount.survey.plots import Plot, cut_plots

if TYPE_CHECKING:
    from pandas import DataFrame


class Survey:
    """Surveys come from `Counter.count_all`; do not build them."""

    def __init__(
        self, results: Sequence[Result], doubts: Sequence[str], left_out: Mapping[str, str]
    ) -> None:
        """`doubts` name photos that were not placed; `left_out` says why files have no count."""
        self.results = list(results)
        """One for each picture. A thing has the same id in all of them."""
        self._doubts, self._plots = tuple(doubts), list[Plot]()
        self._left_out = left_out
        self._total = Total(self.results[0].object)
        for result in self.results:
            self._total.add(result)

    @property
    def object(self) -> str:
        return self._total.object

    @property
    def count(self) -> int:
        """Each thing once, as far as the pictures could be placed."""
        return self._total.count

    @property
    def interval(self) -> tuple[int, int]:
        """The model's own. For one that holds on any scene, `audit` the survey."""
        return self._total.interval

    @property
    def is_sum(self) -> bool:
        """Whether the pictures were just added up, since nothing shows how they lie."""
        return self._total.is_sum

    @property
    def doubts(self) -> tuple[str, ...]:
        own = self.results[0].doubts if len(self.results) == 1 else self._total.doubts
        lacking = [f"{cause}; it is not in the total." for cause in self._left_out.values()]
        return tuple(dict.fromkeys((*self._doubts, *lacking, *own)))

    @property
    def zones(self) -> Mapping[str, ZoneCount]:
        return self._total.zones

    @property
    def size_distribution(self) -> SizeDistribution | None:
        """With each thing once; None if the model draws no outlines."""
        return self._total.size_distribution

    @property
    def by_object(self) -> dict[str, "Survey"]:
        """A survey for each name."""
        parts = [result.by_object for result in self.results]
        return {
            name: Survey([each[name] for each in parts], self._doubts, self._left_out)
            for name in parts[0]
        }

    def audit(self, seed: int = 0) -> Audit:
        """Plots in a random order, for a person to check. They are the same for every seed."""
        self._plots = self._plots or cut_plots(self.results)
        audit = Audit.draw(self.object, self._plots, seed, self.results)
        return replace(audit, left_out=self._left_out)

    def save(self, path: str | os.PathLike[str]) -> None:
        """GIS layers get each thing once; the CSV and COCO get every sighting."""
        kind = sink_for(Path(path))
        if not kind.HOLDS_MANY and len(self.results) > 1:
            raise UsageError(f"{path}: shows one picture; save each of the survey's results")
        save_tallies(self.results, kind(Path(path)), self._left_out)

    def save_counts(self, path: str | os.PathLike[str]) -> None:
        """Write the CSV of the command's `--counts`."""
        save_tallies(self.results, CountsTable(Path(path)), self._left_out)

    def to_pandas(self) -> "DataFrame":
        """A row for each thing, in the pixels of the picture that shows it best."""
        return notebook.to_pandas(*(result.once for result in self.results))

    def __repr__(self) -> str:
        pictures = f"{len(self.results)} pictures{', added up' if self.is_sum else ''}"
        return f"Survey({self.count} {self.object} in {pictures}, interval={self.interval})"
