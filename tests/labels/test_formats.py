import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from drawing import assert_same_points, write_raster
from PIL import Image
from rasterio.warp import transform
from scipy.io import savemat

from scalecount.errors import LabelError, ScalecountWarning
from scalecount.labels.dataset import read_dataset
from scalecount.labels.recognising import FORMATS

# Two objects of 20 by 10 px, in an image of 200 by 100.
POINTS = [(30, 25), (150, 70)]
BOXES = [(20, 20, 40, 30), (140, 65, 160, 75)]


def rows(template, header=""):
    lines = [
        template.format(x=x, y=y, a=a, b=b, c=c, d=d, sx=x / 200, sy=y / 100)
        for (x, y), (a, b, c, d) in zip(POINTS, BOXES, strict=True)
    ]
    return header + "\n".join(lines) + "\n"


def studio(kind, values):
    size = {"original_width": 200, "original_height": 100}
    results = [{"type": kind, "value": value | {kind: ["car"]}} | size for value in values]
    link = "/data/upload/3/0a1b2c3d-a.jpg"
    return [{"data": {"image": link}, "annotations": [{"result": results}]}]


def labelme(form, shapes):
    return {"shapes": [{"label": "car", "shape_type": form, "points": xy} for xy in shapes]}


def on_map(crs):
    east, north = np.add((400_000, 3_760_000), np.multiply(POINTS, (0.5, -0.5))).T
    return list(zip(*transform("EPSG:32611", crs, east, north), strict=True))


def features(*points):
    shapes = [xy and {"type": "Point", "coordinates": xy} for xy in points]
    return {
        "type": "FeatureCollection",
        "features": [{"type": "Feature", "geometry": shape} for shape in shapes],
    }


OBB = "0 .1 .2 .2 .2 .2 .3 .1 .3\n0 .7 .65 .8 .65 .8 .75 .7 .75\n"
VOC = "<object><name>car</name><bndbox><xmin>{a}</xmin><ymin>{b}</ymin><xmax>{c}</xmax>"
WITH_BOXES = [
    ("csv", "all.csv", rows("C:\\shots\\a.jpg,{a},{b},{c},{d}", "file,xmin,ymin,xmax,ymax\n")),
    ("yolo", "labels/a.txt", rows("0 {sx} {sy} 0.1 0.1")),
    ("yolo", "labels/a.txt", OBB),
    ("carpk", "a.txt", rows("{a} {b} {c} {d} 1")),
    ("jhu", "gt/a.txt", rows("{x} {y} 20 10 1 0")),
    ("dota", "a.txt", rows("{a} {b} {c} {b} {c} {d} {a} {d} ship 0", "gsd:0.2\n")),
    (
        "voc",
        "a.xml",
        rows(VOC + "<ymax>{d}</ymax></bndbox></object>", "<annotation>") + "</annotation>",
    ),
    (
        "cvat",
        "job.xml",
        rows('<box xtl="{a}" ytl="{b}" xbr="{c}" ybr="{d}"/>', '<annotations><image name="a.jpg">')
        + "</image></annotations>",
    ),
    (
        "coco",
        "coco.json",
        {
            "images": [{"id": 7, "file_name": "/home/someone/a.jpg"}],
            "annotations": [{"image_id": 7, "bbox": [a, b, 20, 10]} for a, b, _, _ in BOXES],
        },
    ),
    ("labelme", "a.json", labelme("rectangle", [[box[2:], box[:2]] for box in BOXES])),
    (
        "label-studio",
        "export.json",
        studio(
            "rectanglelabels",
            [
                {"x": 10, "y": 20, "width": 10, "height": 10},
                {"x": 77.5, "y": 60, "width": 10, "height": 10, "rotation": 90},
            ],
        ),
    ),
    ("nwpu", "a.json", {"human_num": 2, "points": POINTS, "boxes": BOXES}),
    ("masks", "a_masks.png", BOXES),
    ("mat", "BBOX_a.mat", {"bbox": BOXES}),
]
WITH_POINTS = [
    ("csv", "a.csv", rows("{x},{y}", "x,y\n")),
    ("csv", "a.csv", rows('{x},0;"{y},00";;\r\n;;;', "\ufeffSurvey 3;;;\r\n\r\n X ;Y (px);;\r\n")),
    ("csv", "a.csv", rows("#1,{x},{y}", "tag,x,y\n# north, then south\n#end\n")),
    ("csv", "a.csv", rows("0,{y},{x}", "index,axis-0,axis-1\n")),
    ("csv", "a.csv", "lon,lat\n" + "\n".join(f"{x},{y}" for x, y in on_map("EPSG:4326"))),
    ("csv", "a.csv", "X,Y\n" + "\n".join(f"{x},{y}" for x, y in on_map("EPSG:32611"))),
    ("csv", "a.csv", "X,Y\n" + "\n".join(f"{x},{y}" for x, y in on_map("EPSG:4326"))),
    ("labelme", "a.json", labelme("point", [[point] for point in POINTS])),
    ("label-studio", "e.json", studio("keypointlabels", [{"x": x / 2, "y": y} for x, y in POINTS])),
    (
        "imagej",
        "CellCounter_a.xml",
        "<CellCounter_Marker_File><Marker_Type><Type>1</Type>"
        + rows("<Marker><MarkerX>{x}</MarkerX><MarkerY>{y}</MarkerY></Marker>")
        + "</Marker_Type></CellCounter_Marker_File>",
    ),
    ("mat", "a_ann.mat", {"annPoints": POINTS}),
    ("mat", "GT_a.mat", {"point": POINTS}),
    ("mat", "GT_a.mat", {"center": np.array([np.array(POINTS), 2], object)}),
    ("mat", "GT_a.mat", {"image_info": np.array([{"location": POINTS, "number": 2}], object)}),
    ("dots", "dots/a.png", POINTS),
    ("gis", "trees.geojson", features(*on_map("EPSG:4326"))),
    (
        "reviewed",
        "a.tif.scalecount.json",
        {"checked": True, "points": [{"x": x, "y": y} for x, y in POINTS]},
    ),
]


def write(name, content):
    write_raster("a.tif", np.zeros((100, 200, 3), np.uint8))
    (path := Path(name)).parent.mkdir(exist_ok=True)
    if path.suffix == ".mat":
        savemat(path, content)
    elif path.stem.endswith("masks"):
        mask = Image.new("L", (200, 100))
        for value, box in enumerate(content, 1):
            mask.paste(value, box)
        mask.save(path)
    elif path.suffix == ".png":
        mask = Image.new("1", (200, 100))
        for point in content:
            mask.putpixel(point, 1)
        mask.save(path)
    else:
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return path


def test_every_format_has_a_case():
    assert {case[0] for case in WITH_BOXES + WITH_POINTS} == set(FORMATS)


@pytest.mark.parametrize("case", WITH_BOXES + WITH_POINTS, ids=lambda case: case[0])
def test_each_format_is_recognised_and_read(case):
    write(*case[1:])
    dataset = read_dataset(Path())
    (image,) = dataset.images
    assert (dataset.format, dataset.problems) == (case[0], [])
    assert_same_points(image.points, POINTS, 0.75 if case[0] == "dots" else 0.01)
    np.testing.assert_allclose(
        np.sort(image.extents), [[10, 20]] * 2 if case in WITH_BOXES else np.nan
    )


@pytest.mark.parametrize(
    "case", [c for c in WITH_BOXES if c[1].endswith((".json", ".xml", ".mat"))], ids=lambda c: c[0]
)
def test_a_truncated_label_file_is_named(case):
    path = write(*case[1:])
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(LabelError, match=path.name):
        read_dataset(Path())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "x,y\n1,2\n3,oops\n", r"a.csv, line 3: 'oops' is not a number"),
        ("a.csv", "x,y\n1,2\nnan,4\n", "line 3"),
        ("a.csv", "x,y\n#N/A,2\n3,4\n", "line 2: '#N/A' is not a number"),
        ("a.geojson", features([1, 2], [np.nan, 4]), "a.geojson, feature 2: .*not a number"),
        ("a.geojson", features([np.inf, 4]), "a.geojson, feature 1: .*not a number"),
        ("a.csv", "x,y\n1,5,2,5\n", "line 2: .*decimal comma"),
        ("a.csv", 'x,y\n"1,024",7\n', "line 2: .*thousands"),
        ("a.csv", "x,y\n0.1,0.2\n0.5,0.6\n", "between 0 and 1; give them in pixels"),
        ("a.csv", "1,2\n3,4\n", "no row names the columns"),
        ("a.csv", "x,y\n5000,5000\n", r"misses a.tif.*\(5000, 5000\).*\(200, 100\)"),
        ("a.txt", "0 .1 .1 .1 .1\n0 .1 .1 .1\n", "a.txt, line 2"),
        ("a.json", {"shapes": [{"label": "car"}]}, "'points' is missing"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(name, content, message):
    write(name, content)
    with pytest.raises(LabelError, match=message):
        read_dataset(Path())


def test_a_feature_without_a_shape_is_left_out_with_a_warning():
    write("a.geojson", features(None, *on_map("EPSG:4326")))
    with pytest.warns(ScalecountWarning, match="1 features have no readable shape"):
        assert_same_points(read_dataset(Path()).images[0].points, POINTS, 0.01)


@pytest.mark.parametrize(
    ("sample", "image", "objects"),
    [
        ("cclabeler/2.json", "2.png", 15),
        ("csv-boxes/OSBS_029.csv", "OSBS_029.png", 61),
        ("voc-xml/OSBS_029.xml", "OSBS_029.png", 61),
        ("labelme/2011_000006.json", "2011_000006.png", 4),
        ("jhu/0303.txt", "0303.png", 15),
        ("qnrf/img_0001_ann.mat", "img_0001.png", 977),
        ("yolo-obb/P1724__1024__0___824.txt", "P1724__1024__0___824.png", 1),
    ],
)
def test_real_samples(data, sample, image, objects):
    shutil.copy(data / "label-samples" / sample, ".")
    Image.new("1", (3000, 3000)).save(image)
    assert len(read_dataset(Path()).images[0].points) == objects


@pytest.mark.parametrize(
    ("name", "images", "objects"),
    [
        ("shanghaitech/part_A", 482, 241_677),
        ("pucpr", 125, 16_916),
        ("scut-head", 543, 11_547),
        ("aerial-cars", 114, 3448),
        ("urban-trees", 1651, 96_547),
        ("cells", 44, 5553),
        ("dota", 2, 600),
    ],
)
def test_real_datasets_match_their_published_totals(data, name, images, objects):
    found = read_dataset(data / name).images
    assert (len(found), sum(len(image.points) for image in found)) == (images, objects)
