"""`scalecount.train`: checks everything it can before it imports torch or spends time."""

import os
import shlex
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from scalecount.atomic import check_writable
from scalecount.counting.card import CARD, model_folder, read_card
from scalecount.counting.predictor import Hardware
from scalecount.counting.request import PathLike, checked_bands
from scalecount.errors import OutputError, UsageError
from scalecount.extras import require_extra
from scalecount.labels.dataset import read_dataset
from scalecount.training.data import TrainingData
from scalecount.training.settings import read_settings


def _paths(given: PathLike | Sequence[PathLike]) -> list[Path]:
    return [Path(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)]


def report_folder(model: Path) -> Path:
    """Beside the model, since the report shows the user's images and models get shared."""
    named = Path(os.path.abspath(model)) if model.name in ("", "..") else model
    return named.parent / f"{named.name}-report"


def _check_output(folder: Path, inputs: Sequence[Path], overwrite: bool) -> None:
    if any(path.resolve() == folder.resolve() for path in inputs):
        raise UsageError(f"{folder}: is an input; give the model a folder of its own")
    if (folder / CARD).exists() and not overwrite:
        raise OutputError(f"{folder}: already holds a model; pass --overwrite to replace it")
    check_writable(folder)


def _command(datasets: Sequence[str], options: dict[str, Sequence[object]]) -> str:
    """The command for the card. Paths are cut to their last part, since cards get shared."""
    words = ["scalecount", "train", *datasets]
    for flag, values in options.items():
        for value in filter(None, values):
            words += [flag, value.absolute().name if isinstance(value, Path) else str(value)]
    return shlex.join(words)


def train(
    datasets: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    from_model: PathLike | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    network: str | None = None,
    trunk: str | None = None,
    algorithm: str | None = None,
    config: PathLike | None = None,
    negatives: PathLike | Sequence[PathLike] = (),
    format: str | None = None,
    classes: Sequence[str] = (),
    areas: PathLike | None = None,
    bands: Sequence[int] | None = None,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Callable[[float], None] | None = None,
) -> Path:
    """Train a model into the folder `output`, and return that folder.

    A report with the learning curve and the worst validation images goes beside it.
    The arguments mirror `scalecount train`. `progress` is called with the share of the training
    that is done. Calling again with the same arguments resumes an interrupted run.
    """
    require_extra("train")
    folder, paths, empties = Path(output), _paths(datasets), _paths(negatives)
    config_file, areas_file = (Path(each) if each else None for each in (config, areas))
    classes = [classes] if isinstance(classes, str) else classes
    chosen_bands, hardware = checked_bands(bands), Hardware(threads)
    if not paths:
        raise UsageError("name at least one dataset")
    settings = read_settings(
        config_file,
        minutes=minutes,
        steps=steps,
        seed=seed,
        network=network,
        trunk=trunk,
        algorithm=algorithm,
    )
    start = model_folder(from_model) if from_model else None
    _check_output(folder, [*paths, *empties, *filter(None, [start])], overwrite)
    labelled = [read_dataset(path, format, classes, areas_file) for path in paths]
    for dataset in labelled:
        dataset.warn()
    gather = partial(TrainingData.gather, labelled, empties, settings.seed, bands=chosen_bands)
    data = gather(read_card(start) if start else None)

    options: dict[str, Sequence[object]] = {
        "-o": [folder],
        "--from": [start],
        "--config": [config_file],
        "--minutes": [minutes],
        "--steps": [steps],
        "--seed": [seed],
        "--network": [network],
        "--trunk": [trunk],
        "--algorithm": [algorithm],
        "--negatives": empties,
        "--format": [format],
        "--class": classes,
        "--areas": [areas_file],
        "--bands": [",".join(map(str, chosen_bands or ()))],
    }
    kinds = list(classes or dict.fromkeys(kind for each in labelled for kind in each.classes))
    if not settings.object and 0 < len(kinds) < 4:
        settings = settings.model_copy(update={"object": ", ".join(kinds)})
    command = _command(data.names, options)

    from scalecount.training.loop import torch_threads
    from scalecount.training.running import data_to_resume, run_training

    with torch_threads(threads):
        data = data_to_resume(data, gather, settings, start, folder)
        run_training(
            data, settings, start, folder, command, progress, hardware, report_folder(folder)
        )
    return folder
