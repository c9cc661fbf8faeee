"""Reading and saving an image's labels."""

from contextlib import suppress
from pathlib import Path

from fastapi import APIRouter, BackgroundTasks
from fastapi.responses import Response
from pydantic_core import to_json

from scalecount.errors import ScalecountError
from scalecount.images.opening import is_raster
from scalecount.labels.saved import SavedLabels
from scalecount.review.decoded import size_of
from scalecount.review.folder import ReviewFolder
from scalecount.review.patches import LabelsPatch
from scalecount.review.results import Reviewed
from scalecount.review.site import has_coordinates
from scalecount.web.routes.services import Json, Served
from scalecount.web.viewing import TILE

router = APIRouter()


def _figures(served: ReviewFolder, image: str, reviewed: Reviewed) -> Json:
    return {"summaries": reviewed.summaries(), "scale": reviewed.scale(), "row": served.row(image)}


def _encoded(reply: Json) -> Response:
    """FastAPI's own encoder would take a second for 50,000 points."""
    return Response(to_json(reply), media_type="application/json")


def _prepare_first_save(served: ReviewFolder, path: Path) -> None:
    with suppress(ScalecountError, OSError):  # Its tiles will say what is wrong.
        served.labels.digest(path)


@router.get("/labels")
def labels(served: Served, image: str, afterwards: BackgroundTasks) -> Response:
    path, saved = served.workspace.image(image), served.labels.read(image)
    width, height = size_of(path)
    facts = {"width": width, "height": height, "tile": TILE}
    facts["georeferenced"] = has_coordinates(path)
    if not saved.image_digest and is_raster(path):
        afterwards.add_task(_prepare_first_save, served, path)
    reviewed = served.reviewed(image, saved)
    marks = {"labels": saved, "file_zones": reviewed.file_outlines()}
    sizes = {"outlines": reviewed.outlines(), "ruler": reviewed.ruler()}
    return _encoded(facts | _figures(served, image, reviewed) | marks | sizes)


@router.patch("/labels")
def patch_labels(served: Served, image: str, patch: LabelsPatch) -> Json:
    saved = served.save(image, patch)
    return {"revision": saved.revision} | _figures(served, image, served.reviewed(image, saved))


@router.post("/labels/merge")
def merge_labels(served: Served, image: str, labels: SavedLabels) -> Response:
    """The labels that were sent, with the counts made since their revision. Nothing is saved."""
    return _encoded({"labels": served.caught_up(image, labels)})


@router.post("/labels/keep")
def keep_labels(served: Served, image: str) -> Json:
    served.labels.adopt(image)
    served.counting.forget(image)
    return served.row(image)


@router.delete("/labels")
def set_labels_aside(served: Served, image: str) -> Json:
    served.counting.forget(image)
    return {"set_aside": served.labels.set_aside(served.workspace.image(image))}
