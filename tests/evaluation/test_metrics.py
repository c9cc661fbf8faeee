from pathlib import Path

import numpy as np
import pytest
from drawing import write_dataset
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from scalecount.evaluation.matching import match
from scalecount.evaluation.metrics import Outcome, match_radii, summarise
from scalecount.evaluation.scoring import score_images
from scalecount.labels.dataset import read_dataset
from scalecount.labels.labelled import LabelledImage, Mark


def test_matching_is_maximum_rather_than_greedy():
    predicted, truth = np.array([(1.0, 0), (-7, 0)]), np.array([(0.0, 0), (8, 0)])
    assert match(predicted, truth, np.full(2, 8.0)).all()


def test_the_closer_of_two_predictions_is_the_hit():
    hits = match(np.array([(5.0, 0), (1, 0)]), np.zeros((1, 2)), np.array([8.0]))
    assert hits.tolist() == [False, True]


@given(st.integers(0, 999), st.integers(0, 40), st.integers(0, 40))
def test_matching_agrees_with_the_hungarian_method(seed, predictions, objects):
    rng = np.random.default_rng(seed)
    predicted, truth = rng.uniform(0, 60, (predictions, 2)), rng.uniform(0, 60, (objects, 2))
    radii = rng.uniform(2, 12, objects)
    near = cdist(predicted, truth) <= radii
    assert match(predicted, truth, radii).sum() == near[linear_sum_assignment(near, True)].sum()


def test_the_radius_is_half_a_diagonal_or_eight():
    labels = LabelledImage.of(Path(), (99, 99), [Mark(9, 9, 30, 40), Mark(5, 5)])
    assert match_radii(labels).tolist() == [25, 8]
    assert match_radii(labels, 3).tolist() == [3, 3]


def test_scores_of_a_worked_case(tmp_path):
    four, empty = (LabelledImage.of(tmp_path, (9, 9), [Mark(1, 1)] * n) for n in (4, 0))
    scores = summarise(
        [
            Outcome(four, 3, (2, 4), np.array([True, True, False]), np.array([0.95, 0.95, 0.25])),
            Outcome(empty, 3, (1, 5), np.array([False] * 3), np.full(3, 0.25)),
        ]
    )
    expected = {"mae": 2, "rmse": 5**0.5, "nae": 0.25, "bias": 1, "precision": 1 / 3, "recall": 0.5}
    expected |= {"f1": 0.4, "ece": 1.1 / 6, "coverage": 0.5, "half_width": 0.5}
    assert {key: getattr(scores, key) for key in expected} == pytest.approx(expected)


def test_points_are_matched_in_the_unzoomed_image(counter, tmp_path):
    images = read_dataset(write_dataset(tmp_path / "discs", 3)).images
    scored = score_images(counter, images, [0.5, 1, 3], radius=2)
    assert [(each.zoom, each.mae, each.f1) for each in scored] == [
        (0.5, 0, 1),
        (1, 0, 1),
        (3, 0, 1),
    ]


def test_another_tools_points_are_scored(run, tmp_path):
    dataset = write_dataset(tmp_path / "discs", 2)
    found = [f"0.jpg,{line}" for line in (dataset / "0.csv").read_text().split()[1:]]
    Path("theirs.csv").write_text("\n".join(["image,x,y", *found]))
    (line,) = run("evaluate", dataset, "--predictions", "theirs.csv", "--per-image", "--json").lines
    assert (line["mae"], line["precision"], line["recall"], line["coverage"]) == (
        2.5,
        1,
        4 / 9,
        None,
    )
    assert [row["count"] for row in line["per_image"]] == [4, 0]


def test_predictions_in_the_dataset_are_not_its_truth_and_follow_the_class(run):
    Image.new("RGB", (99, 99)).save("a.png")
    Path("truth.csv").write_text("image,x,y,class\na,9,9,car\na,50,9,bus")
    Path("found.csv").write_text("image,x,y,class\na,9,9,Car\na,9,80,Car\na,50,9,bus\nb,1,2,car")
    done = run("evaluate", ".", "--predictions", "found.csv", "--class", "car", "--json")
    assert (done.lines[0]["precision"], done.lines[0]["recall"]) == (0.5, 1)
    assert "'b' in found.csv" in done.stderr


def test_a_folder_of_predictions_follows_a_numbered_class(run):
    rows = {"truth": "0 .1 .1 .1 .1\n1 .5 .5 .1 .1", "found": "0 .9 .9 .1 .1\n1 .5 .5 .1 .1"}
    for folder, text in rows.items():
        Path(folder).mkdir()
        Path(folder, "a.txt").write_text(text)
        Path(folder, "classes.txt").write_text("car\nbus")
    Image.new("RGB", (99, 99)).save("truth/a.png")
    for wanted, f1 in (("0", 0), ("1", 1), ("bus", 1)):
        done = run("evaluate", "truth", "--predictions", "found", "--class", wanted, "--json")
        assert done.lines[0]["f1"] == f1


def test_the_command_prints_a_line_for_each_zoom(run, tmp_path):
    dataset = write_dataset(tmp_path / "discs", 1)
    lines = run("evaluate", dataset, "--zoom", "0.5,1", "--json").lines
    assert [line["zoom"] for line in lines] == [0.5, 1]
    assert {"mae", "rmse", "nae", "precision", "recall", "f1", "ece", "coverage"} < set(lines[0])
    assert "0.png" in run("evaluate", dataset, "--per-image").stdout
    for wrong in (["--zoom", "0"], ["--zoom", "x"], ["--zoom", "nan"], ["--radius", "-1"]):
        run("evaluate", dataset, *wrong, status=2)


def test_inspect_describes_a_dataset(run, tmp_path):
    dataset = write_dataset(tmp_path / "discs", 3)
    (facts,) = run("inspect", dataset, "-o", "look", "--json").lines
    assert (facts["images"], facts["objects"], sum(facts["sizes"].values())) == (3, 15, 15)
    assert len(list(Path("look").glob("*.jpg"))) == 3
    assert "none found" in run("inspect", dataset).stdout
