"""From a trained network to a calibrated, scored model folder."""

import math
import shutil
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from scalecount.atomic import cannot_write
from scalecount.counter import Counter
from scalecount.counting.card import CARD, WEIGHTS, Card, read_card
from scalecount.counting.findings import Rows
from scalecount.counting.predictor import Grid, Hardware
from scalecount.counting.request import CountRequest
from scalecount.decoders import decoder_for
from scalecount.errors import ModelError, OutputError, ScalecountWarning
from scalecount.evaluation.metrics import summarise
from scalecount.evaluation.scoring import outcome_of, score_images
from scalecount.images.source import Pixels
from scalecount.labels.labelled import LabelledImage
from scalecount.migrations.runs import pictures_inside
from scalecount.networks.network import Network
from scalecount.outputs.keeping import writing_output
from scalecount.progress import progress_bar
from scalecount.training.calibration import ZoomedView, calibrate, views_of
from scalecount.training.checkpoint import Progress
from scalecount.training.data import TrainingData
from scalecount.training.graphs import export_graphs
from scalecount.training.report import Mistakes, mistakes_in, write_report
from scalecount.training.sampler import Sampler
from scalecount.training.weights import save_weights

RANGE_BATCHES = 8
CHECKED_IMAGES = 3
"""Of each dataset, counted in float too."""
LARGEST_GAP = 0.03


class TorchPredictor:
    def __init__(self, module: torch.nn.Module, outputs: Sequence[str]) -> None:
        self._module, self._outputs = module, outputs

    @torch.no_grad()
    def __call__(self, **inputs: NDArray[Any]) -> dict[str, Grid]:
        device = next(self._module.parameters(), torch.zeros(0)).device
        values = self._module(
            **{k: torch.tensor(x[None], device=device) for k, x in inputs.items()}
        )
        return {name: x[0].cpu().numpy() for name, x in zip(self._outputs, values, strict=True)}


def float_counter(card: Card, network: Network) -> Counter:
    """Counts with the network itself, rather than with its exported graph."""
    graphs = {name: TorchPredictor(g.module, g.outputs) for name, g in network.graphs().items()}
    return Counter(decoder_for(card)(card, graphs, files=network.files()))


def _score(
    counter: Counter,
    exact: Counter,
    name: str,
    images: Sequence[LabelledImage],
    scanned: Mapping[LabelledImage, Rows],
    request: CountRequest,
) -> tuple[dict[str, object], list[Mistakes]]:
    results = [
        counter.finish(replace(request, area=image.area).open(image.path), scanned[image])
        for image in images
    ]
    scores = summarise(list(map(outcome_of, results, images)))
    some = slice(len(images) // (2 * CHECKED_IMAGES), None, math.ceil(len(images) / CHECKED_IMAGES))
    (floats,) = score_images(exact, images[some], request=request)
    pairs = list(zip(scores.per_image[some], floats.per_image, strict=True))
    gap = sum(abs(a.count - b.count) for a, b in pairs) / max(1, sum(b.count for _, b in pairs))
    if gap > LARGEST_GAP:
        message = (
            f"{name}: the exported graph's counts differ from the float network's by {gap:.1%}"
        )
        warnings.warn(message, ScalecountWarning, stacklevel=2)
    figures = asdict(scores) | {"export_gap": gap}
    del figures["per_image"], figures["zoom"]
    rounded = {key: value and round(value, 3) for key, value in figures.items()}
    return {"dataset": name, "split": "val", **rounded}, mistakes_in(results, images, scores)


def _holds_model(folder: Path) -> bool:
    try:
        read_card(folder)
    except ModelError:
        return False
    return True


def _move_in(staging: Path, folder: Path, report: Path | None) -> None:
    """A model that is there was to be overwritten. Any other file in the way is kept."""
    replaces_model = _holds_model(folder)
    if replaces_model and report:
        for picture in pictures_inside(folder):
            with writing_output(report / "earlier" / picture.name) as scratch:
                shutil.copyfile(picture, scratch)
            picture.unlink()
            with suppress(OSError):  # Only an empty folder goes.
                picture.parent.rmdir()
    for path in sorted(staging.iterdir(), key=lambda path: path.name == CARD):
        if replaces_model:
            path.replace(folder / path.name)
        else:
            with writing_output(folder / path.name) as scratch:
                shutil.copyfile(path, scratch)


def write_model(
    network: Network,
    card: Card,
    sampler: Sampler,
    data: TrainingData,
    progress: Progress,
    folder: Path,
    hardware: Hardware,
    report: Path | None,
) -> None:
    """Build the model in a hidden folder, then move it into `folder`, the card last."""

    def crops() -> Pixels:
        steps = range(min(RANGE_BATCHES, progress.step))
        return np.concatenate([sampler.batch(step).pixels for step in steps])

    staging, validation = folder / ".unfinished", data.validation
    request = CountRequest(bands=data.bands)
    try:
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        save_weights(network, staging / WEIGHTS)
        export_graphs(network, crops, staging)
        for name, content in network.files().items():
            (staging / name).write_bytes(content)

        decoder, scanned = decoder_for(card).open(staging, card, hardware), {}
        images = [(name, image) for name, group in validation.items() for image in group]
        views: dict[str, list[ZoomedView]] = {name: [] for name in validation}
        with progress_bar("Calibrating") as show:
            for done, (name, image) in enumerate(images):
                show(done / len(images))
                own, scanned[image] = views_of(Counter(decoder), image, request)
                views[name] += own
        calibration = calibrate(list(views.values()), decoder)
        card = card.model_copy(update={"calibration": calibration})
        calibrated = type(decoder)(card, decoder.graphs, files=decoder.files)
        counters = Counter(calibrated), float_counter(card, network)
        scored = [_score(*counters, *each, scanned, request) for each in validation.items()]
        card = card.model_copy(update={"scores": [scores for scores, _ in scored]})
        (staging / CARD).write_text(card.model_dump_json(indent=2) + "\n", "utf-8")
        _move_in(staging, folder, report)
    except OSError as error:
        raise cannot_write(folder, error) from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    try:
        if report:
            write_report(report, progress.losses, [mistakes for _, mistakes in scored])
    except (OutputError, OSError) as error:
        warnings.warn(f"the model has no report: {error}", ScalecountWarning, stacklevel=2)
