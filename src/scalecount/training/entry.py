"""`scalecount.train`: checks everything it can before it imports torch or spends time."""

import hashlib
import json
import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from scalecount.counting.card import CARD, Card, Training, model_folder, read_card
from scalecount.counting.counter import PathLike
from scalecount.errors import OutputError, UsageError
from scalecount.extras import require_extra
from scalecount.labels.dataset import read_dataset
from scalecount.progress import progress_bar
from scalecount.training.material import Material
from scalecount.training.settings import Settings, read_settings


def _paths(given: PathLike | Sequence[PathLike]) -> list[Path]:
    return [Path(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)]


def _check_output(folder: Path, inputs: Sequence[Path], overwrite: bool) -> None:
    if any(path.resolve() == folder.resolve() for path in inputs):
        raise UsageError(f"{folder}: is an input; give the model a folder of its own")
    if (folder / CARD).exists() and not overwrite:
        raise OutputError(f"{folder}: already holds a model; pass --overwrite to replace it")
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise OutputError(f"{folder}: cannot be written: {existing} is not a writable folder")


def _command(datasets: Sequence[str], options: dict[str, Sequence[object]]) -> str:
    """The command for the card. Paths are cut to their last part, since cards get shared."""
    words = ["scalecount", "train", *datasets]
    for flag, values in options.items():
        for value in filter(None, values):
            words += [flag, value.absolute().name if isinstance(value, Path) else str(value)]
    return shlex.join(words)


def run_digest(settings: Settings, material: Material, start: Path | None) -> str:
    begun = (start / CARD).read_text("utf-8-sig") if start else None
    parts = json.dumps([settings.for_optimising(), material.digest(), begun], sort_keys=True)
    return hashlib.sha256(parts.encode()).hexdigest()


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
    config: PathLike | None = None,
    negatives: PathLike | Sequence[PathLike] = (),
    format: str | None = None,
    classes: Sequence[str] = (),
    areas: PathLike | None = None,
    overwrite: bool = False,
    progress: Callable[[float], None] | None = None,
) -> Path:
    """Train a model into the folder `output`, and return that folder.

    The arguments mirror `scalecount train`. `progress` is called with the share of the training
    that is done. Calling again with the same arguments resumes an interrupted run.
    """
    require_extra("train")
    folder, paths, empties = Path(output), _paths(datasets), _paths(negatives)
    config_file, areas_file = (Path(each) if each else None for each in (config, areas))
    classes = [classes] if isinstance(classes, str) else classes
    if not paths:
        raise UsageError("name at least one dataset")
    settings = read_settings(
        config_file, minutes=minutes, steps=steps, seed=seed, network=network, trunk=trunk
    )
    start = model_folder(from_model) if from_model else None
    if start:
        own_trunk = read_card(start).trunk
        if "trunk" in settings.model_fields_set and settings.trunk != own_trunk:
            raise UsageError(f"{from_model} has the trunk {own_trunk}, not {settings.trunk}")
        settings = settings.model_copy(update={"trunk": own_trunk})
    _check_output(folder, [*paths, *empties, *filter(None, [start])], overwrite)
    labelled = [read_dataset(path, format, classes, areas_file) for path in paths]
    for dataset in labelled:
        dataset.warn()
    material = Material.gather(labelled, empties, settings.seed)

    from scalecount.training.checkpoint import CHECKPOINT
    from scalecount.training.finishing import write_model
    from scalecount.training.loop import fit, start_fabric
    from scalecount.training.samples import FINE_OCTAVES, Sampler
    from scalecount.training.scenes import Scene, Shelf
    from scalecount.training.weights import first_network

    fabric, shelf = start_fabric(), Shelf()
    scenes, empty_scenes = (
        [[Scene(image, shelf) for image in group] for group in groups]
        for groups in (material.training, material.negatives)
    )
    sampler = Sampler(scenes, empty_scenes, settings)
    untrained, run = first_network(settings, start), run_digest(settings, material, start)
    with progress_bar("Training") as show:
        trained, done = fit(
            fabric, untrained, sampler, settings, folder / CHECKPOINT, run, progress or show
        )
    if not fabric.is_global_zero:
        return folder

    options: dict[str, Sequence[object]] = {
        "-o": [folder],
        "--from": [start],
        "--config": [config_file],
        "--minutes": [minutes],
        "--steps": [steps],
        "--seed": [seed],
        "--trunk": [trunk],
        "--negatives": empties,
        "--format": [format],
        "--class": classes,
        "--areas": [areas_file],
    }
    kinds = list(classes or dict.fromkeys(kind for each in labelled for kind in each.classes))
    card = Card(
        object=settings.object or (", ".join(kinds) if 0 < len(kinds) < 4 else "objects"),
        network=settings.network,
        trunk=settings.trunk,
        object_size_px=round(settings.working_size * 2**FINE_OCTAVES, 1),
        object_size_m=material.size_in_metres(),
        training=Training(
            data=settings.data or ", ".join(material.validation),
            terms=settings.terms,
            command=_command(list(material.validation), options),
            settings=settings.for_optimising(),
            images=len(material.images),
            steps=done.step,
            minutes=round(done.seconds / 60, 1),
        ),
        limits=settings.limits,
    )
    write_model(trained, card, sampler, material.validation, done, folder)
    (folder / CHECKPOINT).unlink()
    return folder
