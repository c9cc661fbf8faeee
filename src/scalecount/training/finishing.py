"""From a trained network to a calibrated, scored model folder."""

import shutil
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from scalecount.counting.card import CARD, GRAPH, WEIGHTS, Card
from scalecount.counting.counter import Counter
from scalecount.counting.predictor import OnnxPredictor, Prediction
from scalecount.errors import OutputError, ScalecountWarning
from scalecount.evaluation.scoring import score_images
from scalecount.images.source import Pixels
from scalecount.labels.labelled import LabelledImage
from scalecount.networks.zoomnet import ZoomNet
from scalecount.progress import progress_bar
from scalecount.training.calibration import View, calibrate, views_of
from scalecount.training.checkpoint import Progress
from scalecount.training.export import export_graph
from scalecount.training.report import draw_worst, plot_learning_curve
from scalecount.training.samples import Sampler
from scalecount.training.weights import save_weights

REPORT = "report"
RANGE_BATCHES = 8
CHECKED_IMAGES = 3
"""Of each dataset, counted in float too."""
LARGEST_INT8_GAP = 0.03


class FloatPredictor:
    def __init__(self, network: ZoomNet) -> None:
        self._network = network

    @torch.no_grad()
    def __call__(self, pixels: Pixels) -> Prediction:
        maps = self._network(torch.from_numpy(pixels)[None])
        return Prediction(*(each[0, 0].numpy() for each in maps))


def _score(
    counter: Counter, exact: Counter, name: str, images: Sequence[LabelledImage], report: Path
) -> dict[str, object]:
    (scores,) = score_images(counter, images)
    draw_worst(counter, images, scores, report)
    (floats,) = score_images(exact, images[:CHECKED_IMAGES])
    pairs = list(zip(scores.per_image, floats.per_image, strict=False))
    gap = sum(abs(a.count - b.count) for a, b in pairs) / max(1, sum(b.count for _, b in pairs))
    if gap > LARGEST_INT8_GAP:
        message = f"{name}: the int8 graph's counts differ from the float network's by {gap:.1%}"
        warnings.warn(message, ScalecountWarning, stacklevel=2)
    figures = asdict(scores) | {"int8_gap": gap}
    del figures["per_image"], figures["zoom"]
    rounded = {key: value and round(value, 3) for key, value in figures.items()}
    return {"dataset": name, "split": "val", **rounded}


def write_model(
    network: ZoomNet,
    card: Card,
    sampler: Sampler,
    validation: Mapping[str, Sequence[LabelledImage]],
    progress: Progress,
    folder: Path,
) -> None:
    """Build the model in a hidden folder, then move it into `folder`, the card last."""
    staging = folder / ".unfinished"
    try:
        shutil.rmtree(staging, ignore_errors=True)
        (staging / REPORT).mkdir(parents=True)
        save_weights(network, staging / WEIGHTS)
        plot_learning_curve(progress.losses, staging / REPORT / "learning-curve.png")
        crops = np.concatenate([sampler.batch(step).pixels for step in range(RANGE_BATCHES)])
        export_graph(network, crops, staging / GRAPH)

        predictor = OnnxPredictor(staging / GRAPH)
        images = [image for group in validation.values() for image in group]
        views: list[View] = []
        with progress_bar("Calibrating") as show:
            for done, image in enumerate(images):
                show(done / len(images))
                views += views_of(Counter(card, predictor), image)
        card = card.model_copy(update={"calibration": calibrate(views)})
        counters = Counter(card, predictor), Counter(card, FloatPredictor(network))
        scores = [_score(*counters, *each, staging / REPORT) for each in validation.items()]
        card = card.model_copy(update={"scores": scores})
        (staging / CARD).write_text(card.model_dump_json(indent=2) + "\n", "utf-8")

        (folder / REPORT).mkdir(exist_ok=True)
        for outdated in (folder / REPORT).glob("worst-[0-9]-*.jpg"):
            outdated.unlink()
        for path in (*(staging / REPORT).iterdir(), *(staging / n for n in (WEIGHTS, GRAPH, CARD))):
            path.replace(folder / path.relative_to(staging))
        shutil.rmtree(staging)
    except OSError as error:
        raise OutputError(f"{folder}: cannot be written: {error.strerror}") from error
