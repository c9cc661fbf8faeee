"""The folder's objects, without a server."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from drawing import assert_same_points, discs, scattered
from hypothesis import given
from hypothesis import strategies as st

from scalecount.errors import LabelError
from scalecount.labels.dataset import read_dataset
from scalecount.labels.saved import ObjectLabels, SavedPoint
from scalecount.review.errors import ConflictError, InvalidChangeError
from scalecount.review.folder import ReviewFolder
from scalecount.review.joining import joined, parted
from scalecount.review.merging import places
from scalecount.review.object_changes import ObjectChange
from scalecount.review.patches import LabelsPatch

WEST = [(0, 0), (50, 0), (50, 50), (0, 50)]


def model(*xs):
    return [SavedPoint(x=x, y=10, size=10, score=0.9) for x in xs]


def hand(*xs):
    return [SavedPoint(x=x, y=10) for x in xs]


def served(name):
    Path(name).mkdir()
    return ReviewFolder(Path(name))


def mark(folder, image, **objects):
    discs((200, 50), []).save(folder.workspace.root / image)
    objects = [{"labels": {"object": name} | labels} for name, labels in objects.items()]
    folder.save(image, LabelsPatch(revision=0, objects=objects, zones=[]))


def xs_in(folder, image):
    objects = folder.labels.read(image).objects
    return {each.object: sorted(point.x for point in each.points) for each in objects}


@pytest.mark.parametrize(
    ("kept", "other", "expected", "checked"),
    [
        ({"points": model(10, 30)}, {"points": model(11, 32, 70)}, [10, 30, 70], False),
        ({"points": model(10, 30)}, {"points": hand(12, 31)}, [12, 31], False),
        ({"points": hand(10, 30)}, {"points": hand(12, 31)}, [10, 30], False),
        ({"points": model(10), "removed": model(30)}, {"points": model(11, 31)}, [10], False),
        ({"points": model(10), "checked": True}, {"points": model(11, 31)}, [10], True),
        (
            {"points": hand(10), "checked_areas": [WEST]},
            {"points": model(9, 31, 90)},
            [10, 90],
            False,
        ),
        ({"points": model(10), "checked": True}, {"points": model(70, 90)}, [10, 70, 90], False),
        ({"points": model(10), "removed": model(70)}, {"points": model(70)}, [10, 70], False),
    ],
    ids=[
        "two models",
        "a person's point wins",
        "two people",
        "a deleted point stays deleted",
        "a check holds for the same things",
        "so does a checked area",
        "but not for other things",
        "nor does a deletion",
    ],
)
def test_joining_leaves_one_point_on_each_thing(kept, other, expected, checked):
    both = joined(ObjectLabels(**kept), ObjectLabels(**other))
    assert (sorted(point.x for point in both.points), both.checked) == (expected, checked)


@given(st.integers(0, 1000))
def test_any_two_views_of_the_same_things_join_and_part(seed):
    rng, things = np.random.default_rng(seed), scattered(30, (400, 400), 30, seed)
    seen = rng.random((2, 30)) < 0.7
    views = [
        ObjectLabels(points=[SavedPoint(x=x, y=y, size=16, score=1) for x, y in found])
        for found in (things[own] + rng.uniform(-2, 2, (own.sum(), 2)) for own in seen)
    ]
    both = joined(*views)
    assert_same_points(places(both.points), things[seen.any(axis=0)], 3)
    assert parted(views, both, both) == views


def test_undoing_a_merge_keeps_later_corrections_even_after_a_restart():
    folder = served("one")
    mark(folder, "a.png", cars={"points": model(10, 30)}, vans={"points": model(31, 90)})
    mark(folder, "b.png", vans={"points": model(50)})
    cars = folder.editor.change("vans", ObjectChange(name="CARS"))
    assert xs_in(folder, "b.png") == {"cars": [50]}
    saved = folder.labels.read("a.png")
    points = [point for point in saved.objects[0].points if point.x != 30] + hand(150)
    objects = [{"labels": {"id": cars.id, "points": points}}]
    folder.save("a.png", LabelsPatch(revision=saved.revision, objects=objects, zones=[]))
    later = ReviewFolder(Path("one"))
    later.editor.undo()
    assert xs_in(later, "a.png") == {"cars": [10, 150], "vans": [90]}
    assert xs_in(later, "b.png") == {"vans": [50]}
    with pytest.raises(ConflictError):
        later.editor.undo()


def test_a_rename_reaches_datasets_and_an_image_that_is_moved():
    one, two = served("one"), served("two")
    checked = {"points": hand(10), "checked": True}
    mark(one, "a.png", crs=checked, trees=checked)
    mark(two, "b.png", Cars=checked)
    one.editor.change("crs", ObjectChange(name="cars"))
    assert read_dataset(Path("one")).classes == {"cars": 1, "trees": 1}
    for path in Path("one").glob("a.png*"):
        shutil.move(path, "two")
    assert xs_in(two, "a.png") == {"Cars": [10], "trees": [10]}
    assert [each["name"] for each in two.overview()["objects"]] == ["Cars", "trees"]


def test_labels_that_come_back_after_a_merge_join_the_object_that_stayed():
    folder = served("one")
    mark(folder, "a.png", cars={"points": model(10)}, vans={"points": model(11, 90)})
    shutil.copy("one/a.png.scalecount.json", "kept.json")
    folder.editor.change("vans", ObjectChange(name="cars"))
    shutil.copy("kept.json", "one/a.png.scalecount.json")
    assert xs_in(folder, "a.png") == {"cars": [10, 90]}


def test_one_image_cannot_rename_the_folders_object():
    folder = served("one")
    mark(folder, "a.png", cars={})
    objects = [{"labels": {"id": folder.find_object("cars").id, "object": "vans"}}]
    with pytest.raises(InvalidChangeError, match="whole folder"):
        folder.save("a.png", LabelsPatch(revision=1, objects=objects, zones=[]))


@pytest.mark.parametrize("content", ["{", '{"format_version": 2}'])
def test_a_list_that_cannot_be_read_is_not_replaced(content):
    Path(".scalecount").mkdir()
    Path(".scalecount/folder.json").write_text(content)
    with pytest.raises(LabelError, match=r"folder\.json"):
        ReviewFolder(Path())
