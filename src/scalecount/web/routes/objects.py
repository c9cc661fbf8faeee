"""The folder's objects, settings, rulers and zones."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, UploadFile
from pydantic import BaseModel, ConfigDict

from scalecount.review.errors import NotFoundError
from scalecount.review.object_changes import NewObject, ObjectChange
from scalecount.review.objects import FolderSettings
from scalecount.review.rulers import metres_in
from scalecount.review.zone_file import load_zones, use_zones
from scalecount.web.routes.services import Json, Served

router = APIRouter()


class ZoneJoin(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: str
    joined: bool = True


@router.get("/folder")
def folder(served: Served) -> Json:
    return served.overview()


@router.post("/objects", status_code=201)
def add_object(served: Served, new: NewObject) -> Json:
    return served.editor.add(new).model_dump()


@router.patch("/objects")
def change_object(served: Served, object: str, change: ObjectChange) -> Json:
    return served.editor.change(object, change).model_dump()


@router.delete("/objects")
def remove_object(served: Served, object: str) -> Json:
    served.editor.remove(object)
    return {}


@router.post("/objects/undo")
def undo(served: Served, number: int | None = None) -> Json:
    return served.editor.undo(number).model_dump()


@router.put("/settings")
def change_settings(served: Served, settings: FolderSettings) -> FolderSettings:
    served.change_settings(settings)
    return settings


@router.get("/length")
def length(text: Annotated[str, Query(max_length=100)]) -> Json:
    return {"metres": metres_in(text)}


@router.delete("/shared-ruler")
def stop_sharing_ruler(served: Served, image: str) -> Json:
    served.stop_sharing_ruler(image)
    return {}


@router.put("/zones")
def load_zone_file(
    served: Served, file: list[UploadFile], field: Annotated[str | None, Form()] = None
) -> Json:
    load_zones(served.workspace, {each.filename or "": each.file for each in file}, field or None)
    return served.overview()


@router.patch("/zones")
def name_zones_by(served: Served, field: str = "") -> Json:
    if not (source := served.workspace.objects.current.zone_file):
        raise NotFoundError("no zone file is loaded")
    use_zones(served.workspace, source.model_copy(update={"field": field or None}))
    return served.overview()


@router.delete("/zones")
def unload_zone_file(served: Served) -> Json:
    use_zones(served.workspace, None)
    return served.overview()


@router.post("/zones/join")
def join_zones(served: Served, join: ZoneJoin) -> Json:
    return {"images": served.join_zones(join.name, join.joined)}
