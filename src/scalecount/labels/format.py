"""The interface behind which each label format is read."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, NamedTuple
from xml.etree import ElementTree

from scalecount.errors import LabelError
from scalecount.labels.catalogue import Catalogue, stem_of
from scalecount.labels.labelled import Mark
from scalecount.labels.parsing import read_json, read_text, read_xml
from scalecount.labels.problems import Problems
from scalecount.labels.yolo_config import YoloConfigs

if TYPE_CHECKING:
    from shapely import Geometry


def number(text: Any) -> float:
    try:
        value = float(text)
    except (TypeError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{text!r} is not a number")
    return value


def stated_size(width: Any, height: Any) -> tuple[float, float] | None:
    try:
        return number(width), number(height)
    except ValueError:
        return None


@dataclass
class LabelFile:
    """A file that may hold labels, parsed at most once however many formats look at it."""

    path: Path
    catalogue: Catalogue
    yolo: YoloConfigs = field(default_factory=YoloConfigs)
    problems: Problems = field(default_factory=Problems)
    """How often its reader met each thing that a user should hear of."""
    class_names: dict[int, str] = field(default_factory=dict)
    """Where the file itself has only numbers."""
    default_image: Path | None = None
    """The image that the file is for if it names none, and none has its stem."""

    @cached_property
    def text(self) -> str:
        return read_text(self.path)

    @cached_property
    def json(self) -> Any:
        return read_json(self.path)

    @cached_property
    def xml(self) -> ElementTree.Element:
        return read_xml(self.path)

    def note(self, problem: str, example: str = "", count: int = 1) -> None:
        """Count a problem, with where to find it: by default this file's name."""
        self.problems.note(problem, example or self.path.name, count)

    def on_several_pages(self) -> LabelError:
        return LabelError(
            f"{self.path}: its labels are on the pages or slices of a stack, which would be laid "
            "on one image; save each page as an image of its own, with its own labels"
        )

    def note_unplaced(self, count: int) -> None:
        self.note("objects that lie on no image were skipped", count=count)

    def has_keys(self, *keys: str) -> bool:
        return isinstance(self.json, dict) and all(key in self.json for key in keys)

    def image(self, *names: str | None) -> Path | None:
        """The image that the first known of `names` means."""
        found = (self.catalogue.find(name, self.path) for name in names if name)
        return next(filter(None, found), None)

    def own_image(self, stated: str | None = None, stems: Sequence[str] = ()) -> Path | None:
        """The image of this file's stem, else of one of `stems`, else the one that it states."""
        # The stated name tells a.jpg from a.png, but its folders may be another machine's.
        agrees = stated and stem_of(stated) == self.path.stem
        own = PureWindowsPath(stated).name if stated and agrees else self.path.stem
        image = self.image(own, *stems, stated)
        return image if image or stated else self.default_image

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The number and the words of each line that has any."""
        lines = enumerate(self.text.splitlines(), 1)
        return ((at, line.split()) for at, line in lines if line.strip()[:1] not in ("", "#"))

    def first_row(self) -> list[str]:
        return next(self.rows(), (0, []))[1]

    def starts_with_integers(self, count: int) -> bool:
        row = self.first_row()
        return len(row) == count and all(word.removeprefix("-").isdigit() for word in row)

    def marks_by_row(self, parse: Callable[[list[str]], Mark | None]) -> list[Mark]:
        marks = []
        for line, words in self.rows():
            try:
                marks.append(parse(words))
            except ValueError as error:
                raise LabelError(f"{self.path}, line {line}: {error}") from error
        return [mark for mark in marks if mark]


class Entry(NamedTuple):
    """What one label file says about one image."""

    image: Path | None
    """None if the dataset lacks the image."""
    marks: list[Mark]
    area: "Geometry | None" = None
    split: str | None = None
    size: tuple[float, float] | None = None
    """The image's width and height, as the file has them."""
    name: str | None = None
    """What the file calls the image, if it names one."""
    skipped: Sequence[str] = ()
    """The class of each shape that could not be read as an object."""

    def sought(self, label: Path) -> str:
        """Names the image in a message about the file `label`."""
        return f"'{self.name or label.stem}' in {label.name}"


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    claims: Callable[[LabelFile], bool]
    """Whether a file with one of the suffixes is in this format."""
    read: Callable[[LabelFile], Iterable[Entry]]
    absent_means_empty: bool = False
    """An image that no file mentions has no objects, rather than no labels."""
