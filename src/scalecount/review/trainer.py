"""Starting, watching and stopping a training run, which has a process of its own."""

import multiprocessing
import shutil
import threading
import uuid
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from pydantic import BaseModel, Field

from scalecount.counting.card import WEIGHTS, model_folder, read_card
from scalecount.errors import ScalecountError
from scalecount.extras import require_extra
from scalecount.review.errors import (
    ConflictError,
)
from scalecount.review.label_store import LabelStore
from scalecount.review.object_changes import ObjectChange, ObjectEditor
from scalecount.review.training_process import TrainingJob, train_and_compare
from scalecount.review.training_set import gather_checked
from scalecount.review.workspace import MODELS, Workspace


class TrainingRequest(BaseModel):
    object: str = Field(min_length=1, max_length=200)
    """An id, or a name."""
    model: str | None = None
    """The model to start from, and to compare with."""
    minutes: float = Field(5, gt=0, le=24 * 60)
    steps: int | None = Field(None, gt=0)
    """In place of the minutes, for a run that can be repeated."""


class Trainer:
    """At most one run at a time. It ends either with a model or stopped, never both."""

    def __init__(self, workspace: Workspace, labels: LabelStore, editor: ObjectEditor) -> None:
        self._workspace, self._labels, self._editor = workspace, labels, editor
        self._mark = workspace.job_mark("training")
        self._controlling, self._ending = threading.Lock(), threading.Lock()
        self._process: BaseProcess | None = None
        self._watcher: threading.Thread | None = None
        self.status: dict[str, Any] = {"state": "idle"}
        if self._mark.was_lost:
            self._mark.end()
            self.status = {
                "state": "failed",
                "error": "the server was stopped, so the run was lost",
            }

    def start(self, request: TrainingRequest) -> None:
        require_extra("train")
        workspace = self._workspace
        old = workspace.model(request.model)
        checked = gather_checked(workspace, self._labels, request.object, read_card(old))
        start = old
        if not (old / WEIGHTS).exists():  # As with a model made from examples.
            start = model_folder("trees" if checked.data.size_in_metres else "people")
        folder = workspace.place(MODELS, f".training-{uuid.uuid4().hex}")
        name = checked.thing.name if request.object == checked.thing.id else request.object
        job = TrainingJob(
            checked.data,
            name,
            request.minutes,
            request.steps,
            start,
            old,
            folder,
            workspace.hardware,
        )
        with self._controlling:
            if self.status["state"] == "running":
                raise ConflictError("a model is already being trained")
            context = multiprocessing.get_context("spawn")
            inbox, outbox = context.Pipe(duplex=False)
            process = context.Process(target=train_and_compare, args=(job, outbox), daemon=True)
            process.start()
            self._mark.start()
            outbox.close()
            self.status = {"state": "running", "progress": 0} | checked.account()
            self.status |= {
                "object": job.object,
                "object_id": checked.thing.id,
                "minutes": job.minutes,
            }
            self.status |= {"started_from": start.name, "compared_with": old.name}
            self._watcher = threading.Thread(
                target=self._watch, args=(inbox, job, checked.thing.id), daemon=True
            )
            self._process = process
            self._watcher.start()

    def stop(self) -> None:
        """Too late if the run has ended: the status then says how."""
        with self._controlling:
            with self._ending:
                if not (self._process and self._watcher and self.status["state"] == "running"):
                    return
                self.status = {"state": "stopped"}
            self._process.kill()
            self._watcher.join()

    def _watch(self, inbox: Connection, job: TrainingJob, thing: str) -> None:
        news: dict[str, Any] = {}
        with inbox, suppress(EOFError, OSError):
            while "progress" in (news := inbox.recv()):
                with self._ending:
                    if self.status["state"] == "running":
                        self.status = self.status | news
        with self._ending:
            if self.status["state"] == "running":
                self.status = self.status | self._outcome(job, thing, news)
            # Ctrl-C ends the run just before its server, and the next server should say so.
            if self.status["state"] == "stopped" or news.keys() & {"scores", "error"}:
                self._mark.end()
        shutil.rmtree(job.folder, ignore_errors=True)

    def _outcome(self, job: TrainingJob, thing: str, news: dict[str, Any]) -> dict[str, Any]:
        if "scores" not in news:
            return {"state": "failed", "error": news.get("error", "training ended unexpectedly")}
        try:
            folder = job.folder.rename(self._workspace.new_model_folder(job.object))
        except (ScalecountError, OSError) as error:
            return {"state": "failed", "error": self._workspace.explain(error)}
        model = self._workspace.choose_new_model(folder)
        with suppress(ScalecountError, OSError):  # The object may have been removed meanwhile.
            self._editor.change(thing, ObjectChange(model=model))
        return {"state": "done", "model": model} | news
