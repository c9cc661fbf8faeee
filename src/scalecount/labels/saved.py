"""The review page's own file: an image's objects, zones and what has been checked.

Format 2 only adds keys to format 1, and their defaults say what a file of format 1 meant. So the
first object's keys lie at the top of the file, and further objects in `other_objects`.
"""

import hashlib
import os
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from scalecount.errors import LabelError
from scalecount.images.opening import image_size, open_image
from scalecount.images.source import Source
from scalecount.labels.catalogue import folded
from scalecount.stored import read_stored

if TYPE_CHECKING:
    from shapely import Geometry

FORMAT_VERSION = 2
ENDING = ".scalecount.json"
UNNAMED = "objects"
_ADDED_IN_2 = {"examples", "last_count", "image_digest", "counts_since_edit", "other_objects"}

_CHUNKS, _CHUNK_BYTES = 256, 4096
_WINDOWS_ACROSS, _WINDOW_SIDE = 6, 256

Coordinate = Annotated[float, Field(ge=-1e9, le=1e9)]
HalfWidth = Annotated[float, Field(ge=0, le=1e9)]
Polygon = Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=3, max_length=10_000)]
ExampleBox = tuple[Coordinate, Coordinate, Coordinate, Coordinate]
Name = Annotated[str, Field(min_length=1, max_length=200)]


class ImageChangedError(LabelError):
    """The labels were made for another image of this name."""

    def __init__(self, message: str, same_size: bool = False) -> None:
        super().__init__(message)
        self.same_size = same_size


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class SavedPoint(_Part):
    x: Coordinate
    y: Coordinate
    size: float | None = Field(None, gt=0, le=1e9)
    score: float | None = Field(None, ge=0, le=1)
    """The model's score; None for a point that a person placed or moved."""


class SavedZone(_Part):
    name: Name
    polygon: Polygon


class LastCount(_Part):
    """Where an object's model-labelled points came from."""

    model: str | None
    """None for the examples in the image itself."""
    object: str
    """What the model calls the object, which a person may have renamed since."""
    count: int = 0
    revision: int = 0
    """The revision of the labels that it made."""
    calibrated: bool = True
    learns: bool = False
    """Whether the model counts from examples, and so can learn from each correction."""
    corrections: str = ""
    """If so, a digest of the examples and corrections that it had learnt from."""
    doubts: list[str] = []


class ImageDigest(_Part):
    """Tells an image from another of the same size."""

    file: str
    pixels: str
    """Looked at only if the file has changed, as it does when its metadata is edited."""


class ObjectLabels(_Part):
    """All that is known about the objects of one name."""

    object: Name = UNNAMED
    points: list[SavedPoint] = []
    removed: list[SavedPoint] = []
    """Model points that a person deleted or replaced, so that no count restores them."""
    checked: bool = False
    checked_areas: list[Polygon] = []
    margin: tuple[HalfWidth, HalfWidth] | None = None
    """The independent and shared half-widths of the last count's interval."""
    examples: list[ExampleBox] = []
    last_count: LastCount | None = None

    @field_validator("examples")
    @classmethod
    def _have_area(cls, boxes: list[ExampleBox]) -> list[ExampleBox]:
        if not all(left < right and top < bottom for left, top, right, bottom in boxes):
            raise ValueError("a box is left, top, right, bottom, with some area between them")
        return boxes

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: x for key, x in serialise(self).items() if x or key not in _ADDED_IN_2}

    @property
    def has_checks(self) -> bool:
        return self.checked or bool(self.checked_areas)

    @property
    def is_counted(self) -> bool:
        """Whether its number of points means anything. Nobody may have looked yet."""
        return bool(self.points) or self.margin is not None or self.checked

    def checked_part(self) -> "Geometry | None":
        """None for the whole image."""
        return None if self.checked else united(self.checked_areas)


class SavedLabels(ObjectLabels):
    format_version: int = FORMAT_VERSION
    revision: int = 0
    """Goes up by one with each save."""
    counts_since_edit: int = 0
    """How many of the latest revisions were made by a count, not by a person."""
    image_size: tuple[int, int] | None = None
    image_digest: ImageDigest | None = None
    zones: list[SavedZone] = []
    other_objects: list[ObjectLabels] = []

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if self.has_name_twice:
            raise ValueError("two objects have the same name")
        return self

    @property
    def has_name_twice(self) -> bool:
        names = [folded(each.object) for each in (self, *self.other_objects)]
        return len(set(names)) < len(names)

    @property
    def objects(self) -> list[ObjectLabels]:
        return [ObjectLabels.model_construct(**_object_keys(self)), *self.other_objects]

    def with_objects(self, objects: Sequence[ObjectLabels]) -> "SavedLabels":
        first, *others = objects
        return self.model_copy(update=_object_keys(first) | {"other_objects": others})


def _object_keys(labels: ObjectLabels) -> dict[str, Any]:
    return {key: getattr(labels, key) for key in ObjectLabels.model_fields}


def united(polygons: Sequence[Polygon]) -> "Geometry":
    """The ground inside any of the polygons, even ones that cross themselves."""
    import shapely

    return shapely.union_all([shapely.make_valid(shapely.Polygon(ring)) for ring in polygons])


def _spread(length: int, piece: int, most: int) -> list[int]:
    """Where at most so many pieces start, evenly along a length. They cover a short one whole."""
    count = min(most, -(-length // piece))
    return np.linspace(0, max(0, length - piece), count).astype(np.int64).tolist()


def file_digest(image: Path) -> str:
    """Of the file's length and of a megabyte from all over it, so that any size is quick."""
    length = image.stat().st_size
    digest = hashlib.sha256(str(length).encode())
    with image.open("rb", buffering=0) as file:
        for start in _spread(length, _CHUNK_BYTES, _CHUNKS):
            file.seek(start)
            digest.update(file.read(_CHUNK_BYTES))
    return digest.hexdigest()[:32]


def pixel_digest(source: Source) -> str:
    """Of a grid of windows at full resolution."""
    width, height = min(source.width, _WINDOW_SIDE), min(source.height, _WINDOW_SIDE)
    tops = _spread(source.height, height, _WINDOWS_ACROSS)
    lefts = _spread(source.width, width, _WINDOWS_ACROSS)
    digest = hashlib.sha256()
    for top, left in product(tops, lefts):
        window = source.read((left, top, left + width, top + height), (width, height))
        digest.update(window.tobytes())
    return digest.hexdigest()[:32]


def saved_path(image: Path) -> Path:
    return image.with_name(image.name + ENDING)


def read_saved(path: Path) -> SavedLabels:
    return read_stored(path, SavedLabels, LabelError)


def _pixel_digest_of(image: Path) -> str:
    return pixel_digest(open_image(image))


def check_image(
    image: Path, saved: SavedLabels, pixels: Callable[[Path], str] = _pixel_digest_of
) -> None:
    """Refuse labels that were made for another image. `pixels` gives an image's pixel digest."""
    if saved.image_digest and saved.image_digest.file == file_digest(image):
        return
    path, remedy = saved_path(image), "restore the image, or remove this file"
    if saved.image_size and saved.image_size != (size := image_size(image)):
        raise ImageChangedError(
            f"{path}: made for an image of {saved.image_size} px, but {image.name} is now {size}; "
            + remedy
        )
    if saved.image_digest and saved.image_digest.pixels != pixels(image):
        raise ImageChangedError(
            f"{path}: made for another image than {image.name} now is; {remedy}, "
            "or keep the labels in the review page",
            same_size=True,
        )


def saved_labels(image: Path) -> SavedLabels:
    """An image's labels, or blank ones if it has none yet."""
    if not os.path.exists(path := saved_path(image)):
        return SavedLabels()
    saved = read_saved(path)
    check_image(image, saved)
    return saved
