"""Corrections from the review page. Only what was marked as checked is a label."""

from collections.abc import Iterator
from pathlib import Path

from scalecount.labels.format import Entry, Format, LabelFile
from scalecount.labels.labelled import Mark
from scalecount.labels.saved import ENDING, ObjectLabels, saved_labels


def marks_of(labels: ObjectLabels) -> list[Mark]:
    # The sizes in the file are a model's guesses, which nobody has checked.
    return [Mark(point.x, point.y, kind=labels.object) for point in labels.points]


def _checked_entries(file: LabelFile, image: Path) -> Iterator[Entry]:
    """An image has one labelled area, so it is the part where all its checked objects are."""
    import shapely

    objects = saved_labels(image).objects
    checked = [each for each in objects if each.has_checks]
    if not checked:
        return
    parts = [each.checked_part() for each in checked]
    areas = [part for part in parts if part is not None]
    area = shapely.intersection_all(areas) if areas else None
    if area is not None and any(part is None or not part.equals(area) for part in parts):
        file.note("images are used only where all their checked objects are checked")
    unchecked = [each.object for each in objects if each.points and not each.has_checks]
    marks = [mark for each in checked for mark in marks_of(each)]
    yield Entry(image, marks, area, skipped=unchecked)


def _read(file: LabelFile) -> Iterator[Entry]:
    image = file.path.with_name(file.path.name[: -len(ENDING)])
    if image in file.catalogue.named(image.name):
        yield from _checked_entries(file, image)
    else:
        yield Entry(None, [])


REVIEWED = Format("reviewed", (ENDING,), lambda file: True, _read)
