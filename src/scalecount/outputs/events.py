"""CSV tables of what happened in a video: a row for each crossing, or for each visit to a zone."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from scalecount.outputs.table import CsvTable, Row
from scalecount.tally import Tally
from scalecount.tracked import Visit


class CrossingsTable(CsvTable):
    COLUMNS = ("input", "object", "line", "direction", "id", "frame", "time", "clock")

    def write(self, tally: Tally) -> None:
        for counted in tally.classes:
            same = {"input": tally.input, "object": counted.name, "frame": tally.frame}
            rows = (
                same
                | each._asdict()
                | {"time": round(each.time, 3), "clock": tally.view.clock_at(each.time)}
                for each in (counted.tracked.new_crossings if counted.tracked else ())
            )
            self._add(self.COLUMNS, rows)


def _visit_rows(tally: Tally, name: str, visits: Iterable[Visit], ended: bool) -> Iterator[Row]:
    for visit in visits:
        times = {key: round(getattr(visit, key), 3) for key in ("start", "end", "dwell")}
        row = {"input": tally.input, "object": name, "zone": visit.zone, "id": visit.id}
        yield row | times | {"clock": tally.view.clock_at(visit.start), "ended": int(ended)}


class VisitsTable(CsvTable):
    COLUMNS = ("input", "object", "zone", "id", "start", "end", "dwell", "clock", "ended")

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._last: Tally | None = None

    def write(self, tally: Tally) -> None:
        if self._last and self._last.input != tally.input:
            self._add(self.COLUMNS, self._last_rows())
        self._last = tally
        for counted in tally.classes:
            ended = counted.tracked.ended_visits if counted.tracked else ()
            self._add(self.COLUMNS, _visit_rows(tally, counted.name, ended, ended=True))

    def _last_rows(self) -> Iterator[Row]:
        """The visits that the video's end cuts short."""
        for counted in self._last.classes if self._last else ():
            if self._last and counted.tracked:
                yield from _visit_rows(self._last, counted.name, counted.tracked.open_visits, False)
