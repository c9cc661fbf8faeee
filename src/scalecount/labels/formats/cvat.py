"""CVAT for images 1.1: boxes, ellipses, polygons, masks, points and skeletons."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

from scalecount.labels.format import Entry, Format, LabelFile, number, stated_size
from scalecount.labels.labelled import Mark
from scalecount.labels.outlines import from_runs, of_mask


def _points(shape: Element) -> list[list[float]]:
    return [list(map(number, pair.split(","))) for pair in shape.attrib["points"].split(";")]


def _marks(shape: Element) -> list[Mark]:
    def values(*names: str) -> list[float]:
        return [number(shape.attrib[name]) for name in names]

    kind, degrees = shape.get("label", ""), number(shape.get("rotation", 0))
    if shape.tag == "box":
        x0, y0, x1, y1 = values("xtl", "ytl", "xbr", "ybr")
        box = Mark.box(x0, y0, x1, y1, kind)
        return [Mark.turned(box.x, box.y, box.width, box.height, degrees, kind) if degrees else box]
    if shape.tag == "ellipse":
        x, y, across, down = values("cx", "cy", "rx", "ry")
        return [Mark.ellipse(x, y, across, down, degrees, kind)]
    if shape.tag == "mask":
        x, y, width, height = values("left", "top", "width", "height")
        box = Mark.box(x, y, x + width, y + height, kind)
        with suppress(KeyError, ValueError, OverflowError):  # The box alone still is an object.
            runs = list(map(int, shape.attrib["rle"].split(",")))
            box = box._replace(shape=of_mask(from_runs(runs, int(height), int(width)), x, y))
        return [box]
    if shape.tag == "polygon":
        return [Mark.outline(_points(shape), kind)]
    if shape.tag == "points":
        return [Mark(x, y, kind=kind) for x, y in _points(shape)]
    if shape.tag == "skeleton":
        shown = [joint for joint in shape.findall("points") if joint.get("outside") != "1"]
        joints = [Mark(x, y, kind=kind) for joint in shown for x, y in _points(joint)]
        return [Mark.around(joints)] if joints else []
    return []


def _objects(file: LabelFile, image: Element) -> tuple[list[Mark], list[str]]:
    """An image's objects, and the classes of the shapes that were skipped."""
    marks, skipped, groups = [], [], defaultdict(list)
    for shape in image:
        if shape.tag == "tag":
            continue
        if not (own := _marks(shape)):
            file.note(f"shapes of the kind '{shape.tag}' were skipped")
            skipped.append(shape.get("label", ""))
        elif (group := shape.get("group_id", "0")) in ("", "0"):
            marks += own
        else:
            groups[group].append(own)
    for shapes in groups.values():
        parts = [mark for shape in shapes for mark in shape]
        if len({part.kind for part in parts if part.aligned_box()}) > 1:
            file.note("groups of several classes were each read as one object of the largest")
        marks += parts if len(shapes) == 1 else [Mark.around(parts)]
    return marks, skipped


def _read(file: LabelFile) -> Iterator[Entry]:
    if file.xml.find("track") is not None:
        raise ValueError("it holds video tracks; export it as 'CVAT for images'")
    for image in file.xml.findall("image"):
        marks, skipped = _objects(file, image)
        subset, size = image.get("subset", ""), stated_size(image.get("width"), image.get("height"))
        name = str(PurePosixPath(subset, image.attrib["name"]))
        yield Entry(file.image(name), marks, split=subset, size=size, name=name, skipped=skipped)


CVAT = Format("cvat", (".xml",), lambda file: file.xml.tag == "annotations", _read)
