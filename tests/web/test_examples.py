"""In the browser: counting from examples, with the bundled model."""

import numpy as np
import pytest
from drawing import assert_same_points, boxes_around, discs, scattered
from PIL import ImageDraw
from playwright.sync_api import expect

import scalecount

SIZE = 320, 240


def draw(path, seed):
    """Twelve plain discs, and twelve with a small dark spot."""
    points = scattered(24, SIZE, 26, seed)
    picture = discs(SIZE, points, 24)
    for point in points[12:]:
        ImageDraw.Draw(picture).circle(point.tolist(), 2.5, (110, 0, 0))
    picture.save(path)
    return points[:12], points[12:]


def marked(tab, places):
    """Which of the places have a point of the first object."""
    return (np.linalg.norm(tab.points() - places[:, None], axis=2) < 8).any(axis=1)


def show_examples(tab, places):
    for box in boxes_around(places, 24):
        tab.drag("", box[:2], box[2:])
    tab.settle()


@pytest.fixture
def scene(folder):
    return draw(folder / "a.png", 0), draw(folder / "b.png", 1)


def test_examples_count_learn_from_corrections_and_count_the_folder(scene, address, open_tab):
    (plain, spotted), (other_plain, _) = scene
    tab = open_tab(address)
    tab["new-object"].click()
    tab.page.keyboard.type("plain discs")
    show_examples(tab, plain[:3])
    assert marked(tab, plain).all()
    first, wrong = tab.points(), spotted[marked(tab, spotted)]
    assert len(wrong) > 6

    tab.click("d", *wrong[:4])
    tab.settle()
    assert marked(tab, spotted).sum() < len(wrong) - 4
    assert marked(tab, plain).all()
    better = tab.points()
    for keys, points in ((["Control+z"] * 4, first), (["Control+Shift+z"] * 4, better)):
        tab.press(*keys)
        tab.settle()
        assert sorted(tab.points().tolist()) == sorted(points.tolist())

    tab["save-model"].click()
    expect(tab["model"]).to_have_value("scalecount-models/plain-discs-1")
    model = scalecount.load("served/scalecount-models/plain-discs-1")
    assert model.card.object == "plain discs"
    assert_same_points(model.count("served/a.png").points, better, 0.1)
    tab["count-all"].click()
    expect(tab["#images .state"].last).to_contain_text("Counted")
    tab.press("]")
    tab.shows("image-name", "b.png")
    assert_same_points(tab.points(), model.count("served/b.png").points, 0.1)

    # The saved model goes on learning in this image.
    before = tab.saved()["last_count"]["corrections"]
    tab.click("d", other_plain[0])
    tab.settle()
    assert tab.saved()["last_count"]["corrections"] != before
    assert not marked(tab, other_plain)[0]


def test_examples_leave_a_models_points_and_a_bad_box_is_explained(scene, address, open_tab):
    tab = open_tab(address)
    tab.count("people")
    people = tab.saved()["points"]
    tab.drag("e", (2, 2), (9, 9))
    tab.says("notice", "the image shows nothing there")
    tab["#examples button"].click()
    tab.shows("notice", "")
    show_examples(tab, scene[0][0][:2])
    tab.name_object("buttons")
    tab.settle()
    labels = tab.saved()
    assert labels["points"] == people
    assert [(each["object"], len(each["points"]) > 10) for each in labels["objects"][1:]] == [
        ("buttons", True)
    ]
