"""What is kept of a study's run: enough to make its tables again, without the model or images."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from scalecount.evaluation.metrics import Scores
from scalecount.labels.labelled import LabelledImage

RECORD = "run.json"


class Record(BaseModel):
    format_version: int = 2
    method: str
    task: str
    seed: int
    settings: dict[str, Any]
    train: dict[str, Any]
    trained_on: dict[str, list[str]] = {}
    """The names of each dataset's training images. Format 1 lacks them."""
    selection: str
    """The rule that chose the weights, on the training datasets' validation images."""
    steps: int
    seconds_per_step: float
    seconds_per_image: float
    scores: list[dict[str, Any]]
    """For each tested `dataset` and zoom: its `split`, and the keys of `evaluate --json`.

    From format 2 on, those include `per_image`.
    """


def names_of(images: Sequence[LabelledImage]) -> list[str]:
    return [image.path.name for image in images]


def recorded(dataset: str, split: str, scores: Scores) -> dict[str, Any]:
    """Images go by their names, since a record is published and their folders are private."""
    rows = [
        asdict(row) | {"input": Path(row.input).name, "count": round(row.count, 3)}
        for row in scores.per_image
    ]
    return {"dataset": dataset, "split": split} | asdict(scores) | {"per_image": rows}
