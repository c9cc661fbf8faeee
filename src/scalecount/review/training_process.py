"""What the training process does: train, then compare the new model with the old."""

import multiprocessing
import os
import shutil
import threading
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import numpy as np

from scalecount.counting.predictor import Hardware
from scalecount.counting.request import CountRequest
from scalecount.errors import ScalecountError
from scalecount.evaluation.metrics import POINT_RADIUS
from scalecount.evaluation.scoring import score_images
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.sizes import object_sizes
from scalecount.loading import load
from scalecount.training.data import TrainingData
from scalecount.training.settings import Settings


@dataclass(frozen=True)
class TrainingJob:
    data: TrainingData
    object: str
    minutes: float
    steps: int | None
    start: Path
    """The model to fine-tune."""
    old: Path
    """The model to compare with."""
    folder: Path
    """A hidden one. The server gives it its name, unless the run is stopped first."""
    hardware: Hardware


def _end_with_parent(folder: Path) -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)


def _figures(job: TrainingJob, model: Path, images: Sequence[LabelledImage]) -> dict[str, Any]:
    """The keys of `evaluate`, and totals, which make sense for parts of images too."""
    sizes = np.concatenate([[0], *map(object_sizes, images)])
    radius = max(POINT_RADIUS, float(np.median(sizes)) / 2)
    counter, request = load(model, threads=job.hardware.threads), CountRequest(bands=job.data.bands)
    (scores,) = score_images(counter, images, request=request, radius=radius, quiet=True)
    figures = asdict(scores)
    rows = figures.pop("per_image")
    totals = {key: sum(row[key] or 0 for row in rows) for key in ("truth", "count", "matched")}
    return figures | totals


def train_and_compare(job: TrainingJob, news: Connection) -> None:
    """Sends `progress` as it goes, and at the end `scores` or an `error`."""
    threading.Thread(target=_end_with_parent, args=[job.folder], daemon=True).start()
    warnings.simplefilter("ignore")
    from scalecount.training.loop import torch_threads
    from scalecount.training.running import run_training

    def report(share: float) -> None:
        news.send({"progress": share})

    try:
        settings = Settings(
            minutes=None if job.steps else job.minutes,
            steps=job.steps,
            object=job.object,
            data=f"Images checked in the review page; fine-tuned from {job.start.name}",
        )
        with torch_threads(job.hardware.threads):
            run_training(
                job.data, settings, job.start, job.folder, "scalecount serve", report, job.hardware
            )
        (held_back,) = job.data.validation.values()
        scores = {
            "old": _figures(job, job.old, held_back),
            "new": _figures(job, job.folder, held_back),
        }
        news.send({"scores": scores})
    except ScalecountError as error:
        news.send({"error": str(error)})
