"""The file beside an image's labels that its sizes come from: its outlines and its ruler.

It is apart from the labels so that a correction need not write thousands of polygons again.
"""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import shapely
from cachetools import LRUCache
from pydantic import Field, model_validator

from scalecount.atomic import replacing
from scalecount.errors import LabelError
from scalecount.labels.saved import Coordinate, SavedLabels, SavedPoint, StoredPart
from scalecount.measurements import Outlines
from scalecount.review.rulers import Ruler
from scalecount.stored import read_stored
from scalecount.versions import Version, version_of

ENDING = ".scalecount.sizes"
_MOST_KEPT = 4

PointKey = tuple[float, float, float | None]


class SavedOutline(StoredPart):
    """It belongs to the point that has the same `x`, `y` and `size`, whatever its object."""

    x: Coordinate
    y: Coordinate
    size: float | None = None
    polygon: str = Field(pattern=r"^(MULTI)?POLYGON \([-0-9., ()]+\)$")
    """As WKT."""
    box: tuple[Coordinate, Coordinate, Coordinate, Coordinate]
    cut: bool = False


def key_of(point: SavedPoint | SavedOutline) -> PointKey:
    return point.x, point.y, point.size


def polygons_of(outlines: Sequence[SavedOutline]) -> Outlines:
    """Raises a ValueError if any is not a polygon."""
    texts = np.array([each.polygon for each in outlines], object)
    polygons: Outlines = shapely.from_wkt(texts, on_invalid="ignore")
    if not np.isfinite(shapely.area(polygons)).all():
        raise ValueError("an outline is not a closed polygon")
    return polygons


class SavedSizes(StoredPart):
    format_version: int = 1
    image: str = ""
    """The file digest in the labels that it goes with."""
    ruler: Ruler | None = None
    outlines: list[SavedOutline] = Field(default_factory=list)

    @model_validator(mode="after")
    def _has_polygons(self) -> Self:
        _ = self.polygons
        return self

    @cached_property
    def polygons(self) -> Outlines:
        return polygons_of(self.outlines)

    @cached_property
    def _rows(self) -> dict[PointKey, int]:
        return {key_of(each): row for row, each in enumerate(self.outlines)}

    def rows_of(self, points: Iterable[SavedPoint]) -> list[int]:
        """Each point's place among the outlines, or -1."""
        rows = self._rows
        return [rows.get(key_of(point), -1) for point in points]

    def outlines_of(self, points: Iterable[SavedPoint]) -> list[SavedOutline]:
        return [self.outlines[row] for row in self.rows_of(points) if row >= 0]


def sizes_path(image: Path) -> Path:
    return image.with_name(image.name + ENDING)


def _digest(labels: SavedLabels) -> str:
    return labels.image_digest.file if labels.image_digest else ""


def _read(path: Path) -> SavedSizes:
    try:
        return read_stored(path, SavedSizes, LabelError)
    except LabelError as error:
        advice = "move that file away to go on: it holds only outlines and a ruler"
        raise LabelError(f"{error}; {advice}") from error


class SizeFiles:
    """Changes are made while the lock on the folder's objects is held, before labels are saved."""

    def __init__(self, locate: Callable[[str], Path]) -> None:
        self._locate, self._lock = locate, threading.Lock()
        self._kept = LRUCache[Path, tuple[Version, SavedSizes]](_MOST_KEPT)

    def read(self, image: str, labels: SavedLabels) -> SavedSizes:
        """Blank if there is no file, or if it was left by another image of that name."""
        if not os.path.exists(path := self._locate(image + ENDING)):
            return SavedSizes()
        with self._lock:
            version, kept = version_of(path), self._kept.get(path)
            if not kept or kept[0] != version:
                kept = self._kept[path] = version, _read(path)
        return kept[1] if kept[1].image == _digest(labels) else SavedSizes()

    def add_outlines(
        self, image: str, before: SavedLabels, after: SavedLabels, new: Sequence[SavedOutline]
    ) -> None:
        """Those of points that are in neither version of the labels are dropped."""
        old = self.read(image, before)
        known = {key_of(each): each for each in old.outlines}
        if all(known.get(key_of(each)) == each for each in new):
            return
        known |= {key_of(each): each for each in new}
        used = {key_of(p) for each in (*before.objects, *after.objects) for p in each.points}
        outlines = [each for key, each in known.items() if key in used]
        self._write(image, old, image=_digest(after), outlines=outlines)

    def set_ruler(self, image: str, labels: SavedLabels, ruler: Ruler | None) -> None:
        if (old := self.read(image, labels)).ruler != ruler:
            self._write(image, old, image=_digest(labels), ruler=ruler)

    def hand_over(self, image: str, before: SavedLabels, after: SavedLabels) -> None:
        """To labels that are kept for another image of the same name."""
        if (old := self.read(image, before)).image:
            self._write(image, old, image=_digest(after))

    def _write(self, name: str, old: SavedSizes, /, **changes: Any) -> None:
        fields = {"ruler": old.ruler, "outlines": old.outlines} | changes
        path, sizes = self._locate(name + ENDING), SavedSizes(**fields)
        with replacing(path) as scratch:
            scratch.write_text(sizes.model_dump_json(), "utf-8")
        with self._lock:
            self._kept[path] = version_of(path), sizes
