"""Maps are placed by their coordinates."""

import csv
import shutil
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio
import rasterio.shutil
import shapely
from affine import Affine
from drawing import HALF_METRE, UTM, assert_same_points, discs, scattered, write_raster
from hypothesis import given
from hypothesis import strategies as st
from rasterio.crs import CRS
from rasterio.vrt import WarpedVRT

from scalecount.errors import ScalecountWarning, UsageError
from scalecount.georeference import Georeference
from scalecount.survey.ground import coarseness, own_grounds
from scalecount.survey.layout import Layout
from scalecount.survey.maps import map_overlaps
from scalecount.survey.pictures import Still
from scalecount.view import View

SIZE = 600, 400
POINTS = scattered(50, SIZE, 24)
PIXELS = np.array(discs(SIZE, POINTS))
ON_MAP = np.column_stack(HALF_METRE @ POINTS.T)


def tile(name, left, top, right, bottom, pixels=PIXELS, **options):
    Path("tiles").mkdir(exist_ok=True)
    place = HALF_METRE @ Affine.translation(left, top)
    return write_raster(
        f"tiles/{name}.tif", pixels[top:bottom, left:right], transform=place, **options
    )


@pytest.fixture
def tiles():
    corners = [(x, y) for x in (0, 200) for y in (0, 120)]
    return [tile(at, x, y, x + 400, y + 280) for at, (x, y) in enumerate(corners)]


def test_overlapping_tiles_count_each_thing_once(counter, tiles):
    survey = counter.count_all("tiles", object_size=16)
    frame = survey.to_pandas()
    assert (survey.count, survey.is_sum, survey.doubts) == (50, False, ())
    assert_same_points(frame[["map_x", "map_y"]].to_numpy(), ON_MAP, 1)
    places = frame.set_index("id")[["map_x", "map_y"]]
    for result in survey.results:
        assert np.abs(places.loc[result.ids].to_numpy() - result.map_points).max() < 5
    added = counter.count_all("tiles", overlap=False, object_size=16)
    assert added.is_sum
    assert added.count == sum(result.count for result in survey.results) > 80
    assert survey.interval[1] - survey.count < added.interval[1] - added.count


def test_zones_are_counted_and_covered_once(counter, tiles):
    west = shapely.box(*HALF_METRE @ (0, 400), *HALF_METRE @ (300, 0))
    east = shapely.box(*HALF_METRE @ (300, 400), *HALF_METRE @ (900, 0))
    survey = counter.count_all("tiles", zones={"west": west, "east": east}, object_size=16)
    in_west = int((POINTS[:, 0] < 300).sum())
    assert [(z.count, z.covered) for z in survey.zones.values()] == [
        (in_west, 1),
        (50 - in_west, 0.5),
    ]
    assert survey.zones["west"].per_hectare == pytest.approx(in_west / 3, rel=0.01)
    survey.save("a.gpkg")
    assert geopandas.read_file("a.gpkg", layer="zones")["count"].tolist() == [in_west, 50 - in_west]
    points = geopandas.read_file("a.gpkg", layer="points")
    assert (points["id"].nunique(), (points["zone"] == "west").sum()) == (50, in_west)


def test_a_copy_and_a_copy_in_another_crs_add_nothing(counter):
    shutil.copy(whole := tile("a", 0, 0, *SIZE), "tiles/b.tif")
    with rasterio.open(whole) as file, WarpedVRT(file, crs="EPSG:3857", nodata=0) as warped:
        rasterio.shutil.copy(warped, "tiles/c.tif")
    assert counter.count_all("tiles", object_size=16).count == 50


def test_nodata_neither_owns_ground_nor_votes(counter):
    holed = PIXELS.copy()
    holed[:, 200:] = 0
    for name in "abc":
        tile(name, 0, 0, *SIZE, holed, nodata=0)
    tile("d", 100, 0, *SIZE)
    assert counter.count_all("tiles", object_size=16).count == 50


def test_the_pictures_vote(counter):
    """The first owns all the ground. It misses a disc, and another sees one that is not there."""
    tile("a", 0, 0, *SIZE, np.array(discs(SIZE, POINTS[1:-1])))
    tile("b", 0, 0, *SIZE, np.array(discs(SIZE, POINTS[:-1])))
    tile("c", 0, 0, *SIZE)
    survey = counter.count_all("tiles", object_size=16)
    assert_same_points(survey.to_pandas()[["x", "y"]].to_numpy(), survey.results[1].points, 0.1)
    assert survey.count == 49
    assert [(result.ids < 0).sum() for result in survey.results] == [0, 0, 1]


def test_a_sharper_map_decides_over_coarse_ones(counter):
    for name in "ab":
        blank = np.array(discs((150, 100), []))
        write_raster(f"{name}.tif", blank, transform=HALF_METRE @ Affine.scale(4))
    sharp = tile("sharp", 0, 0, *SIZE)
    assert counter.count_all(["a.tif", "b.tif", sharp], object_size=16).count == 50


def test_tiles_that_only_touch_are_a_total_and_plain_pictures_a_sum(run, counter, monkeypatch):
    monkeypatch.setattr("scalecount.jobs.batch.load", lambda model, **hardware: counter)
    tile("a", 0, 0, 300, 400), tile("b", 300, 0, 600, 400)
    assert "Total of 2 images " in run("count", "tiles", "--object-size", 16).stdout
    for name in ("a.png", "b.png"):
        discs(SIZE, POINTS).save(name)
    assert "Sum of 2 images" in run("count", "?.png", "--object-size", 16).stdout


def test_the_commands_outputs(run, counter, tiles, monkeypatch):
    monkeypatch.setattr("scalecount.jobs.batch.load", lambda model, **hardware: counter)
    outputs = "-o", "p.csv", "-o", "p.geojson", "-o", "r.html", "--counts", "c.csv"
    done = run("count", "tiles", "--object-size", 16, *outputs)
    assert (
        done.stdout.splitlines()[-1].split()[:9]
        == "Total of 4 images, each thing once discs 50".split()
    )
    *images, total = csv.DictReader(Path("c.csv").read_text().splitlines())
    assert (total["kind"], total["count"], images[0]["kind"]) == ("total", "50", "image")
    sightings = list(csv.DictReader(Path("p.csv").read_text().splitlines()))
    assert len(sightings) == sum(int(row["count"]) for row in images)
    assert len({row["id"] for row in sightings}) == len(geopandas.read_file("p.geojson")) == 50
    assert "footprints" in Path("r.html").read_text()
    assert "Sum of 4 images" in run("count", "tiles", "--object-size", 16, "--no-overlap").stdout


def test_each_name_is_merged_by_itself(run, counter, tiles, monkeypatch):
    monkeypatch.setattr("scalecount.jobs.batch.load", lambda model, **hardware: counter)
    run("count", "tiles", "-m", "people", "-m", "trees", "--object-size", 16, "-o", "a.gpkg")
    points = geopandas.read_file("a.gpkg")
    assert (points.crs, points["id"].nunique()) == (UTM, 100)
    assert points["object"].value_counts().tolist() == [50, 50]


def test_a_file_that_cannot_be_counted_is_named(counter, tiles):
    Path("tiles/broken.tif").write_text("no picture")
    with pytest.warns(ScalecountWarning):
        survey = counter.count_all("tiles", object_size=16)
    assert survey.count == 50
    assert "broken.tif" in survey.doubts[0]
    with pytest.raises(UsageError, match="is an input"):
        survey.results[0].save(tiles[0])
    with pytest.raises(UsageError, match="not ndarray"):
        counter.count_all([PIXELS])


def test_things_that_moved_between_maps_get_a_doubt_and_one_count(counter):
    for seed in range(3):
        tile(seed, 0, 0, *SIZE, np.array(discs(SIZE, scattered(60, SIZE, 24)[seed::3])))
    survey = counter.count_all("tiles", object_size=16)
    assert survey.count == 20
    assert "may have moved" in survey.doubts[0]


@pytest.mark.parametrize("gap", [10, 40])
def test_a_narrow_gap_in_a_large_map_hides_nothing_that_another_shows(counter, gap):
    points = [(x, 48) for x in range(1020, 7000, 500)]
    whole = np.array(discs((8192, 96), points, 8))
    slit = whole.copy()
    for x, _ in points[::2]:
        slit[:, x - gap // 2 : x + gap // 2] = 0
    tile("a", 0, 0, 8192, 96, slit, nodata=0), tile("b", 0, 0, 8192, 96, whole)
    assert counter.count_all("tiles", object_size=16).count == len(points)


@given(
    st.lists(
        st.tuples(
            *[st.sampled_from([0, 50, 100, 150])] * 2,
            st.sampled_from([0, 0, 30]),
            st.sampled_from([1, 1, 2]),
        ),
        min_size=2,
        max_size=7,
    )
)
def test_any_maps_own_their_ground_exactly_once(placings):
    stills, size = [], (200, 150)
    for at, (x, y, turn, zoom) in enumerate(placings):
        transform = (
            HALF_METRE @ Affine.translation(x, y) @ Affine.rotation(turn) @ Affine.scale(zoom)
        )
        place = Georeference(CRS.from_string(UTM), transform, (100, 75))
        stills.append(Still(Path(f"{at}.tif"), None, size, place, None))
    layout, frame = Layout(), shapely.box(0, 0, *size)
    layout.add(stills, map_overlaps([(each.georeference, size) for each in stills], len(stills)))
    views = {s.key: View(size[::-1], georeference=s.georeference) for s in stills}
    owned = own_grounds(views, dict.fromkeys(views, frame), coarseness(views, layout), layout)
    parts = [shapely.transform(owned[s.key], s.georeference.to_map) for s in stills]
    whole = shapely.union_all([shapely.transform(frame, s.georeference.to_map) for s in stills])
    assert shapely.area(parts).sum() == pytest.approx(whole.area, rel=1e-3)
    assert shapely.union_all(parts, grid_size=1e-4).area == pytest.approx(whole.area, rel=1e-3)
