"""CVAT for images 1.1: boxes, ellipses, polygons, masks and points."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

from scalecount.labels.format import Entry, Format, LabelFile, number, stated_size
from scalecount.labels.labelled import Mark


def _marks(shape: Element) -> list[Mark]:
    def values(*names: str) -> list[float]:
        return [number(shape.attrib[name]) for name in names]

    kind = shape.get("label", "")
    if shape.tag == "box":
        x0, y0, x1, y1 = values("xtl", "ytl", "xbr", "ybr")
        return [Mark.box(x0, y0, x1, y1, kind)]
    if shape.tag == "ellipse":
        x, y, across, down = values("cx", "cy", "rx", "ry")
        return [Mark(x, y, 2 * across, 2 * down, kind)]
    if shape.tag == "mask":
        x, y, width, height = values("left", "top", "width", "height")
        return [Mark.box(x, y, x + width, y + height, kind)]
    if shape.tag not in ("points", "polygon"):
        return []
    xy = [list(map(number, pair.split(","))) for pair in shape.attrib["points"].split(";")]
    if shape.tag == "polygon":
        return [Mark.outline(xy, kind)]
    return [Mark(x, y, kind=kind) for x, y in xy]


def _read(file: LabelFile) -> Iterator[Entry]:
    if file.xml.find("track") is not None:
        raise ValueError("it holds video tracks; export it as 'CVAT for images'")
    for image in file.xml.findall("image"):
        marks = [mark for shape in image for mark in _marks(shape)]
        subset, size = image.get("subset", ""), stated_size(image.get("width"), image.get("height"))
        name = str(PurePosixPath(subset, image.attrib["name"]))
        yield Entry(file.image(name), marks, split=subset, size=size)


CVAT = Format("cvat", (".xml",), lambda file: file.xml.tag == "annotations", _read)
