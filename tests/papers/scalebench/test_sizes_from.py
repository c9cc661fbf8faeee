"""Sizing bare points with a model, rather than by their spacing."""

import json
from pathlib import Path

import numpy as np
import pytest
from drawing import discs, scattered, write_dataset, write_perspectives
from PIL import Image
from scipy import ndimage

from scalecount.labels.labelled import LabelledImage, Mark
from scalecount.papers.scalebench.benchmark.boxes import with_boxes

SIZE = 240, 240


def drawn_diameters(path):
    """Of the red discs, from top to bottom, by the pixels that each covers."""
    blobs, _ = ndimage.label(np.asarray(Image.open(path))[..., 0] > 128)
    return 2 * np.sqrt(np.bincount(blobs.ravel())[1:] / np.pi)


def test_a_model_sizes_bare_points(run, counter, monkeypatch):
    """The discs grow towards the bottom and from photo to photo, but their spacing does not."""
    photos, drawn = write_perspectives(Path("photos")), {}
    for table in photos.glob("*.csv"):
        low, high = np.hsplit(np.loadtxt(table, delimiter=",", skiprows=1), 2)
        points = (low + high) / 2
        drawn[f"{table.stem}.png"] = points[:, 1], drawn_diameters(table.with_suffix(".png"))
        np.savetxt(table, points, "%.2f", ",", header="x,y", comments="")
    monkeypatch.setattr(
        "scalecount.papers.scalebench.benchmark.building.load", {"discs": counter}.__getitem__
    )
    lines = run("scalebench", "build", photos, "-o", "bench", "--sizes-from=discs", "--json").lines
    assert lines[-1]["mean_scale"] > 3 * lines[0]["mean_scale"]
    for line in lines:
        assert line["estimated_sizes"] == line["objects"] > 0
        labels = json.loads(Path("bench", line["domain"], "labels.json").read_text())
        patches = {patch["id"]: patch for patch in labels["images"]}
        for mark in labels["annotations"]:
            patch, (_, top, width, height) = patches[mark["image_id"]], mark["bbox"]
            diameter = np.interp(patch["top"] + top + height / 2, *drawn[patch["source"]])
            assert width == height == pytest.approx(diameter, abs=1.5)
    assert json.loads(Path("bench/scalebench.json").read_text())["recipe"]["sizes_from"] == "discs"


def test_each_point_takes_its_own_objects_size_and_a_box_is_kept(counter):
    discs(SIZE, [(40, 40), (180, 60), (100, 180)], [10, 24, 16]).save("a.png")
    marks = [Mark(180, 60), Mark(40, 40), Mark(100, 180, 30, 50)]
    boxed = with_boxes(LabelledImage.of(Path("a.png"), SIZE, marks), counter)
    assert boxed.extents == pytest.approx(np.array([(24, 24), (10, 10), (30, 50)]), abs=1.5)


def test_spacing_decides_where_the_model_finds_nothing(counter):
    discs(SIZE, []).save("a.png")
    image = LabelledImage.of(Path("a.png"), SIZE, [Mark(*xy) for xy in scattered(9, SIZE, 32)])
    assert np.array_equal(with_boxes(image, counter).extents, with_boxes(image).extents)


def test_an_unknown_model_is_named_and_leaves_nothing(run):
    points = write_dataset(Path("points"), 1)
    done = run("scalebench", "build", points, "-o", "bench", "--sizes-from", "poeple", status=1)
    assert "poeple: neither a bundled model" in done.stderr
    assert not Path("bench").exists()
