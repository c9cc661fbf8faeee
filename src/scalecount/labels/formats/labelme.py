"""LabelMe: a JSON file of shapes for each image. Lines are not objects."""

import math
from collections.abc import Iterator
from typing import Any

from scalecount.labels.format import Entry, Format, LabelFile, number, stated_size
from scalecount.labels.labelled import Mark


def _marks(shape: dict[str, Any]) -> list[Mark]:
    xy = [(number(x), number(y)) for x, y in shape["points"]]
    kind, form = str(shape["label"]), shape.get("shape_type") or "polygon"
    if form in ("point", "points"):
        return [Mark(x, y, kind=kind) for x, y in xy]
    if form == "circle":
        diameter = 2 * math.dist(*xy)
        return [Mark(*xy[0], diameter, diameter, kind)]
    if form in ("line", "linestrip"):
        return []
    return [Mark.box(*xy[0], *xy[1], kind) if len(xy) == 2 else Mark.outline(xy, kind)]


def _read(file: LabelFile) -> Iterator[Entry]:
    marks = [mark for shape in file.json["shapes"] for mark in _marks(shape)]
    size = stated_size(file.json.get("imageWidth"), file.json.get("imageHeight"))
    yield Entry(file.image(file.path.stem, file.json.get("imagePath")), marks, size=size)


LABELME = Format("labelme", (".json",), lambda file: file.has_keys("shapes"), _read)
