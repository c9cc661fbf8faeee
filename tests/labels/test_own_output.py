"""scalecount's own output in a dataset's folder, and files of several pages."""

from pathlib import Path

import numpy as np
import pytest
import shapely
from drawing import discs, write_raster

from scalecount.errors import LabelError
from scalecount.labels.dataset import read_dataset, without_labels

POINTS = [(20, 20), (60, 40), (100, 70)]
SUFFIXES = ["csv", "json", "geojson", "gpkg"]
SET = Path("set")


@pytest.fixture
def result(counter):
    SET.mkdir()
    return counter.count(write_raster(SET / "a.tif", np.array(discs((128, 96), POINTS))))


def counts(path=SET):
    return {image.path.name: len(image.points) for image in read_dataset(path).images}


def delete_last_row(path):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_unedited_output_is_read_only_if_it_is_named(result, suffix):
    result.save(path := SET / f"points.{suffix}")
    with pytest.raises(LabelError, match="own output, unedited"):
        read_dataset(SET)
    assert counts(path) == {"a.tif": 3}
    Path("set/a.csv").write_text("x,y\n5,5\n")
    assert counts() == {"a.tif": 1}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_output_from_another_machine_is_pointed_out(result, suffix, monkeypatch, tmp_path):
    result.save(SET / f"points.{suffix}")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "elsewhere"))
    assert "they are predictions" in read_dataset(SET).problems[0]
    Path("set/a.csv").write_text("x,y\n5,5\n")
    with pytest.raises(LabelError, match=r"looks like a model's output|several formats"):
        read_dataset(SET)


def test_edited_output_is_labels(result):
    result.save(path := SET / "points.csv")
    delete_last_row(path)
    assert counts() == {"a.tif": 2}
    path.write_text(path.read_text() + "a.tif,7,7\n")
    assert (counts(), read_dataset(SET).problems) == ({"a.tif": 3}, [])


def test_an_image_whose_output_is_not_yet_corrected_is_not_empty(result, counter):
    result.save(SET / "a.csv")
    delete_last_row(SET / "a.csv")
    discs((128, 96), POINTS).save(SET / "b.png")
    counter.count(SET / "b.png").save(SET / "b.csv")
    assert counts() == {"a.tif": 2}


def test_a_box_that_the_edge_cuts_short_keeps_its_centre(counter):
    discs((128, 96), [(3, 40), (60, 93), (90, 30)]).save("a.png")
    (result := counter.count("a.png")).save("a.json")
    (image,) = read_dataset(Path("a.json")).images
    assert (image.boxes[:, 0] == 0).any()
    np.testing.assert_allclose(image.points, result.points, atol=0.01)
    np.testing.assert_allclose(image.extents[:, 0], result.sizes, atol=0.01)


@pytest.mark.parametrize("suffix", ["tif", "gif", "png", "webp"])
def test_a_file_of_several_pages_is_refused(suffix):
    pages = [discs((128, 96), points) for points in ([], POINTS)]
    pages[0].save(f"a.{suffix}", save_all=True, append_images=pages[1:])
    Path("a.csv").write_text("x,y\n20,20\n")
    for read in (read_dataset, without_labels):
        with pytest.raises(LabelError, match="holds 2 pages"):
            read(Path())


def test_the_zones_of_a_geopackage_are_no_objects(result, counter):
    counter.count(SET / "a.tif", zones=[shapely.box(0, 0, 120, 90)]).save(SET / "points.gpkg")
    assert counts(SET / "points.gpkg") == {"a.tif": 3}
