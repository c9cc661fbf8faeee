"""A table with a count for each image, as another tool or `count --counts` writes it."""

import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from scalecount.errors import LabelError, ScalecountWarning
from scalecount.labels.catalogue import Catalogue
from scalecount.labels.format import LabelFile
from scalecount.labels.formats.table import CLASS_COLUMNS, IMAGE_COLUMNS, TABLE
from scalecount.labels.spreadsheet import (
    TableRow,
    decimal,
    refuse_dittos,
    table_rows,
    uses_decimal_commas,
)

_COUNT_COLUMNS = "count predicted prediction pred predictedcount estimate counts number n".split()
_MISSING = ("", "na", "nan", "n/a", "#n/a")


class StatedCount(NamedTuple):
    objects: float
    interval: tuple[int, int] | None


def _table(file: LabelFile) -> tuple[dict[str, int], list[TableRow]] | None:
    """The place of each known column, and the rows; None unless it has images and counts."""
    for delimiter in ",;\t|":
        rows = [row for row in table_rows(file, delimiter) if not row.is_blank_or_comment()]
        words = [re.sub(r"[\W_]", "", cell.lower()) for row in rows[:1] for cell in row.cells]
        names = {"image": [*IMAGE_COLUMNS, "slice"], "count": _COUNT_COLUMNS}
        names |= {"object": CLASS_COLUMNS, **{name: [name] for name in ("low", "high", "zone")}}
        columns = {
            column: words.index(name)
            for column, own in names.items()
            for name in reversed(own)
            if name in words
        }
        if {"image", "count"} <= columns.keys():
            named = [columns[key] for key in ("image", "object") if key in columns]
            refuse_dittos(file, rows, delimiter, named)
            return columns, rows[1:]
    return None


def _of_classes(
    path: Path, rows: list[TableRow], column: int, classes: Sequence[str]
) -> list[TableRow]:
    """A model may have its own name for a class, so a table without these classes is used whole."""
    if chosen := [row for row in rows if row.cell(column) in classes]:
        return chosen
    theirs = ", ".join(dict.fromkeys(row.cell(column) for row in rows))
    message = f"{path}: has no {', '.join(classes)}, so its {theirs} are scored"
    warnings.warn(message, ScalecountWarning, stacklevel=2)
    return rows


def _stated(row: TableRow, columns: dict[str, int], commas: bool) -> StatedCount | None:
    cells = (row.cell(columns[key]) if key in columns else "" for key in ("count", "low", "high"))
    count, low, high = (None if c.lower() in _MISSING else decimal(c, commas) for c in cells)
    if count is None:
        return None
    if low is None or high is None:
        return StatedCount(count, None)
    if low > high:
        raise ValueError("low is above high")
    return StatedCount(count, (round(low), round(high)))


def read_counts(
    path: Path, images: Sequence[Path], classes: Sequence[str] = ()
) -> dict[Path, StatedCount] | None:
    """The counts of those of `images` that the file has; None if it is not a table of counts.

    An image's classes are added up.
    """
    file = LabelFile(path, Catalogue(images))
    is_text = path.is_file() and path.suffix.lower() in TABLE.suffixes
    if not is_text or TABLE.claims(file) or not (table := _table(file)):
        return None
    columns, rows = table
    if "zone" in columns:
        rows = [row for row in rows if not row.cell(columns["zone"])]
    if "object" in columns and classes:
        rows = _of_classes(path, rows, columns["object"], classes)
    commas = uses_decimal_commas(rows, [columns["count"]])
    found: dict[Path, dict[str, StatedCount]] = defaultdict(dict)
    for row in rows:
        name = row.cell(columns["image"])
        kind = row.cell(columns["object"]) if "object" in columns else ""
        image = file.image(name, name.removeprefix("'"))
        try:
            if image and (stated := _stated(row, columns, commas)):
                if kind in found[image]:
                    raise ValueError(f"a second count for {name}")
                found[image][kind] = stated
        except ValueError as error:
            raise LabelError(f"{path}, line {row.line}: {error}") from error
    return {
        image: StatedCount(
            sum(each.objects for each in own.values()),
            next(iter(own.values())).interval if len(own) == 1 else None,
        )
        for image, own in found.items()
    }
