"""Fit how candidates are judged, and the interval, on held-out kinds. Then write the card.

Usage: python calibrate.py DATA WEIGHTS.safetensors MODEL
WEIGHTS is what train.py wrote, and MODEL the folder that export.py wrote.
"""

import sys
import tomllib
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from episodes import WORKING_SIZE
from held_out import held_out
from kinds import TRAINING, read_boxes
from network import TRUNK
from safetensors import safe_open
from sklearn.linear_model import LogisticRegression

from scalecount.counting.card import CARD, Calibration, Card, Training
from scalecount.counting.decoders.examples.constants import ExamplesConstants
from scalecount.counting.decoders.examples.decoder import ExamplesDecoder
from scalecount.counting.decoders.examples.evidence import Terms, evidence
from scalecount.counting.decoders.examples.sizing import zoom_for
from scalecount.counting.request import CountRequest
from scalecount.counting.scheduling import Schedule
from scalecount.evaluation.metrics import Outcome, match_radii, summarise
from scalecount.evaluation.shots import Shots
from scalecount.labels.labelled import LabelledImage
from scalecount.training.calibration import fit_interval


class Judged(NamedTuple):
    """The candidates of one image."""

    terms: Terms
    right: np.ndarray
    objects: int


def first_card(data: Path, weights: Path) -> Card:
    text = tomllib.loads(Path(__file__).with_name("card.toml").read_text())
    with safe_open(weights, "np") as file:
        spent = file.metadata()
    images = sum(len(read_boxes(data / name)) for name in TRAINING)
    return Card(
        object="anything, from a few example boxes",
        network="matcher",
        trunk=TRUNK,
        decoder="examples",
        constants=ExamplesConstants().model_dump(mode="json"),
        object_size_px=WORKING_SIZE,
        training=Training(**text["training"], settings={}, images=images, **spent),
        limits=text["limits"],
    )


def judged(model: ExamplesDecoder, labels: LabelledImage, shots: int) -> Judged:
    """Strongest first, each candidate takes the nearest object that is still free."""
    task = CountRequest().open(labels.path)
    told = Shots(model, shots, None)(labels, task, (1, 1)).decoder
    zoom, tiler = zoom_for(told.matcher, told.prepare(task)[0]), told.tiler(task, Schedule())
    (exemplar,), shown = told.examples.exemplars, np.multiply(labels.size, zoom)
    found = told.matcher.unjudged(tiler.pixels(zoom, tiler.extent(zoom)), exemplar)
    found = found[(found["centre"] < shown + 2).all(axis=1)]
    distances = np.linalg.norm(found["centre"][:, None] / zoom - labels.points, axis=2)
    distances, right = distances / match_radii(labels), np.zeros(len(found), bool)
    for at in np.argsort(-found["raw_logit"]):
        if distances[at].min() < 0.85:
            right[at], distances[:, distances[at].argmin()] = True, np.inf
    terms = evidence(found, shown, WORKING_SIZE, exemplar.own_logit)
    return Judged(terms, right, len(labels.points))


def fit_weights(images: list[Judged]) -> dict[str, float]:
    """Logistic regression in which each image weighs about the same."""
    rows = np.concatenate([np.column_stack(list(each.terms.values())) for each in images])
    weights = np.concatenate([np.full(len(i.right), 30 / (i.objects + 5)) for i in images])
    fitted = LogisticRegression(C=0.1, max_iter=1000)
    fitted.fit(rows[:, 1:], np.concatenate([each.right for each in images]), weights)
    values = np.r_[fitted.intercept_, fitted.coef_[0]].round(3).tolist()
    return dict(zip(images[0].terms, values, strict=True))


def with_weights(card: Card, images: list[Judged]) -> Card:
    constants = card.constants | {"evidence_weights": fit_weights(images)}
    return card.model_copy(update={"constants": constants})


def main(data: Path, weights: Path, folder: Path) -> None:
    card, kinds = first_card(data, weights), held_out(data)
    model = ExamplesDecoder.without_examples(folder, card)
    candidates = {
        kind: [
            judged(model, image, shots)
            for image, shots in zip(images, [3, 1, 3, 5] * 9, strict=False)
        ]
        for kind, images in kinds.items()
    }
    # For the interval, each kind is judged by weights that were fitted without it.
    samples, counts = [], defaultdict(list)
    for kind, images in kinds.items():
        others = [each for name, own in candidates.items() if name != kind for each in own]
        blind = ExamplesDecoder(with_weights(card, others), model.graphs)
        for labels in images:
            task = CountRequest().open(labels.path)
            counter = Shots(blind, 3, None)(labels, task, (1, 1))
            (found,) = counter.decoder.finish(task, counter.scan(task))
            samples.append((1, len(labels.points), found.count, found.variances.sum()))
            counts[kind].append((labels, found))
    independent, shared = fit_interval((np.array(samples), len(samples)))
    calibration = Calibration(images=len(samples), independent=independent, shared=shared)

    scores = []
    for kind, own in counts.items():
        outcomes = []
        for labels, found in own:
            interval = calibration.margin(found.count, found.variances.sum()).around(found.count)
            outcomes.append(
                Outcome.of(labels, found.located.points, found.located.scores, interval)
            )
        figures = {
            k: v for k, v in asdict(summarise(outcomes)).items() if k not in ("per_image", "zoom")
        }
        scores.append(
            {"dataset": kind, "split": "val", **{k: round(v, 3) for k, v in figures.items()}}
        )
    card = with_weights(card, [each for own in candidates.values() for each in own])
    card = card.model_copy(update={"calibration": calibration, "scores": scores})
    (folder / CARD).write_text(card.model_dump_json(indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
