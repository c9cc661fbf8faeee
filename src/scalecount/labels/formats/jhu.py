"""JHU-Crowd++: rows of `x y width height occlusion blur`, where (x, y) is the centre."""

from collections.abc import Iterator

from scalecount.labels.format import Entry, Format, LabelFile, number
from scalecount.labels.labelled import Mark


def _parse(words: list[str]) -> Mark:
    if len(words) != 6:
        raise ValueError("expected x y width height occlusion blur")
    x, y, width, height = map(number, words[:4])
    return Mark(x, y, width, height)


def _read(file: LabelFile) -> Iterator[Entry]:
    yield Entry(file.own_image(), file.marks_by_row(_parse))


JHU = Format("jhu", (".txt",), lambda file: file.starts_with_integers(6), _read)
