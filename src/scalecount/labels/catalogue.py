"""Finding the image that a label file means."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from scalecount.errors import LabelError
from scalecount.images.finding import IMAGE_SUFFIXES

Parts = tuple[str, ...]


def folded(name: str) -> str:
    """The same for spellings that differ only in case, outer spaces or Unicode form."""
    return normalize("NFKC", name).strip().casefold()


def stem_of(name: str) -> str:
    """Of an image's name, which may be a stem already, or another machine's path."""
    given = PureWindowsPath(name.strip())
    return given.stem if given.suffix.lower() in IMAGE_SUFFIXES else given.name


class _Namesakes:
    """Images of one stem, indexed by their folders, since there may be thousands."""

    def __init__(self) -> None:
        self.images: dict[Path, None] = {}

    def _by_start(self, parts_of: Callable[[Path], Parts]) -> dict[Parts, "_Namesakes"]:
        groups: dict[Parts, _Namesakes] = defaultdict(_Namesakes)
        for image in self.images:
            parts = parts_of(image)
            for length in range(1, len(parts) + 1):
                groups[parts[:length]].images[image] = None
        return groups

    @cached_property
    def _by_last_folders(self) -> dict[Parts, "_Namesakes"]:
        return self._by_start(lambda image: image.parent.parts[::-1])

    @cached_property
    def _by_first_folders(self) -> dict[Parts, "_Namesakes"]:
        return self._by_start(lambda image: image.parts)

    @cached_property
    def _by_folder(self) -> dict[str, set[Path]]:
        holders = defaultdict(set)
        for image in self.images:
            for folder in image.parent.parts:
                holders[folder].add(image)
        return holders

    def _longest(self, groups: dict[Parts, "_Namesakes"], parts: Parts) -> "_Namesakes":
        starts = (parts[:length] for length in range(len(parts), 0, -1))
        return next((groups[start] for start in starts if start in groups), self)

    def ending_like(self, folders: Parts) -> "_Namesakes":
        """Those whose folders end most like `folders`."""
        return self._longest(self._by_last_folders, folders[::-1]) if folders else self

    def nearest_to(self, path: Path) -> "_Namesakes":
        """Those whose path starts most like `path`."""
        return self._longest(self._by_first_folders, path.parts)

    def under_most_of(self, folders: set[str]) -> Collection[Path]:
        """Those that lie under the most folders of these names."""
        holders = sorted((self._by_folder[n] for n in folders if n in self._by_folder), key=len)
        scores: dict[Path, int] = {}
        for tried, images in enumerate(holders, 1):
            scores |= {image: sum(image in each for each in holders) for image in images}
            # The rarest name usually settles it: no image that is still unseen can catch up.
            if (best := max(scores.values())) > len(holders) - tried:
                return sorted(image for image, score in scores.items() if score == best)
        return self.images


class Catalogue:
    """A dataset's images, by stem: a label may name `a.jpg` when the file is `a.png`."""

    def __init__(self, images: Iterable[Path]) -> None:
        self.images = list(images)
        self._by_stem: dict[str, _Namesakes] = defaultdict(_Namesakes)
        for image in self.images:
            self._by_stem[folded(image.stem)].images[image] = None

    def named(self, name: str) -> Collection[Path]:
        """Every image that `name` could mean."""
        namesakes = self._by_stem.get(folded(stem_of(name)))
        return namesakes.images if namesakes else ()

    def knows(self, name: str) -> bool:
        return bool(self.named(name))

    def stems(self) -> set[str]:
        """The folded stems of all the images that can be found."""
        return set(self._by_stem)

    def find(self, name: str, label: Path) -> Path | None:
        """The image that `name` means in the file `label`; None if the dataset lacks it."""
        candidates = self.named(name)
        if len(candidates) < 2:
            return next(iter(candidates), None)
        given = PureWindowsPath(name.strip())
        candidates = (
            self._by_stem[folded(stem_of(name))]
            .ending_like(given.parent.parts)
            .nearest_to(label)
            .under_most_of({*label.parent.parts, label.stem.split("_")[-1], label.stem})
        )

        def likeness(image: Path) -> tuple[bool, bool, bool]:
            is_beside = image.parent == label.parent
            return image.name == given.name, image.stem in (given.name, given.stem), is_beside

        best, *others = sorted(candidates, key=likeness, reverse=True)
        if others and likeness(best) == likeness(others[0]):
            raise LabelError(f"{label}: '{name}' could mean {best} or {others[0]}")
        return best
