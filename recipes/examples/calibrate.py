"""Fit how candidates are judged, and the interval, on held-out kinds. Then write the card.

Usage: python calibrate.py DATA WEIGHTS.safetensors MODEL
WEIGHTS is what train.py wrote, and MODEL the folder that export.py wrote.
"""

import math
import sys
import tomllib
from collections import defaultdict
from dataclasses import asdict
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
from episodes import WORKING_SIZE
from held_out import HELD_OUT, held_out
from kinds import TRAINING, read_boxes
from network import TRUNK
from safetensors import safe_open
from sklearn.linear_model import LogisticRegression

from scalecount.counting.card import CARD, Calibration, Card, Training
from scalecount.counting.findings import Finding
from scalecount.counting.request import CountRequest
from scalecount.counting.scheduling import Schedule
from scalecount.evaluation.metrics import Outcome, match_radii, summarise
from scalecount.evaluation.shots import Shots
from scalecount.fewshot.constants import ExamplesConstants
from scalecount.fewshot.decoder import ExamplesDecoder
from scalecount.fewshot.evidence import Terms, evidence
from scalecount.fewshot.sizing import zoom_for
from scalecount.labels.labelled import LabelledImage

SHOTS = 3, 1, 3, 5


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
    found = told.matcher.described(tiler.pixels(zoom, tiler.extent(zoom)), exemplar, shown)
    distances = np.linalg.norm(found["centre"][:, None] / zoom - labels.points, axis=2)
    distances, right = distances / match_radii(labels), np.zeros(len(found), bool)
    for at in np.argsort(-found["logit"]):
        if distances[at].min() < 0.85:
            right[at], distances[:, distances[at].argmin()] = True, np.inf
    terms = evidence(found, exemplar, shown, WORKING_SIZE)
    return Judged(terms, right, len(labels.points))


def fit_weights(images: list[Judged], names: list[str]) -> dict[str, float]:
    """Logistic regression in which each image weighs about the same."""
    rows = np.concatenate([np.column_stack([each.terms[n] for n in names]) for each in images])
    weights = np.concatenate([np.full(len(i.right), 30 / (i.objects + 5)) for i in images])
    fitted = LogisticRegression(C=2, max_iter=1000)
    fitted.fit(rows[:, 1:], np.concatenate([each.right for each in images]), weights)
    values = np.r_[fitted.intercept_, fitted.coef_[0]].round(3).tolist()
    return dict(zip(names, values, strict=True))


def with_weights(card: Card, images: list[Judged]) -> Card:
    names = list(images[0].terms)
    constants = card.constants | {
        "evidence_weights": fit_weights(images, names),
        "weights_without_dinov2": fit_weights(images, [n for n in names if "semantic" not in n]),
    }
    return card.model_copy(update={"constants": constants})


def fit_interval(counted: list[tuple[LabelledImage, Finding]]) -> Calibration:
    """The shape is fixed, and its scale is the conformal 90% quantile of the errors."""
    shape = {"independent": 1, "shared": 0.03, "shared_by_variance": 1}
    errors = [
        abs(found.count - len(labels.points))
        / np.hypot(*Calibration(**shape).margin(found.count, found.variances.sum() + 0.01))
        for labels, found in counted
    ]
    scale = np.sort(errors)[math.ceil(0.9 * (len(errors) + 1)) - 1]
    return Calibration(images=len(errors), **{k: round(scale * v, 4) for k, v in shape.items()})


def scored(kind: str, counted: list, calibration: Calibration) -> dict:
    outcomes = []
    for labels, found in counted:
        interval = calibration.margin(found.count, found.variances.sum()).around(found.count)
        outcomes.append(
            Outcome.of(labels, found.detections.points, found.detections.scores, interval)
        )
    figures = asdict(summarise(outcomes))
    del figures["per_image"], figures["zoom"]
    return {"dataset": kind, "split": "val", **{k: round(v, 3) for k, v in figures.items()}}


def main(data: Path, weights: Path, folder: Path) -> None:
    card, kinds = first_card(data, weights), held_out(data)
    model = ExamplesDecoder.without_examples(folder, card)
    candidates = {
        kind: [judged(model, image, shots) for image, shots in zip(images, cycle(SHOTS))]
        for kind, images in kinds.items()
    }
    # For the interval and the scores, each kind is judged by weights that were fitted without it.
    counted = defaultdict(list)
    for kind in HELD_OUT:
        others = [each for name, own in candidates.items() if name != kind for each in own]
        blind = Shots(ExamplesDecoder(with_weights(card, others), model.graphs), 3, None)
        for labels in kinds[kind]:
            task = CountRequest().open(labels.path)
            counter = blind(labels, task, (1, 1))
            counted[kind].append((labels, *counter.decoder.finish(task, counter.scan(task))))
    calibration = fit_interval([each for own in counted.values() for each in own])
    scores = [scored(kind, own, calibration) for kind, own in counted.items()]
    card = with_weights(card, [each for own in candidates.values() for each in own])
    card = card.model_copy(update={"calibration": calibration, "scores": scores})
    (folder / CARD).write_text(card.model_dump_json(indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
