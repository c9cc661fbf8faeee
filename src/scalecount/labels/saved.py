"""The review page's own file: an image's points, zones and what has been checked."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import BaseModel, ConfigDict, Field

from scalecount.errors import LabelError
from scalecount.images.opening import image_size
from scalecount.stored import read_stored

if TYPE_CHECKING:
    from shapely import Geometry

FORMAT_VERSION = 1
ENDING = ".scalecount.json"

Coordinate = Annotated[float, Field(ge=-1e9, le=1e9)]
HalfWidth = Annotated[float, Field(ge=0, le=1e9)]
Polygon = Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=3, max_length=10_000)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class SavedPoint(_Part):
    x: Coordinate
    y: Coordinate
    size: float | None = Field(None, gt=0, le=1e9)
    score: float | None = Field(None, ge=0, le=1)
    """The model's score; None for a point that a person placed or moved."""


class SavedZone(_Part):
    name: str = Field(min_length=1, max_length=200)
    polygon: Polygon


class SavedLabels(_Part):
    format_version: int = FORMAT_VERSION
    revision: int = 0
    """Goes up by one with each save."""
    image_size: tuple[int, int] | None = None
    object: str = Field("objects", min_length=1, max_length=200)
    points: list[SavedPoint] = []
    removed: list[SavedPoint] = []
    """Model points that a person deleted or moved, so that counting again does not restore them."""
    zones: list[SavedZone] = []
    checked: bool = False
    checked_areas: list[Polygon] = []
    margin: tuple[HalfWidth, HalfWidth] | None = None
    """The independent and shared half-widths of the last count's interval."""


def united(polygons: Sequence[Polygon]) -> "Geometry":
    """The ground inside any of the polygons, even ones that cross themselves."""
    import shapely

    return shapely.union_all([shapely.make_valid(shapely.Polygon(ring)) for ring in polygons])


def saved_path(image: Path) -> Path:
    return image.with_name(image.name + ENDING)


def read_saved(path: Path) -> SavedLabels:
    return read_stored(path, SavedLabels, LabelError)


def saved_labels(image: Path) -> SavedLabels:
    """An image's labels, or blank ones if it has none yet."""
    if not os.path.exists(path := saved_path(image)):
        return SavedLabels()
    saved = read_saved(path)
    if saved.image_size and saved.image_size != (size := image_size(image)):
        raise LabelError(
            f"{path}: made for an image of {saved.image_size} px, but {image.name} is now {size}; "
            "restore the image, or remove this file"
        )
    return saved
