"""A table with a count for each image, as another tool or `count --counts` writes it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from scalecount.errors import LabelError
from scalecount.labels.catalogue import Catalogue
from scalecount.labels.format import LabelFile
from scalecount.labels.formats.table import IMAGE_COLUMNS, TABLE
from scalecount.labels.spreadsheet import TableRow, decimal, table_rows, uses_decimal_commas

_COUNT_COLUMNS = "count predicted prediction pred predictedcount estimate".split()


class StatedCount(NamedTuple):
    objects: float
    interval: tuple[int, int] | None


def _table(file: LabelFile) -> tuple[dict[str, int], list[TableRow]] | None:
    """The place of each known column, and the rows; None unless it has images and counts."""
    for delimiter in ",;\t|":
        rows = [row for row in table_rows(file, delimiter) if not row.is_blank_or_comment()]
        words = [re.sub(r"[\W_]", "", cell.lower()) for row in rows[:1] for cell in row.cells]
        names = {"image": IMAGE_COLUMNS, "count": _COUNT_COLUMNS}
        names |= {name: [name] for name in ("low", "high", "zone", "object")}
        columns = {
            column: words.index(name)
            for column, own in names.items()
            for name in reversed(own)
            if name in words
        }
        if {"image", "count"} <= columns.keys():
            return columns, rows[1:]
    return None


def read_counts(
    path: Path, images: Sequence[Path], classes: Sequence[str] = ()
) -> dict[Path, StatedCount] | None:
    """The counts of those of `images` that the file has; None if it is not a table of counts."""
    file = LabelFile(path, Catalogue(images))
    is_text = path.is_file() and path.suffix.lower() in TABLE.suffixes
    if not is_text or TABLE.claims(file) or not (table := _table(file)):
        return None
    columns, rows = table
    if "zone" in columns:
        rows = [row for row in rows if not row.cell(columns["zone"])]
    if "object" in columns:
        rows = [row for row in rows if row.cell(columns["object"]) in classes] or rows
    commas, counts = uses_decimal_commas(rows, [columns["count"]]), {}
    for row in rows:
        name = row.cell(columns["image"])
        if not (image := file.image(name, name.removeprefix("'"))):
            continue
        count, *bounds = (
            row.cell(columns[key]) for key in ("count", "low", "high") if key in columns
        )
        try:
            if image in counts:
                raise ValueError(f"a second count for {name}; keep one, or pick it with --class")
            ends = [round(decimal(bound, commas)) for bound in bounds if bound]
            if count:
                interval = (ends[0], ends[1]) if len(ends) == 2 else None
                counts[image] = StatedCount(decimal(count, commas), interval)
        except ValueError as error:
            raise LabelError(f"{path}, line {row.line}: {error}") from error
    return counts
