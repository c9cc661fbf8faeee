"""Corrections from the review page. Only what was marked as checked is a label."""

from collections.abc import Iterator
from pathlib import Path

from scalecount.labels.format import Entry, Format, LabelFile
from scalecount.labels.labelled import Mark
from scalecount.labels.saved import ENDING, SavedLabels, saved_labels, united


def checked_entries(image: Path, saved: SavedLabels) -> Iterator[Entry]:
    # The sizes in the file are a model's guesses, which nobody has checked.
    marks = [Mark(point.x, point.y, kind=saved.object) for point in saved.points]
    if saved.checked or saved.checked_areas:
        yield Entry(image, marks, None if saved.checked else united(saved.checked_areas))


def _read(file: LabelFile) -> Iterator[Entry]:
    image = file.path.with_name(file.path.name[: -len(ENDING)])
    if image in file.catalogue.named(image.name):
        yield from checked_entries(image, saved_labels(image))
    else:
        yield Entry(None, [])


REVIEWED = Format("reviewed", (ENDING,), lambda file: True, _read)
