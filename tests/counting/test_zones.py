import json

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from drawing import HALF_METRE, UTM, disc_counter, discs, shapes_seen, write_raster
from rasterio.warp import transform

from scalecount.errors import LabelError, ScalecountWarning, UsageError
from scalecount.series import totals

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
    park = totals(results)[0].zones["park"]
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
