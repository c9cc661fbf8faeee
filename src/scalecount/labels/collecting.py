"""Putting together what a dataset's label files say about each image, and noting what is odd."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scalecount.errors import LabelError
from scalecount.images.opening import image_size
from scalecount.labels.catalogue import folded
from scalecount.labels.format import Entry, Format, LabelFile
from scalecount.labels.formats.gis import GIS
from scalecount.labels.labelled import Mark
from scalecount.labels.problems import Problems
from scalecount.labels.recognising import entries
from scalecount.labels.splits import split_in

if TYPE_CHECKING:
    from shapely import Geometry

_FEWEST_IN_A_ZONE = 5


def _strays(label: Path, image: Path, size: tuple[int, int], marks: Sequence[Mark]) -> int:
    """How many points lie outside the image. Most of them doing so is no slip of the hand."""
    xy = np.array([mark[:2] for mark in marks]).reshape(-1, 2)
    if not np.isfinite(xy).all():
        raise LabelError(f"{label}: a position on {image.name} is not a number")
    if len(xy) > 1 and np.abs(xy).max() <= 1 and (xy % 1).any():
        raise LabelError(
            f"{label}: its positions on {image.name} are all between 0 and 1; give them in pixels"
        )
    beyond = np.maximum(-xy, xy - size).max(axis=1, initial=0)
    if (beyond > 0.1 * max(size)).sum() > len(xy) / 2:
        (x0, y0), (x1, y1) = xy.min(axis=0), xy.max(axis=0)
        raise LabelError(
            f"{label}: misses {image}: the labels span ({x0:.8g}, {y0:.8g}) to "
            f"({x1:.8g}, {y1:.8g}), and the image (0, 0) to {size} in pixels"
        )
    return int((beyond > 0).sum())


@dataclass
class Found:
    """All that the label files say about one image."""

    size: tuple[int, int]
    area: "Geometry | None" = None
    split: str | None = None
    marks: list[Mark] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """The class of each shape that could not be read as an object."""


def note_other_size(problems: Problems, entry: Entry, size: tuple[int, int]) -> None:
    """`size` is the image's true size."""
    if entry.image and entry.size and all(entry.size) and entry.size != size:
        example = "{} is {}×{}, not {:g}×{:g}".format(entry.image.name, *size, *entry.size)
        problem = "images are not of the size that their labels say, so check the overlays"
        problems.note(problem, example)


def _has_model_scores(read: Sequence[Entry]) -> bool:
    """A point that a person added has no score, and one that they checked has a score of 1."""
    scores = np.array([mark.score for entry in read for mark in entry.marks])
    return bool((scores < 1).any() and not np.isnan(scores).any())


def _are_zones(shapes: Sequence[Mark], objects: Sequence[Mark]) -> bool:
    """Whether the largest of `shapes` surrounds many `objects`, as a district does its trees."""
    boxes = np.array([box for shape in shapes if (box := shape.aligned_box())]).reshape(-1, 2, 2)
    if not len(boxes):
        return False
    low, high = boxes[np.diff(boxes, axis=1).prod(axis=2).argmax()]
    centres = np.array([mark[:2] for mark in objects]).reshape(-1, 2)
    return bool(((low < centres) & (centres < high)).all(axis=1).sum() >= _FEWEST_IN_A_ZONE)


def collect(
    label_format: Format, files: Sequence[LabelFile], problems: Problems, named: bool
) -> dict[Path, Found]:
    """Unless the user `named` the files, those that may be a model's output are pointed out."""
    predictions: set[Path] = set()
    found: dict[Path, Found] = {}
    first_files: dict[Path, Path] = {}
    for file in files:
        read = list(entries(label_format, file))
        if not named and _has_model_scores(read):
            predictions.add(file.path)
            problems.note(
                "label files have a model's score for every object; unless a person corrected "
                "them, they are predictions and not the truth, so move them out",
                file.path.name,
            )
        for entry in read:
            image, marks = entry.image, entry.marks
            if image is None:
                problem = "labels for images that are not there were ignored"
                problems.note(problem, entry.sought(file.path), len(marks) or 1)
                continue
            if image not in found:
                split = split_in([entry.split or "", file.path.stem])
                found[image] = Found(image_size(image), entry.area, split)
            own = found[image]
            note_other_size(problems, entry, own.size)
            strays = _strays(file.path, image, own.size, marks)
            problems.note("points outside their image were moved to its edge", count=strays)
            # Files may hold a class each, but a copy of a file must not double the count.
            seen = {mark[:2] for mark in own.marks}
            new = [mark for mark in marks if mark[:2] not in seen]
            if new and (first := first_files.setdefault(image, file.path)) != file.path:
                if doubted := predictions & {first, file.path}:
                    raise LabelError(
                        f"{first} and {file.path} both label {image.name}, and {min(doubted).name} "
                        "looks like a model's output; move one out, or name the file to read"
                    )
                if label_format is GIS and (
                    _are_zones(new, own.marks) or _are_zones(own.marks, new)
                ):
                    raise LabelError(
                        f"{first} and {file.path} both label {image.name}, and the shapes of one "
                        "surround the other's, as zones do; move it out, or give it as --areas"
                    )
                problem = "images got objects from a second file; move it out if it is not labels"
                problems.note(problem, f"{first.name} and {file.path.name}")
            own.marks += new
            own.skipped += entry.skipped
        problems.add(file.problems)
    return found


def class_counts(marks: Iterable[Mark]) -> Counter[str]:
    """The marks of each named class, under the commonest spelling of its name."""
    names: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for spelling, count in Counter(mark.kind for mark in marks).most_common():
        if spelling.strip():
            counts[names.setdefault(folded(spelling), spelling.strip())] += count
    return counts


def keep_classes(
    path: Path, found: dict[Path, Found], classes: Sequence[str], strict: bool
) -> Counter[str]:
    """Drop the marks of other classes, if any are named. Returns how many there were of each.

    A name that no mark has is an error if `strict`, and is otherwise passed over.
    """
    kinds = class_counts(mark for each in found.values() for mark in each.marks)
    names = set(map(folded, kinds))
    wanted = {name for name in map(folded, classes) if strict or name in names}
    if unknown := wanted - names:
        raise LabelError(
            f"{path}: has no class '{min(unknown)}', only: {', '.join(kinds) or 'none'}"
        )
    for each in found.values() if wanted else ():
        each.marks = [mark for mark in each.marks if folded(mark.kind) in wanted]
        each.skipped = [kind for kind in each.skipped if not kind or folded(kind) in wanted]
    return kinds
