"""The interface behind which each label format is read."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from xml.etree import ElementTree

from scalecount.errors import LabelError
from scalecount.labels.catalogue import Catalogue
from scalecount.labels.labelled import Mark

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
    problems: Counter[str] = field(default_factory=Counter)
    """How often its reader met each thing that a user should hear of."""
    class_names: dict[int, str] = field(default_factory=dict)
    """Where the file itself has only numbers."""
    last_sought: str = ""
    """The name of the image that was last asked for."""

    @cached_property
    def text(self) -> str:
        try:
            return self.path.read_text("utf-8-sig")
        except UnicodeError as error:
            raise LabelError(f"{self.path}: not UTF-8 text; save it as UTF-8") from error

    @cached_property
    def json(self) -> Any:
        try:
            return json.loads(self.text)
        except json.JSONDecodeError as error:
            raise LabelError(f"{self.path}, line {error.lineno}: not JSON: {error.msg}") from error

    @cached_property
    def xml(self) -> ElementTree.Element:
        try:
            return ElementTree.fromstring(self.path.read_bytes().lstrip())
        except ElementTree.ParseError as error:
            raise LabelError(f"{self.path}: not XML: {error}") from error

    def has_keys(self, *keys: str) -> bool:
        return isinstance(self.json, dict) and all(key in self.json for key in keys)

    def image(self, *names: str | None) -> Path | None:
        """The image that the first known of `names` means, by default this file's own stem."""
        sought = [name for name in names or [self.path.stem] if name]
        self.last_sought = next(iter(sought), "")
        return next(filter(None, (self.catalogue.find(name, self.path) for name in sought)), None)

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


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    claims: Callable[[LabelFile], bool]
    """Whether a file with one of the suffixes is in this format."""
    read: Callable[[LabelFile], Iterable[Entry]]
    absent_means_empty: bool = False
    """An image that no file mentions has no objects, rather than no labels."""
