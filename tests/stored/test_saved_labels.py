"""Saved labels and a served folder's files, as each format wrote them. Never edit a sample."""

import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from scalecount.errors import LabelError
from scalecount.labels.dataset import read_dataset
from scalecount.labels.saved import ImageChangedError, read_saved
from scalecount.review.folder import ReviewFolder
from scalecount.review.patches import LabelsPatch

HERE = Path(__file__).parent
SAMPLES = sorted([*HERE.glob("labels-[12].json"), *HERE.glob("served-2/*.scalecount.json")])


def place(version, name="a.png"):
    Image.new("RGB", (100, 60)).save(name)
    return Path(shutil.copy(HERE / f"labels-{version}.json", f"{name}.scalecount.json"))


@pytest.fixture
def served():
    return Path(shutil.copytree(HERE / "served-2", "served"))


def assert_holds(new, old):
    """Every value of `old` is in its place in `new`, which may have further keys."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value)
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == old


def assert_whole(labels, stored):
    opened = labels.model_dump(mode="json")
    first, *others = opened["objects"]
    stored = {key: x for key, x in stored.items() if key not in ("format_version", "image_digest")}
    assert_holds(opened | first | {"other_objects": others}, stored)


def save_again(folder, image):
    labels = folder.labels.read(image)
    objects = [{"labels": each} for each in labels.objects]
    patch = LabelsPatch(revision=labels.revision, objects=objects, zones=labels.zones)
    return folder.labels.change(image, patch.applied)


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_earlier_labels_open_whole(path):
    assert_whole(read_saved(path), json.loads(path.read_text()))


@pytest.mark.parametrize("version", [1, 2])
def test_they_become_format_3_only_when_saved_and_lose_nothing(version):
    path, folder = place(version), ReviewFolder(Path())
    stored = json.loads(path.read_text())
    assert_whole(folder.labels.read("a.png"), stored)
    assert json.loads(path.read_text()) == stored
    save_again(folder, "a.png")
    assert json.loads(path.read_text())["format_version"] == 3
    stored |= {"revision": stored["revision"] + 1, "counts_since_edit": 0}
    assert_whole(read_saved(path), stored)


def test_a_served_folder_opens_though_its_images_now_give_other_pixels(served):
    folder = ReviewFolder(served)
    rows = {image: folder.row(image) for image in folder.workspace.images()}
    assert {name: row["count"] for name, row in rows.items()} == {
        "deep.png": 6,
        "discs.png": 7,
        "filled.tif": 6,
        "named.tif": 6,
    }
    assert [name for name, row in rows.items() if row["uploaded"]] == ["discs.png"]
    preferences = folder.workspace.preferences.current
    assert (preferences.model, preferences.object) == ("vehicles", "cars")
    objects = [(each["name"], each["model"]) for each in folder.overview()["objects"]]
    assert objects == [("Discs", None), ("cars", "vehicles"), ("stones", None)]
    assert [zone.joined for zone in folder.labels.read("discs.png").zones] == [False, True, True]
    assert len(read_dataset(served).images) == 4
    assert folder.remove_upload("discs.png").endswith("discs.png.scalecount.json")


@pytest.mark.parametrize("saved_since", [False, True])
def test_their_digests_tell_new_metadata_from_new_pixels(served, saved_since):
    if saved_since:
        assert len(save_again(ReviewFolder(served), "discs.png").image_digest.pixels) == 32
    picture = Image.open(served / "discs.png").convert("RGB")
    picture.save(served / "discs.png", dpi=(300, 300))
    assert len(ReviewFolder(served).labels.read("discs.png").objects) == 3
    picture.rotate(180).save(served / "discs.png")
    with pytest.raises(ImageChangedError):
        ReviewFolder(served).labels.read("discs.png")


def test_inspect_and_evaluate_read_a_folder_of_both(run):
    place(1), place(2, "b.png")
    assert read_dataset(Path()).classes == {"discs": 2, "bolts": 2}
    assert "bolts" in run("inspect", ".").stdout
    assert run("evaluate", ".", "--json").lines[0]["images"] == 2


def test_an_unchecked_object_is_not_taken_for_absent():
    place(2)
    Image.new("RGB", (100, 60)).save("b.png")
    cars = {"object": "cars", "checked": True, "points": [{"x": 5, "y": 5}]}
    Path("b.png.scalecount.json").write_text(json.dumps(cars))
    assert [image.path.name for image in read_dataset(Path(), classes=["cars"]).images] == ["b.png"]


def test_outlines_and_rulers_open():
    folder = ReviewFolder(Path(shutil.copytree(HERE / "measured-1", "served")))
    ruled, other = (folder.reviewed(name, folder.labels.read(name)) for name in ("a.png", "b.png"))
    assert ruled.ruler()["label"] == "10 mm"
    assert other.scale()["metres"] == pytest.approx(1e-4)
    (grains,) = ruled.results()
    assert grains.cut.tolist() == [False, True]
    assert grains.measurements.area.tolist() == [400, 200]


def test_a_later_version_is_refused():
    Path("later.json").write_text('{"format_version": 4}')
    with pytest.raises(LabelError, match="later release"):
        read_saved(Path("later.json"))
