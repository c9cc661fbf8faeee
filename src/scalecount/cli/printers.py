"""The sinks that show counts on stdout: as JSON lines, or as a table."""

from collections.abc import Iterable, Iterator

from scalecount.cli.terminal import print_json, print_line, print_table, say
from scalecount.outputs.listing import (
    Entry,
    image_entry,
    series_doubts,
    total_entry,
    tracking_entry,
)
from scalecount.outputs.overlay import count_text
from scalecount.outputs.sink import Sink
from scalecount.outputs.spool import Spool
from scalecount.series import Series, SeriesByName, Smoothed, Total, UncoveredZones
from scalecount.tally import Tally

_TRACKING = {
    "title": "Whole video",
    "object": "Object",
    "unique": "Different",
    "in": "In",
    "out": "Out",
    "entries": "Entries",
    "mean_dwell": "Mean dwell, s",
    "longest_dwell": "Longest, s",
}
_SIZES = ("D10", "D50", "D90", "Cut")


def _size_cells(entry: Entry) -> list[object]:
    """Under the headings of `_SIZES`."""
    if not (sizes := entry.get("sizes")):
        return [""] * len(_SIZES)
    return [*(sizes["percentiles"] or [None] * 3), sizes["cut"]]


def _sizes_text(entry: Entry) -> list[str]:
    percentiles = entry["sizes"] and entry["sizes"]["percentiles"]
    return ["D10 {}, D50 {}, D90 {}".format(*percentiles)] if percentiles else []


class JsonLines(Sink):
    """A recorded frame's line waits a second, for the frames that its `smoothed` count needs."""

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
            say(". ".join([text, *_sizes_text(total), *total["doubts"]]))


def _live_line(tally: Tally) -> str:
    parts = [count_text(tally)]
    parts += _sizes_text(image_entry(tally))
    parts += [f"{tally.unique} different"] if tally.tracked else []
    parts += [f"{name}: {i} in, {o} out" for name, (i, o) in tally.crossings.items()]
    parts += [
        f"{name}: {zone.count}" for name, zone in tally.zones.items() if zone.count is not None
    ]
    return f"{tally.clock:%H:%M:%S}  {'; '.join(parts)}"


def _tracking_rows(last: Tally) -> Iterator[Entry]:
    """By the headings of `_TRACKING`."""
    if entry := tracking_entry(last):
        yield {"title": last.input, "object": last.object, "unique": entry["unique"]}
        for each in (*entry["lines"], *entry["zones"]):
            yield each | {"title": f"  {each['title']}", "object": last.object}


def _print_tracking(rows: Iterable[Entry]) -> None:
    def cell(value: object) -> object:
        return f"{value:.1f}" if isinstance(value, float) else value

    keys = [key for key in _TRACKING if any(key in row for row in rows)]
    cells = [[cell(row.get(key, "")) for key in keys] for row in rows]
    print_table([_TRACKING[key] for key in keys], cells, left=2)


class CountTable(Sink):
    """It is printed at the end, when the widths of its columns are known.

    Each frame of a live source gets a line at once instead.
    """

    def __init__(self) -> None:
        self._rows, self._doubts = Spool(), Spool()
        self._has_density = self._has_sizes = False
        self._series, self._uncovered = SeriesByName(), UncoveredZones()
        self._tracking: list[Entry] = []

    def _add(self, entry: Entry, indent: str = "") -> None:
        interval = "{} to {}".format(*entry["interval"])
        row = indent + entry["title"], entry["object"], entry["count"], interval, entry["density"]
        self._rows.append([*row, *_size_cells(entry)])
        self._has_sizes |= bool(entry.get("sizes"))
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
                self._rows.append([title, tally.object, f"{peak:.1f}", "", "", *_size_cells({})])
            self._tracking += _tracking_rows(series.last)
            where = f"{tally.input}, page {tally.page}" if tally.page else tally.input
            doubts |= dict.fromkeys(f"Doubt on {where}: {each}" for each in series_doubts(series))
        self._doubts.extend(doubts)

    def write(self, tally: Tally) -> None:
        self._end(self._series.ended_by(tally))
        for part, series in self._series.parts(tally):
            series.add(part)
            if part.view.live:
                print_line(_live_line(part))
            else:
                self._add(image_entry(part))
        self._uncovered.add(tally)

    def close(self, totals: Iterable[Total] = ()) -> None:
        self._end(self._series.ended_by(None))
        for total in totals:
            self._add(total_entry(total))
            self._doubts.extend(f"Doubt on the total of {total.object}: {x}" for x in total.doubts)
        for name, zone in self._uncovered:
            self._rows.append([f"  {zone} (not covered)", name, None, None, "", *_size_cells({})])
        if self._rows:
            header = ["Input", "Object", "Count", "90% interval"]
            header += ["Density" if self._has_density else ""]
            header += [each if self._has_sizes else "" for each in _SIZES]
            print_table(header, self._rows, left=2)
        if self._tracking:
            print_line("")
            _print_tracking(self._tracking)
        for doubt in self._doubts:
            print_line(doubt)
