"""A study file, and the runs that it stands for."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from scalecount.errors import UsageError
from scalecount.papers.scalebench.benchmark.building import Recipe
from scalecount.papers.scalebench.benchmark.domains import DOMAINS
from scalecount.training.settings import Settings, checked, overlaid, read_toml, settings_of

MOST_RUNS = 10_000

Metric = Literal["mae", "rmse", "nae", "bias", "precision", "recall", "f1", "ece", "coverage"]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class DataSource(_Table):
    path: str
    format: str | None = None
    classes: list[str] = []


ImageCounts = dict[Literal["train", "test"], int]


class BenchmarkSource(Recipe):
    sources: list[str] = Field(min_length=1)
    expected_images: dict[str, ImageCounts] = Field({}, exclude=True)
    """As a dataset's, by the source's path."""

    @model_validator(mode="after")
    def _expects_only_its_sources(self) -> Self:
        if unknown := self.expected_images.keys() - self.sources:
            raise ValueError(f"expected_images names '{min(unknown)}', which is not a source")
        return self


class Data(DataSource):
    """A dataset, or a benchmark's domain, and what is done to it before any run."""

    squash: int | None = Field(None, ge=16, le=8192)
    longest: int | None = Field(None, ge=16, le=16384)
    share: float = Field(1, gt=0, le=1)
    benchmark: BenchmarkSource | None = None
    """If set, `path` names one of its domains."""
    expected_images: ImageCounts = Field({}, exclude=True)
    """For `--check`. It changes no result, so it is not recorded."""


class StudyTask(_Table):
    train: list[str] = Field(min_length=1)
    test: list[str] = Field(min_length=1)
    share: float | None = Field(None, gt=0, le=1)


class Study(_Table):
    title: str = "Study"
    include: list[str] = []
    datasets: dict[str, str | dict[str, Any]] | list[str] = {}
    benchmarks: dict[str, dict[str, Any]] = {}
    protocol: Literal["each", "leave-one-out", "every-subset"] = "each"
    tasks: dict[str, dict[str, Any]] = {}
    settings: dict[str, Any] = {}
    methods: dict[str, dict[str, Any]] = {}
    networks: list[str] = []
    algorithms: list[str] = []
    seeds: list[int] = Field([0], min_length=1)
    split: Literal["train", "val", "test", "all", "unseen"] | None = None
    zooms: list[Annotated[float, Field(ge=0.01, le=100)]] = Field([1.0], min_length=1)
    calibrated: bool = True
    metrics: list[Metric] = Field(["mae", "rmse", "f1"], min_length=1)


def digest_of(thing: BaseModel) -> str:
    return hashlib.sha256(thing.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:8]


class StudyRun(_Table):
    """One model to train and score. Its folder's name changes with anything in here."""

    method: str
    task: str
    settings: Settings
    train: dict[str, Data]
    test: dict[str, Data]
    split: str | None
    zooms: list[float]
    calibrated: bool = True

    @property
    def name(self) -> str:
        from scalecount.training.digest import digested_options

        settings = self.settings.model_copy(update=digested_options(self.settings))
        digest = digest_of(self.model_copy(update={"settings": settings}))
        words = re.sub(r"[^a-z0-9]+", "-", f"{self.method} {self.task}".lower())[:80].strip("-")
        return f"{words}-seed{self.settings.seed}-{digest}"


def _datasets(study: Study) -> dict[str, Data]:
    given = study.datasets if isinstance(study.datasets, dict) else {x: x for x in study.datasets}
    found = {}
    for name, value in given.items():
        found[name] = checked(Data, {"path": value} if isinstance(value, str) else value, "key")
    for name, value in study.benchmarks.items():
        benchmark = checked(BenchmarkSource, value, "benchmark key")
        prefix = f"{name}/" if len(study.benchmarks) > 1 else ""
        found |= {prefix + each: Data(path=each, benchmark=benchmark) for each in DOMAINS}
    if not found:
        raise UsageError("name some datasets, or a benchmark")
    return found


def _tasks(study: Study, names: list[str]) -> dict[str, StudyTask]:
    if study.tasks:
        tasks = {name: checked(StudyTask, value, "task key") for name, value in study.tasks.items()}
        if unknown := {name for t in tasks.values() for name in (*t.train, *t.test)} - set(names):
            raise UsageError(f"unknown dataset '{min(unknown)}'; choose from {', '.join(names)}")
        return tasks
    if study.protocol == "each":
        return {name: StudyTask(train=[name], test=[name]) for name in names}
    if not 1 < len(names) <= 8:
        raise UsageError(f"{study.protocol} needs two to eight datasets")
    if study.protocol == "leave-one-out":
        return {
            name: StudyTask(train=[x for x in names if x != name], test=[name]) for name in names
        }
    subsets = [some for count in range(len(names)) for some in combinations(names, count + 1)]
    return {"+".join(some): StudyTask(train=list(some), test=names) for some in subsets}


def _methods(study: Study) -> Iterator[tuple[str, dict[str, Any]]]:
    axes = [
        study.methods,
        {name: {"network": name} for name in study.networks},
        {name: {"algorithm": name} for name in study.algorithms},
    ]
    for choices in product(*(axis.items() for axis in axes if axis)):
        values = study.settings
        for _, changes in choices:
            values = overlaid(values, changes)
        yield ", ".join(name for name, _ in choices) or values.get("network", "zoomnet"), values


def _runs(study: Study, changes: Mapping[str, Any]) -> list[StudyRun]:
    from scalecount.training.planning import planned

    datasets = _datasets(study)
    runs: list[StudyRun] = []
    # Seeds come last, so that a study that is stopped early has whole tables.
    for seed, (title, task), (method, values) in product(
        dict.fromkeys(study.seeds), _tasks(study, list(datasets)).items(), list(_methods(study))
    ):
        if len(runs) == MOST_RUNS:
            raise UsageError(f"a study holds at most {MOST_RUNS:,} runs")
        listed = {"seed": seed} if "seeds" in study.model_fields_set else {}
        settings = settings_of(overlaid(values, changes) | listed)
        subset = {"share": task.share} if task.share else {}
        run = StudyRun(
            method=method,
            task=title,
            settings=planned(settings, len(task.train)),
            train={name: datasets[name].model_copy(update=subset) for name in task.train},
            test={name: datasets[name] for name in task.test},
            split=study.split,
            zooms=study.zooms,
            calibrated=study.calibrated,
        )
        runs.append(run)
    return runs


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    settings = overlaid(base.get("settings", {}), checked(Study, changes, "study key").settings)
    return overlaid(base, changes) | {"settings": settings}


def _with_parts(own: Mapping[str, Any], paths: Sequence[Path]) -> dict[str, Any]:
    """The keys of the last of `paths`, each of which includes the next, over those of its parts."""
    values: dict[str, Any] = {}
    for name in checked(Study, own, "study key").include:
        if (part := paths[-1].parent / name).resolve() in [path.resolve() for path in paths]:
            raise UsageError(f"{name} includes itself")
        values = _merged(values, _with_parts(read_toml(part), [*paths, part]))
    return _merged(values, own)


def read_study(path: Path, changes: Mapping[str, Any]) -> tuple[Study, list[StudyRun]]:
    """`changes` are settings that win over those of every run."""
    own = read_toml(path)
    try:
        values = _with_parts(own, [path])
        if "seed" in changes:
            values["seeds"] = [changes["seed"]]
        study = checked(Study, values, "study key")
        return study, _runs(study, changes)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error
