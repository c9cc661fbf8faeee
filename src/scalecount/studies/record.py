"""What is kept of a study's run: enough to make its tables again, without the model or images."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from scalecount.atomic import replacing
from scalecount.errors import OutputError, UsageError
from scalecount.evaluation.metrics import Scores
from scalecount.labels.labelled import LabelledImage
from scalecount.studies.design import Data, StudyRun
from scalecount.training.settings import settings_of

RECORD = "run.json"


class Record(BaseModel):
    format_version: int = 3
    method: str
    task: str
    seed: int
    settings: dict[str, Any]
    train: dict[str, Any]
    trained_on: dict[str, list[str]] = {}
    """The names of each dataset's training images."""
    selection: str
    """The rule that chose the weights, on the training datasets' validation images."""
    steps: int
    losses: list[tuple[int, float]] = []
    """Steps, each with the mean loss since the one before."""
    validation_errors: list[tuple[int, float]] = []
    """Steps, each with the RMSE or 1 − F1 by which the weights were chosen."""
    calibrated: bool = True
    seconds_per_step: float | None = None
    seconds_per_image: float | None = None
    scores: list[dict[str, Any]]
    """For each tested `dataset` and zoom: its `split`, and the keys of `evaluate --json`."""

    def is_of(self, run: StudyRun) -> bool:
        """Whether it has the run's settings, datasets and zooms, and so can stand for it."""
        from scalecount.training.digest import digested_options

        if (self.method, self.task, self.seed) != (run.method, run.task, run.settings.seed):
            return False
        try:
            settings = settings_of(self.settings)
            options = digested_options(settings)
        except (UsageError, KeyError):
            return False
        return (
            settings.for_optimising() | options
            == run.settings.for_optimising() | digested_options(run.settings)
            and self.calibrated == run.calibrated
            and self.train == described(run.train)
            and {(score["dataset"], score["zoom"]) for score in self.scores}
            == set(product(run.test, run.zooms))
            and all(run.split in (None, "unseen", score["split"]) for score in self.scores)
        )


def described(datasets: Mapping[str, Data]) -> dict[str, Any]:
    return {name: data.model_dump(exclude_defaults=True) for name, data in datasets.items()}


def read_records(path: Path) -> list[Record]:
    """From a file with one on each line, which need not exist yet."""
    try:
        lines = path.read_text("utf-8-sig").splitlines() if path.exists() else []
        found = [Record.model_validate_json(line) for line in lines if line.strip()]
    except (OSError, ValueError) as error:
        raise OutputError(f"{path}: cannot be read as a study's records") from error
    if any(each.format_version > Record.model_fields["format_version"].default for each in found):
        raise OutputError(f"{path}: written by a later release; upgrade scalecount")
    return found


def add_record(path: Path, record: Record) -> None:
    with replacing(path) as scratch:
        lines = path.read_text("utf-8-sig").splitlines() if path.exists() else []
        scratch.write_text("\n".join([*lines, record.model_dump_json(), ""]), "utf-8")


def matched(runs: Sequence[StudyRun], records: Sequence[Record]) -> dict[str, Record]:
    """By the run's name. A record of other settings is left out, so that no table mixes them."""
    return {run.name: record for run in runs for record in records if record.is_of(run)}


def names_of(images: Sequence[LabelledImage]) -> list[str]:
    return [image.path.name for image in images]


def recorded(dataset: str, split: str, scores: Scores) -> dict[str, Any]:
    """Images go by their names, since a record is published and their folders are private."""
    rows = [
        asdict(row) | {"input": Path(row.input).name, "count": round(row.count, 3)}
        for row in scores.per_image
    ]
    return {"dataset": dataset, "split": split} | asdict(scores) | {"per_image": rows}
