"""The list of images, uploads and tiles."""

from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, Form, Query, UploadFile
from fastapi.responses import Response

from scalecount.review.uploads import add_upload
from scalecount.web.routes.services import Json, Served
from scalecount.web.viewing import view_of

router = APIRouter()


@router.get("/images")
def images(served: Served) -> list[Json]:
    return list(map(served.row, served.workspace.images()))


@router.post("/images", status_code=201)
def add_image(served: Served, file: UploadFile, folder: Annotated[str, Form()] = "") -> Json:
    with served.turns:
        name = add_upload(served.workspace, file.file, file.filename or "", folder)
    return {"name": name, "renamed": PurePosixPath(name).name != file.filename}


@router.delete("/images")
def remove_image(served: Served, image: str) -> Json:
    return {"set_aside": served.remove_upload(image)}


@router.get("/tile")
def tile(
    served: Served,
    image: str,
    level: Annotated[int, Query(ge=0, le=24)],
    column: Annotated[int, Query(ge=0)],
    row: Annotated[int, Query(ge=0)],
    quick: bool = False,
) -> Response:
    view = view_of(served.workspace.image(image), served.workspace.decoded)
    jpeg, is_rough = view.tile(level, column, row, quick)
    headers = {"Cache-Control": "no-store"} | ({"Scalecount-Rough": "true"} if is_rough else {})
    return Response(jpeg, headers=headers, media_type="image/jpeg")
