"""Models, and counting with them."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict

from scalecount.counting.card import read_card
from scalecount.counting.request import CountRequest
from scalecount.errors import ScalecountError
from scalecount.images.opening import open_image
from scalecount.labels.saved import SavedLabels
from scalecount.web.counting_queue import CountOrder
from scalecount.web.recounting import needs_count
from scalecount.web.routes.labels import figures, with_labels
from scalecount.web.routes.services import Json, Served, Services
from scalecount.web.uploads import received

router = APIRouter()


class CountingRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")
    model: str | None = None
    image: str | None = None
    """By default, all that the model has not counted and a person has not checked."""


@router.get("/models")
def models(served: Served) -> list[Json]:
    usable = []
    for name, folder in served.workspace.models().items():
        with suppress(ScalecountError):
            usable.append({"name": name, "object": read_card(folder).object})
    return usable


@router.post("/models", status_code=201)
def save_model(served: Served, image: str, object: str) -> Json:
    with served.turns:
        return {"name": served.recounter.save_model(image, object)}


@router.post("/count")
def count(
    served: Served,
    file: UploadFile,
    model: Annotated[str | None, Form()] = None,
    resolution: Annotated[str | None, Form()] = None,
) -> Json:
    counter, name = served.workspace.counter(model), file.filename or "upload"
    request = CountRequest.of(resolution=resolution)
    with served.turns, received(file.file, name, served.workspace.decoded) as path:
        result = counter.run(request.on(open_image(path), Path(name)))
    sizes = [size if size > 0 else None for size in result.sizes.round(2).tolist()]
    points = {"points": result.points.round(2).tolist(), "scores": result.scores.round(3).tolist()}
    return result.summary() | points | {"sizes": sizes}


@router.post("/recount")
def recount(served: Served, image: str, model: str | None = None) -> Response:
    order = CountOrder(image, served.workspace.model_name(model))
    served.workspace.image(image)
    with served.turns:
        counted = served.counting.run_now(order)
    saved = served.labels.read(image)
    # A client that knows of one object only looks for this count in the first.
    if _counted_first(saved, order.model).object != saved.object:
        saved = served.labels.change(image, lambda now: _counted_first(now, order.model), True)
    return with_labels(figures(served, image, saved) | {"counted": counted}, labels=saved)


def _counted_first(saved: SavedLabels, model: str | None) -> SavedLabels:
    objects = saved.objects
    objects.sort(key=lambda each: not each.last_count or each.last_count.model != model)
    return saved.with_objects(objects)


@router.get("/recount")
def recount_progress(served: Served, image: str) -> Json:
    return {"progress": served.counting.progress(image)}


def _uncounted(served: Services, model: str) -> list[str]:
    names, images = served.workspace.counter(model).decoder.names, []
    for image in served.workspace.images():
        with suppress(ScalecountError, OSError):  # Its row says what is wrong with it.
            if needs_count(served.labels.read(image), model, names):
                images.append(image)
    return images


@router.post("/counting", status_code=202)
def start_counting(served: Served, request: CountingRequest) -> Json:
    model = served.workspace.model_name(request.model)
    if request.image is None:
        running = served.counting.status()["running"]
        busy = {each["image"] for each in running if each["model"] == model}
        orders = [CountOrder(each, model) for each in _uncounted(served, model) if each not in busy]
    else:
        served.workspace.image(request.image)
        orders = [CountOrder(request.image, model)]
    served.counting.add(orders, first=request.image is not None)
    return served.counting.status() | {"added": len(orders)}


@router.delete("/counting")
def stop_counting(served: Served) -> Json:
    served.counting.stop()
    return served.counting.status()
