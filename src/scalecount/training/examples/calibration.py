"""Fitting how candidates are judged, and the interval, on kinds that were not trained on."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from scalecount.counting.card import Calibration, Card
from scalecount.counting.findings import Finding
from scalecount.counting.request import CountRequest
from scalecount.counting.scheduling import Schedule
from scalecount.evaluation.metrics import Outcome, match_radii, summarise
from scalecount.evaluation.shots import Shots, choose_shots, choose_spread_shots
from scalecount.fewshot.candidates import Candidates, sizes_of
from scalecount.fewshot.decoder import ExamplesDecoder
from scalecount.fewshot.evidence import Terms
from scalecount.fewshot.learning import Boxes
from scalecount.fewshot.sizing import zoom_for
from scalecount.images.source import read_zoomed
from scalecount.labels.labelled import LabelledImage

_REACH, _OCTAVES = 0.85, 1.5
"""How far a right candidate may be from its object: in match radii, and in size."""
Kinds = Mapping[str, Sequence[LabelledImage]]
Counted = list[tuple[LabelledImage, Finding]]


class Judged(NamedTuple):
    """The candidates of one tile."""

    terms: Terms
    right: NDArray[np.bool_]
    objects: int


def _right(found: Candidates, labels: LabelledImage) -> NDArray[np.bool_]:
    """Strongest first, each candidate takes the nearest free object of about its size."""
    assert labels.boxes is not None
    gaps = np.linalg.norm(found["centre"][:, None] - labels.points, axis=2) / match_radii(labels)
    sizes = np.sqrt((labels.boxes[:, 2:] - labels.boxes[:, :2]).prod(axis=1)).clip(1)
    gaps[np.abs(np.log2(sizes_of(found)[:, None] / sizes)) > _OCTAVES] = np.inf
    right = np.zeros(len(found), bool)
    for at in np.argsort(-found["logit"]):
        if gaps[at].min() < _REACH:
            right[at], gaps[:, gaps[at].argmin()] = True, np.inf
    return right


def judged(model: ExamplesDecoder, labels: LabelledImage, boxes: Boxes) -> Iterator[Judged]:
    """Of each tile, where these boxes are the examples."""
    task = CountRequest().open(labels.path)
    decoder = model.with_examples([(task, {"objects": boxes})])
    matcher, tiler = decoder.matcher, decoder.tiler(task, Schedule())
    (exemplar,), (size,) = decoder.examples.exemplars, decoder.prepare(task)
    zoom = zoom_for(matcher, size, exemplar.enlargement)
    for tile in tiler.extent(zoom).tiles(tiler.tile):
        seen = tiler.with_halo(tile, zoom)
        pixels = read_zoomed(task.source, zoom, seen)
        found, terms = matcher.with_evidence(pixels, tiler, zoom, tile, exemplar)
        if len(found):
            found["centre"] = (found["centre"] + seen[:2]) / zoom
            found["sides"] /= zoom
            yield Judged(terms, _right(found, labels), len(labels.points))


def judged_kind(model: ExamplesDecoder, images: Sequence[LabelledImage]) -> list[Judged]:
    """Each image from three usual boxes; and from three of spread sizes or, now and then, one."""
    tiles: list[Judged] = []
    for at, labels in enumerate(images):
        other = choose_shots(labels, 1) if at % 4 == 3 else choose_spread_shots(labels)
        for boxes in (choose_shots(labels, 3), other):
            tiles += judged(model, labels, boxes)
    return tiles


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


def fit_interval(counted: Counted) -> Calibration:
    """The shape is fixed, and its scale is the conformal 90% quantile of the errors."""
    shape: dict[str, Any] = {"independent": 1, "shared": 0.03, "shared_by_variance": 1}
    errors = [
        abs(found.count - len(labels.points))
        / np.hypot(*Calibration(**shape).margin(found.count, found.variances.sum() + 0.01))
        for labels, found in counted
    ]
    scale = np.sort(errors)[math.ceil(0.9 * (len(errors) + 1)) - 1]
    return Calibration(images=len(errors), **{k: round(scale * v, 4) for k, v in shape.items()})


def scored(kind: str, counted: Counted, calibration: Calibration) -> dict[str, Any]:
    outcomes = []
    for labels, found in counted:
        assert found.detections is not None
        interval = calibration.margin(found.count, found.variances.sum()).around(found.count)
        outcomes.append(
            Outcome.of(labels, found.detections.points, found.detections.scores, interval)
        )
    figures = asdict(summarise(outcomes))
    del figures["per_image"], figures["zoom"]
    return {"dataset": kind, "split": "val", **{k: round(v, 3) for k, v in figures.items()}}


def calibrated(
    card: Card, folder: Path, kinds: Kinds, unseen: Collection[str], widely_sized: Kinds
) -> Card:
    """The card for the graphs in `folder`. Only the `unseen` kinds fit the interval.

    `widely_sized` has more images of some kinds, which only fit how candidates are judged.
    """
    model = ExamplesDecoder.without_examples(folder, card)
    candidates = {kind: judged_kind(model, images) for kind, images in kinds.items()}
    for kind, images in widely_sized.items():
        for labels in images:
            candidates[kind] += judged(model, labels, choose_spread_shots(labels))
    # For the interval and the scores, each kind is judged by weights that were fitted without it.
    counted: dict[str, Counted] = defaultdict(list)
    for kind in unseen:
        others = [each for name, own in candidates.items() if name != kind for each in own]
        blind = Shots(ExamplesDecoder(with_weights(card, others), model.graphs), 3, None)
        for labels in kinds[kind]:
            task = CountRequest().open(labels.path)
            counter = blind(labels, task, (1, 1))
            counted[kind].append((labels, counter.decoder.finish(task, counter.scan(task))[0]))
    calibration = fit_interval([each for own in counted.values() for each in own])
    scores = [scored(kind, own, calibration) for kind, own in counted.items()]
    card = with_weights(card, [each for own in candidates.values() for each in own])
    return card.model_copy(update={"calibration": calibration, "scores": scores})
