"""ImageJ's Cell Counter: markers, whose class is their type's name or else its number."""

from collections.abc import Iterator

from scalecount.labels.format import Entry, Format, LabelFile, number
from scalecount.labels.labelled import Mark


def _read(file: LabelFile) -> Iterator[Entry]:
    marks = [
        Mark(
            number(marker.findtext("MarkerX")),
            number(marker.findtext("MarkerY")),
            kind=(group.findtext("Name") or group.findtext("Type", "")).strip(),
        )
        for group in file.xml.iter("Marker_Type")
        for marker in group.findall("Marker")
    ]
    if any(number(each.text or 1) > 1 for each in file.xml.iter("MarkerZ")):
        raise file.on_several_pages()
    own_name = file.path.stem.removeprefix("CellCounter_")
    name = file.xml.findtext("Image_Properties/Image_Filename")
    yield Entry(file.image(own_name, name), marks, name=name or own_name)


IMAGEJ = Format("imagej", (".xml",), lambda file: file.xml.tag == "CellCounter_Marker_File", _read)
