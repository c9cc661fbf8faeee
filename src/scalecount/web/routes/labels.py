"""Reading and saving an image's labels."""

import json
from contextlib import suppress
from pathlib import Path

from fastapi import APIRouter, BackgroundTasks
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt
from starlette.exceptions import HTTPException

from scalecount.errors import ScalecountError
from scalecount.images.opening import is_raster, open_georeference
from scalecount.labels.saved import ObjectLabels, SavedLabels, SavedZone
from scalecount.web.counting_queue import CountOrder
from scalecount.web.decoded import size_of
from scalecount.web.label_store import Edit
from scalecount.web.merging import with_newer_counts
from scalecount.web.results import Reviewed
from scalecount.web.routes.services import Json, Served, Services
from scalecount.web.teaching import outdated_models
from scalecount.web.viewing import TILE

router = APIRouter()
_CHANGED = "these labels were changed elsewhere since they were read"


class ObjectPatch(BaseModel):
    """An object's labels, without those points that the saved object in its place has too."""

    model_config = ConfigDict(extra="forbid")
    labels: ObjectLabels
    keep_first: NonNegativeInt = 0
    keep_last: NonNegativeInt = 0

    def applied(self, saved: ObjectLabels) -> ObjectLabels:
        old = saved.points
        if self.keep_first + self.keep_last > len(old):
            raise HTTPException(422, "the change keeps more points than there are")
        points = [*old[: self.keep_first], *self.labels.points, *old[len(old) - self.keep_last :]]
        return self.labels.model_copy(update={"points": points})


class LabelsPatch(BaseModel):
    model_config = ConfigDict(extra="forbid")
    revision: int
    objects: list[ObjectPatch] = Field(min_length=1)
    zones: list[SavedZone]

    def applied(self, saved: SavedLabels) -> SavedLabels:
        old = saved.objects + [ObjectLabels()] * len(self.objects)
        objects = [patch.applied(each) for patch, each in zip(self.objects, old, strict=False)]
        return saved.with_objects(objects).model_copy(update={"zones": self.zones})


def figures(served: Services, image: str, saved: SavedLabels) -> Json:
    """`summary` is of the first object, as `points` are."""
    summaries = Reviewed(saved, served.workspace.image(image), image).summaries()
    summary = {key: value for key, value in summaries[0].items() if key != "outlines"}
    return {"summary": summary, "summaries": summaries, "row": served.row(image)}


def with_labels(reply: Json, labels: SavedLabels) -> Response:
    """FastAPI's own encoder would take a second for 50,000 points."""
    parts = [f'"{key}":{json.dumps(value)}' for key, value in reply.items()]
    parts.append(f'"labels":{labels.model_dump_json()}')
    return Response("{" + ",".join(parts) + "}", media_type="application/json")


def _prepare_first_save(served: Services, path: Path) -> None:
    with suppress(ScalecountError, OSError):  # Its tiles will say what is wrong.
        served.labels.digest(path)


@router.get("/labels")
def labels(served: Served, image: str, afterwards: BackgroundTasks) -> Response:
    path, saved = served.workspace.image(image), served.labels.read(image)
    width, height = size_of(path)
    facts = {"width": width, "height": height, "tile": TILE}
    facts["georeferenced"] = open_georeference(path) is not None
    if not saved.image_digest and is_raster(path):
        afterwards.add_task(_prepare_first_save, served, path)
    return with_labels(facts | figures(served, image, saved), labels=saved)


def _save(served: Services, image: str, revision: int, edit: Edit) -> Json:
    def checked_edit(current: SavedLabels) -> SavedLabels:
        if revision != current.revision:
            raise HTTPException(409, _CHANGED)
        if (changed := edit(current)).has_name_twice:
            raise HTTPException(422, "two objects have the same name")
        return changed

    saved = served.labels.change(image, checked_edit)
    served.counting.failures.pop(image, None)
    if orders := [CountOrder(image, each, follows_edit=True) for each in outdated_models(saved)]:
        served.counting.add(orders, first=True)
    return {"revision": saved.revision} | figures(served, image, saved)


@router.put("/labels")
def save_labels(served: Served, image: str, labels: SavedLabels) -> Json:
    if not {"revision", "points"} <= labels.model_fields_set:
        raise HTTPException(422, "labels need at least a revision and points")

    def replace(current: SavedLabels) -> SavedLabels:
        """A client that knows of one object only must not erase the others."""
        if "other_objects" in labels.model_fields_set:
            return labels
        return labels.model_copy(update={"other_objects": current.other_objects})

    return _save(served, image, labels.revision, replace)


@router.patch("/labels")
def patch_labels(served: Served, image: str, patch: LabelsPatch) -> Json:
    return _save(served, image, patch.revision, patch.applied)


@router.post("/labels/merge")
def merge_labels(served: Served, image: str, labels: SavedLabels) -> Response:
    """The labels that were sent, with the counts made since their revision. Nothing is saved."""
    saved = served.labels.read(image)
    if not saved.revision - saved.counts_since_edit <= labels.revision <= saved.revision:
        raise HTTPException(409, _CHANGED)
    return with_labels({}, with_newer_counts(labels, saved))


@router.post("/labels/keep")
def keep_labels(served: Served, image: str) -> Json:
    served.labels.adopt(image)
    served.counting.forget(image)
    return served.row(image)


@router.delete("/labels")
def set_labels_aside(served: Served, image: str) -> Json:
    served.counting.forget(image)
    return {"set_aside": served.labels.set_aside(image)}
