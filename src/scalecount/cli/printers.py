"""The sinks that show counts on stdout: as JSON lines, or as a table."""

from collections.abc import Iterable

from scalecount.cli.terminal import print_json, print_line, print_table, say
from scalecount.outputs.listing import Entry, image_entry, series_doubts, total_entry
from scalecount.outputs.sink import Sink
from scalecount.outputs.spool import Spool
from scalecount.series import Series, SeriesByName, Smoothed, Total, UncoveredZones
from scalecount.tally import Tally


class JsonLines(Sink):
    """A frame's line waits for those of the next second, which its `smoothed` count needs."""

    def __init__(self) -> None:
        self._series = SeriesByName()

    def _print(self, ready: Iterable[Smoothed]) -> None:
        for tally, smoothed in ready:
            video = {} if tally.frame is None else {"smoothed": round(smoothed, 2)}
            print_json(tally.summary() | video)

    def write(self, tally: Tally) -> None:
        for series in self._series.ended_by(tally):
            self._print(series.finish())
        for part, series in self._series.parts(tally):
            self._print(series.add(part))

    def close(self, totals: Iterable[Total] = ()) -> None:
        for series in self._series.ended_by(None):
            self._print(series.finish())
        for total in map(total_entry, totals):
            text = "{title}: {count} {object} ({interval[0]} to {interval[1]})".format_map(total)
            say(". ".join([text, *total["doubts"]]))


class CountTable(Sink):
    """It is printed at the end, when the widths of its columns are known."""

    def __init__(self) -> None:
        self._rows, self._doubts, self._has_density = Spool(), Spool(), False
        self._series, self._uncovered = SeriesByName(), UncoveredZones()

    def _add(self, entry: Entry, indent: str = "") -> None:
        interval = "{} to {}".format(*entry["interval"])
        row = indent + entry["title"], entry["object"], entry["count"], interval, entry["density"]
        self._rows.append(row)
        self._has_density |= bool(entry["density"])
        for zone in entry.get("zones", ()):
            self._add(zone, "  ")

    def _end(self, ended: Iterable[Series]) -> None:
        doubts: dict[str, None] = {}
        for series in ended:
            series.finish()
            tally, peak = series.peak
            if tally.time is not None:
                title = f"Smoothed peak, at {tally.time:.2f} s"
                self._rows.append([title, tally.object, f"{peak:.1f}", "", ""])
            where = f"{tally.input}, page {tally.page}" if tally.page else tally.input
            doubts |= dict.fromkeys(f"Doubt on {where}: {each}" for each in series_doubts(series))
        self._doubts.extend(doubts)

    def write(self, tally: Tally) -> None:
        self._end(self._series.ended_by(tally))
        for part, series in self._series.parts(tally):
            series.add(part)
            self._add(image_entry(part))
        self._uncovered.add(tally)

    def close(self, totals: Iterable[Total] = ()) -> None:
        self._end(self._series.ended_by(None))
        for total in totals:
            self._add(total_entry(total))
            self._doubts.extend(f"Doubt on the total of {total.object}: {x}" for x in total.doubts)
        for name, zone in self._uncovered:
            self._rows.append([f"  {zone} (not covered)", name, None, None, ""])
        if self._rows:
            last = "Density" if self._has_density else ""
            print_table(["Input", "Object", "Count", "90% interval", last], self._rows, left=2)
        for doubt in self._doubts:
            print_line(doubt)
