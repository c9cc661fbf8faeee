"""Outlines, rulers and sizes, without a server."""

import csv
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import shapely
import tifffile
from drawing import discs, write_raster
from grains import grain_counter
from PIL import Image
from pydantic import ValidationError

from scalecount.errors import LabelError, UsageError
from scalecount.review.corrections import ExampleCounters
from scalecount.review.counting_queue import CountOrder
from scalecount.review.exporting import Exporter
from scalecount.review.folder import ReviewFolder
from scalecount.review.object_changes import NewObject, ObjectChange
from scalecount.review.objects import FolderSettings
from scalecount.review.patches import LabelsPatch
from scalecount.review.rulers import metres_in
from scalecount.review.workspace import Workspace

SIZE = (200, 100)
PICTURE = discs(SIZE, [(40, 50), (90, 50), (140, 50), (198, 50)], 20)
"""The border cuts the last disc."""
TEN_MM = {"line": [(0, 0), (60, 80)], "metres": 0.01}


@pytest.fixture
def folder(monkeypatch):
    counter = grain_counter()
    monkeypatch.setattr(Workspace, "counter", lambda workspace, name: counter)
    Path("served").mkdir()
    PICTURE.save("served/a.png")
    folder = ReviewFolder(Path("served"))
    folder.editor.add(NewObject(id="grains", name="grains"))
    return folder


def count(folder, image="a.png", id="grains"):
    folder.recounter.count(CountOrder(image, "people", (id,)), lambda share: None)


def save(folder, image="a.png", labels=None, **more):
    """`labels` are changes of the grains."""
    saved = folder.labels.read(image)
    objects = {each.id: each.model_dump() for each in saved.objects}
    if labels:
        objects["grains"] = objects.get("grains", {"id": "grains"}) | labels
    patches = [{"labels": each} for each in objects.values()]
    folder.save(image, LabelsPatch(revision=saved.revision, objects=patches, zones=[], **more))


def reviewed(folder, image="a.png"):
    return folder.reviewed(image, folder.labels.read(image))


def account(folder, image="a.png"):
    """For each object: how many are measured, cut and without an outline."""
    sizes = [each["distribution"] for each in reviewed(folder, image).summaries()]
    return [each and (each["measured"], each["cut"], each["without_outline"]) for each in sizes]


def exported(folder, format):
    with Exporter(folder, format).export(None).file as file:
        return file.read()


def rows(folder, format):
    return list(csv.DictReader(exported(folder, format).decode("utf-8-sig").splitlines()))


def scales(folder):
    found = (reviewed(folder, image).scale() for image in folder.workspace.images())
    return [(each["source"], each["pixel"]) for each in found]


def test_a_count_outlines_the_points_that_a_person_placed(folder):
    save(folder, labels={"points": [{"x": 43, "y": 48}, {"x": 10, "y": 10}]})
    assert account(folder) == [None]
    count(folder)
    assert account(ReviewFolder(Path("served"))) == [(3, 1, 1)]
    (tally,) = reviewed(folder).results()
    assert tally.outlines[0].contains(shapely.Point(43, 48))
    assert tally.outlines[1] is None
    np.testing.assert_allclose(tally.boxes[0], (30, 40, 50, 60), atol=1)


def test_an_outline_that_was_deleted_goes_to_no_other_point(folder):
    count(folder)
    wrong, *points = folder.labels.read("a.png").objects[0].points
    save(folder, labels={"points": [*points, {"x": 35, "y": 50}], "removed": [wrong]})
    count(folder)
    assert account(folder) == [(2, 1, 1)]


def test_outlines_outlast_changes_of_the_folder_s_objects(folder):
    count(folder)
    folder.editor.remove("grains")
    folder.editor.add(NewObject(id="seeds", name="seeds"))
    seeds = {"labels": {"id": "seeds", "points": [{"x": 92, "y": 51}]}}
    folder.save("a.png", LabelsPatch(revision=2, objects=[seeds], zones=[]))
    Path("served/a.png.scalecount.sizes").unlink()  # As if later counts had dropped them.
    folder.editor.undo()
    assert account(folder) == [None, (3, 1, 0)]
    folder.editor.change("seeds", ObjectChange(name="grains"))
    assert account(folder) == [(3, 1, 0)]
    folder.editor.undo()
    folder.editor.change("grains", ObjectChange(name="stones"))
    assert account(folder)[0] == (3, 1, 0)


def test_sizes_move_with_the_image_and_never_pass_to_another(folder):
    count(folder)
    save(folder, ruler=TEN_MM, shares_ruler=True)
    shutil.copytree("served", "other", ignore=shutil.ignore_patterns(".scalecount"))
    moved = ReviewFolder(Path("other"))
    assert (account(moved), scales(moved)) == ([(3, 1, 0)], [("ruler", "100 µm")])

    Image.new("RGB", SIZE).save("other/a.png")
    moved.labels.adopt("a.png")
    assert (account(moved), scales(moved)) == ([(3, 1, 0)], [("ruler", "100 µm")])
    Path("other/a.png.scalecount.json").unlink()
    assert scales(moved) == [(None, None)]
    folder.labels.set_aside(folder.workspace.image("a.png"))
    assert scales(folder) == [(None, None)]
    assert Path("served/.scalecount/set-aside/1/a.png.scalecount.sizes").exists()


def test_which_resolution_holds(folder):
    PICTURE.save("served/b.png")
    pixels, microns = np.array(PICTURE), {"resolution": (2, 2), "metadata": {"unit": "um"}}
    tifffile.imwrite("served/calibrated.tif", pixels, imagej=True, **microns)
    write_raster("served/map.tif", pixels)
    own = [("calibration", "500 nm"), ("map", "500.1 mm")]
    assert scales(folder) == [(None, None), (None, None), *own]
    save(folder, ruler=TEN_MM)
    assert scales(folder) == [("ruler", "100 µm"), (None, None), *own]
    save(folder, ruler=TEN_MM, shares_ruler=True)
    save(folder, "calibrated.tif", ruler=TEN_MM | {"metres": 1}, shares_ruler=True)
    assert scales(folder)[:3] == [
        ("ruler", "100 µm"),
        ("shared ruler", "10 mm"),
        ("ruler", "10 mm"),
    ]
    save(folder, "calibrated.tif", ruler=None)
    assert scales(folder)[1:] == [("shared ruler", "100 µm"), *own]
    folder.stop_sharing_ruler("a.png")
    folder.change_settings(FolderSettings(resolution="2mm"))
    assert scales(folder) == [("ruler", "100 µm"), *[("setting", "2 mm")] * 2, own[1]]
    with pytest.raises(UsageError, match="is a map"):
        save(folder, "map.tif", ruler=TEN_MM)


def test_examples_are_counted_alike_with_and_without_a_ruler(folder, monkeypatch):
    counter, resolutions = grain_counter(), []

    def from_examples(counters, path, task, boxes):
        resolutions.append(task.request.resolution)
        return counter

    monkeypatch.setattr(ExampleCounters, "get", from_examples)
    monkeypatch.setattr(folder.counting, "add", lambda orders, first: None)
    save(folder, labels={"examples": [(30, 40, 50, 60)]}, ruler=TEN_MM)
    folder.recounter.count(CountOrder("a.png", None), lambda share: None)
    assert resolutions == [None]
    assert reviewed(folder).summaries()[0]["d50_m"] == pytest.approx(0.0021, 0.01)


def test_exports_have_outlines_and_measurements(folder):
    count(folder)
    points = folder.labels.read("a.png").objects[0].points
    save(folder, labels={"points": [*points, {"x": 5, "y": 5}]}, ruler=TEN_MM)

    first, *_, cut, bare = rows(folder, "csv")
    assert float(first["diameter_m"]) == pytest.approx(float(first["diameter"]) / 1e4, 1e-3)
    assert (first["cut"], cut["cut"], bare["area"]) == ("False", "True", "")
    counts = rows(folder, "counts")[0]
    assert (counts["d50_m"], counts["measured"]) == (first["diameter_m"], "3")
    annotations = json.loads(exported(folder, "json"))["annotations"]
    assert [bool(each.get("segmentation")) for each in annotations] == [True] * 4 + [False]
    assert b"2.10 mm" in exported(folder, "html")


def test_a_yolo_dataset_comes_as_an_archive_without_the_images_that_lack_sizes(folder):
    count(folder)
    PICTURE.save("served/b.png")
    save(folder, "b.png", {"points": [{"x": 5, "y": 5}]})
    name, file, left_out = Exporter(folder, "yaml").export(None)
    with file, zipfile.ZipFile(file) as archive:
        assert archive.namelist() == ["set.yaml", "set/images/a.png", "set/labels/a.txt"]
        assert archive.read("set/images/a.png") == Path("served/a.png").read_bytes()
        assert len(archive.read("set/labels/a.txt").splitlines()) == 4
    assert name == "1-of-2-images-yolo.zip"
    assert "no sizes" in left_out["b.png"]


def test_a_map_s_outlines_go_to_a_gis(folder):
    write_raster("served/map.tif", np.array(PICTURE))
    count(folder, "map.tif")
    save(folder, "map.tif", {"points": [{"x": 5, "y": 5}, {"x": 41, "y": 51}]})
    count(folder, "map.tif")
    features = json.loads(exported(folder, "outlines"))["features"]
    kinds = [each["geometry"] and each["geometry"]["type"] for each in features]
    assert kinds == [None, *["Polygon"] * 4]
    Path("a.gpkg").write_bytes(exported(folder, "gpkg"))
    assert pyogrio.read_info("a.gpkg", "outlines")["features"] == 5


@pytest.mark.parametrize(("text", "metres"), [("10 mm", 0.01), ("50 µm", 5e-5), ("2,5 cm", 0.025)])
def test_lengths_as_people_type_them(text, metres):
    assert metres_in(text) == pytest.approx(metres)


@pytest.mark.parametrize("text", ["", "10", "10 px", "0 mm", "-1 m", "1,000 mm", "long"])
def test_what_is_no_length_is_refused(text):
    with pytest.raises(UsageError, match="with its unit"):
        metres_in(text)


def test_bad_rulers_outlines_and_files_are_refused(folder):
    with pytest.raises(ValidationError, match="2 px"):
        save(folder, ruler=TEN_MM | {"line": [(5, 5), (5, 5)]})
    open_ring = {"x": 1, "y": 1, "polygon": "POLYGON ((0 0, 2 0, 2 2))", "box": (0, 0, 2, 2)}
    with pytest.raises(ValidationError, match="closed polygon"):
        save(folder, outlines=[open_ring])
    Path("served/a.png.scalecount.sizes").write_text('{"format_version": 2}')
    with pytest.raises(LabelError, match="later release"):
        count(folder)
