"""Finding the image that a label file means."""

import operator
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from scalecount.errors import LabelError
from scalecount.images.finding import IMAGE_SUFFIXES


def folded(name: str) -> str:
    """The same for spellings that differ only in case, outer spaces or Unicode form."""
    return normalize("NFKC", name).strip().casefold()


def _shared_start(first: Iterable[str], second: Iterable[str]) -> int:
    return sum(takewhile(bool, map(operator.eq, first, second)))


class Catalogue:
    """A dataset's images, by stem: a label may name `a.jpg` when the file is `a.png`."""

    def __init__(self, images: Iterable[Path]) -> None:
        self.images = list(images)
        self._by_stem = defaultdict(list)
        for image in self.images:
            self._by_stem[folded(image.stem)].append(image)

    def named(self, name: str) -> list[Path]:
        """Every image that `name` could mean. It may be a stem, or another machine's path."""
        given = PureWindowsPath(name.strip())
        stem = given.stem if given.suffix.lower() in IMAGE_SUFFIXES else given.name
        return self._by_stem.get(folded(stem), [])

    def find(self, name: str, label: Path) -> Path | None:
        """The image that `name` means in the file `label`; None if the dataset lacks it."""
        candidates = self.named(name)
        if len(candidates) < 2:
            return next(iter(candidates), None)
        given = PureWindowsPath(name.strip())

        def closeness(image: Path) -> tuple[int, ...]:
            return (
                _shared_start(given.parent.parts[::-1], image.parent.parts[::-1]),
                _shared_start(label.parts, image.parts),
                len(
                    {*label.parent.parts, label.stem.split("_")[-1], label.stem}
                    & {*image.parent.parts}
                ),
                image.name == given.name,
                image.stem in (given.name, given.stem),
            )

        best, second = sorted(candidates, key=closeness, reverse=True)[:2]
        if closeness(best) == closeness(second):
            raise LabelError(f"{label}: '{name}' could mean {best} or {second}")
        return best
