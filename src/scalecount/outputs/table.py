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

        outlines = [zone.outline for zone in result.zones.values()]
        index = shapely.STRtree(shapely.points(result.points))
        zones, points = index.query(outlines, "intersects")
        held, first = np.unique(points, return_index=True)
        names[held] = np.array(list(result.zones), object)[zones[first]]
    return list(names)


def _point_rows(result: Result) -> Iterator[dict[str, object]]:
    line = {"input": result.input, "object": result.object, **result.place_in_file}
    on_map = result.map_points
    for at, zone in enumerate(zone_names(result)):
        (x, y), size = result.points[at].round(2), result.sizes[at].round(1)
        row = line | {"x": x, "y": y, "score": result.scores[at].round(3), "zone": zone}
        row["size"] = None if np.isnan(size) else size
        if on_map is not None:
            row["map_x"], row["map_y"] = on_map[at].round(8)
        yield row


def _frame_columns(results: Sequence[Result]) -> list[str]:
    used = {column for result in results for column in result.place_in_file}
    return [column for column in ("frame", "time", "page") if column in used]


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
                kind = "image" if zone is None else "zone"
                yield line | counted | {"zone": zone, "low": low, "high": high, "kind": kind}

    columns = ["input", "object", *_frame_columns(results), "count", "low", "high"]
    if any(result.zones for result in results):
        columns += ["zone", "per_hectare", "covered", "kind"]
    elif any(result.hectares for result in results):
        columns += ["per_hectare"]
    write_rows(path, columns, rows())
