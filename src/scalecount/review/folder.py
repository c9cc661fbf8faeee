"""A folder under review: all that a front end asks of it."""

import hashlib
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from scalecount.counting.request import CountRequest
from scalecount.errors import ModelError, ScalecountError
from scalecount.images.opening import open_image
from scalecount.labels.saved import SavedLabels
from scalecount.result import Result
from scalecount.review.audits import Audits
from scalecount.review.corrections import outdated_models
from scalecount.review.counting_queue import CountingQueue, CountOrder
from scalecount.review.errors import ConflictError, NotFoundError
from scalecount.review.label_store import LabelStore
from scalecount.review.merging import with_newer_counts
from scalecount.review.object_changes import ObjectChange, ObjectEditor
from scalecount.review.objects import FolderObject, FolderSettings
from scalecount.review.patches import LabelsPatch
from scalecount.review.planning import CountPlanner
from scalecount.review.recounting import Recounter
from scalecount.review.results import Reviewed
from scalecount.review.scales import set_ruler
from scalecount.review.site import FolderSite
from scalecount.review.trainer import Trainer
from scalecount.review.uploads import received, require_upload
from scalecount.review.videos import Videos
from scalecount.review.workspace import Workspace
from scalecount.review.zone_file import folder_zones

_CHANGED = "these labels were changed elsewhere since they were read"


class ReviewFolder:
    def __init__(self, root: Path, models: Sequence[str] = (), threads: int | None = None) -> None:
        """`models` are further ones to offer. `threads` holds for counting and for training."""
        self.workspace = Workspace(root, models, threads)
        self.stamp()  # A list of objects that cannot be read stops here, before it is replaced.
        self.labels = LabelStore(self.workspace)
        self.recounter = Recounter(self.workspace, self.labels)
        self.editor = ObjectEditor(self.workspace, self.labels)
        self.planner = CountPlanner(self.workspace, self.labels, self.editor, self.recounter)
        self.counting = CountingQueue(self.recounter.count, self.workspace)
        self.trainer = Trainer(self.workspace, self.labels, self.editor)
        self.site = FolderSite(self.workspace, self.labels)
        self.audits = Audits(self.workspace, self.labels, self.site, self.counting.failures)
        self.videos = Videos(self.workspace)
        self.turns = threading.Semaphore(2)
        """Only two callers at a time work on a whole image; the rest wait."""

    def row(self, image: str) -> dict[str, Any]:
        """An image's line in the list."""
        row = self.labels.row(image)
        return row | {
            "error": row["error"] or self.counting.failures.get(image),
            "uploaded": image in self.workspace.preferences.current.uploads,
        }

    def reviewed(self, image: str, saved: SavedLabels) -> Reviewed:
        """Only a zone file makes it wait for a photo's place on the map."""
        place = self.site.photo_place(image) if self.workspace.objects.current.zone_file else None
        return Reviewed(self.workspace, image, saved, photo_place=place)

    def overview(self) -> dict[str, Any]:
        """The objects, the models that could count them, the settings and the zone file."""
        self.labels.meet_all()
        stamp, known = self.stamp(), self.workspace.objects.current
        zones: dict[str, Any] | None = None
        try:
            if loaded := folder_zones(self.workspace):
                zones = {"name": loaded.name, "field": loaded.field, "notes": loaded.notes}
                zones["fields"] = list(loaded.layer.fields)
        except ScalecountError as error:
            notes = [self.workspace.explain(error)]
            zones = {"name": "The zone file", "field": None, "notes": notes, "fields": []}
        return known.model_dump(include={"objects", "settings", "merged_into"}) | {
            "models": self.workspace.usable_models(),
            "zone_file": zones,
            "undo": self.editor.last_step(),
            "stamp": stamp,
        }

    def stamp(self) -> str:
        """Changes when the overview does."""
        parts = self.workspace.objects.current.model_dump_json(), *self.workspace.models()
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    def status(self, since: int | None) -> dict[str, Any]:
        """The jobs, and the rows of the images that have changed since an earlier `cursor`."""
        # In this order, so that a count is never missing from both.
        counting, news, rows = self.counting.status(), self.workspace.watch.since(since), []
        for image in news.changed:
            with suppress(NotFoundError):  # It has been removed.
                self.workspace.image(image)
                rows.append(self.row(image))
        return {
            "counting": counting,
            "training": self.trainer.status,
            "video": self.videos.job,
            "choices": self.workspace.preferences.current.model_dump(include={"model", "object"}),
            "rows": rows,
            "cursor": news.cursor,
            "listing": news.listing,
            "stamp": self.stamp(),
        }

    def change_settings(self, settings: FolderSettings) -> None:
        CountRequest.of(bands=settings.bands, resolution=settings.resolution)
        with self.workspace.objects.changing() as known:
            known.settings = settings

    def stop_sharing_ruler(self, image: str) -> None:
        """The image may be gone by now. If it is not, it keeps the ruler for itself."""
        with self.workspace.objects.changing() as known:
            known.share_ruler(image, None)

    def join_zones(self, name: str, joined: bool) -> list[str]:
        """Make the zones of one name one zone, or part them again. Returns their images."""

        def edit(saved: SavedLabels) -> SavedLabels:
            zones = [
                zone.model_copy(update={"joined": joined}) if zone.name == name else zone
                for zone in saved.zones
            ]
            return saved.model_copy(update={"zones": zones})

        images = [each for each in self.workspace.images() if name in self.row(each)["zones"]]
        for image in images:
            self.labels.change(image, edit)
        return images

    def save(self, image: str, patch: LabelsPatch) -> SavedLabels:
        """Save a person's change. Whatever learns from corrections then counts again."""

        def edit(current: SavedLabels) -> SavedLabels:
            if patch.revision != current.revision:
                raise ConflictError(_CHANGED)
            changed = patch.applied(current)
            with self.workspace.objects.changing() as known:
                patch.settle_objects(known)
            if "ruler" in patch.model_fields_set:
                set_ruler(self.workspace, image, current, patch.ruler, patch.shares_ruler)
            if patch.outlines:
                self.workspace.sizes.add_outlines(image, current, changed, patch.outlines)
            return changed

        saved = self.labels.change(image, edit)
        self.counting.failures.pop(image, None)
        if models := outdated_models(saved):
            self.counting.add([CountOrder(image, each) for each in models], first=True)
        return saved

    def caught_up(self, image: str, edited: SavedLabels) -> SavedLabels:
        """Unsaved labels, with the counts made since their revision."""
        saved = self.labels.read(image)
        if not saved.revision - saved.counts_since_edit <= edited.revision <= saved.revision:
            raise ConflictError(_CHANGED)
        return with_newer_counts(self._with_ids(edited), saved)

    def _with_ids(self, labels: SavedLabels) -> SavedLabels:
        known, objects = self.workspace.objects.current, []
        for each in labels.objects:
            owner = None if each.id else known.by_name(each.object)
            objects.append(each.model_copy(update={"id": owner.id}) if owner else each)
        return labels.with_objects(objects)

    def count(
        self, image: str | None = None, objects: Sequence[str] = (), model: str | None = None
    ) -> int:
        """Start to count an image, or all that need it. Returns how many.

        Each of `objects` is counted by its own model or examples, unless `model` replaces those.
        Without objects, the count goes into the model's own.
        """
        if image is not None:
            self.workspace.image(image)
        if not objects:
            things = self.planner.objects_of(self.workspace.model_name(model))
        elif model:
            things = [self.editor.change(each, ObjectChange(model=model)) for each in objects]
        else:
            things = list(map(self.find_object, objects))
        orders, unable = self.planner.orders(things, image)
        images = len({order.image for order in orders})
        if image is None:
            facts = {"objects": [each.id for each in things], "without_model": unable}
            self.counting.add_all(
                orders, facts | {"skipped": len(self.workspace.images()) - images}
            )
        else:
            self.counting.add(orders, first=True)
        return images

    def find_object(self, id_or_name: str) -> FolderObject:
        if not self.workspace.objects.current.by_id(id_or_name):
            self.labels.meet_all()
        return self.workspace.objects.current.find(id_or_name)

    def count_upload(
        self, file: BinaryIO, name: str, model: str | None, resolution: str | None
    ) -> Result:
        """Nothing is stored, and nothing of the folder is used but the model."""
        try:
            counter = self.workspace.counter(model)
        except (ModelError, OSError) as error:  # Its message may quote the model's files.
            cause = "cannot be loaded; `scalecount count -m` says why"
            raise ModelError(f"{self.workspace.model_name(model)}: {cause}") from error
        request = counter.suited(CountRequest.of(resolution=resolution))
        with self.turns, received(file, name, self.workspace.decoded) as path:
            return counter.run(request.on(open_image(path, request.bands), Path(name)))

    def remove_upload(self, image: str) -> str | None:
        """Returns where its labels now are. If the image cannot go, they stay with it."""
        path = require_upload(self.workspace, image)
        self.counting.forget(image)
        self.workspace.decoded.forget(path)
        path.unlink()
        self.workspace.preferences.note_upload(image, None)
        return self.labels.set_aside(path)
