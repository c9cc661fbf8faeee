import json
from itertools import product

import geopandas
import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from drawing import (
    HALF_METRE,
    UTM,
    assert_same_points,
    disc_counter,
    discs,
    shapes_seen,
    write_raster,
)
from filming import write_video
from rasterio.warp import transform

from scalecount.counting.zones import Zone, ZoneLayout
from scalecount.errors import LabelError, ScalecountWarning, UsageError
from scalecount.series import Total

POINTS = [(50, 50), (100, 150), (150, 60), (300, 100), (350, 150)]
WEST, EAST = shapely.box(0, 0, 200, 200), shapely.box(200, 0, 400, 200)


def geojson(path, *features):
    features = [
        {"type": "Feature", "geometry": shapely.geometry.mapping(shape), "properties": fields}
        for shape, fields in features
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def in_crs(shape, crs):
    def move(xy):
        east, north = HALF_METRE.c + xy[:, 0] / 2, HALF_METRE.f - xy[:, 1] / 2
        return np.column_stack(transform(UTM, crs, east, north))

    return shapely.transform(shape, move)


@pytest.fixture
def raster(tmp_path):
    return write_raster(tmp_path / "site.tif", np.array(discs((400, 200), POINTS)))


@pytest.mark.parametrize(
    ("name", "crs"),
    [("z.gpkg", UTM), ("z.gpkg", "EPSG:3857"), ("z.shp", "EPSG:2229"), ("z.geojson", "EPSG:4326")],
)
def test_zones_in_any_file_and_crs(counter, raster, name, crs):
    shapes = shapely.to_wkb([in_crs(WEST, crs), in_crs(EAST, crs)])
    names = np.array(["west", "east"], object)
    pyogrio.raw.write(name, shapes, [names], ["NAME"], geometry_type="Polygon", crs=crs)
    zones = counter.count(raster, zones=name).zones
    assert {name: zone.count for name, zone in zones.items()} == {"west": 3, "east": 2}
    assert zones["west"].per_hectare == pytest.approx(3, rel=0.01)
    assert zones["west"].interval[0] < 3 < zones["west"].interval[1]


def test_pixel_zones_on_a_picture_and_on_a_raster(counter, raster, tmp_path):
    path = geojson(tmp_path / "z.geojson", (WEST, {"name": "west"}))
    assert counter.count(raster, zones=path).count == 3
    assert counter.count(discs((400, 200), POINTS), zones=path).zones["west"].per_hectare is None


def test_a_zone_can_exclude(counter, raster, tmp_path):
    pond = shapely.box(20, 20, 90, 100), {"exclude": True}
    assert counter.count(raster, zones=geojson(tmp_path / "a.geojson", pond)).count == 4
    result = counter.count(raster, zones=geojson(tmp_path / "b.geojson", (WEST, {}), pond))
    assert {name: zone.count for name, zone in result.zones.items()} == {"zone 1": 2}


def test_nodata_is_no_ground_and_a_zone_says_how_much_of_it_was_seen(counter, tmp_path):
    pixels = np.array(discs((400, 200), POINTS))
    pixels[:, 300:] = 0
    named = {"west": WEST, "east": EAST, "far": shapely.box(900, 0, 990, 99)}
    named["edge"] = shapely.box(-300, 0, 100, 100)
    path = geojson(tmp_path / "z.geojson", *((shape, {"name": n}) for n, shape in named.items()))
    zones = counter.count(write_raster("a.tif", pixels, nodata=0), zones=path).zones
    assert [zone.covered for zone in zones.values()] == [1, 0.5, 0, 0.25]
    assert zones["east"].per_hectare == pytest.approx(zones["east"].count / 0.5, rel=0.01)
    assert (zones["east"].count, zones["far"].per_hectare) == (1, None)


def test_a_zone_is_summed_over_the_tiles_of_a_map(counter, tmp_path):
    pixels, shifted = np.array(discs((400, 200), POINTS)), rasterio.Affine.translation(200, 0)
    tiles = [write_raster("w.tif", pixels[:, :200])]
    tiles += [write_raster("e.tif", pixels[:, 200:], transform=HALF_METRE @ shifted)]
    path = geojson(tmp_path / "z.geojson", (in_crs(WEST | EAST, UTM), {"name": "park"}))
    results = [counter.count(tile, zones=path) for tile in tiles]
    total = Total("discs")
    for result in results:
        total.add(result)
    park = total.zones["park"]
    assert (results[0].zones["park"].covered, park.covered, park.count) == (0.5, 1, 5)
    assert park.per_hectare == pytest.approx(2.5, rel=0.01)


def test_an_exclusion_that_misses_excludes_nothing(counter, raster, tmp_path):
    pond = geojson(tmp_path / "z.geojson", (shapely.box(900, 0, 990, 99), {"exclude": 1}))
    with pytest.warns(ScalecountWarning, match="nothing is excluded"):
        assert counter.count(raster, zones=pond).count == 5


def test_ground_outside_all_zones_is_not_computed(counter, tmp_path):
    image = discs((4000, 200), [*POINTS, (1500, 100), (3900, 100)])
    path = geojson(tmp_path / "z.geojson", (WEST, {}))
    assert counter.count(image, zones=path, object_size=16).count == 3
    assert len(shapes_seen(counter)) == 1


def test_zones_that_miss_name_both_extents(counter, raster, tmp_path):
    path = geojson(tmp_path / "z.geojson", (shapely.box(11.5, 48.1, 11.6, 48.2), {}))
    with pytest.raises(LabelError, match=r"\(11.5, 48.1\).*\(400000, 3759900\)"):
        counter.count(raster, zones=path)


def test_saving_never_replaces_the_zones(counter, raster, tmp_path):
    path = geojson(tmp_path / "z.geojson", (WEST, {}))
    with pytest.raises(UsageError, match="is an input"):
        counter.count(raster, zones=path).save(path)


def test_zones_must_be_polygons(counter, raster, tmp_path):
    with pytest.raises(LabelError, match="polygons"):
        counter.count(raster, zones=geojson(tmp_path / "z.geojson", (shapely.Point(1, 1), {})))


def test_the_cards_size_in_metres_sets_the_zoom(raster):
    counter = disc_counter(object_size_m=8)
    result = counter.count(raster)
    assert shapes_seen(counter) == [(208, 400)]
    np.testing.assert_allclose(result.map_points[0], (400_025, 3_759_975), atol=0.5)
    with pytest.warns(ScalecountWarning, match="too coarse"):
        counter.count(raster, object_size="1m")


def counts(result):
    return {name: zone.count for name, zone in result.zones.items()}


@pytest.mark.parametrize(
    ("west", "east", "names"),
    [
        ({"stroke": "#555555", "id": 1}, {"stroke": "#555555", "id": 2}, ["1", "2"]),
        ({"fill": "red"}, {"fill": "blue"}, ["zone 1", "zone 2"]),
        ({"tint": "#ff0000"}, {"tint": "#0000ff"}, ["zone 1", "zone 2"]),
        ({"city_name": "Oslo", "ward": "A"}, {"city_name": "Oslo", "ward": "B"}, ["A", "B"]),
    ],
)
def test_only_a_field_that_tells_zones_apart_names_them(counter, raster, west, east, names):
    path = geojson(raster.with_name("z.geojson"), (WEST, west), (EAST, east))
    assert counts(counter.count(raster, zones=path)) == dict(zip(names, (3, 2), strict=True))


def test_the_field_can_be_chosen_and_a_guess_that_merges_says_so(counter, raster, tmp_path):
    shapes = shapely.box(0, 0, 120, 200), shapely.box(120, 0, 200, 200), EAST
    fields = [{"use": use, "Code": code} for code, use in enumerate(["park", "road", "park"])]
    path = geojson(tmp_path / "z.geojson", *zip(shapes, fields, strict=True))
    with pytest.warns(ScalecountWarning, match="same 'use'"):
        assert counts(counter.count(raster, zones=path)) == {"park": 4, "road": 1}
    assert counts(counter.count(raster, zones=path, zone_field="Code")) == {"0": 2, "1": 1, "2": 2}
    with pytest.raises(UsageError, match="the fields are: use, code"):
        counter.count(raster, zones=path, zone_field="ward")


def test_zones_in_memory(counter, raster):
    shapes = [in_crs(WEST, "EPSG:4326"), in_crs(EAST, "EPSG:4326")]
    frame = geopandas.GeoDataFrame({"ward": ["w", "e"]}, geometry=shapes, crs="EPSG:4326")
    indexed = frame.set_index("ward")
    for named in (frame, indexed, indexed.geometry, {"w": WEST, "e": EAST}):
        assert counts(counter.count(raster, zones=named)) == {"w": 3, "e": 2}
    assert counts(counter.count(raster, zones=[WEST, EAST])) == {"zone 1": 3, "zone 2": 2}
    assert counts(counter.count(raster, zones=in_crs(EAST, UTM))) == {"zone 1": 2}


@pytest.mark.parametrize("junk", [5, [(0, 0), (9, 0), (9, 9)], {"type": "Polygon"}, [], b"z.shp"])
def test_zones_of_a_wrong_type_get_our_error(counter, raster, junk):
    with pytest.raises((LabelError, UsageError)):
        counter.count(raster, zones=junk)


def test_the_frames_of_a_video_share_their_zones(counter):
    path = write_video("a.mp4", [discs((400, 200), POINTS), discs((400, 200), POINTS[2:])])
    first, second = counter.count_video(path, zones={"w": WEST, "e": EAST})
    assert (counts(first), counts(second)) == ({"w": 3, "e": 2}, {"w": 1, "e": 2})
    assert first.zones["w"].outline is second.zones["w"].outline


@pytest.mark.parametrize("stored", [(200, 200), (400, 80)])
def test_pixels_that_are_not_square_on_the_ground(stored):
    counter, scale = disc_counter(object_size_m=8), np.divide((400, 200), stored)
    pixels = np.array(discs((400, 200), POINTS).resize(stored))
    path = write_raster("a.tif", pixels, transform=HALF_METRE @ rasterio.Affine.scale(*scale))
    result = counter.count(path, zones=in_crs(WEST, UTM))
    assert shapes_seen(counter) == [(208, 400)]
    assert result.shape == stored[::-1]
    assert_same_points(result.points * scale, POINTS[:3], 2)
    assert_same_points(result.map_points, [HALF_METRE @ point for point in POINTS[:3]], 1)
    assert result.zones["zone 1"].per_hectare == pytest.approx(3, rel=0.01)


def test_a_point_on_a_border_is_in_one_of_the_zones_that_touch():
    quarters = [shapely.box(x, y, x + 10, y + 10) for x in (0, 10) for y in (0, 10)]
    layout = ZoneLayout({str(at): Zone(each, 100) for at, each in enumerate(quarters)})
    for point in product((0, 5, 10, 20), repeat=2):
        assert layout.sums(np.array([point], float)).sum() == 1


def test_a_point_in_zones_that_overlap_is_in_each():
    layout = ZoneLayout({"west": Zone(WEST, 1), "east": Zone(EAST, 1), "all": Zone(WEST | EAST, 2)})
    west, east, whole = layout.sums(np.array([(200.0, 50.0), (50.0, 50.0)]))
    assert (west + east, whole) == (2, 2)
