"""The review page's own file: an image's objects, zones and what has been checked."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated, Any, Self, cast

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from scalecount.errors import LabelError
from scalecount.images.digest import image_digest
from scalecount.images.opening import image_size, open_image
from scalecount.images.source import Source
from scalecount.labels.catalogue import folded
from scalecount.migrations.saved_labels import earlier_digest, is_earlier_digest, migrated
from scalecount.stored import read_stored

if TYPE_CHECKING:
    from shapely import Geometry

FORMAT_VERSION = 3
ENDING = ".scalecount.json"
UNNAMED = "objects"

_CHUNKS, _CHUNK_BYTES = 256, 4096

Coordinate = Annotated[float, Field(ge=-1e9, le=1e9)]
HalfWidth = Annotated[float, Field(ge=0, le=1e9)]
Polygon = Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=3, max_length=10_000)]
ExampleBox = tuple[Coordinate, Coordinate, Coordinate, Coordinate]
Name = Annotated[str, Field(min_length=1, max_length=200)]
ObjectId = Annotated[str, Field(pattern=r"^[a-z0-9]{0,32}$")]


class ImageChangedError(LabelError):
    """The labels were made for another image of this name."""

    def __init__(self, message: str, same_size: bool = False) -> None:
        super().__init__(message)
        self.same_size = same_size


class StoredPart(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class SavedPoint(StoredPart):
    x: Coordinate
    y: Coordinate
    size: float | None = Field(None, gt=0, le=1e9)
    score: float | None = Field(None, ge=0, le=1)
    """The model's score; None for a point that a person placed or moved."""


class SavedZone(StoredPart):
    name: Name
    polygon: Polygon
    joined: bool = False
    """Whether it is one zone with the joined zones of its name in other images."""


class LastCount(StoredPart):
    """Where an object's model-labelled points came from."""

    model: str | None
    """None for the examples in the image itself."""
    object: str
    """What the model calls the object."""
    count: int = 0
    revision: int = 0
    """The revision of the labels that it made."""
    calibrated: bool = True
    learns: bool = False
    """Whether the model counts from examples, and so can learn from each correction."""
    corrections: str = ""
    """If so, a digest of the examples and corrections that it had learnt from."""
    settings: str = ""
    """The bands, resolution and object size that it was made with, if any were set."""
    doubts: list[str] = []


class ImageDigest(StoredPart):
    """Tells an image from another of the same size."""

    model_config = ConfigDict(frozen=True)
    file: str
    pixels: str
    """Looked at only if the file has changed, as it does when its metadata is edited."""


class ObjectLabels(StoredPart):
    """All that is known about one of the folder's objects in one image."""

    id: ObjectId = ""
    """The object in the folder's list. If the folder has none such, the name says which it is."""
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


class SavedLabels(StoredPart):
    format_version: int = FORMAT_VERSION
    revision: int = 0
    """Goes up by one with each save."""
    counts_since_edit: int = 0
    """How many of the latest revisions were made by a count, not by a person."""
    image_size: tuple[int, int] | None = None
    image_digest: ImageDigest | None = None
    zones: list[SavedZone] = []
    objects: list[ObjectLabels] = []

    @model_validator(mode="before")
    @classmethod
    def _from_any_version(cls, stored: Any) -> Any:
        return migrated(stored) if isinstance(stored, dict) else stored

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if self.has_name_twice:
            raise ValueError("two objects have the same name")
        return self

    @property
    def has_name_twice(self) -> bool:
        names = [each.id or folded(each.object) for each in self.objects]
        return len(set(names)) < len(names)

    def of(self, id: str) -> ObjectLabels | None:
        return next((each for each in self.objects if each.id == id), None)

    def with_objects(self, objects: Sequence[ObjectLabels]) -> "SavedLabels":
        return self.model_copy(update={"objects": list(objects)})


def united(polygons: Sequence[Polygon]) -> "Geometry":
    """The ground inside any of the polygons, even ones that cross themselves."""
    import shapely

    return shapely.union_all([shapely.make_valid(shapely.Polygon(ring)) for ring in polygons])


def file_digest(image: Path) -> str:
    """Of the file's length and of a megabyte from all over it, so that any size is quick."""
    length = image.stat().st_size
    digest = hashlib.sha256(str(length).encode())
    chunks = min(_CHUNKS, -(-length // _CHUNK_BYTES))
    with image.open("rb", buffering=0) as file:
        for start in np.linspace(0, max(0, length - _CHUNK_BYTES), chunks).astype(int).tolist():
            file.seek(start)
            digest.update(file.read(_CHUNK_BYTES))
    return digest.hexdigest()[:32]


def digest_of(image: Path, source: Source) -> ImageDigest:
    # Labels are in pixels, so they outlast a new place on the map.
    unplaced = SimpleNamespace(
        width=source.width, height=source.height, read=source.read, georeference=None
    )
    return ImageDigest(file=file_digest(image), pixels=image_digest(cast(Source, unplaced)))


def saved_path(image: Path) -> Path:
    return image.with_name(image.name + ENDING)


def read_saved(path: Path) -> SavedLabels:
    return read_stored(path, SavedLabels, LabelError)


Opener = Callable[[Path], AbstractContextManager[Source]]


def _opened(image: Path) -> AbstractContextManager[Source]:
    return nullcontext(open_image(image))


def _has_pixels(image: Path, digest: str, opened: Opener) -> bool:
    with opened(image) as source:
        if is_earlier_digest(digest):
            return digest == earlier_digest((source.width, source.height), source.read)
        return digest == digest_of(image, source).pixels


def check_image(image: Path, saved: SavedLabels, opened: Opener = _opened) -> None:
    """Refuse labels that were made for another image."""
    if saved.image_digest and saved.image_digest.file == file_digest(image):
        return
    path, remedy = saved_path(image), "restore the image, or remove this file"
    if saved.image_size and saved.image_size != (size := image_size(image)):
        raise ImageChangedError(
            f"{path}: made for an image of {saved.image_size} px, but {image.name} is now {size}; "
            + remedy
        )
    if saved.image_digest and not _has_pixels(image, saved.image_digest.pixels, opened):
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
