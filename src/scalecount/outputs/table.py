"""CSV: a row for each point, or a row for each count."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from scalecount.result import Result


def _inert(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    if isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return value


def write_rows(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)


def zone_names(result: Result) -> list[str]:
    """For each point, the first zone that holds it."""
    names = np.full(result.count, "", object)
    if result.zones:
        import shapely

        for name, zone in reversed(list(result.zones.items())):
            names[shapely.intersects_xy(zone.outline, *result.points.T)] = name
    return list(names)


def _point_rows(result: Result) -> Iterator[dict[str, object]]:
    line, on_map = result.summary(), result.map_points
    for at, zone in enumerate(zone_names(result)):
        (x, y), size = result.points[at].round(2), result.sizes[at].round(1)
        row = line | {"x": x, "y": y, "score": result.scores[at].round(3), "zone": zone}
        row["size"] = None if np.isnan(size) else size
        if on_map is not None:
            row["map_x"], row["map_y"] = on_map[at].round(8)
        yield row


def _frame_columns(results: Sequence[Result]) -> list[str]:
    return ["frame", "time"] if any(result.frame is not None for result in results) else []


def write_points(path: Path, results: Sequence[Result]) -> None:
    columns = ["input", "x", "y", "size", "score", "object", *_frame_columns(results)]
    columns += ["map_x", "map_y"] if any(result.crs for result in results) else []
    columns += ["zone"] if any(result.zones for result in results) else []
    write_rows(path, columns, (row for result in results for row in _point_rows(result)))


def write_counts(path: Path, results: Sequence[Result]) -> None:
    def rows() -> Iterator[dict[str, object]]:
        for line in map(Result.summary, results):
            for zone, counted in [(None, line), *line["zones"].items()]:
                low, high = counted["interval"]
                yield line | counted | {"zone": zone, "low": low, "high": high}

    columns = ["input", "object", *_frame_columns(results), "count", "low", "high"]
    columns += ["zone", "per_hectare", "covered"] if any(result.zones for result in results) else []
    write_rows(path, columns, rows())
