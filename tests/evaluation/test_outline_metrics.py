import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

from scalecount.evaluation.metrics import Outcome
from scalecount.evaluation.outline_metrics import matched_ious, summarise_outlines
from scalecount.evaluation.scoring import outcome_of
from scalecount.labels.labelled import LabelledImage, Mark


def square(x, side=20):
    return shapely.box(x - side / 2, 50 - side / 2, x + side / 2, 50 + side / 2)


def labels(*shapes, points=()):
    marks = [Mark.outline(shapely.get_coordinates(shape)) for shape in shapes]
    return LabelledImage.of(Path("a.png"), (400, 100), marks + [Mark(*xy) for xy in points])


def outcome(truth, *shapes):
    outlines = np.array(shapes, object)
    points = shapely.get_coordinates(shapely.centroid(outlines))
    return Outcome.of(truth, points, np.ones(len(points)), None, outlines=outlines).outlines


def test_outlines_are_matched_one_to_one_and_as_many_as_can_be():
    truth, predicted = np.array([square(50), square(56)]), np.array([square(52), square(45), None])
    hits, ious = matched_ious(predicted, truth)
    assert (hits.tolist(), ious.tolist()) == ([1, 0], [15 / 25, 16 / 24])
    assert matched_ious(np.array([square(50), square(51)]), truth[:1])[1].tolist() == [1]


def test_the_scores_pool_the_images_and_sizes_leave_out_what_the_border_cuts():
    first = outcome(labels(square(50), square(5, 30)), square(50, 22), square(390))
    outcomes = [first, outcome(labels(square(50))), outcome(labels(), square(99, 22))]
    errors = dict.fromkeys(("d10_error", "d50_error", "d90_error"), 0.1)
    shares = dict.fromkeys(("precision", "recall", "f1"), 1 / 3)
    expected = {"images": 3, "median_iou": 400 / 484} | shares | errors
    assert asdict(summarise_outlines(outcomes)) == pytest.approx(expected)


def test_an_object_that_is_labelled_without_an_outline_is_not_scored():
    mixed = outcome(labels(square(50), points=[(200, 50)]), square(50), square(200))
    assert summarise_outlines([mixed]).f1 == 1
    assert summarise_outlines([outcome(labels(points=[(200, 50)]), square(200))]) is None


def test_outlines_of_a_zoomed_image_are_scored_in_the_pixels_of_its_labels(counter):
    result = counter.count(np.zeros((200, 800, 3), np.uint8))
    assert summarise_outlines([outcome_of(result, labels(square(50))).outlines]) is None
    table = result.detections.at([(100, 100)], [40], [1])
    table = replace(table, outlines=np.array([shapely.box(80, 80, 120, 120)]))
    scored = outcome_of(replace(result, detections=table), labels(square(50)), (2, 2))
    assert scored.outlines.ious.tolist() == [1]


def test_evaluate_prints_the_scores_of_outlines(run):
    Path("set").mkdir()
    Image.new("RGB", (400, 100)).save("set/a.png")
    for name, side in (("set/a.json", 20), ("a.json", 18)):
        shape = {"label": "grain", "points": shapely.get_coordinates(square(50, side)).tolist()}
        Path(name).write_text(json.dumps({"shapes": [shape]}))
    words = ("evaluate", "set", "--predictions", "a.json")
    assert run(*words, "--json").lines[0]["outlines"]["median_iou"] == pytest.approx(0.81)
    assert "-10.0%" in run(*words).stdout
