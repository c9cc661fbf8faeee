"""LabelMe: a JSON file of shapes for each image. Lines are not objects."""

import base64
import io
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from scalecount.labels.catalogue import folded
from scalecount.labels.format import Entry, Format, LabelFile, number, stated_size
from scalecount.labels.labelled import Mark
from scalecount.labels.outlines import of_mask

if TYPE_CHECKING:
    from shapely import Geometry

_NO_OBJECTS = ("__ignore__", "_background_")


def _traced(mask: Any, left: float, top: float) -> "Geometry | None":
    """The outline of a mask, which is a PNG file in Base64; None if it is damaged."""
    try:
        with Image.open(io.BytesIO(base64.b64decode(mask)), formats=["PNG"]) as picture:
            return of_mask(np.asarray(picture.convert("L")), int(left), int(top))
    except (OSError, ValueError, TypeError, SyntaxError, Image.DecompressionBombError):
        return None


def _marks(shape: dict[str, Any]) -> list[Mark]:
    xy = [(number(x), number(y)) for x, y in shape["points"]]
    kind, form = str(shape["label"]), shape.get("shape_type") or "polygon"
    if form in ("point", "points"):
        return [Mark(x, y, kind=kind) for x, y in xy]
    if form == "circle":
        radius = math.dist(*xy)
        return [Mark.ellipse(*xy[0], radius, radius, 0, kind)]
    if form in ("line", "linestrip"):
        return []
    # A rectangle's two corners are in the order in which they were drawn.
    if len(xy) == 2:
        (x0, x1), (y0, y1) = map(sorted, zip(*xy, strict=True))
        outline = _traced(shape.get("mask"), x0, y0) if form == "mask" else None
        return [Mark.box(x0, y0, x1, y1, kind)._replace(shape=outline)]
    mark = Mark.outline(xy, kind)
    return [mark._replace(shape=None) if form == "rectangle" else mark]


def _group_objects(shapes: list[list[Mark]]) -> list[Mark]:
    """Each class numbers its own groups. Points in a group are its object's key points."""
    parts = [mark for shape in shapes for mark in shape]
    if len(shapes) == 1:
        return parts
    by_class = defaultdict(list)
    for part in filter(Mark.aligned_box, parts):
        by_class[folded(part.kind)].append(part)
    return [Mark.around(each) for each in by_class.values() or [parts]]


def _read(file: LabelFile) -> Iterator[Entry]:
    marks, skipped, groups = [], [], defaultdict(list)
    for shape in file.json["shapes"]:
        if shape["label"] in _NO_OBJECTS:
            continue
        if not (own := _marks(shape)):
            file.note("lines were skipped")
            skipped.append(str(shape["label"]))
        elif shape.get("group_id") in (None, ""):
            marks += own
        else:
            groups[shape["group_id"]].append(own)
    marks += [mark for shapes in groups.values() for mark in _group_objects(shapes)]
    size = stated_size(file.json.get("imageWidth"), file.json.get("imageHeight"))
    name = file.json.get("imagePath")
    yield Entry(file.own_image(name), marks, size=size, name=name, skipped=skipped)


LABELME = Format("labelme", (".json",), lambda file: file.has_keys("shapes"), _read)
