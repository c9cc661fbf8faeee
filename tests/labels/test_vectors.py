import json
from pathlib import Path

import numpy as np
import pytest
import shapely
from drawing import HALF_METRE, UTM, write_raster

from scalecount.errors import LabelError, ScalecountWarning
from scalecount.images.opening import open_image
from scalecount.labels.vectors import Layer, read_layer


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


def collection(*features):
    Path("z.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return Path("z.geojson")


SQUARE = shapely.geometry.mapping(shapely.box(10, 10, 50, 50))
FEATURE = {"type": "Feature", "geometry": SQUARE, "properties": {"name": "East"}}


@pytest.mark.parametrize(
    "first",
    [
        FEATURE | {"type": "FEATURE"},
        FEATURE | {"type": "Feture"},
        FEATURE | {"geometry": SQUARE | {"type": "POLYGON"}},
        {"geometry": SQUARE},
        SQUARE,
    ],
)
def test_a_misspelt_type_loses_no_feature(first):
    layer = read_layer(collection(first, FEATURE))
    assert (shapely.area(layer.geometries).tolist(), layer.text("name")[1]) == ([1600] * 2, "East")


def test_an_unknown_geometry_is_named():
    with pytest.warns(ScalecountWarning, match="the first is feature 2"):
        read_layer(collection(FEATURE, FEATURE | {"geometry": SQUARE | {"type": "Polygn"}}))
    parts = {"type": "GeometryCollection", "geometries": [SQUARE, SQUARE | {"type": "Polygn"}]}
    for second in (None, FEATURE | {"geometry": parts}):
        with pytest.raises(LabelError, match="feature 2"):
            read_layer(collection(FEATURE, second))
