"""CSV of points or boxes, as tools and spreadsheets write it: one file, or one for each image."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scalecount.errors import LabelError
from scalecount.labels.format import Entry, Format, LabelFile, number
from scalecount.labels.labelled import Mark
from scalecount.labels.positions import in_pixels, over_rasters

_NAMES = {
    "image": "image input imagepath imagename filename file imagefile img photo path imageid"
    " picture",
    "name": "name",
    "kind": "class label category object classname species type",
    "x": "x cx centerx centrex xcenter xcentre xcoord xm col column axis1 pixelx easting",
    "y": "y cy centery centrey ycenter ycentre ycoord ym row axis0 pixely northing",
    "xmin": "xmin x1 left",
    "ymin": "ymin y1 top",
    "xmax": "xmax x2 right",
    "ymax": "ymax y2 bottom",
    "width": "width w",
    "height": "height h",
    "size": "size diameter",
    "split": "split subset",
    "score": "score confidence",
    "longitude": "longitude lon lng long",
    "latitude": "latitude lat",
}
_GEOMETRIES = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("xmin", "ymin", "width", "height"),
    ("x", "y"),
    ("longitude", "latitude"),
)
_TITLE_ROWS = 50


class _Header(NamedTuple):
    delimiter: str
    row: int
    width: int
    columns: dict[str, int]
    geometry: tuple[str, ...]


def _rows(file: LabelFile, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(file.text), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            yield reader.line_num, [cell.strip() for cell in row]
    except csv.Error as error:
        raise LabelError(f"{file.path}, line {reader.line_num}: {error}") from error


def _header(file: LabelFile) -> _Header | None:
    for delimiter in ",;\t|":
        for at, (_, cells) in enumerate(islice(_rows(file, delimiter), _TITLE_ROWS)):
            words = [re.sub(r"[(\[].*|[ _]px$|[\W_]", "", cell.lower()) for cell in cells]
            columns = {
                column: words.index(name)
                for column, names in _NAMES.items()
                for name in reversed(names.split())
                if name in words
            }
            for geometry in _GEOMETRIES:
                if all(column in columns for column in geometry):
                    return _Header(delimiter, at, len(cells), columns, geometry)
    return None


def _is_comment(row: list[str]) -> bool:
    """A spreadsheet's error, such as #N/A, is none, and nor is a name such as #1.jpg."""
    return row[0].startswith("# ") or (row[0].startswith("#") and not any(row[1:]))


def _decimal(cell: str, comma_is_decimal: bool) -> float:
    """A number with either decimal mark, and perhaps with its thousands grouped."""
    plain = re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", cell).replace("−", "-")
    if "," in plain and "." in plain:
        plain = plain.replace("," if plain.rindex(",") < plain.rindex(".") else ".", "")
    elif re.fullmatch(rf"-?[1-9]\d?\d?{'[.]' if comma_is_decimal else ','}\d{{3}}", plain):
        raise ValueError(f"{cell!r} could be a decimal or thousands; save without digit grouping")
    try:
        return number(plain.replace(",", "."))
    except ValueError:
        raise ValueError(f"{cell!r} is not a number") from None


def _mark(cells: dict[str, str], header: _Header, comma_is_decimal: bool) -> Mark:
    def optional(column: str) -> float:
        return _decimal(cells[column], comma_is_decimal) if cells.get(column) else np.nan

    x, y, *rest = (_decimal(cells[column], comma_is_decimal) for column in header.geometry)
    if "xmax" in header.geometry:
        mark = Mark.box(x, y, rest[0], rest[1])
    elif rest:
        mark = Mark.box(x, y, x + rest[0], y + rest[1])
    else:
        mark = Mark(x, y, optional("size"), optional("size"))
    return mark._replace(kind=cells.get("kind", ""), score=optional("score"))


def _image(file: LabelFile, name: str, named_column: bool) -> Path | None:
    if named_column:
        # Our own CSV puts an apostrophe before a name that a spreadsheet would run as a formula.
        return file.image(name, name.removeprefix("'"))
    if len(file.catalogue.images) == 1:
        return file.catalogue.images[0]
    return file.image()


def _read(file: LabelFile) -> Iterator[Entry]:
    if not file.text.strip():
        yield Entry(file.image(), [])
        return
    header = _header(file)
    if not header:
        raise ValueError("no row names the columns x and y, or xmin, ymin, xmax and ymax")
    rows = list(islice(_rows(file, header.delimiter), header.row + 1, None))
    places = {header.columns[column] for column in header.geometry}
    numbers = [cell for _, row in rows for at, cell in enumerate(row) if at in places]
    comma_is_decimal = any(re.search(r",(\d\d?|\d{4,})$|^-?(0|\d{4,}),", cell) for cell in numbers)
    # A column called "name" may name the images, or as well each object.
    certain = "image" in header.columns
    column = header.columns.get("image", header.columns.get("name", header.width))
    names = {row[column] for _, row in rows if column < min(len(row), header.width)} - {""}
    named = any(map(file.catalogue.named, names)) or bool(names and certain and not file.image())
    marks: dict[str, list[Mark]] = defaultdict(list, {} if named else {"": []})
    splits: dict[str, str] = {}
    for line, row in rows:
        if not any(row) or _is_comment(row):
            continue
        cells = {name: row[at] if at < len(row) else "" for name, at in header.columns.items()}
        try:
            if any(row[header.width :]):
                raise ValueError("more cells than the header has; is a decimal comma unquoted?")
            name = cells["image" if certain else "name"] if named else ""
            if named and not name:
                raise ValueError("the image's name is missing")
            found = marks[name]
            if named and cells.get("split"):
                splits[name] = cells["split"]
            # A row with a name and no position says that the image has no objects.
            if any(cells[column] for column in header.geometry):
                found.append(_mark(cells, header, comma_is_decimal))
        except ValueError as error:
            raise LabelError(f"{file.path}, line {line}: {error}") from error
    in_degrees = "longitude" in header.geometry
    if header.geometry == ("x", "y") and {"width", "height"} <= header.columns.keys():
        problem = "tables have x and y, read as centres, beside an unused width and height"
        file.problems[f"{problem}; for boxes, call the corner xmin and ymin"] += 1
    for name, found in marks.items():
        if image := _image(file, name, named):
            yield Entry(image, in_pixels(image, found, in_degrees), split=splits.get(name))
        elif beneath := not named and list(over_rasters(file.catalogue.images, found, in_degrees)):
            yield from (Entry(*each) for each in beneath)
        else:
            yield Entry(None, found)


def _claims(file: LabelFile) -> bool:
    return _header(file) is not None


TABLE = Format("csv", (".csv", ".tsv", ".txt"), _claims, _read, absent_means_empty=True)
