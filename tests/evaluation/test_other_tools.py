"""Scoring what is not a scalecount model: functions, and tables of counts."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

import scalecount

DOTS = {"a": [(40, 30), (120, 90)], "b": [(60, 60), (100, 20), (20, 100)], "c": [(80, 64)]}


@pytest.fixture(autouse=True)
def _dataset(_own_folder):
    Path("set").mkdir()
    for name, points in DOTS.items():
        picture = Image.new("RGB", (160, 128), "green")
        for point in points:
            ImageDraw.Draw(picture).circle(point, 6, "red")
        picture.save(f"set/{name}.png")
    rows = [f"{name}.png,{x},{y}" for name, points in DOTS.items() for x, y in points]
    Path("set/labels.csv").write_text("\n".join(["image,x,y", *rows]))


def red_blobs(pixels):
    labels, count = ndimage.label(pixels[..., 0] > 128)
    return np.array(ndimage.center_of_mass(labels > 0, labels, range(1, count + 1)))[:, ::-1]


def test_a_function_of_points_is_scored_at_every_zoom():
    shapes = []
    scores = scalecount.evaluate(
        "set", lambda pixels: shapes.append(pixels.shape) or red_blobs(pixels), zoom=[0.5, 2]
    )
    assert [(each.mae, each.f1) for each in scores] == [(0, 1), (0, 1)]
    assert set(shapes) == {(64, 80, 3), (256, 320, 3)}


@pytest.mark.parametrize(("returned", "mae", "f1"), [(2.5, 2.5 / 3, None), ([], 2, 0)])
def test_a_function_may_give_a_number_or_nothing(returned, mae, f1):
    (scores,) = scalecount.evaluate("set", lambda pixels: returned)
    assert (scores.mae, scores.f1) == (pytest.approx(mae), f1)


@pytest.mark.parametrize("returned", [None, "many", [1, 2], [[1, 2, 3, 4]], float("nan")])
def test_anything_else_from_a_function_is_refused(returned):
    with pytest.raises(scalecount.ScalecountError, match="must return a number"):
        scalecount.evaluate("set", lambda pixels: returned)


def test_a_counter_is_scored_like_its_folder(counter):
    (scores,) = scalecount.evaluate("set", counter)
    assert [row.count for row in scores.per_image] == [
        counter.count(f"set/{name}.png").count for name in DOTS
    ]


@pytest.mark.parametrize(
    "table",
    ["image,count\na.png,2.5\nb.png,3\n", "\ufeffFile;Count\r\nx/a.jpg;2,5\r\nb;3\r\nc;\r\n"],
)
def test_a_table_of_counts_names_the_images_that_it_lacks(run, table):
    Path("theirs.csv").write_text(table, "utf-8")
    done = run("evaluate", "set", "--predictions", "theirs.csv", "--json")
    assert [done.lines[0][key] for key in ("images", "mae", "f1")] == [2, 0.25, None]
    assert "left out: c.png" in done.stderr


def test_our_own_counts_are_scored_with_their_intervals(run):
    rows = ["input,object,count,low,high,zone", "a.png,dots,3,2,4,", "a.png,dots,1,0,2,West"]
    Path("ours.csv").write_text("\n".join([*rows, "b.png,dots,5,4,6,", "c.png,dots,1,1,1,"]))
    (scores,) = scalecount.evaluate("set", predictions="ours.csv")
    assert (scores.mae, scores.coverage) == (1, pytest.approx(2 / 3))


def test_a_table_s_classes_are_chosen_or_added_up():
    Path("set/labels.csv").write_text("image,x,y,class\na.png,40,30,car\na.png,120,90,bus\n")
    Path("theirs.csv").write_text("image,class,n\na.png,car,3\na.png,bus,2\nb.png,car,NA\n")
    with pytest.warns(scalecount.ScalecountWarning, match="left out: b.png"):
        errors = [
            scalecount.evaluate("set", predictions="theirs.csv", classes=classes)[0].mae
            for classes in (["car"], ["car", "bus"], [])
        ]
    assert errors == [2, 3, 3]


def test_two_counts_for_one_image_are_refused(run):
    Path("theirs.csv").write_text("image,count\na.png,2\na.png,3\n")
    assert "line 3" in run("evaluate", "set", "--predictions", "theirs.csv", status=1).stderr
