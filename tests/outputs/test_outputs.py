import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from drawing import UTM, assert_same_points, discs, scattered, write_raster
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from scalecount.errors import OutputError, UsageError
from scalecount.labels.dataset import read_dataset
from scalecount.outputs.saving import SINKS, distinct_stems
from scalecount.outputs.table import PointsTable

POINTS = scattered(12, (300, 200), 30)


@pytest.fixture
def result(counter):
    return counter.count(write_raster(Path("site.tif"), np.array(discs((300, 200), POINTS))))


@pytest.mark.parametrize("suffix", [".csv", ".json", ".geojson", ".gpkg"])
def test_our_points_read_back_as_labels(result, suffix):
    result.save(f"points{suffix}")
    (image,) = read_dataset(Path(f"points{suffix}")).images
    assert_same_points(image.points, result.points, 0.02)
    np.testing.assert_allclose(np.sort(image.scores), np.sort(result.scores), atol=1e-3)


@pytest.mark.parametrize(("name", "crs"), [("a.geojson", "EPSG:4326"), ("a.gpkg", UTM)])
def test_map_files_are_in_their_own_crs(result, name, crs):
    result.save(name)
    meta, _, shapes, _ = pyogrio.raw.read(name)
    expected = rasterio.warp.transform(UTM, crs, *result.map_points.T)
    assert meta["crs"] == crs
    np.testing.assert_allclose(
        shapely.get_coordinates(shapely.from_wkb(shapes)).T, expected, atol=1e-7, rtol=0
    )


def test_the_density_lies_on_the_raster_and_sums_to_the_count(result, monkeypatch):
    monkeypatch.setattr("scalecount.outputs.density.MOST_CELLS", 1500)
    result.save("density.tif")
    with rasterio.open("density.tif") as density, rasterio.open("site.tif") as site:
        assert density.read().sum() == pytest.approx(12, abs=1e-3)
        assert density.bounds == pytest.approx(site.bounds, abs=1e-6)
        assert density.crs == site.crs


@pytest.mark.parametrize("factor", [1, np.nan], ids=["sized", "unsized"])
def test_the_overlay_marks_each_object_and_nothing_else(result, factor):
    replace(result, detections=replace(result.detections, sizes=result.sizes * factor)).save(
        "overlay.png"
    )
    pixels = np.array(Image.open("overlay.png")).astype(int)
    marks = np.argwhere(np.abs(pixels - (255, 230, 0)).sum(axis=2) < 90)[:, ::-1]
    gaps = np.linalg.norm(marks[:, None] * 300 / pixels.shape[1] - POINTS, axis=2)
    assert gaps.min(axis=0).max() < 13
    assert gaps.min(axis=1).max() < 13


@pytest.mark.parametrize("suffix", sorted(set(SINKS) - {".mp4"}))
def test_every_format_takes_an_empty_result(counter, suffix):
    counter.count(write_raster("blank.tif", np.zeros((9, 9), np.uint8))).save(f"out{suffix}")
    folders = {"out"} if suffix in (".yaml", ".yml") else set()
    assert {path.name for path in Path().iterdir()} == {"blank.tif", f"out{suffix}", *folders}


def test_users_text_stays_text(counter):
    discs((300, 200), POINTS).save("=1+1.tif")
    named = counter.count("=1+1.tif", zones={"<b>x</b>": shapely.box(0, 0, 300, 200)})
    named.save("a.csv")
    named.save("a.html")
    row = next(csv.DictReader(Path("a.csv").read_text().splitlines()))
    assert (row["input"], row["zone"]) == ("'=1+1.tif", "<b>x</b>")
    assert "<b>x" not in Path("a.html").read_text()
    assert "&lt;b&gt;x" in Path("a.html").read_text()


def test_an_input_is_never_overwritten(result):
    Path("link.tif").symlink_to("site.tif")
    for name in ("site.tif", "./site.tif", "link.tif"):
        with pytest.raises(UsageError, match="is an input"):
            result.save(name)


def test_a_failed_write_leaves_the_old_file(result, monkeypatch):
    def fill_the_disk(sink, path):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(PointsTable, "render", fill_the_disk)
    Path("out").mkdir()
    Path("out/a.csv").write_text("old")
    with pytest.raises(OutputError, match="No space"):
        result.save("out/a.csv")
    assert [(path.name, path.read_text()) for path in Path("out").iterdir()] == [("a.csv", "old")]


def test_a_picture_has_no_place_on_a_map(counter):
    with pytest.raises(OutputError, match="not georeferenced"):
        counter.count(discs((50, 50), [])).save("a.gpkg")


@given(st.lists(st.from_regex(r"([ab]/){0,2}[aA](-2|\.1)?\.(jpg|png)", fullmatch=True), max_size=9))
def test_output_names_never_collide(names):
    stems = distinct_stems(list(map(Path, names)))
    assert len({stem.casefold() for stem in stems}) == len(names)
