"""A ground resolution that is given for a picture, which has none of its own."""

import csv
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from drawing import disc_counter, discs, scattered, shapes_seen, write_raster
from PIL import Image

import scalecount
from scalecount.counting.object_size import parse_resolution
from scalecount.counting.request import CountRequest
from scalecount.errors import ScalecountWarning, UsageError

POINTS = scattered(12, (400, 250), 40)
PICTURE = discs((400, 250), POINTS, 32)


@pytest.mark.parametrize(
    "given", ["0.1m", "10cm", "10 CM/px", "100mm", "0,1 m", "0.1", 0.1, "1e-1"]
)
def test_a_resolution_is_read_as_people_type_it(given):
    assert parse_resolution(given) == pytest.approx(0.1)


@pytest.mark.parametrize("given", ["", "0m", "-1m", "10px", "300dpi", "1,000m", float("nan")])
def test_anything_else_is_refused(given):
    with pytest.raises(UsageError, match=r"such as 0\.1m"):
        parse_resolution(given)


def test_a_picture_is_counted_like_a_map_of_that_resolution():
    on_map, told = disc_counter(object_size_m=16), disc_counter(object_size_m=16)
    expected = on_map.count(write_raster("map.tif", np.array(PICTURE)))
    result = told.count(PICTURE, resolution="50cm")
    assert shapes_seen(told) == shapes_seen(on_map) == [(128, 208)]
    assert np.allclose(result.points, expected.points, atol=0.1)
    assert (result.count, result.crs) == (12, None)


def test_it_gives_objects_per_hectare_of_the_ground_that_is_shown(counter):
    assert counter.count(PICTURE).per_hectare is None
    assert counter.count(PICTURE, resolution=0.5).per_hectare == pytest.approx(12 / 2.5)
    west = counter.count(PICTURE, resolution=0.5, zones={"west": shapely.box(0, 0, 200, 250)})
    assert west.per_hectare == west.zones["west"].per_hectare == pytest.approx(west.count / 1.25)
    framed = Image.new("RGBA", (800, 250))
    framed.paste(PICTURE)
    assert counter.count(framed, resolution=0.5).per_hectare == pytest.approx(12 / 2.5)


def test_it_lets_a_size_be_given_in_metres(counter):
    assert counter.count(PICTURE, resolution="0.25m", object_size="8m").count == 12
    assert shapes_seen(counter) == [(128, 208)]


def test_a_map_keeps_its_own_resolution(counter):
    with pytest.warns(ScalecountWarning, match=r"its own resolution of 0\.5 m"):
        result = counter.count(write_raster("map.tif", np.array(PICTURE)), resolution="2m")
    assert result.per_hectare == pytest.approx(12 / 2.5, rel=0.01)


def test_the_command_shows_it_everywhere(run, root):
    Image.open(root / "examples" / "town.tif").save("town.png")
    placed = scalecount.count(root / "examples" / "town.tif", "trees")
    metres = placed.view.georeference.metres_per_pixel
    words = "count", "town.png", "-m", "trees", "--resolution", f"{metres:.4f}m"
    (line,) = run(*words, "--json", "--counts", "counts.csv", "-o", "report.html").lines
    density = line["count"] / (np.prod(placed.shape) * metres**2 / 1e4)
    assert line["count"] == pytest.approx(placed.count, abs=1)
    assert line["per_hectare"] == pytest.approx(density, rel=0.001)
    (row,) = csv.DictReader(Path("counts.csv").read_text().splitlines())
    assert float(row["per_hectare"]) == line["per_hectare"]
    assert f"{line['per_hectare']:.1f} per hectare" in Path("report.html").read_text()
    assert f"{line['per_hectare']:.1f}" in run(*words).stdout


@pytest.mark.parametrize("metres", [0.3, 0.6, 1.0])
def test_a_typed_resolution_zooms_like_a_maps_true_one(metres):
    trees = scalecount.load("trees").decoder
    requests = [CountRequest.of(resolution=metres * off) for off in (0.998, 1, 1.0002, 1.002)]
    assert len({trees.known_zoom(request.open(PICTURE)) for request in requests}) == 1


def test_a_real_tile_counts_alike_as_a_map_and_as_a_picture(data):
    (path,), trees = data.glob("rasters/**/naip_rgbn.tif"), scalecount.load("trees")
    with rasterio.open(path) as file:
        pixels = np.moveaxis(file.read([1, 2, 3]), 0, -1)
    counts = [trees.count(pixels, resolution=each).count for each in ("0.6m", "0.601m")]
    assert counts == [trees.count(path).count] * 2


def test_a_real_tile_that_was_never_compressed_is_not_overcounted(data):
    """It has 58 trees. A model that knew only JPEG's soft colour counted 84."""
    (path,) = data.glob("rasters/**/naip_rgbn.tif")
    assert scalecount.count(path, "trees").count == pytest.approx(58, rel=0.2)
