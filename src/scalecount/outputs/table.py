"""CSV: a row for each point, or a row for each count."""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from scalecount.outputs.audited import AuditedTotal
from scalecount.outputs.keeping import writing_output
from scalecount.outputs.sink import FileSink
from scalecount.outputs.spool import Spool
from scalecount.series import Total, Totals, UncoveredZones
from scalecount.tally import Tally

Row = dict[str, Any]
_DECIMALS = {"x": 2, "y": 2, "size": 1, "score": 3, "map_x": 8, "map_y": 8}
_DECIMALS |= dict.fromkeys(("area", "diameter", "length", "width"), 2)
_METRIC = ("area_m2", "diameter_m", "length_m", "width_m")
"""These span many orders of magnitude, so they are rounded to digits and not to decimals."""


def _inert(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    if isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return value


def _cells(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> Iterator[list[object]]:
    return ([_inert(row.get(column)) for column in columns] for row in rows)


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(_cells(columns, rows))


class _GrowingFile:
    """A table that is whole after each frame, and ends in rows that later frames may change."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        with writing_output(path, replaceable=False) as scratch:
            write_rows(scratch, columns, ())
        self._columns, self._file = columns, path.open("r+b")
        self._settled = self._file.seek(0, os.SEEK_END)

    def _encoded(self, rows: Iterable[Row]) -> bytes:
        csv.writer(text := io.StringIO()).writerows(_cells(self._columns, rows))
        return text.getvalue().encode(errors="replace")

    def extend(self, rows: Iterable[Row], last_rows: Iterable[Row]) -> None:
        settled = self._encoded(rows)
        self._file.seek(self._settled)
        self._file.write(settled + self._encoded(last_rows))
        self._file.truncate()
        self._settled += len(settled)

    def close(self) -> None:
        self._file.close()


def point_columns(tally: Tally) -> dict[str, NDArray[Any]]:
    """The columns that apply to a picture's points, each (N,), in the order of the CSV."""
    (x, y), table = tally.points.T, tally.detections
    names = np.array([each.name for each in tally.classes], object)
    columns = {"input": np.full(len(x), tally.input, object), "x": x, "y": y}
    columns |= {"size": table.sizes, "score": table.scores, "object": names[table.class_ids]}
    columns |= {key: np.full(len(x), value) for key, value in tally.view.place_in_file.items()}
    if (on_map := tally.map_points) is not None:
        columns["map_x"], columns["map_y"] = on_map.T
    if table.ids is not None:
        columns["id"] = table.ids
    return columns | dict(table.columns) | measured_columns(tally)


def measured_columns(tally: Tally) -> dict[str, NDArray[Any]]:
    """Those of the outlines, if there are any."""
    if tally.measurements is None or (cut := tally.cut) is None:
        return {}
    return tally.measurements.columns(tally.view.metres_per_pixel) | {"cut": cut}


def as_rows(columns: Mapping[str, NDArray[Any]]) -> Iterator[Row]:
    """In Python's own types, with None for NaN."""
    lists = [
        np.where(values == values, values, np.array(None)).tolist() for values in columns.values()
    ]
    return (dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True))


class CsvTable(FileSink):
    """It has the columns that any of its rows have, in the order of `COLUMNS`."""

    COLUMNS: ClassVar[tuple[str, ...]]

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._rows, self._used = Spool(path), dict[str, None]()
        self._growing: _GrowingFile | None = None

    def _add(self, columns: Iterable[str], rows: Iterable[Row]) -> None:
        self._used |= dict.fromkeys(columns)
        self._rows.extend(rows)

    def _last_rows(self) -> Iterable[Row]:
        """Those that end the table, as things stand."""
        return ()

    def _columns(self) -> list[str]:
        used = self._used | dict.fromkeys(key for row in self._last_rows() for key in row)
        return list(dict.fromkeys([*(column for column in self.COLUMNS if column in used), *used]))

    def render(self, target: Path) -> None:
        write_rows(target, self._columns(), chain(self._rows, self._last_rows()))

    def publish(self) -> None:
        """The columns are those of the first frame."""
        self._growing = self._growing or _GrowingFile(self.path, self._columns())
        self._growing.extend(self._rows, self._last_rows())
        self._rows = Spool(self.path)

    def close(self) -> None:
        if self._growing:
            self._growing.close()
        else:
            super().close()

    def discard(self) -> None:
        """What a live source has given stays."""
        if self._growing:
            with suppress(OSError):  # A full disk was reported when it was written to.
                self._growing.close()


class PointsTable(CsvTable):
    COLUMNS = tuple("input x y size score object frame time clock page map_x map_y zone".split())

    def write(self, tally: Tally) -> None:
        columns = point_columns(tally)
        for name in columns.keys() & _DECIMALS:
            columns[name] = columns[name].round(_DECIMALS[name])
        for name in columns.keys() & _METRIC:
            columns[name] = np.char.mod("%.6g", columns[name]).astype(float)
        if "id" in columns:  # A point that other pictures or frames do not bear out is no thing.
            columns["id"] = np.where(columns["id"] < 0, np.array(None), columns["id"])
        self._add(columns, as_rows(columns))


def _with_ends(summary: Row) -> Row:
    low, high = summary.pop("interval")
    return summary | {"low": low, "high": high}


def _total_rows(total: Total) -> Iterator[Row]:
    """Only where images were merged: else their rows add up to the total."""
    if not total.merged:
        return
    same = {"object": total.object, "doubts": " ".join(total.doubts)}
    sizes = pooled.summary() if (pooled := total.size_distribution) else {}
    counted = {"count": total.count, "interval": total.interval, "kind": "total"}
    yield same | sizes | _with_ends(counted)
    for name, zone in total.zones.items():
        if zone.count is not None:
            yield same | _with_ends(zone.summary()) | {"kind": "zone total", "zone": name}


def count_rows(tally: Tally) -> Iterator[Row]:
    """For each name, the image's row, and one for each zone that it shows some of and each line."""
    for part in tally.by_object.values():
        line = part.summary()
        zones, line["doubts"] = line.pop("zones"), " ".join(part.doubts)
        crossings = line.pop("crossings", {})
        yield _with_ends(line) | ({"zone": None} if zones else {}) | {"kind": "image"}
        shared = "input", "object", "doubts", "frame", "time", "clock", "page"
        same = {key: line[key] for key in shared if key in line}
        for name, zone in zones.items():
            if zone["count"] is not None:
                yield same | _with_ends(zone) | {"kind": "zone", "zone": name}
        for name, (inward, outward) in crossings.items():
            yield same | {"kind": "line", "line": name, "in": inward, "out": outward}


class CountsTable(CsvTable):
    COLUMNS = (
        *("input", "object", "frame", "time", "clock", "page", "count", "low", "high"),
        *("zone", "per_hectare", "covered", "kind", "density", "density_per"),
        *("d10", "d50", "d90", "d10_m", "d50_m", "d90_m", "measured", "cut"),
        *(
            "unique",
            "entries",
            "mean_dwell",
            "longest_dwell",
            "line",
            "in",
            "out",
            "doubts",
            "note",
        ),
    )

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._uncovered, self._totals = UncoveredZones(), Totals()
        self._audits: list[AuditedTotal] = []

    def write(self, tally: Tally) -> None:
        self._uncovered.add(tally)
        self._totals.add(tally)
        for row in count_rows(tally):
            # Rows need no kind while all are of images.
            self._add(row if row.keys() & {"zone", "line"} else row.keys() - {"kind"}, [row])

    def leave_out(self, name: str, cause: str) -> None:
        self._add(["note"], [{"input": name, "note": cause}])

    def add_audit(self, audited: AuditedTotal) -> None:
        self._audits.append(audited)

    def _last_rows(self) -> Iterator[Row]:
        yield from (row for total in self._totals for row in _total_rows(total))
        for name, zone in self._uncovered:
            yield {"object": name, "zone": zone, "covered": 0, "kind": "zone"}
        yield from (audited.row() for audited in self._audits)
