import json
from pathlib import Path

import numpy as np
import pytest
import shapely
from drawing import HALF_METRE, UTM, write_raster
from PIL import Image

from scalecount.errors import LabelError, ScalecountWarning
from scalecount.georeference import LONGITUDE_LATITUDE, reproject
from scalecount.labels.examples import read_examples

BOX = [20, 20, 40, 30]
CSV, YOLO = "xmin,ymin,xmax,ymax\n20,20,40,30\n", "0 .15 .25 .1 .1\n"
VOC = (
    "<annotation><filename>{}</filename><object><name>car</name><bndbox><xmin>20</xmin>"
    "<ymin>20</ymin><xmax>40</xmax><ymax>30</ymax></bndbox></object></annotation>"
)
CVAT = '<annotations><image name="first.png">{}</image></annotations>'
INPUTS = [Path("in/first.png"), Path("in/second.png")]


def geojson(corners):
    return shapely.to_geojson(shapely.Polygon(corners))


def read(name, text, others=(), inputs=INPUTS):
    for image in map(Path, [*INPUTS, *others]):
        image.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (200, 100)).save(image)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text if isinstance(text, str) else json.dumps(text))
    return {
        image.resolve().relative_to(Path.cwd()).as_posix(): {
            kind: boxes.round(2).tolist() for kind, boxes in classes.items()
        }
        for image, classes in read_examples(Path(name), inputs).items()
    }


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("e.csv", CSV, ""),
        ("e.txt", YOLO, "0"),
        ("e.txt", "0 .1 .25 .15 .2 .2 .25 .15 .3", "0"),
        ("e.txt", "20 25 30 20 40 25 30 30 ship 0", "ship"),
        ("e.geojson", geojson([(20, 22), (38, 20), (40, 28), (22, 30)]), ""),
        ("e.geojson", geojson([(20, 22.5), (38, 20), (40, 28), (22, 30)]), ""),
        ("e.xml", VOC.format(""), "car"),
        ("e.xml", CVAT.format('<box xtl="25" ytl="15" xbr="35" ybr="35" rotation="90"/>'), ""),
        ("e.xml", CVAT.format('<ellipse cx="30" cy="25" rx="5" ry="10" rotation="90"/>'), ""),
        ("e.json", {"shapes": [{"label": "a", "points": [[20, 20], [40, 22], [25, 30]]}]}, "a"),
    ],
)
def test_any_shape_gives_its_bounds_on_the_first_input(name, text, kind):
    assert read(name, text, ["other.png"]) == {"in/first.png": {kind: [BOX]}}


@pytest.mark.parametrize(
    ("name", "text", "others", "image"),
    [
        ("second.txt", YOLO, ["second.png"], "in/second.png"),
        ("a.csv", CSV, ["a.png"], "a.png"),
        ("e.csv", "name,xmin,ymin,xmax,ymax\na.png,20,20,40,30", ["a.png"], "a.png"),
        ("e.csv", "image,xmin,ymin,xmax,ymax\nb\\a.png,20,20,40,30", ["b/a.png"], "b/a.png"),
        ("labels/val/a.txt", YOLO, ["images/val/a.png", "images/train/a.png"], "images/val/a.png"),
        ("Annotations/e.xml", VOC.format("a.jpg"), ["JPEGImages/a.jpg"], "JPEGImages/a.jpg"),
    ],
)
def test_the_image_is_sought_among_the_inputs_and_then_nearby(name, text, others, image):
    assert {at: [*each.values()] for at, each in read(name, text, others).items()} == {
        image: [[BOX]]
    }


def test_classes_are_folded_and_boxes_are_left_as_they_are():
    rows = "first,Nut,9,9,1,1\nfirst,nut ,-5,0,500,0\nsecond,Nut,1,2,3,4\nsecond,bolt,1,2,3,4"
    assert read("e.csv", f"image,class,xmin,ymin,xmax,ymax\n{rows}") == {
        "in/first.png": {"Nut": [[9, 9, 1, 1], [-5, 0, 500, 0]]},
        "in/second.png": {"Nut": [[1, 2, 3, 4]], "bolt": [[1, 2, 3, 4]]},
    }


@pytest.mark.parametrize("is_input", [True, False])
@pytest.mark.parametrize("name", ["e.geojson", "e.csv"])
def test_boxes_on_a_map_go_to_the_raster_beneath(name, is_input):
    raster = Path(write_raster("town.tif", np.zeros((100, 200, 3), np.uint8)))
    corners = np.array([HALF_METRE @ xy for xy in [(20, 30), (40, 30), (40, 20), (20, 20)]])
    table = "xmin,ymin,xmax,ymax\n{},{},{},{}".format(*corners[0], *corners[2])
    text = table if name == "e.csv" else geojson(reproject(corners, UTM, LONGITUDE_LATITUDE))
    assert read(name, text, inputs=INPUTS + [raster] * is_input) == {"town.tif": {"": [BOX]}}


def test_what_is_skipped_is_named():
    rows = "image,x,y,size\nfirst,9,9,4\nfirst,5,5,\ngone,9,9,4"
    with pytest.warns(ScalecountWarning, match="1 points without a box.*1 boxes on .*'gone'"):
        assert read("e.csv", rows) == {"in/first.png": {"": [[7, 7, 11, 11]]}}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("e.csv", "x,y\n5,5", "holds no boxes .1 points without a box"),
        ("e.csv", "x,y,width,height\n5,5,9,9", "call the corner xmin"),
        ("e.csv", "", "holds no boxes"),
        ("e.txt", "hello", "holds no boxes in a known format"),
        ("e.json", "{", "not JSON"),
        ("e.xml", VOC.format("gone.jpg"), "on 'gone.jpg', which is not among the inputs"),
    ],
)
def test_a_file_without_usable_boxes_is_refused(name, text, message):
    with pytest.raises(LabelError, match=message):
        read(name, text, ["other.png"])


def test_a_missing_file_is_named():
    with pytest.raises(LabelError, match=r"e\.csv: no such file"):
        read_examples(Path("e.csv"), INPUTS)
