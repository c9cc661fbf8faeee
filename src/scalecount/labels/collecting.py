"""Putting together what a dataset's label files say about each image, and noting what is odd."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from scalecount.errors import LabelError
from scalecount.images.opening import image_size
from scalecount.labels.catalogue import folded
from scalecount.labels.format import Format, LabelFile
from scalecount.labels.labelled import Mark
from scalecount.labels.recognising import entries
from scalecount.labels.splits import split_in

if TYPE_CHECKING:
    from shapely import Geometry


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


class Found(NamedTuple):
    """All that the label files say about one image."""

    size: tuple[int, int]
    marks: list[Mark]
    area: "Geometry | None" = None
    split: str | None = None


def collect(
    label_format: Format, files: Sequence[LabelFile], tally: Counter[str]
) -> dict[Path, Found]:
    """`tally` gets the number of each kind of problem, which names the first case of it."""
    found: dict[Path, Found] = {}
    first_files: dict[Path, Path] = {}
    examples: dict[str, str] = {}

    def note(problem: str, example: str, count: int = 1) -> None:
        tally[examples.setdefault(problem, f"{problem} ({example})")] += count

    for file in files:
        for image, marks, area, split, size in entries(label_format, file):
            if image is None:
                example = f"'{file.last_sought}' in {file.path.name}"
                note("labels for images that are not there were ignored", example, len(marks) or 1)
                continue
            if image not in found:
                split = split_in([split or "", file.path.stem])
                found[image] = Found(image_size(image), [], area, split)
            own = found[image]
            if size and all(size) and size != own.size:
                problem = "images are not of the size that their labels say, so check the overlays"
                note(problem, "{} is {}×{}, not {:g}×{:g}".format(image.name, *own.size, *size))
            strays = _strays(file.path, image, own.size, marks)
            tally["points outside their image were moved to its edge"] += strays
            # Files may hold a class each, but a copy of a file must not double the count.
            seen = {mark[:2] for mark in own.marks}
            new = [mark for mark in marks if mark[:2] not in seen]
            if new and (first := first_files.setdefault(image, file.path)) != file.path:
                problem = "images got objects from a second file; move it out if it is not labels"
                note(problem, f"{first.name} and {file.path.name}")
            own.marks.extend(new)
        tally.update(file.problems)
    return found


def keep_classes(
    path: Path, found: dict[Path, Found], classes: Sequence[str], strict: bool
) -> Counter[str]:
    """Drop the marks of other classes, if any are named. Returns how many there were of each.

    A name that no mark has is an error if `strict`, and is otherwise passed over.
    """
    spellings = Counter(mark.kind for each in found.values() for mark in each.marks)
    names: dict[str, str] = {}
    kinds: Counter[str] = Counter()
    for spelling, count in spellings.most_common():
        if spelling.strip():
            kinds[names.setdefault(folded(spelling), spelling.strip())] += count
    wanted = {name for name in map(folded, classes) if strict or name in names}
    if unknown := wanted - names.keys():
        raise LabelError(
            f"{path}: has no class '{min(unknown)}', only: {', '.join(kinds) or 'none'}"
        )
    for each in found.values() if wanted else ():
        each.marks[:] = [mark for mark in each.marks if folded(mark.kind) in wanted]
    return kinds
