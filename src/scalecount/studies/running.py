"""Carrying out a study's runs, each into a folder of its own."""

import shlex
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from scalecount.atomic import check_writable, replacing
from scalecount.cluster import Cluster
from scalecount.counter import Counter
from scalecount.counting.card import CARD, Calibration, read_card
from scalecount.counting.request import CountRequest
from scalecount.decoders import decoder_for
from scalecount.errors import OutputError, ScalecountError, UsageError
from scalecount.evaluation.scoring import score_images
from scalecount.labels.labelled import LabelledImage
from scalecount.labels.splits import choose_split
from scalecount.stored import read_stored
from scalecount.studies.data import Store
from scalecount.studies.design import StudyRun
from scalecount.studies.record import RECORD, Record, described, names_of, recorded
from scalecount.training.data import TrainingData

TIMED_IMAGES = 10
CURVE = "curve.json"


def scored_images(run: StudyRun, store: Store) -> Iterator[tuple[str, str, list[LabelledImage]]]:
    """Each tested dataset's name, split and images. A run is never scored on what it learnt."""
    for name, data in run.test.items():
        images = store.dataset(data).images
        has_test = any(image.split == "test" for image in images)
        split = run.split
        if split == "unseen":
            split = None if name in run.train else "all"
        split = split or ("test" if has_test else "val" if name in run.train else "all")
        if split == "val" and run.train.get(name, data) != data:
            # A task's share has held back validation images of its own.
            images = store.dataset(run.train[name]).images
        yield name, split, choose_split(images, split, run.settings.seed)


def check_splits(runs: Sequence[StudyRun], store: Store) -> None:
    """A split that is missing would otherwise be met only after training."""
    for run in {repr(run.test): run for run in runs}.values():
        list(scored_images(run, store))


def check(runs: Sequence[StudyRun], store: Store) -> None:
    """Find every fault in backbones and data, and prepare the data, before any training starts."""
    from scalecount.training.weights import tried_network

    for run in {(run.settings.network, run.settings.trunk): run for run in runs}.values():
        tried_network(run.settings)
    for data in {repr(data): data for run in runs for data in run.train.values()}.values():
        if not data.benchmark and store.folder.is_relative_to((store.root / data.path).resolve()):
            raise UsageError(f"the study's folder lies inside the dataset {data.path}")
        (dataset := store.dataset(data)).warn()
        TrainingData.gather([dataset], [], 0)
    check_splits(runs, store)


def _seconds_per_image(counter: Counter, images: Sequence[LabelledImage]) -> float:
    started = time.perf_counter()
    for image in images:
        counter.run(CountRequest(area=image.area).open(image.path))
    return (time.perf_counter() - started) / len(images)


def execute(store: Store, root: Path, command: str, run: StudyRun) -> None:
    """Train, unless that is done, then score."""
    from scalecount.training.checkpoint import Progress
    from scalecount.training.running import run_training

    folder = root / run.name
    curve = folder / CURVE
    datasets = [store.dataset(data) for data in run.train.values()]
    data = TrainingData.gather(datasets, [], run.settings.seed)
    if not (folder / "model" / CARD).exists():
        progress = run_training(data, run.settings, None, folder / "model", command, None)
        with replacing(curve) as scratch:
            scratch.write_text(progress.model_dump_json() + "\n", "utf-8")
    progress = read_stored(curve, Progress, OutputError) if curve.exists() else Progress(run="")
    card = read_card(folder / "model")
    if not run.calibrated:
        plain = {"gain", "threshold", "spacing_power"}
        calibration = Calibration(**card.calibration.model_dump(exclude=plain))
        card = card.model_copy(update={"calibration": calibration})
    counter, training = Counter(decoder_for(card).open(folder / "model", card)), card.training
    scores = []
    for name, split, images in scored_images(run, store):
        scores += [recorded(name, split, each) for each in score_images(counter, images, run.zooms)]
    record = Record(
        method=run.method,
        task=run.task,
        seed=run.settings.seed,
        settings=run.settings.for_optimising(),
        train=described(run.train),
        trained_on=dict(zip(run.train, map(names_of, data.training), strict=True)),
        selection=run.settings.select,
        steps=training.steps,
        losses=progress.losses,
        validation_errors=progress.errors,
        calibrated=run.calibrated,
        seconds_per_step=60 * training.minutes / training.steps,
        seconds_per_image=_seconds_per_image(counter, images[:TIMED_IMAGES]),
        scores=scores,
    )
    with replacing(folder / RECORD) as scratch:
        scratch.write_text(record.model_dump_json(indent=2) + "\n", "utf-8")


def finished_in(root: Path, runs: Sequence[StudyRun]) -> dict[str, Record]:
    """The records of the runs that are finished, by name."""
    paths = [root / run.name / RECORD for run in runs]
    return {p.parent.name: read_stored(p, Record, OutputError) for p in paths if p.exists()}


def carry_out(
    runs: Sequence[StudyRun], store: Store, root: Path, study: Path, cluster: Cluster
) -> Iterator[tuple[StudyRun, ScalecountError | None]]:
    """Yield each run when it ends, with its error if it failed."""
    if runs:
        check_writable(root)
    check(runs, store)
    work = partial(execute, store, root, shlex.join(["scalecount", "study", study.name]))
    yield from zip(runs, cluster.map(work, runs), strict=True)
