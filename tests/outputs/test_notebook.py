import io

import numpy as np
import pandas
import pytest
import shapely
from drawing import UTM, discs, write_raster
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image
from pycocotools.coco import COCO

SCENE = discs((400, 200), [(50, 50), (100, 150), (300, 100)])
ZONES = {"west": shapely.box(0, 0, 200, 200), "all": shapely.box(0, 0, 400, 200)}


@pytest.fixture
def result(counter):
    yield counter.count(write_raster("a.tif", SCENE), zones=ZONES)
    pyplot.close("all")


def test_the_data_frame_is_the_csv(result):
    result.save("a.csv")
    frame, edges = result.to_pandas(), ["left", "top", "right", "bottom"]
    np.testing.assert_array_equal(frame[edges], result.boxes)
    frame = frame.drop(columns=edges)
    pandas.testing.assert_frame_equal(frame, pandas.read_csv("a.csv"), atol=0.06, rtol=0)
    assert frame.sort_values("x")["zone"].tolist() == ["west", "west", "all"]


def test_the_geodataframe_is_on_the_map_or_in_pixels(counter, result):
    frame, plain = result.to_geopandas(), counter.count(SCENE)
    assert frame.crs == UTM
    np.testing.assert_array_equal(frame.get_coordinates(), result.map_points)
    np.testing.assert_array_equal(plain.to_geopandas().get_coordinates(), plain.points)
    assert counter.count(discs((50, 50), [])).to_geopandas().empty


def test_a_plot_is_in_pixels_on_the_axes_that_it_returns(counter, result):
    axes = Figure().add_subplot()
    assert result.plot(axes) is axes
    np.testing.assert_array_equal(axes.collections[0].get_offsets(), result.points)
    assert (len(axes.lines), list(axes.images[0].get_extent())) == (2, [0, 400, 200, 0])
    assert counter.count(SCENE).plot().get_title().startswith("discs: 3")


def test_a_notebook_shows_the_overlay(result):
    assert Image.open(io.BytesIO(result._repr_png_())).size == (800, 400)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pycocotools_draws_the_coco_output(result):
    result.save("a.json")
    coco = COCO("a.json")
    annotations = list(coco.anns.values())
    coco.showAnns(annotations, draw_bbox=True)
    outlines = pyplot.gca().collections[-1].get_paths()
    np.testing.assert_allclose(
        [path.get_extents().extents for path in outlines], result.boxes, atol=0.01
    )
