"""Pascal VOC: an XML file of boxes for each image."""

from collections.abc import Iterator

from scalecount.labels.format import Entry, Format, LabelFile, number, stated_size
from scalecount.labels.labelled import Mark


def _read(file: LabelFile) -> Iterator[Entry]:
    if file.xml.tag != "annotation":
        raise ValueError("it does not start with <annotation>")
    marks = []
    for at, item in enumerate(file.xml.findall("object"), 1):
        try:
            edges = (item.findtext(f"bndbox/{edge}") for edge in ("xmin", "ymin", "xmax", "ymax"))
            x0, y0, x1, y1 = map(number, edges)
        except ValueError as error:
            raise ValueError(f"the box of object {at}: {error}") from error
        marks.append(Mark.box(x0, y0, x1, y1, item.findtext("name", "").strip()))
    size = stated_size(file.xml.findtext("size/width"), file.xml.findtext("size/height"))
    name = file.xml.findtext("filename")
    yield Entry(file.own_image(name), marks, size=size, name=name)


VOC = Format("voc", (".xml",), lambda file: file.xml.tag == "annotation", _read)
