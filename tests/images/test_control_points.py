import numpy as np
import pytest
import shapely
from drawing import HALF_METRE, UTM, discs, write_raster
from rasterio.control import GroundControlPoint

from scalecount.errors import ScalecountWarning
from scalecount.images.opening import open_image

SCENE = np.array(discs((400, 200), [(50, 50), (150, 120), (300, 100)]))


def placed(pixels, to_map):
    controls = [GroundControlPoint(y, x, *to_map(x, y)) for x, y in pixels]
    return write_raster("a.tif", SCENE, UTM, None, gcps=controls)


def test_zones_and_map_points(counter, tmp_path):
    path = placed([(0, 0), (400, 0), (0, 200), (400, 200)], lambda *xy: HALF_METRE @ xy)
    west = shapely.box(*HALF_METRE @ (0, 0), *HALF_METRE @ (200, 200))
    result = counter.count(path, zones={"west": west}, object_size=16)
    assert (result.count, result.crs) == (2, UTM)
    assert result.zones["west"].per_hectare == pytest.approx(2, rel=0.01)
    np.testing.assert_allclose(
        result.map_points, [HALF_METRE @ xy for xy in result.points.tolist()]
    )


def test_six_points_or_more_follow_a_bent_sheet():
    def to_map(x, y):
        return HALF_METRE @ (x + x * y / 2000, y + x * x / 5000)

    grid = [(x, y) for x in (0, 200, 400) for y in (0, 100, 200)]
    place = open_image(placed(grid, to_map)).georeference
    pixels = np.random.default_rng(0).uniform(0, (400, 200), (20, 2))
    places = np.column_stack(to_map(*pixels.T))
    np.testing.assert_allclose(place.to_map(pixels), places, 0, 1e-3)
    np.testing.assert_allclose(place.to_pixels(places), pixels, 0, 1e-3)
    np.testing.assert_allclose(place.zoomed(2, 3).to_map(pixels * (2, 3)), places, 0, 1e-3)


def test_points_in_one_line_place_nothing():
    path = placed([(0, 0), (100, 50), (400, 200)], lambda *xy: HALF_METRE @ xy)
    with pytest.warns(ScalecountWarning, match="three control points"):
        assert open_image(path).georeference is None
