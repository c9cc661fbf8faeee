"""What other programs get, read by those programs' own libraries."""

import sys
from dataclasses import replace
from pathlib import Path

import geopandas
import numpy as np
import pyogrio
import pytest
import shapely
import supervision
import yaml
from drawing import UTM, disc_counter, discs, write_raster
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools.coco import COCO

from scalecount.detections import Detections
from scalecount.errors import OutputError, ScalecountError, UsageError
from scalecount.images.opening import open_image
from scalecount.images.source import GREY
from scalecount.labels.dataset import read_dataset
from scalecount.outputs.saving import save_tallies
from scalecount.outputs.yolo import YoloDataset
from scalecount.result import Result
from scalecount.view import View

SIZE = (120, 80)
ROD = shapely.Polygon([(10, 10), (60, 30), (58, 36), (8, 16)])
CUT = shapely.Polygon([(100, 40), (130, 40), (130, 70), (110, 70)])
OUTLINES = np.array([ROD, CUT & shapely.box(0, 0, *SIZE)])
COUNTED = disc_counter().count(np.zeros((8, 8, 3), np.uint8)).classes[0]


def found(path="a.png", outlines=(ROD, CUT), names=("rods",), outlined=True, **view):
    """A result with these objects, which take the names in turn."""
    path, outlines = Path(path), np.array(outlines, object)
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        discs(SIZE, [(30, 20)]).save(path)
    source, boxes = open_image(path), shapely.bounds(outlines).reshape(-1, 4)
    points, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    table = Detections.at(points, sides.max(axis=1), np.full(len(points), 0.75), sides)
    class_ids = np.arange(len(points)) % len(names)
    table = replace(table, outlines=outlines if outlined else None, class_ids=class_ids)
    view |= {"held": source, "input": str(path), "files": (path.absolute(),)}
    view = View((source.height, source.width), georeference=source.georeference, **view)
    return Result(view, table, tuple(replace(COUNTED, name=name) for name in names))


def on_map(**options):
    return found(write_raster("a.tif", np.zeros((80, 120, 3), np.uint8)), **options)


def assert_alike(shapes, expected=OUTLINES, tolerance=0.01):
    assert len(shapes) == len(expected)
    assert (shapely.hausdorff_distance(shapes, expected) < tolerance).all()


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_coco_has_boxes_polygons_and_measurements():
    found(resolution=0.001).save("a.json")
    coco = COCO("a.json")
    rod, cut = coco.loadAnns(coco.getAnnIds())
    assert (rod["bbox"], cut["bbox"]) == ([8, 10, 52, 26], [100, 40, 20, 30])
    assert rod["area"] == ROD.area == pytest.approx(coco.annToMask(rod).sum(), rel=0.03)
    assert rod["attributes"]["area_m2"] == pytest.approx(ROD.area / 1e6)
    assert (rod["attributes"]["cut"], cut["attributes"]["cut"]) == (False, True)
    assert_alike(read_dataset(Path("a.json")).images[0].outlines)


def test_a_geopackage_has_the_outlines_beside_the_points(recwarn):
    on_map().save("a.gpkg")
    assert pyogrio.list_layers("a.gpkg")[:, 0].tolist() == ["points", "outlines"]
    points, outlines = (geopandas.read_file("a.gpkg", layer=at) for at in range(2))
    assert outlines.crs == UTM
    assert outlines.contains(points).all()
    assert outlines.area[0] == ROD.area / 4 == pytest.approx(outlines["area_m2"][0], rel=0.01)
    assert outlines["cut"].tolist() == points["cut"].tolist() == [False, True]
    recwarn.clear()
    assert (len(read_dataset(Path("a.gpkg")).images[0].points), len(recwarn)) == (2, 0)


@pytest.mark.parametrize("suffix", ["geojson", "gpkg"])
@pytest.mark.parametrize("outlined", [True, False])
def test_a_map_file_that_is_named_so_has_outlines_or_else_boxes(suffix, outlined):
    on_map(outlined=outlined).save(name := f"rods.outlines.{suffix}")
    shapes = shapely.get_parts(geopandas.read_file(name).geometry.to_numpy())
    assert shapely.is_ccw(shapely.get_exterior_ring(shapes)).all()
    expected = OUTLINES if outlined else shapely.envelope(OUTLINES)
    assert_alike(read_dataset(Path(name)).images[0].outlines, expected)


def test_other_geojson_has_points_with_measurements():
    on_map().save("a.geojson")
    points = geopandas.read_file("a.geojson")
    assert (set(points.geom_type), points["area"][0]) == ({"Point"}, ROD.area)


@pytest.mark.parametrize("name", ["b.json", "b.gpkg", "b.outlines.geojson", "b.yaml"])
@pytest.mark.parametrize("odd", [None, shapely.Polygon([(5, 5), (9, 9), (9, 5), (5, 9)])])
def test_a_bare_point_or_a_crossed_outline_is_written_too(name, odd):
    result = on_map(outlines=[ROD, shapely.Point(7, 7)])
    table = replace(result.detections, outlines=np.array([ROD, odd]))
    replace(result, detections=table).save(name)
    is_on_map = name.endswith(("gpkg", "geojson"))
    rows = pyogrio.read_dataframe(name, layer="outlines") if is_on_map else None
    assert len(rows if is_on_map else read_dataset(Path(name)).images[0].points) == 2


@pytest.mark.parametrize("outlined", [True, False])
def test_supervision_reads_the_yolo_dataset(outlined):
    names = ["no", "ö: [1]\n#"]
    result = found(names=names, outlined=outlined)
    save_tallies(
        [result, found("empty.jpg", [], names[::-1])][: 1 + outlined], YoloDataset(Path("s.yaml"))
    )
    dataset = supervision.DetectionDataset.from_yolo("s/images", "s/labels", "s.yaml")
    read = dataset.annotations["s/images/a.png"]
    assert (dataset.classes, len(dataset), read.class_id.tolist()) == (names, 1 + outlined, [0, 1])
    assert (read.mask is not None) == outlined
    np.testing.assert_allclose(read.xyxy, result.boxes, atol=0.01)
    assert Path("s/images/a.png").read_bytes() == Path("a.png").read_bytes()
    assert yaml.safe_load(Path("s.yaml").read_text("utf-8"))["val"] == "s/images"


_CORNERS = st.lists(st.tuples(st.integers(0, 120), st.integers(0, 80)), min_size=3, max_size=8)
_HULLS = _CORNERS.map(lambda xy: shapely.MultiPoint(xy).convex_hull).filter(lambda hull: hull.area)


@settings(max_examples=12)
@given(st.lists(_HULLS, min_size=1, max_size=4, unique_by=lambda hull: hull.bounds))
def test_outlines_read_back(outlines):
    for name in ("set.yaml", "set.json"):
        found(outlines=outlines).save(name)
        assert_alike(read_dataset(Path(name)).images[0].outlines, outlines)


def test_each_picture_of_a_yolo_dataset_is_upright_and_has_its_own_name():
    (tags := Image.Exif())[0x0112] = 6
    discs(SIZE, [(30, 20)]).rotate(90, expand=True).save("turned.jpg", exif=tags)
    results = [found(name) for name in ("turned.jpg", "x/a.png", "y/A.jpg", "a.gif", "classes.bmp")]
    results += [found(frame=7), found(page=2), found("boxes.png", outlined=False)]
    save_tallies(results, YoloDataset(Path("out/set.yaml")))
    expected = "A-2.jpg a-3.png a-frame000007.jpg a-page2.png a.png boxes.png classes-2.png"
    assert names_in("out/set/images") == [*expected.split(), "turned.jpg"]
    with Image.open("out/set/images/turned.jpg") as upright:
        assert (upright.size, upright.getpixel((30, 20))[0] > 200) == (SIZE, True)
    Path("out").rename("moved")
    dataset = read_dataset(Path("moved/set.yaml"))
    assert (dataset.classes, dataset.problems) == ({"rods": 16}, [])
    assert all(image.outlines is not None for image in dataset.images)


def test_what_was_not_counted_is_grey_in_a_yolo_dataset():
    found(outlines=[ROD], area=shapely.box(0, 0, 40, 80)).save("set.yaml")
    grey = (np.asarray(Image.open("set/images/a.png")) == GREY).all(axis=2)
    assert (grey[70, 100], grey[70, 20], grey[30, 55]) == (True, False, False)


def test_a_vast_image_is_cut_into_tiles(monkeypatch):
    monkeypatch.setattr("scalecount.outputs.yolo.MOST_WHOLE_PIXELS", 5000)
    monkeypatch.setattr("scalecount.outputs.yolo.TILE_SIDE", 40)
    found(outlines=[ROD]).save("set.yaml")
    first, second = read_dataset(Path("set.yaml")).images
    assert (second.path.name, second.size) == ("a-x40-y0.png", (40, 40))
    assert first.outlines[0].area + second.outlines[0].area == pytest.approx(ROD.area, abs=0.01)


def test_a_yolo_dataset_replaces_only_an_untouched_one():
    found("old.png").save("set.yaml")
    Path("set/labels.cache").write_text("")
    found().save("set.yaml")
    assert (names_in("set/images"), names_in("set/labels")) == (["a.png"], ["a.txt"])
    with pytest.raises(UsageError, match="holds the input"):
        found("set/images/a.png").save("set.yaml")
    Path("set/labels/a.txt").write_text("")
    Path("mine").mkdir()
    Path("mine/.notes").write_text("")
    for name in ("set.yaml", "mine.yaml", "a.png.yaml"):
        with pytest.raises(UsageError, match="choose another name"):
            found().save(name)
    assert names_in(".") == ["a.png", "mine", "old.png", "set", "set.yaml"]


def test_a_yolo_dataset_that_fails_leaves_nothing():
    results = [found(), found(outlines=[shapely.Point(5, 5)], outlined=False)]
    with pytest.raises(OutputError, match="have no sizes"):
        save_tallies(results, YoloDataset(Path("set.yaml")))
    assert names_in(".") == ["a.png"]


@pytest.mark.parametrize("most_bytes", [2**28, 100], ids=["dense", "compact"])
def test_to_supervision(most_bytes, monkeypatch):
    monkeypatch.setattr("scalecount.outputs.for_supervision.MOST_DENSE_BYTES", most_bytes)
    result = found(names=["rods", "chips"])
    result = replace(result, detections=replace(result.detections, ids=np.array([4, 9])))
    theirs = result.to_supervision()
    np.testing.assert_allclose(theirs.xyxy, result.boxes)
    np.testing.assert_allclose(theirs.area, shapely.area(OUTLINES), rtol=0.02)
    assert isinstance(theirs.mask, np.ndarray) == (most_bytes > 100)
    assert theirs.mask[0][20, 28]
    chip = theirs[theirs["cut"]]
    assert (chip.confidence, chip.class_id, chip.tracker_id) == (0.75, 1, 9)
    assert chip["class_name"] == "chips"
    assert supervision.MaskAnnotator().annotate(np.zeros((80, 120, 3), np.uint8), theirs).any()
    assert found(outlined=False).to_supervision().mask is None
    assert len(found(outlines=[]).to_supervision()) == 0


def test_without_supervision_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "supervision", None)
    with pytest.raises(ScalecountError, match="pip install supervision"):
        found().to_supervision()
