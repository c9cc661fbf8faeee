"""CARPK and PUCPR+: rows of `x1 y1 x2 y2 class`."""

from collections.abc import Iterator

from scalecount.labels.format import Entry, Format, LabelFile, number
from scalecount.labels.labelled import Mark


def _parse(words: list[str]) -> Mark:
    if len(words) != 5:
        raise ValueError("expected x1 y1 x2 y2 class")
    x0, y0, x1, y1 = map(number, words[:4])
    return Mark.box(x0, y0, x1, y1, "car")


def _read(file: LabelFile) -> Iterator[Entry]:
    yield Entry(file.own_image(), file.marks_by_row(_parse))


CARPK = Format("carpk", (".txt",), lambda file: file.starts_with_integers(5), _read)
