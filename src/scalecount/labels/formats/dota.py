"""DOTA, and RSOC's vehicles and ships: rows of four corners, a class and a difficulty."""

import re
from collections.abc import Iterator

from scalecount.labels.format import Entry, Format, LabelFile, number
from scalecount.labels.labelled import Mark

_HEADER = ("imagesource:", "gsd:", "acquisition")


def _parse(words: list[str]) -> Mark | None:
    if words[0].startswith(_HEADER):
        return None
    if len(words) not in (9, 10):
        raise ValueError("expected eight coordinates and a class")
    return Mark.outline(list(map(number, words[:8])), words[8])


def _read(file: LabelFile) -> Iterator[Entry]:
    yield Entry(file.own_image(), file.marks_by_row(_parse))


def _claims(file: LabelFile) -> bool:
    row = " ".join(file.first_row())
    return row.startswith(_HEADER) or bool(re.match(r"(-?[\d.]+ ){8}[A-Za-z]", row))


DOTA = Format("dota", (".txt",), _claims, _read)
