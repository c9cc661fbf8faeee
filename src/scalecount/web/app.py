"""The server: its routes, the page's files, and errors as JSON."""

import os
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from scalecount import __version__
from scalecount.errors import ScalecountError, first_problem
from scalecount.labels.saved import ImageChangedError
from scalecount.review import errors
from scalecount.review.folder import ReviewFolder
from scalecount.web.guard import Guard
from scalecount.web.routes import (
    audits,
    counting,
    folder,
    images,
    labels,
    objects,
    training,
    videos,
)

_STATUSES: dict[type[Exception], int] = {
    errors.NotUploadedError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.InvalidChangeError: 422,
    errors.BusyError: 503,
}
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}


class _PageFiles(StaticFiles):
    """Python takes media types from Windows' registry, where `.js` is often plain text."""

    def file_response(self, full_path: str | os.PathLike[str], *rest: Any, **more: Any) -> Response:
        response = super().file_response(full_path, *rest, **more)
        if media_type := _MEDIA_TYPES.get(Path(full_path).suffix):
            response.headers["Content-Type"] = f"{media_type}; charset=utf-8"
        # After an upgrade, a browser must not mix the old page's modules with the new.
        response.headers["Cache-Control"] = "no-cache"
        return response


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return JSONResponse({"error": first_problem(error)}, 422)
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    reply: dict[str, Any] = {"error": request.app.state.folder.workspace.explain(error)}
    if isinstance(error, ImageChangedError):
        reply |= {"replaced": True, "same_size": error.same_size}
    return JSONResponse(reply, _STATUSES.get(type(error), 400))


def create_app(served: ReviewFolder, token: str, host: str = "127.0.0.1") -> FastAPI:
    # FastAPI's documentation pages load scripts from the internet, so they are off.
    app = FastAPI(title="scalecount", version=__version__, docs_url=None, redoc_url=None)
    app.state.folder = served
    for routes in (audits, counting, images, labels, objects, training, videos, folder):
        app.include_router(routes.router, prefix="/api")
    app.mount("/", _PageFiles(directory=Path(__file__).with_name("static"), html=True))
    app.add_middleware(Guard, host=host, token=token)
    for kind in (HTTPException, RequestValidationError, ScalecountError, OSError):
        app.add_exception_handler(kind, _explain)
    return app
