import numpy as np
import pytest
import shapely
from drawing import HALF_METRE, UTM, write_raster

from scalecount.errors import LabelError, ScalecountWarning
from scalecount.images.opening import open_image
from scalecount.labels.vectors import Layer


def test_a_layer_in_memory_is_laid_on_a_raster():
    source = open_image(write_raster("a.tif", np.zeros((100, 200, 3), np.uint8)))
    shape = shapely.box(*HALF_METRE @ (10, 20), *HALF_METRE @ (30, 40))
    with pytest.warns(ScalecountWarning, match="zones: 1 features have no readable shape"):
        layer = Layer.of([None, shape], {"Name": ["none", "West"]}, UTM, "zones")
    assert layer.text("name") == ["West"]
    assert layer.on(source)[0].bounds == (10, 20, 30, 40)


@pytest.mark.parametrize(
    ("shapes", "fields", "message"),
    [
        ([shapely.Point(1, 2), (1, 2)], {}, "feature 2: is a tuple, not a Shapely shape"),
        ([shapely.Point(1, 2)], {"name": ["a", "b"]}, "'name' needs a value for each shape"),
    ],
)
def test_a_wrong_layer_in_memory_is_refused(shapes, fields, message):
    with pytest.raises(LabelError, match=message):
        Layer.of(shapes, fields)
