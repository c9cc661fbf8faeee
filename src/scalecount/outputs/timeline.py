"""What a report shows of a whole video: curves over time, and where things were."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from importlib import import_module
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from scalecount.series import Smoothed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CURVES = 48
"""Of zones, and of lines. Further ones are only listed."""
_MOST_PLOTTED = 4000
_HEAT_CELLS = 256
_BLUE, _ORANGE = "#14457f", "#c2570c"


class Timeline:
    """Of a long video, evenly spaced frames are kept for the curves. All add to the heat map."""

    def __init__(self) -> None:
        self._rows: list[NDArray[np.float64]] = []
        self._step, self._seen = 1, 0
        self._zones: list[str] = []
        self._lines: list[str] = []
        self._start: datetime | None = None
        self._latest: Smoothed
        self.heat = np.zeros((_HEAT_CELLS, _HEAT_CELLS))
        """Sightings in each cell of a grid over the frame."""

    def extend(self, frames: Iterable[Smoothed]) -> None:
        for frame in (each for each in frames if each.tally.time is not None):
            tally = frame.tally
            if not self._seen:
                shown = (name for name, zone in tally.zones.items() if zone.count is not None)
                self._zones = list(islice(shown, MOST_CURVES))
                self._lines = list(islice(tally.crossings, MOST_CURVES))
                self._start = tally.clock and tally.clock - timedelta(seconds=tally.time or 0)
            cells = (tally.points / tally.shape[::-1] * _HEAT_CELLS).astype(np.intp)
            np.add.at(self.heat, tuple(cells.clip(0, _HEAT_CELLS - 1).T[::-1]), 1)
            if self._seen % self._step == 0:
                self._rows.append(self._row(frame))
            self._seen, self._latest = self._seen + 1, frame
            if len(self._rows) == _MOST_PLOTTED:
                self._rows, self._step = self._rows[::2], 2 * self._step

    def _row(self, frame: Smoothed) -> NDArray[np.float64]:
        tally = frame.tally
        zones = [tally.zones[name].count for name in self._zones]
        lines = [total for name in self._lines for total in tally.crossings[name]]
        whole = tally.time, tally.count, *tally.interval, frame.value
        return np.array([*whole, *zones, *lines], np.float64)

    def _figure(
        self, times: NDArray[np.float64], height: float, label: str
    ) -> tuple["Figure", Any, Any]:
        """With its axes, and the `times`, given in seconds, in their unit."""
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator

        figure = Figure(figsize=(10, height), layout="constrained")
        axes = figure.add_subplot(ylabel=label)
        axes.spines[["top", "right"]].set_visible(False)
        axes.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
        if self._start:
            dates: Any = import_module("matplotlib.dates")  # It has no type annotations.
            axes.xaxis.set_major_locator(locator := dates.AutoDateLocator())
            axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
            start = np.datetime64(self._start.replace(tzinfo=None), "ms")
            return figure, axes, start + (1000 * times).astype("timedelta64[ms]")
        in_minutes = times[-1] > 600
        axes.set_xlabel("Minutes" if in_minutes else "Seconds")
        return figure, axes, times / 60 if in_minutes else times

    def _table(self) -> NDArray[np.float64]:
        """The last frame is always there, so that running totals end at the true ones."""
        return np.array([*self._rows, self._row(self._latest)])

    def plot(self) -> "Figure":
        seconds, counts, low, high, smoothed = self._table().T[:5]
        figure, axes, times = self._figure(seconds, 2.8, "Count")
        axes.fill_between(times, low, high, color="#dbe7f6", label="90% interval")
        axes.plot(times, counts, ".", color="#7b93b3", label="Frame")
        axes.plot(times, smoothed, color=_BLUE, label="Smoothed")
        axes.set_ylim(bottom=0)
        figure.legend(loc="outside upper right", ncols=3, frameon=False)
        return figure

    def zone_plots(self) -> Iterable[tuple[str, "Figure"]]:
        columns = self._table().T
        for name, counts in zip(self._zones, columns[5:], strict=False):
            figure, axes, times = self._figure(columns[0], 1.7, "Count")
            axes.plot(times, counts, color=_BLUE, drawstyle="steps-post")
            axes.set_ylim(bottom=0)
            yield name, figure

    def line_plots(self) -> Iterable[tuple[str, "Figure"]]:
        columns = self._table().T
        totals = columns[5 + len(self._zones) :]
        for name, inward, outward in zip(self._lines, totals[::2], totals[1::2], strict=True):
            figure, axes, times = self._figure(columns[0], 1.9, "So far")
            axes.plot(times, inward, color=_BLUE, drawstyle="steps-post", label="In")
            axes.plot(times, outward, "--", color=_ORANGE, drawstyle="steps-post", label="Out")
            axes.set_ylim(bottom=0)
            axes.legend(loc="upper left", ncols=2, frameon=False)
            yield name, figure
