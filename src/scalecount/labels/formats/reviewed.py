"""Corrections from the review page. Only what was marked as checked is a label."""

from collections.abc import Iterator

from scalecount.labels.format import Entry, Format, LabelFile
from scalecount.labels.labelled import Mark
from scalecount.labels.saved import ENDING, read_saved, united


def _read(file: LabelFile) -> Iterator[Entry]:
    saved = read_saved(file.path)
    image = file.image(file.path.name.removesuffix(ENDING))
    # The sizes in the file are a model's guesses, which nobody has checked.
    marks = [Mark(point.x, point.y) for point in saved.points]
    if saved.checked:
        yield Entry(image, marks)
    elif saved.checked_areas:
        yield Entry(image, marks, united(saved.checked_areas))


REVIEWED = Format("reviewed", (ENDING,), lambda file: True, _read)
