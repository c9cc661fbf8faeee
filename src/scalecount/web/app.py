"""The HTTP interface."""

import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, FastAPI, Form, Query, Request, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from scalecount import __version__
from scalecount.counting.card import read_card
from scalecount.counting.request import CountRequest
from scalecount.errors import ScalecountError, first_problem
from scalecount.labels.saved import SavedLabels
from scalecount.outputs.saving import Writer, save, writer_for
from scalecount.outputs.table import write_counts
from scalecount.result import Result
from scalecount.web.corrections import as_result, recounted
from scalecount.web.guard import Guard
from scalecount.web.learning import Learner, TrainingRequest
from scalecount.web.viewing import TILE, view_of
from scalecount.web.workspace import Workspace, opened_upload

Json = dict[str, Any]
api = APIRouter(prefix="/api")


class State:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.learner = workspace, Learner(workspace)
        # Decoded images are large, so only two requests hold one at a time; the rest wait.
        self.turns = threading.Semaphore(2)
        self.progress: dict[str, float] = {}

    def result(self, name: str, labels: SavedLabels) -> Result:
        return as_result(labels, self.workspace.image(name), name)

    def document(self, name: str, labels: SavedLabels) -> Json:
        return {"labels": labels.model_dump(), "summary": self.result(name, labels).summary()}


def _state(request: Request) -> State:
    state: State = request.app.state.served
    return state


Served = Annotated[State, Depends(_state)]


@api.post("/count")
def count(state: Served, file: UploadFile, model: Annotated[str | None, Form()] = None) -> Json:
    counter, name = state.workspace.counter(model), file.filename or "upload"
    with state.turns, opened_upload(file.file, name) as source:
        result = counter.run(CountRequest().on(source, Path(name)))
    sizes = [size if size > 0 else None for size in result.sizes.round(2).tolist()]
    points = {"points": result.points.round(2).tolist(), "scores": result.scores.round(3).tolist()}
    return result.summary() | points | {"sizes": sizes}


@api.get("/models")
def models(state: Served) -> list[Json]:
    usable = []
    for name, folder in state.workspace.models().items():
        with suppress(ScalecountError):
            usable.append({"name": name, "object": read_card(folder).object})
    return usable


@api.get("/images")
def images(state: Served) -> list[Json]:
    return list(map(state.workspace.row, state.workspace.images()))


@api.post("/images", status_code=201)
def add_image(state: Served, file: UploadFile) -> Json:
    with state.turns:
        return {"name": state.workspace.add(file.file, file.filename or "")}


@api.get("/labels")
def labels(state: Served, image: str) -> Json:
    source = view_of(state.workspace.image(image)).source
    facts = {"width": source.width, "height": source.height, "tile": TILE}
    facts["georeferenced"] = source.georeference is not None
    return facts | state.document(image, state.workspace.labels(image))


@api.put("/labels")
def save_labels(state: Served, image: str, labels: SavedLabels) -> Json:
    if not {"revision", "points"} <= labels.model_fields_set:
        raise HTTPException(422, "labels need at least a revision and points")

    def replace(current: SavedLabels) -> SavedLabels:
        if labels.revision != current.revision:
            raise HTTPException(409, "these labels were changed elsewhere since they were read")
        return labels

    saved = state.workspace.change(image, replace)
    return {"revision": saved.revision, "summary": state.result(image, saved).summary()}


@api.post("/recount")
def recount(state: Served, image: str, model: str | None = None) -> Json:
    path, counter = state.workspace.image(image), state.workspace.counter(model)
    try:
        with state.turns:
            task = CountRequest().on(view_of(path).source, path)
            result = counter.run(task, lambda done: state.progress.update({image: done}))
    finally:
        state.progress.pop(image, None)
    merged = state.workspace.change(image, lambda saved: recounted(saved, result))
    return state.document(image, merged) | {"counted": result.count}


@api.get("/recount")
def recount_progress(state: Served, image: str) -> Json:
    return {"progress": state.progress.get(image)}


@api.get("/tile")
def tile(
    state: Served,
    image: str,
    level: Annotated[int, Query(ge=0, le=24)],
    column: Annotated[int, Query(ge=0)],
    row: Annotated[int, Query(ge=0)],
) -> Response:
    content = view_of(state.workspace.image(image)).tile(level, column, row)
    return Response(content, media_type="image/jpeg")


@api.get("/export")
def export(
    state: Served,
    format: Literal[
        "csv", "counts", "json", "geojson", "gpkg", "html", "jpg", "png", "webp", "tif"
    ],
    image: str | None = None,
) -> Response:
    stem = Path(image).stem if image else "all"
    name = f"{stem}-counts.csv" if format == "counts" else f"{stem}-points.{format}"
    writer = Writer(write_counts, True) if format == "counts" else writer_for(Path(name))
    saved = {
        each: state.workspace.labels(each)
        for each in ([image] if image else state.workspace.images())
    }
    results = [state.result(*each) for each in saved.items() if image or each[1].revision]
    if not results or not (image or writer.holds_many):
        raise HTTPException(400, "that format takes one image" if results else "nothing is counted")
    with state.turns, tempfile.TemporaryDirectory() as folder:
        save(path := Path(folder, f"export{Path(name).suffix}"), writer, results)
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
        return Response(path.read_bytes(), 200, headers, "application/octet-stream")


@api.post("/training", status_code=202)
def start_training(state: Served, request: TrainingRequest) -> Json:
    state.learner.start(request)
    return state.learner.status


@api.get("/training")
def training(state: Served) -> Json:
    return state.learner.status


@api.delete("/training")
def stop_training(state: Served) -> Json:
    state.learner.stop()
    return state.learner.status


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    if isinstance(error, RequestValidationError):
        return JSONResponse({"error": first_problem(error)}, 422)
    return JSONResponse({"error": str(error).encode(errors="replace").decode()}, 400)


def create_app(workspace: Workspace, host: str = "127.0.0.1", token: str | None = None) -> FastAPI:
    # FastAPI's documentation pages load scripts from the internet, so they are off.
    app = FastAPI(title="scalecount", version=__version__, docs_url=None, redoc_url=None)
    app.state.served = State(workspace)
    app.include_router(api)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    app.add_middleware(Guard, host=host, token=token)
    for kind in (HTTPException, RequestValidationError, ScalecountError, OSError):
        app.add_exception_handler(kind, _explain)
    return app
