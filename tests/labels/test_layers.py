from pathlib import Path

import numpy as np
import pyogrio
import pytest
import shapely
from drawing import HALF_METRE, UTM, discs, write_raster

from scalecount.errors import LabelError, ScalecountWarning
from scalecount.georeference import reproject
from scalecount.labels.vectors import read_layer

POINTS = [(50, 50), (150, 120), (300, 100)]
WEST, EAST = (shapely.box(*HALF_METRE @ (x, 0), *HALF_METRE @ (x + 200, 200)) for x in (0, 200))
PIN = WEST.centroid


def degrees(shape):
    return shapely.transform(shape, lambda xy: reproject(xy, UTM, "EPSG:4326"))


def add_layer(layer, shapes, crs=UTM, **fields):
    columns = [np.array(values, object) for values in fields.values()]
    options = {"layer": layer, "crs": crs, "geometry_type": "Unknown"}
    pyogrio.raw.write("a.gpkg", shapely.to_wkb(shapes), columns, list(fields), **options)


def write_kml(folders):
    def placemark(name, shape):
        text = " ".join(f"{x},{y}" for x, y in shapely.get_coordinates(degrees(shape)))
        text = f"<coordinates>{text}</coordinates>"
        if shape.area:
            text = f"<outerBoundaryIs><LinearRing>{text}</LinearRing></outerBoundaryIs>"
        kind = shape.geom_type
        return f"<Placemark><name>{name}</name><{kind}>{text}</{kind}></Placemark>"

    text = "".join(
        f"<Folder><name>{title}</name>{''.join(map(placemark, some, some.values()))}</Folder>"
        for title, some in folders.items()
    )
    start = '<?xml version="1.0"?><kml xmlns="http://www.opengis.net/kml/2.2">'
    Path("a.kml").write_text(f"{start}<Document>{text}</Document></kml>")
    return Path("a.kml")


@pytest.fixture
def counts(counter):
    path = write_raster("a.tif", np.array(discs((400, 200), POINTS)))

    def in_zones(zones, save=None):
        result = counter.count(path, zones=zones, object_size=16)
        if save:
            result.save(save)
        return {name: zone.count for name, zone in result.zones.items()}

    return in_zones


def test_zones_are_the_polygons_of_all_folders(counts):
    write_kml({"Pins": {"Gate": PIN}, "A": {"West": WEST, "Hut": PIN}, "B": {"East": EAST}})
    assert counts("a.kml") == {"West": 2, "East": 1}
    assert counts("a.kml:B") == counts("a.kml|layername=B") == {"East": 1}
    with pytest.raises(LabelError, match=r"no layer 'C'; the layers are: .*A, B"):
        counts("a.kml:C")


def test_one_name_in_two_layers_is_two_zones(counts):
    write_kml({"A": {"Plot": WEST}, "B": {"Plot": EAST}})
    assert counts("a.kml") == {"A: Plot": 2, "B: Plot": 1}


def test_layers_have_their_own_fields_and_crs(counts):
    add_layer("wards", [WEST], zone=["West"])
    add_layer("park", [degrees(EAST)], "EPSG:4326")
    assert counts("a.gpkg") == {"West": 2, "park": 1}


def test_our_own_geopackage_serves_as_zones_and_as_labels(counts):
    first = counts({"West": WEST, "East": EAST}, save="out.gpkg")
    assert counts("out.gpkg") == first == {"West": 2, "East": 1}
    assert shapely.get_dimensions(read_layer(Path("out.gpkg")).geometries).tolist() == [0, 0, 0]


def test_labels_come_from_all_layers_of_points():
    add_layer("plots", [WEST])
    add_layer("oaks", [PIN, PIN])
    add_layer("others", [PIN], species=["ash"])
    with pytest.warns(ScalecountWarning, match="left out are the layers plots"):
        assert read_layer(Path("a.gpkg")).text("class") == ["oaks", "oaks", "ash"]
    folders = read_layer(write_kml({"A": {"1": PIN}, "B": {"2": PIN}}))
    assert (len(folders.geometries), folders.text("class")) == (2, None)
