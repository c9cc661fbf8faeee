"""Training on the checked images in another process, then comparing the new model with the old."""

import multiprocessing
import os
import shutil
import threading
import warnings
from collections import defaultdict
from dataclasses import asdict
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from scalecount.counting.card import CARD
from scalecount.counting.loading import load
from scalecount.errors import LabelError, ScalecountError
from scalecount.evaluation.metrics import POINT_RADIUS
from scalecount.evaluation.scoring import score_images
from scalecount.extras import require_extra
from scalecount.images.opening import image_size
from scalecount.labels.catalogue import folded
from scalecount.labels.dataset import Dataset
from scalecount.labels.formats.reviewed import REVIEWED, checked_entries
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.sizes import object_sizes
from scalecount.training.data import TrainingData
from scalecount.training.settings import Settings
from scalecount.web.workspace import MODELS, Workspace


class TrainingRequest(BaseModel):
    object: str = Field(min_length=1, max_length=200)
    model: str | None = None
    """The model to start from, and to compare with."""
    minutes: float = Field(5, gt=0, le=24 * 60)


def _checked(workspace: Workspace, wanted: str) -> Dataset:
    """What is checked now, of the images that the page shows. Other objects are left out."""
    found: dict[str, list[LabelledImage]] = defaultdict(list)
    for name in workspace.images():
        path = workspace.image(name)
        for _, marks, area, *_ in checked_entries(path, saved := workspace.labels(name)):
            image = LabelledImage.of(path, image_size(path), marks)
            found[folded(saved.object)].append(image if area is None else image.within(area))
    if len(found) > 1 and folded(wanted) not in found:
        raise LabelError(f"the checked images mark {' and '.join(found)}; name one of them")
    images = found.get(folded(wanted)) or next(iter(found.values()), [])
    images = [image for image in images if image.area is None or image.area.area]
    if not images:
        raise LabelError("mark an image, or an area of one, as checked first")
    return Dataset(workspace.root, REVIEWED.name, images, {}, [])


def _discard_unfinished(folder: Path) -> None:
    if not (folder / CARD).exists():
        shutil.rmtree(folder, ignore_errors=True)


def _end_with_parent(new: Path) -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        _discard_unfinished(new)
        os._exit(1)


def _learn(
    data: TrainingData, old: Path, new: Path, request: TrainingRequest, news: Connection
) -> None:
    threading.Thread(target=_end_with_parent, args=[new], daemon=True).start()
    warnings.simplefilter("ignore")
    from scalecount.training.running import run_training

    try:
        settings = Settings(
            minutes=request.minutes,
            object=request.object,
            data=f"Images checked in the review page; fine-tuned from {old.name}",
        )
        run_training(
            data, settings, old, new, "scalecount serve", lambda s: news.send({"progress": s})
        )
        (held_back,) = data.validation.values()
        sizes = np.concatenate([[0], *map(object_sizes, held_back)])
        radius = max(POINT_RADIUS, float(np.median(sizes)) / 2)
        scores = {
            age: asdict(score_images(load(model), held_back, radius=radius)[0])
            for age, model in (("old", old), ("new", new))
        }
        for figures in scores.values():
            del figures["per_image"]
        news.send({"state": "done", "model": f"{MODELS}/{new.name}", "scores": scores})
    except ScalecountError as error:
        news.send({"state": "failed", "error": str(error)})


class Learner:
    """At most one training run at a time."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._starting = workspace, threading.Lock()
        self._process: multiprocessing.process.BaseProcess | None = None
        self._watcher: threading.Thread | None = None
        self.status: dict[str, Any] = {"state": "idle"}

    def start(self, request: TrainingRequest) -> None:
        require_extra("train")
        workspace = self._workspace
        old = workspace.model(request.model)
        data = TrainingData.gather([_checked(workspace, request.object)], [], seed=0)
        with self._starting:
            if self._watcher and self._watcher.is_alive():
                raise HTTPException(409, "a model is already being trained")
            new = workspace.new_model_folder(request.object)
            context = multiprocessing.get_context("spawn")
            inbox, outbox = context.Pipe(duplex=False)
            arguments = (data, old, new, request, outbox)
            self._process = context.Process(target=_learn, args=arguments, daemon=True)
            self._process.start()
            outbox.close()
            self.status = {"state": "running", "progress": 0}
            self._watcher = threading.Thread(target=self._watch, args=(inbox, new), daemon=True)
            self._watcher.start()

    def _watch(self, inbox: Connection, new: Path) -> None:
        try:
            while True:
                self.status = self.status | inbox.recv()
        except (EOFError, OSError):
            _discard_unfinished(new)
            if self.status["state"] == "running":
                self.status = {"state": "failed", "error": "training ended unexpectedly"}

    def stop(self) -> None:
        with self._starting:
            if self._process and self._watcher and self.status["state"] == "running":
                self._process.kill()
                self._watcher.join()
                self.status = {"state": "stopped"}
