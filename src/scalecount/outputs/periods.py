"""A video's counts by minute, hour or day, as CSV."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from scalecount.errors import UsageError
from scalecount.outputs.table import CsvTable, Row
from scalecount.tally import Tally

_DAY = 86_400
_UNITS = {"s": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hour": 3600, "day": _DAY}
_Subject = tuple[str, str, str | None]
"""What a row is about: the object, the row's kind, and the name of its zone or line."""


def parse_period(text: str) -> int:
    """The seconds of "minute", "hour", "15min" and the like."""
    found = re.fullmatch(rf"([1-9]\d{{0,4}})? ?({'|'.join(_UNITS)})s?", text.strip().lower())
    if not found or _DAY % (seconds := int(found[1] or 1) * _UNITS[found[2]]):
        raise UsageError(
            f"the period must be minute, hour, day, or a whole part of a day such as 15min, "
            f"not '{text}'"
        )
    return seconds


@dataclass
class _Sums:
    before: dict[str, int]
    """The running totals when the period began."""
    after: dict[str, int] = field(default_factory=dict)
    frames: int = 0
    summed: int = 0
    peak: int | None = None
    doubts: dict[str, None] = field(default_factory=dict)

    def row(self) -> Row:
        mean = None if self.peak is None else round(self.summed / self.frames, 2)
        row = {"frames": self.frames, "mean": mean, "peak": self.peak}
        gained = {key: value - self.before.get(key, 0) for key, value in self.after.items()}
        return row | gained | {"doubts": " ".join(self.doubts)}


def _figures(part: Tally) -> Iterator[tuple[_Subject, int | None, dict[str, int]]]:
    """For the frame and each of its zones and lines, the count and the running totals."""
    name, tracked = part.object, part.tracked
    yield (name, "image", None), part.count, {"new": tracked.unique} if tracked else {}
    for title, zone in part.zones.items():
        if zone.count is not None:
            entries = {} if zone.entries is None else {"entries": zone.entries}
            yield (name, "zone", title), zone.count, entries
    for title, (inward, outward) in part.crossings.items():
        yield (name, "line", title), None, {"in": inward, "out": outward}


def _rows(period: Row, all_sums: dict[_Subject, _Sums]) -> Iterator[Row]:
    for (name, kind, title), sums in all_sums.items():
        named = {} if title is None else {kind: title}
        yield period | {"object": name, "kind": kind} | named | sums.row()


class PeriodsTable(CsvTable):
    """Periods start on the clock's whole minutes or hours if it is known, else with the video."""

    COLUMNS = (
        *("input", "object", "kind", "zone", "line", "start", "end", "clock", "frames"),
        *("mean", "peak", "new", "entries", "in", "out", "doubts"),
    )

    def __init__(self, path: Path, seconds: int) -> None:
        super().__init__(path)
        self._seconds, self._period = seconds, Row()
        self._sums: dict[_Subject, _Sums] = {}
        self._before: tuple[Row, dict[_Subject, _Sums]] = {}, {}
        """The last period stays open, since a crossing is settled a moment after it is made."""

    def _period_of(self, tally: Tally) -> Row:
        time, clock = tally.time or 0, tally.view.clock
        if clock is None:
            start: float = math.floor(time / self._seconds + 1e-9) * self._seconds
            return {"input": tally.input, "start": start, "end": start + self._seconds}
        day = clock.replace(hour=0, minute=0, second=0, microsecond=0)
        into = (clock - day) % timedelta(seconds=self._seconds)
        start = time - into.total_seconds()
        times = {"start": round(max(start, 0), 2), "end": round(start + self._seconds, 2)}
        return {"input": tally.input, "clock": (clock - into).isoformat(), **times}

    def write(self, tally: Tally) -> None:
        period = self._period_of(tally)
        keys = "input", "clock" if "clock" in period else "start"
        if any(period[key] != self._period.get(key) for key in keys):
            self._add((), _rows(*self._before))
            self._before = self._period, self._sums
            same_video = self._sums if period["input"] == self._period.get("input") else {}
            self._period, self._sums = period, {k: _Sums(v.after) for k, v in same_video.items()}
        for part in tally.by_object.values():
            for subject, count, totals in _figures(part):
                sums = self._sums.setdefault(subject, _Sums({}))
                sums.frames, sums.after = sums.frames + 1, totals
                sums.doubts |= dict.fromkeys(part.doubts)
                if count is not None:
                    sums.summed, sums.peak = sums.summed + count, max(sums.peak or 0, count)
            for crossing in part.tracked.new_crossings if part.tracked else ():
                if crossing.time < self._period["start"]:
                    # The totals at this period's start are those at the last one's end.
                    at_start = self._sums[part.object, "line", crossing.line].before
                    if at_start:
                        at_start[crossing.direction] += 1
        self._add(self.COLUMNS, ())

    def _last_rows(self) -> Iterator[Row]:
        """Those of the period that is under way, and of the one before it."""
        yield from _rows(*self._before)
        yield from _rows(self._period, self._sums)
