"""Renaming, merging and removing objects, once for the whole folder, and undoing that.

Each image's file is rewritten, so that it stays right when it is moved or read as a dataset.
"""

import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from scalecount.atomic import replacing
from scalecount.counting.object_size import ObjectSize
from scalecount.errors import LabelError, ScalecountError, UsageError
from scalecount.labels.saved import UNNAMED, Name, ObjectId, ObjectLabels, SavedLabels
from scalecount.review.errors import ConflictError
from scalecount.review.joining import parted
from scalecount.review.label_store import LabelStore
from scalecount.review.objects import Colour, FolderObject
from scalecount.review.outlining import handed_on
from scalecount.review.sizes import SavedOutline
from scalecount.review.workspace import OWN_FILES, Workspace
from scalecount.stored import read_stored


class ObjectChange(BaseModel):
    """Only the keys that are given change. A name that is taken merges the two objects."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    name: Name = UNNAMED
    colour: Colour = "#ffffff"
    model: str | None = None
    model_object: str | None = None
    object_size: str | None = None


class NewObject(ObjectChange):
    id: ObjectId = ""
    """A caller that chooses it can repeat the request safely."""


class ImageStep(BaseModel):
    file: str | None
    """The image's digest, so that nothing is put back on another image."""
    before: list[ObjectLabels]
    after: ObjectLabels | None = None
    outlines: list[SavedOutline] = []
    """Of the points `before`."""


class StepTitle(BaseModel):
    format_version: int = 1
    description: str


class UndoStep(StepTitle):
    """What a change replaced. After a merge, the object that stayed comes first."""

    objects: list[FolderObject]
    order: list[str]
    merged_into: dict[str, str]
    images: dict[str, ImageStep] = {}


def _description(old: FolderObject, new: FolderObject) -> str:
    if old.model != new.model:
        return f"the switch of {new.name} to {Path(new.model).name if new.model else 'examples'}"
    return f"renaming {old.name} to {new.name}" if old.name != new.name else f"changing {old.name}"


class ObjectEditor:
    def __init__(self, workspace: Workspace, labels: LabelStore) -> None:
        self._workspace, self._labels, self._file = workspace, labels, workspace.objects

    def add(self, new: NewObject) -> FolderObject:
        """If the name is taken, it gets a number."""
        fields = self._checked(new)
        with self._file.changing() as known:
            id, name = fields.pop("id", None) or uuid.uuid4().hex[:12], fields.pop("name", None)
            return known.by_id(id) or known.add(id, name or UNNAMED, **fields)

    def change(self, which: str, change: ObjectChange) -> FolderObject:
        """Returns the object, or the one that it has become part of."""
        fields = self._checked(change)
        with self._file.lock:
            old = self._known(which)
            twin = self._file.current.by_name(fields.get("name") or old.name)
            if twin and twin.id != old.id:
                return self._merge(old, twin, fields)
            if (new := old.model_copy(update=fields)) != old:
                if not self._is_first_model(old, new):
                    self._record(_description(old, new), [old])
                with self._file.changing() as known:
                    known.put(new)
                if new.name != old.name:
                    self._write_names(old.id)
            return new

    def remove(self, which: str) -> None:
        """Its labels in all images go into the step that undoes this."""
        with self._file.lock:
            old = self._known(which)
            images = {
                name: self._image_step(name, saved, old) for name, saved in self._holding(old.id)
            }
            self._record(f"removing {old.name}", [old], images)
            for name in images:
                saved = self._labels.stored(name)
                others = [each for each in saved.objects if each.id != old.id]
                self._labels.rewrite(name, saved.with_objects(others))
            with self._file.changing() as known:
                known.objects.remove(old)

    def last_step(self) -> dict[str, object] | None:
        """The `number` and `description` of what `undo` would take back."""
        if not (number := self._last_number()):
            return None
        title = read_stored(self._step_path(number), StepTitle, LabelError)
        return {"number": number, "description": title.description}

    def undo(self, number: int | None = None) -> FolderObject:
        """Take back the last change, which `number` may name. Later corrections stay."""
        with self._file.lock:
            if not (last := self._last_number()) or number not in (None, last):
                raise ConflictError("that change is undone already, or others have followed it")
            step = read_stored(path := self._step_path(last), UndoStep, LabelError)
            with self._file.changing() as known:
                ids = [each.id for each in step.objects]
                known.objects = [each for each in known.objects if each.id not in ids]
                for each in step.objects:
                    known.objects.append(
                        each.model_copy(update={"name": known.unused_name(each.name)})
                    )
                places = {id: at for at, id in enumerate(step.order)}
                known.objects.sort(key=lambda each: places.get(each.id, len(places)))
                known.merged_into = step.merged_into
            restored = [self._restore(name, image, ids[0]) for name, image in step.images.items()]
            self._write_names(ids[0])
            if all(restored):
                path.unlink()
            else:  # It has the only copy of those images' points.
                path.replace(path.with_name(f"partly-undone-{uuid.uuid4().hex[:8]}.json"))
            return self._file.current.find(ids[-1])

    def _checked(self, change: ObjectChange) -> dict[str, str | None]:
        fields = change.model_dump(exclude_unset=True)
        if "model" in fields:
            fields["model"] = change.model and self._workspace.model_name(change.model)
            fields["model_object"] = change.model_object
        if change.object_size:
            ObjectSize.parse(change.object_size)
        if "name" in fields and not change.name.isprintable():
            raise UsageError("a name must be one line of text")
        return {key: value or None for key, value in fields.items()}

    def _is_first_model(self, old: FolderObject, new: FolderObject) -> bool:
        """That replaces nothing, so there is nothing to undo."""
        rows = map(self._labels.row, self._workspace.images())
        return bool(new.model) and not old.model and all(old.id not in r["examples"] for r in rows)

    def _known(self, which: str) -> FolderObject:
        self._labels.meet_all()
        return self._file.current.find(which)

    def _holding(self, id: str) -> Iterator[tuple[str, SavedLabels]]:
        """Also the labels of images that were replaced, since those may yet be kept."""
        for name in self._workspace.images():
            try:
                saved = self._labels.stored(name)
            except (ScalecountError, OSError):  # Its row says that it cannot be read.
                continue
            if saved.of(id):
                yield name, saved

    def _write_names(self, id: str) -> None:
        for name, saved in self._holding(id):
            self._labels.rewrite(name, saved, is_edit=False)

    def _merge(
        self, gone: FolderObject, kept: FolderObject, fields: dict[str, str | None]
    ) -> FolderObject:
        images = {}
        for name, saved in self._holding(gone.id):
            images[name] = self._image_step(name, saved, kept, gone)
            images[name].after = self._labels.as_one(images[name].before, kept)
        self._record(f"merging {gone.name} into {kept.name}", [kept, gone], images)
        for name, image in images.items():
            assert image.after
            saved = self._labels.stored(name)
            others = [each for each in saved.objects if each.id not in (kept.id, gone.id)]
            changed = saved.with_objects([*others, image.after])
            outlines = handed_on(image.outlines, image.after.points)
            self._workspace.sizes.add_outlines(name, saved, changed, outlines)
            self._labels.rewrite(name, changed)
        inherited = {} if kept.model else {"model": gone.model, "model_object": gone.model_object}
        merged = kept.model_copy(update=inherited | fields | {"name": kept.name})
        with self._file.changing() as known:
            known.put(merged)
            known.objects.remove(gone)
            earlier = [id for id, into in known.merged_into.items() if into == gone.id]
            known.merged_into |= dict.fromkeys([gone.id, *earlier], kept.id)
        return merged

    def _restore(self, name: str, image: ImageStep, kept: str) -> bool:
        try:
            saved = self._labels.stored(name)
        except (ScalecountError, OSError):
            return False
        if not saved.revision or image.file != (saved.image_digest and saved.image_digest.file):
            return False
        now, back = saved.of(kept), image.before
        if now and image.after:
            back = parted(back, image.after, now)
        others = [each for each in saved.objects if each is not now]
        changed = saved.with_objects([*others, *back])
        self._workspace.sizes.add_outlines(name, saved, changed, image.outlines)
        self._labels.rewrite(name, changed)
        return True

    def _image_step(self, name: str, saved: SavedLabels, *objects: FolderObject) -> ImageStep:
        before = [labels for each in objects if (labels := saved.of(each.id))]
        sizes = self._workspace.sizes.read(name, saved)
        return ImageStep(
            file=saved.image_digest.file if saved.image_digest else None,
            before=before,
            outlines=sizes.outlines_of(point for each in before for point in each.points),
        )

    def _step_path(self, number: int) -> Path:
        return self._workspace.place(OWN_FILES, "undo", f"{number}.json")

    def _last_number(self) -> int:
        folder = self._step_path(0).parent
        stems = [Path(name).stem for name in os.listdir(folder)] if folder.is_dir() else []
        return max((int(stem) for stem in stems if stem.isdecimal()), default=0)

    def _record(
        self,
        description: str,
        objects: list[FolderObject],
        images: dict[str, ImageStep] | None = None,
    ) -> None:
        """Before anything is changed, so that a crash loses nothing."""
        known = self._file.current
        step = UndoStep(
            description=description,
            objects=objects,
            order=[each.id for each in known.objects],
            merged_into=known.merged_into,
            images=images or {},
        )
        with replacing(self._step_path(self._last_number() + 1)) as scratch:
            scratch.write_text(step.model_dump_json(), "utf-8")
