"""One run, from checked material to a model folder."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

from scalecount.counting.card import CARD, Card, Training
from scalecount.progress import progress_bar
from scalecount.training.checkpoint import CHECKPOINT
from scalecount.training.finishing import write_model
from scalecount.training.loop import fit, start_fabric
from scalecount.training.material import Material
from scalecount.training.samples import FINE_OCTAVES, Sampler
from scalecount.training.scenes import Scene, Shelf
from scalecount.training.settings import Settings
from scalecount.training.weights import first_network


def _digest(settings: Settings, material: Material, start: Path | None) -> str:
    begun = (start / CARD).read_text("utf-8-sig") if start else None
    parts = json.dumps([settings.for_optimising(), material.digest(), begun], sort_keys=True)
    return hashlib.sha256(parts.encode()).hexdigest()


def run_training(
    material: Material,
    settings: Settings,
    start: Path | None,
    folder: Path,
    command: str,
    progress: Callable[[float], None] | None,
) -> None:
    """Train, from the model folder `start` if there is one. `command` is for the card."""
    fabric, shelf = start_fabric(), Shelf()
    scenes, empty_scenes = (
        [[Scene(image, shelf) for image in group] for group in groups]
        for groups in (material.training, material.negatives)
    )
    sampler = Sampler(scenes, empty_scenes, settings)
    untrained, run = first_network(settings, start), _digest(settings, material, start)
    with progress_bar("Training") as show:
        trained, done = fit(
            fabric, untrained, sampler, settings, folder / CHECKPOINT, run, progress or show
        )
    if not fabric.is_global_zero:
        return
    card = Card(
        object=settings.object or "objects",
        network=settings.network,
        trunk=settings.trunk,
        object_size_px=round(settings.working_size * 2**FINE_OCTAVES, 1),
        object_size_m=material.size_in_metres(),
        training=Training(
            data=settings.data or ", ".join(material.validation),
            terms=settings.terms,
            command=command,
            settings=settings.for_optimising(),
            images=len(material.images),
            steps=done.step,
            minutes=round(done.seconds / 60, 1),
        ),
        limits=settings.limits,
    )
    write_model(trained, card, sampler, material.validation, done, folder)
    (folder / CHECKPOINT).unlink()
