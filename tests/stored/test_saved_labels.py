"""Saved labels of each format, in the page and as a dataset. Never edit a sample."""

import json
import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from scalecount.errors import LabelError
from scalecount.labels.dataset import read_dataset
from scalecount.labels.saved import read_saved
from scalecount.web.app import create_app
from scalecount.web.workspace import Workspace

HERE = Path(__file__).parent


def place(version, name="a.png"):
    Image.new("RGB", (100, 60)).save(name)
    return Path(shutil.copy(HERE / f"labels-{version}.json", f"{name}.scalecount.json"))


def test_version_2_labels_open_whole():
    path = HERE / "labels-2.json"
    assert read_saved(path).model_dump(mode="json") == json.loads(path.read_text())


@pytest.mark.parametrize("version", [1, 2])
def test_the_page_reads_either_and_saves_version_2_with_nothing_lost(version):
    path = place(version)
    stored = json.loads(path.read_text())
    client = TestClient(create_app(Workspace(Path())), "http://127.0.0.1")
    labels = client.get("/api/labels?image=a.png").json()["labels"]
    assert labels == stored == json.loads(path.read_text())
    client.put("/api/labels?image=a.png", json=labels).raise_for_status()
    saved = json.loads(path.read_text())
    stored |= {"format_version": 2, "revision": stored["revision"] + 1}
    stored.pop("counts_since_edit", None)
    assert saved == {"image_digest": saved["image_digest"]} | stored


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


def test_a_later_version_is_refused():
    Path("later.json").write_text('{"format_version": 3}')
    with pytest.raises(LabelError, match="later release"):
        read_saved(Path("later.json"))
