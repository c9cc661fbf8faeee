"""In the browser: counting from examples, with the bundled model."""

from threading import Event

import numpy as np
import pytest
from drawing import assert_same_points, boxes_around, discs, scattered
from PIL import ImageDraw
from playwright.sync_api import expect

import scalecount
from scalecount.review.recounting import Recounter

SIZE, SMALL = (320, 240), (160, 120)
DISCS = np.array([(40, 35), (115, 40), (50, 88), (120, 90)])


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


@pytest.fixture
def tab(folder, address, open_tab):
    """Two small pictures, which are quick to count."""
    for name, count in {"a.png": 4, "b.png": 3}.items():
        discs(SMALL, DISCS[:count], 24).save(folder / name)
    return open_tab(address, SMALL)


def test_examples_on_a_new_picture_do_not_take_the_last_objects_name(tab):
    tab.count("people")
    tab.press("]")
    tab.shows("image-name", "b.png")
    tab.press("e")
    show_examples(tab, DISCS[:1])
    assert tab.counts() == {"a.png": {"people": 4}, "b.png": {"objects": 3}}
    tab.shows("same-object", "They are people")
    tab.name_object("buttons")
    tab.press("[")
    tab.shows("image-name", "a.png")
    show_examples(tab, DISCS[:1])
    tab["same-object"].click()
    expect(tab["#objects li"]).to_have_text(["4 people", "4 buttons"])


def test_count_all_saves_one_model_and_follows_a_rename(tab, folder, monkeypatch):
    tab.press("e")
    show_examples(tab, DISCS[:1])
    tab.name_object("butons")
    with monkeypatch.context() as patch:
        patch.setattr(Recounter, "_wanted", held_back(Recounter._wanted, stopped := Event()))
        tab["count-all"].click()
        tab["stop-counting"].click()
        stopped.set()
        tab.says("summary", "Stopped with 1 to go")
    tab["save-model"].click()
    tab.says("notice", "Saved as scalecount-models/butons-1")
    tab.reload()
    tab.name_object("buttons")
    tab.count_all()
    tab.says("summary", "Counted 1 image. 1 had been counted")
    assert tab.counts() == {"a.png": {"buttons": 4}, "b.png": {"buttons": 3}}
    assert [path.name for path in folder.glob("scalecount-models/*")] == ["butons-1"]


def held_back(wanted, event):
    """Counts of `b.png` wait for the event."""

    def waiting(recounter, order, saved):
        if order.image == "b.png":
            event.wait(60)
        return wanted(recounter, order, saved)

    return waiting


def test_a_bad_box_and_a_stray_point_spoil_nothing(tab):
    tab.drag("e", (30, 30), (32, 32))
    tab.says("notice", "at least 3 px")
    tab.drag("e", (78, 58), (86, 66))
    tab.says("notice", "the image shows nothing there")
    show_examples(tab, DISCS[:1])
    tab.says("doubts", "An example is left out")
    stray = DISCS[2] + (5, 0)
    tab.click("a", stray)
    tab.settle()
    tab.click("d", stray)
    tab.settle()
    assert_same_points(tab.points(), DISCS, 3)
