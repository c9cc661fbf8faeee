"""The folder as a whole: what is going on in it, what was chosen, and exports."""

from contextlib import suppress
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Query
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict

from scalecount.labels.saved import Name
from scalecount.review import exporting
from scalecount.review.errors import NotFoundError
from scalecount.web.routes.services import Json, Served

router = APIRouter()
ExportFormat = Literal[
    "csv", "counts", "json", "geojson", "gpkg", "html", "jpg", "png", "webp", "tif"
]


class Choices(BaseModel):
    model_config = ConfigDict(extra="forbid")
    model: str | None = None
    object: Name | None = None


@router.get("/status")
def status(served: Served, since: Annotated[int | None, Query(ge=0)] = None) -> Json:
    """`rows` are of the images whose counts have ended since the reply with that `cursor`."""
    # In this order, so that a count is never missing from both.
    counting, cursor = served.counting.status(), len(served.counting.ended)
    rows = []
    for image in dict.fromkeys(served.counting.ended[cursor if since is None else since : cursor]):
        with suppress(NotFoundError):  # It has been removed.
            served.workspace.image(image)
            rows.append(served.row(image))
    return {
        "counting": counting,
        "training": served.trainer.status,
        "choices": served.workspace.preferences.current.model_dump(include={"model", "object"}),
        "rows": rows,
        "cursor": cursor,
    }


@router.put("/choices")
def choose(served: Served, choices: Choices) -> Choices:
    served.workspace.model_name(choices.model)
    served.workspace.preferences.choose(**choices.model_dump(exclude_none=True))
    return choices


@router.get("/export")
def export(served: Served, format: ExportFormat, image: str | None = None) -> Response:
    with served.turns:
        file = exporting.export(served.workspace, served.labels, format, image)
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name)}",
        "Scalecount-Left-Out": str(len(file.left_out)),
    }
    return Response(file.content, 200, headers, "application/octet-stream")
