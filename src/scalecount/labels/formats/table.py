"""CSV of points or boxes, as tools and spreadsheets write it: one file, or one for each image."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from scalecount.errors import LabelError
from scalecount.labels.format import Entry, Format, LabelFile
from scalecount.labels.labelled import Mark
from scalecount.labels.positions import are_on_map, in_pixels, over_rasters
from scalecount.labels.spreadsheet import (
    TableRow,
    decimal,
    refuse_dittos,
    summary_lines,
    swallows_rows,
    table_rows,
    uses_decimal_commas,
)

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
    "slice": "slice frame page plane",
    "page": "page",
    "z": "z",
    "shape": "index",
    "vertex": "vertexindex",
    "longitude": "longitude lon lng long",
    "latitude": "latitude lat",
}
IMAGE_COLUMNS = [*_NAMES["image"].split(), "name"]
CLASS_COLUMNS = _NAMES["kind"].split()
_GEOMETRIES = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("xmin", "ymin", "width", "height"),
    ("x", "y"),
    ("longitude", "latitude"),
)
_CORNERS = (
    [str(number) for number in range(100)],
    ["tl", "tr", "br", "bl"],
    ["topleft", "topright", "bottomright", "bottomleft"],
)
_TITLE_ROWS = 50


class _Header(NamedTuple):
    delimiter: str
    row: int
    width: int
    columns: dict[str, int]
    geometry: tuple[str, ...]
    stack_axes: list[int]
    """The columns of napari's axes before y and x."""

    @property
    def positions(self) -> list[int]:
        """The columns that every object fills."""
        return [self.columns[column] for column in self.geometry[:4]]


def _corner_columns(words: list[str]) -> dict[str, int]:
    """The columns of three or more corners, such as x1, y1 to x4, y4, with x and y in turn."""
    for corners, form in product(_CORNERS, ("{1}{0}", "{0}{1}", "p{0}{1}", "corner{0}{1}")):
        pairs = ([form.format(corner, axis) for axis in "xy"] for corner in corners)
        names = [name for pair in pairs if pair[0] in words and pair[1] in words for name in pair]
        if len(names) >= 6:
            return {f"corner{at}": words.index(name) for at, name in enumerate(names)}
    return {}


def _header(file: LabelFile) -> _Header | None:
    for delimiter in ",;\t|":
        for at, (_, cells) in enumerate(islice(table_rows(file, delimiter), _TITLE_ROWS)):
            words = [re.sub(r"(?s)[(\[].*|[ _]px$|[\W_]", "", cell.lower()) for cell in cells]
            columns = {
                column: words.index(name)
                for column, names in _NAMES.items()
                for name in reversed(names.split())
                if name in words
            }
            axes = [column for column, word in enumerate(words) if re.fullmatch(r"axis\d", word)]
            axes.sort(key=words.__getitem__)
            if len(axes) > 2 and columns.get("x") in axes:
                columns["y"], columns["x"] = axes[-2:]
            may_have_corners = sum("x" in word for word in words) > 2 and "xmin" not in words
            if may_have_corners and (corners := _corner_columns(words)):
                return _Header(delimiter, at, len(cells), columns | corners, tuple(corners), [])
            for geometry in _GEOMETRIES:
                if all(column in columns for column in geometry):
                    return _Header(delimiter, at, len(cells), columns, geometry, axes[:-2])
    return None


def _object_rows(file: LabelFile, header: _Header) -> list[TableRow]:
    """The rows below the header, without blank ones, comments and summaries."""
    rows = list(islice(table_rows(file, header.delimiter), header.row, None))
    names = [header.columns[key] for key in ("kind", "image", "split") if key in header.columns]
    refuse_dittos(file, rows, header.delimiter, names)
    for row in rows:
        if swallows_rows(row, header.delimiter, header.positions):
            raise LabelError(f"{file.path}, line {row.line}: a quote is opened and not closed")
    rows = [row for row in rows[1:] if not row.is_blank_or_comment()]
    column = header.columns.get("image", header.width)
    images = {row.cell(column) for row in rows}
    known = {name for name in images if name and file.catalogue.knows(name)}
    summaries = set(summary_lines(rows, header.positions, known))
    if summaries:
        first = f"line {min(summaries)} of {file.path.name}"
        file.note("summary rows, such as totals and means, were skipped", first, len(summaries))
    return [row for row in rows if row.line not in summaries]


def _mark(cells: dict[str, str], header: _Header, comma_is_decimal: bool) -> Mark:
    def optional(column: str) -> float:
        return decimal(cells[column], comma_is_decimal) if cells.get(column) else np.nan

    texts = [cells[column] for column in header.geometry]
    while len(texts) > 4 and not any(texts[-2:]):  # An outline with fewer corners than others.
        del texts[-2:]
    x, y, *rest = (decimal(text, comma_is_decimal) for text in texts)
    if len(rest) > 2:
        mark = Mark.outline([x, y, *rest])
    elif rest and "width" not in header.geometry:
        mark = Mark.box(x, y, rest[0], rest[1])
    elif rest:
        mark = Mark.box(x, y, x + rest[0], y + rest[1])
    else:
        mark = Mark(x, y, optional("size"), optional("size"))
    return mark._replace(kind=cells.get("kind", ""), score=optional("score"))


def _marks(file: LabelFile, header: _Header, rows: list[TableRow], commas: bool) -> list[Mark]:
    """One image's objects. A table of napari's shapes has a row for each corner."""
    marks: list[Mark] = []
    corners: dict[str, list[Mark]] = defaultdict(list)
    for row in rows:
        cells = {name: row.cell(at) for name, at in header.columns.items()}
        try:
            if any(row.cells[header.width :]):
                raise ValueError("more cells than the header has; is a decimal comma unquoted?")
            # A row with a name and no position says that the image has no objects.
            if any(cells[column] for column in header.geometry):
                mark = _mark(cells, header, commas)
                is_corner = "vertex" in cells and "shape" in cells
                (corners[cells["shape"]] if is_corner else marks).append(mark)
        except ValueError as error:
            raise LabelError(f"{file.path}, line {row.line}: {error}") from error
    outlines = [
        Mark.outline([mark[:2] for mark in each], each[0].kind) for each in corners.values()
    ]
    return marks + outlines


def _spans_slices(header: _Header, rows: list[TableRow]) -> bool:
    """Whether one image's rows are on several slices of a stack, or on a later page."""
    if any(any(row.numbers(header.stack_axes) or ()) for row in rows):
        return True
    slices, depths, pages = (
        {row.cell(header.columns.get(name, header.width)) for row in rows} - {""}
        for name in ("slice", "z", "page")
    )
    # A z with decimals is a height.
    has_depths = len(depths) > 1 and all(map(str.isdigit, depths))
    return len(slices) > 1 or has_depths or bool(pages - {"0", "1"})


def _by_image(file: LabelFile, header: _Header, rows: list[TableRow]) -> dict[str, list[TableRow]]:
    """The rows by the name of their image, which is empty if the table names none."""
    # A column called "name" may name the images, or as well each object.
    certain = "image" in header.columns
    column = header.columns.get("image", header.columns.get("name"))
    names = set() if column is None else {row.cell(column) for row in rows} - {""}
    named = any(map(file.catalogue.knows, names))
    if column is None or not (named or (names and certain and not file.image(file.path.stem))):
        return {"": rows}
    groups = defaultdict(list)
    for row in rows:
        if not row.cell(column):
            raise LabelError(f"{file.path}, line {row.line}: the image's name is missing")
        groups[row.cell(column)].append(row)
    return groups


def _entries(file: LabelFile, name: str, marks: list[Mark], in_degrees: bool) -> list[Entry]:
    """The image that rows are for. `name` is empty if the table does not name its images."""
    images = file.catalogue.images
    # Our own CSV puts an apostrophe before a name that a spreadsheet would run as a formula.
    image = file.image(name, name.removeprefix("'")) if name else file.image(file.path.stem)
    if not image and not name:
        if len(images) == 1 and not file.default_image:
            image = images[0]
        elif beneath := over_rasters(file, marks, in_degrees):
            return beneath
        elif not in_degrees and not are_on_map(marks):
            image = file.default_image
    return [Entry(image, in_pixels(image, marks, in_degrees) if image else marks, name=name)]


def _read(file: LabelFile) -> Iterator[Entry]:
    if not file.text.strip():
        yield Entry(file.own_image(), [])
        return
    header = _header(file)
    if not header:
        raise ValueError("no row names the columns x and y, or xmin, ymin, xmax and ymax")
    rows = _object_rows(file, header)
    commas = uses_decimal_commas(rows, header.positions)
    if header.geometry == ("x", "y") and {"width", "height"} <= header.columns.keys():
        problem = "tables have x and y, read as centres, beside an unused width and height"
        file.note(f"{problem}; for boxes, call the corner xmin and ymin")
    for name, own in _by_image(file, header, rows).items():
        marks = _marks(file, header, own, commas)
        splits = [row.cell(header.columns.get("split", header.width)) for row in own if name]
        split = next(filter(None, reversed(splits)), None)
        for entry in _entries(file, name, marks, "longitude" in header.geometry):
            if entry.image and _spans_slices(header, own):
                raise file.on_several_pages()
            yield entry._replace(split=split)


def _claims(file: LabelFile) -> bool:
    return _header(file) is not None


TABLE = Format("csv", (".csv", ".tsv", ".txt"), _claims, _read, absent_means_empty=True)
