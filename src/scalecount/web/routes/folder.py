"""The folder as a whole: what is going on in it, what was chosen, and exports."""

from collections.abc import Iterator
from typing import IO, Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Query
from fastapi.responses import Response, StreamingResponse
from pydantic import BaseModel, ConfigDict

from scalecount.labels.saved import Name
from scalecount.review.exporting import Exporter
from scalecount.web.routes.services import Json, Served

router = APIRouter()
ExportFormat = Literal[
    "csv",
    "counts",
    "json",
    "geojson",
    "outlines",
    "gpkg",
    "yaml",
    "html",
    "jpg",
    "png",
    "webp",
    "tif",
]


class Choices(BaseModel):
    model_config = ConfigDict(extra="forbid")
    model: str | None = None
    object: Name | None = None


@router.get("/status")
def status(served: Served, since: Annotated[int | None, Query(ge=0)] = None) -> Json:
    return served.status(since)


@router.put("/choices")
def choose(served: Served, choices: Choices) -> Choices:
    served.workspace.model_name(choices.model)
    served.workspace.preferences.choose(**choices.model_dump(exclude_none=True))
    return choices


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(2**20):
            yield chunk


@router.get("/export")
def export(served: Served, format: ExportFormat, image: str | None = None) -> Response:
    with served.turns:
        name, file, left_out = Exporter(served, format).export(image)
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}",
        "Scalecount-Left-Out": str(len(left_out)),
    }
    return StreamingResponse(_chunks(file), 200, headers, "application/octet-stream")
