"""The folder's list of objects, and its settings for counting. Images refer to objects by id."""

import hashlib
import itertools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from scalecount.atomic import replacing
from scalecount.errors import LabelError, OutputError
from scalecount.labels.catalogue import folded
from scalecount.labels.saved import Name, ObjectId, ObjectLabels
from scalecount.review.errors import NotFoundError
from scalecount.stored import read_stored
from scalecount.versions import Version, version_of

PALETTE = ("#ffe600", "#ff5fd2", "#4da6ff", "#ff8a2b", "#7dff4d", "#c39bff", "#ff5252", "#ffffff")
Colour = Annotated[str, Field(pattern=r"^#[0-9a-f]{6}$")]


class FolderObject(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    id: ObjectId
    name: Name
    colour: Colour
    model: str | None = None
    """None while only its examples count it, or nothing does."""
    model_object: str | None = None
    """Which of the model's names it is, if the model has several."""
    object_size: str | None = None


class FolderSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    bands: tuple[int, ...] | None = None
    resolution: str | None = None
    """Of the images that are not maps, and have no ruler."""
    overlap: bool | None = None
    """As in `Counter.count_all`."""


class ZoneSource(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    path: str
    """Of the folder's own copy of the file."""
    field: str | None = None


class ObjectList(BaseModel):
    model_config = ConfigDict(extra="forbid")
    format_version: int = 1
    objects: list[FolderObject] = []
    merged_into: dict[str, str] = {}
    """By the id of each object that was merged away, for labels that turn up later."""
    settings: FolderSettings = FolderSettings()
    shared_rulers: dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]] = {}
    """Metres a pixel, by the image of each ruler that is meant for all images. The last holds."""
    zone_file: ZoneSource | None = None
    saved_models: dict[str, str] = {}
    """By a digest of the examples that each was saved from, so that none is saved twice."""

    def by_id(self, id: str) -> FolderObject | None:
        id = self.merged_into.get(id, id)
        return next((each for each in self.objects if each.id == id), None)

    def by_name(self, name: str) -> FolderObject | None:
        return next((each for each in self.objects if folded(each.name) == folded(name)), None)

    def find(self, id_or_name: str) -> FolderObject:
        if not (found := self.by_id(id_or_name) or self.by_name(id_or_name)):
            raise NotFoundError(f"the folder has no object '{id_or_name}'")
        return found

    def unused_name(self, wanted: str) -> str:
        numbered = (f"{wanted[:190]} {number}" for number in itertools.count(2))
        return next(name for name in itertools.chain([wanted], numbered) if not self.by_name(name))

    def add(self, id: str, name: str, **more: str | None) -> FolderObject:
        colours = [each.colour for each in self.objects]
        fields = {
            "id": id,
            "name": self.unused_name(name),
            "colour": min(PALETTE, key=colours.count),
        }
        self.objects.append(FolderObject.model_validate(fields | more))
        return self.objects[-1]

    def put(self, changed: FolderObject) -> None:
        self.objects = [changed if each.id == changed.id else each for each in self.objects]

    @property
    def ruled_image(self) -> str | None:
        """The one whose ruler holds for all images."""
        return next(reversed(self.shared_rulers), None)

    def share_ruler(self, image: str, metres_per_pixel: float | None) -> None:
        """None withdraws the image's ruler, so that the one before it holds again."""
        self.shared_rulers.pop(image, None)
        if metres_per_pixel:
            self.shared_rulers[image] = metres_per_pixel

    def owner(self, labels: ObjectLabels) -> FolderObject | None:
        """Labels from elsewhere belong to the object of their name."""
        return self.by_id(labels.id) or self.by_name(labels.object) or self.by_id(_id_for(labels))


def _id_for(labels: ObjectLabels) -> str:
    """Labels without an id get the same one each time, even where the list cannot be saved."""
    name = folded(labels.object).encode(errors="replace")
    return labels.id or hashlib.sha256(name).hexdigest()[:12]


class ObjectFile:
    """The list on disk."""

    def __init__(self, locate: Callable[[], Path]) -> None:
        self._locate = locate
        self.lock = threading.RLock()
        """Held for any change to the list or to an image's labels, which must agree."""
        self._read: tuple[Version, ObjectList] = (), ObjectList()

    @property
    def current(self) -> ObjectList:
        """To be changed only through `changing`."""
        path = self._locate()
        if (version := version_of(path)) != self._read[0] and os.path.exists(path):
            self._read = version, read_stored(path, ObjectList, LabelError)
        return self._read[1]

    @contextmanager
    def changing(self) -> Iterator[ObjectList]:
        """A copy, which is saved if the block succeeds."""
        with self.lock:
            changed = self.current.model_copy(deep=True)
            yield changed
            # As text, since the order of the rulers counts too.
            if changed.model_dump_json() != self.current.model_dump_json():
                with replacing(path := self._locate()) as scratch:
                    scratch.write_text(changed.model_dump_json(indent=2), "utf-8")
                self._read = version_of(path), changed

    def owners(self, found: Sequence[ObjectLabels]) -> list[FolderObject]:
        """The object of each. Those that the folder lacks, as a moved image's, are added."""
        known = self.current
        if len(owners := list(filter(None, map(known.owner, found)))) == len(found):
            return owners
        with self.lock:
            with suppress(OutputError), self.changing() as known:
                owners = [known.owner(each) or _adopt(known, each) for each in found]
            self._read = self._read[0], known  # A folder that is read-only can still be viewed.
        return owners


def _adopt(known: ObjectList, labels: ObjectLabels) -> FolderObject:
    last = labels.last_count
    counted_by = {"model": last.model, "model_object": last.object} if last and last.model else {}
    return known.add(_id_for(labels), labels.object, **counted_by)
