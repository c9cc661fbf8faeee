"""Models, and counting with them."""

from typing import Annotated

import shapely
from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, ConfigDict

from scalecount.web.routes.services import Json, Served

router = APIRouter()


class CountingRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")
    model: str | None = None
    image: str | None = None
    """By default, all that the model has not counted and a person has not checked."""
    objects: list[str] = []
    """Ids or names. By default, those that the model counts."""


@router.get("/models")
def models(served: Served) -> list[Json]:
    usable = served.workspace.usable_models()
    return [{"name": each["name"], "object": each["object"]} for each in usable]


@router.post("/models", status_code=201)
def save_model(served: Served, image: str, object: str) -> Json:
    with served.turns:
        return {"name": served.planner.save_model(image, served.find_object(object))}


@router.post("/count")
def count(
    served: Served,
    file: UploadFile,
    model: Annotated[str | None, Form()] = None,
    resolution: Annotated[str | None, Form()] = None,
) -> Json:
    result = served.count_upload(file.file, file.filename or "upload", model, resolution)
    sizes = [size if size > 0 else None for size in result.sizes.round(2).tolist()]
    points = {"points": result.points.round(2).tolist(), "scores": result.scores.round(3).tolist()}
    outlines = result.outlines
    polygons = None if outlines is None else shapely.to_wkt(outlines, 2).tolist()
    return result.summary() | points | {"sizes": sizes, "outlines": polygons}


@router.post("/counting", status_code=202)
def start_counting(served: Served, request: CountingRequest) -> Json:
    added = served.count(request.image, request.objects, request.model)
    return served.counting.status() | {"added": added}


@router.delete("/counting")
def stop_counting(served: Served) -> Json:
    served.counting.stop()
    return served.counting.status()
