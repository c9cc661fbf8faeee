"""Polygons and masks are kept as outlines, on an image of 200 by 100."""

import base64
import io
import json
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
import shapely
import tifffile
from drawing import write_raster
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from pycocotools import mask as coco_masks

from scalecount.errors import LabelError
from scalecount.labels.dataset import read_dataset
from scalecount.labels.labelled import LabelledImage, Mark

CORNERS = np.array([(20, 20), (60, 20), (60, 30), (30, 30), (30, 50), (20, 50)])
HOOK = shapely.Polygon(CORNERS)
PIXELS = shapely.contains_xy(HOOK, *np.meshgrid(np.arange(200) + 0.5, np.arange(100) + 0.5))
ON_MAP = (CORNERS * (0.5, -0.5) + (400_000, 3_760_000)).tolist()


def read(files, **options):
    write_raster("a.tif", np.zeros((100, 200, 3), np.uint8))
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        if isinstance(content, np.ndarray) and name.endswith(".tif"):
            tifffile.imwrite(name, content)
        elif isinstance(content, np.ndarray):
            Image.fromarray(content).save(name)
        else:
            Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return read_dataset(Path(), **options)


def joined(values, separator=" "):
    return separator.join(map(str, np.ravel(values)))


def runs(mask):
    return [0] * bool(mask.flat[0]) + [len([*run]) for _, run in groupby(mask.flat)]


def packed(mask):
    encoded = coco_masks.encode(np.asfortranarray(mask, np.uint8))
    return encoded | {"counts": encoded["counts"].decode()}


def in_base64(mask):
    Image.fromarray(mask).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def coco(segmentation):
    item = {"image_id": 1, "bbox": [20, 20, 40, 30], "segmentation": segmentation}
    return {"c.json": {"images": [{"id": 1, "file_name": "a.tif"}], "annotations": [item]}}


def cvat(shape):
    return {"c.xml": f'<annotations><image name="a.tif">{shape}</image></annotations>'}


def labelme(*shapes):
    return {"a.json": {"shapes": [{"label": "hook"} | shape for shape in shapes]}}


def studio(value):
    results = [{"type": "polygonlabels", "value": value}]
    return {"s.json": [{"data": {"image": "a.tif"}, "annotations": [{"result": results}]}]}


def gis(geometry):
    return {"a.geojson": {"type": "FeatureCollection", "features": [{"geometry": geometry}]}}


CROP = PIXELS[20:50, 20:60]
HOOKS = {
    "coco": coco([CORNERS.ravel().tolist()]),
    "coco bare": coco(CORNERS.ravel().tolist()),
    "coco parts": coco([[20, 20, 60, 20, 60, 30, 20, 30], [20, 25, 30, 25, 30, 50, 20, 50]]),
    "coco runs": coco({"size": [100, 200], "counts": runs(PIXELS.T)}),
    "coco packed": coco(packed(PIXELS)),
    "yolo": {"a.txt": f"0 {joined(CORNERS / (200, 100))}"},
    "cvat": cvat(f'<polygon points="{";".join(joined(xy, ",") for xy in CORNERS)}"/>'),
    "cvat mask": cvat(
        f'<mask rle="{joined(runs(CROP), ", ")}" left="20" top="20" width="40" height="30"/>'
    ),
    "labelme": labelme({"points": CORNERS.tolist()}),
    "labelme mask": labelme(
        {"shape_type": "mask", "points": [[20, 20], [59, 49]], "mask": in_base64(CROP)}
    ),
    "label-studio": studio({"points": (CORNERS / (2, 1)).tolist()}),
    "gis": gis({"type": "Polygon", "coordinates": [[*ON_MAP, ON_MAP[0]]]}),
    "csv on a map": {"a.csv": f"x1,y1,x2,y2,x3,y3,x4,y4,x5,y5,x6,y6\n{joined(ON_MAP, ',')}"},
    "masks": {"a_mask.png": PIXELS},
}


@pytest.mark.parametrize("name", HOOKS)
def test_each_format_keeps_the_outline(name):
    dataset = read(HOOKS[name])
    (outline,) = dataset.images[0].outlines
    assert (dataset.format, dataset.problems) == (name.split()[0], [])
    assert (outline ^ HOOK).area < 1e-3


def test_turned_boxes_and_ellipses_have_outlines_and_upright_boxes_have_none():
    box = '<box xtl="80" ytl="45" xbr="120" ybr="55" rotation="{}"/>'
    shapes = box.format(45) + box.format(0) + '<ellipse cx="50" cy="50" rx="20" ry="10"/>'
    turned, upright, ellipse = read(cvat(shapes)).images[0].outlines
    assert turned.contains(shapely.Point(112, 62))
    assert (turned.area, upright) == (pytest.approx(400), None)
    assert ellipse.area == pytest.approx(200 * np.pi, rel=0.01)
    assert read(cvat(box.format(0))).images[0].outlines is None


@pytest.mark.parametrize(
    "damaged", [[[1, 2, 3, 4, 5]], "none", {"counts": [5, -1], "size": [100, 200]}, {"size": []}]
)
def test_a_damaged_segmentation_leaves_the_box(damaged):
    dataset = read(coco(damaged))
    assert (dataset.images[0].points.tolist(), dataset.images[0].outlines) == ([[40, 35]], None)
    assert "damaged" in dataset.problems[0]


def test_sides_that_cross_keep_what_they_enclose():
    (outline,) = read(coco([[20, 20, 60, 50, 60, 20, 20, 50]])).images[0].outlines
    assert (outline.is_valid, outline.area) == (True, 600)


@given(st.lists(st.tuples(st.integers(-3, 12), st.integers(-3, 12)), min_size=1, max_size=9))
def test_any_corners_give_a_valid_outline_within_the_image_or_none(corners):
    outlines = LabelledImage.of(Path(), (9, 9), [Mark.outline(corners)]).outlines
    for outline in filter(None, [] if outlines is None else outlines):
        assert outline.is_valid
        assert outline.geom_type.endswith("Polygon")
        assert shapely.box(0, 0, 9, 9).covers(outline)


def test_a_mask_with_holes_and_crumbs_keeps_every_pixel():
    mask = np.zeros((100, 200), bool)
    mask[:12, :12] = np.random.default_rng(0).random((12, 12)) < 0.6
    (outline,) = read(coco(packed(mask))).images[0].outlines
    rows, columns = np.indices(mask.shape) + 0.5
    assert outline.is_valid
    assert (shapely.contains_xy(outline, columns, rows) == mask).all()


def test_a_labelled_area_keeps_each_outline_with_its_point():
    marks = [Mark(150, 50), Mark.outline(CORNERS)]
    image = LabelledImage.of(Path(), (200, 100), marks).within(shapely.box(0, 0, 99, 99))
    assert image.outlines.tolist() == [HOOK]


@pytest.mark.parametrize(
    ("name", "palette"),
    [
        ("masks/a.png", np.array([0, 1, 2, 3], np.uint8)),
        ("segmaps/a.png", np.array([0, 300, 301, 65535], np.uint16)),
        ("a_cp_masks.tif", np.array([0, 7, 70_000, 9], np.int64)),
        ("labels/a.png", np.array([(0, 0, 0), (255, 0, 0), (0, 255, 0), (9, 9, 9)], np.uint8)),
    ],
)
def test_objects_that_touch_or_are_in_pieces_go_by_their_value(name, palette):
    ids = np.zeros((100, 200), int)
    ids[:, :150], ids[:, 150:170], ids[:10, 180:190], ids[20:30, 180:190] = 1, 2, 3, 3
    dataset = read({name: palette[ids]})
    (image,) = dataset.images
    assert dataset.format == "masks"
    assert sorted(shapely.area(image.outlines)) == [200, 2000, 15_000]
    np.testing.assert_array_equal(image.boxes, shapely.bounds(image.outlines))


@pytest.mark.parametrize("paper", [0, 255])
@pytest.mark.parametrize(("radii", "expected"), [((5, 5, 5), "dots"), ((5, 9, 14), "masks")])
def test_patches_of_one_value_are_dots_if_they_are_alike(radii, expected, paper):
    picture = Image.new("L", (200, 100), paper)
    for at, radius in enumerate(radii):
        ImageDraw.Draw(picture).circle((40 + 50 * at, 50), radius, 255 - paper)
    files = {"masks/a.png": np.asarray(picture)}
    assert read(files).format == expected
    for name in ("dots", "masks"):
        points = read(files, label_format=name).images[0].points
        np.testing.assert_allclose(np.sort(points[:, 0]), (40.5, 90.5, 140.5))


@pytest.mark.parametrize(("values", "area"), [((1, 1, 0), 17_000), ((5, 6, 2), 20_000)])
def test_the_largest_object_is_not_taken_for_background(values, area):
    ids = np.tile(np.uint8(values).repeat([100, 70, 30]), (100, 1))
    outlines = read({"a_mask.png": ids}).images[0].outlines
    assert shapely.area(outlines).sum() == area


def test_dots_come_before_masks():
    dot = np.zeros((100, 200), bool)
    dot[5, 5] = True
    dataset = read({"a_dots.png": dot} | HOOKS["masks"])
    assert (dataset.format, dataset.images[0].points.tolist()) == ("dots", [[5.5, 5.5]])


def test_damaged_geojson_is_not_taken_for_empty():
    text = json.dumps(HOOKS["gis"]["a.geojson"], indent=1)
    with pytest.raises(LabelError, match="not JSON"):
        read({"a.geojson": text.replace("\n ]\n}", "\n ],\n}")})


def test_other_labels_come_before_masks():
    dataset = read(HOOKS["coco"] | HOOKS["masks"])
    assert (dataset.format, len(dataset.images)) == ("coco", 1)


def test_a_mask_of_another_size_is_refused():
    with pytest.raises(LabelError, match=r"a_mask\.png.*but its image is"):
        read({"a_mask.png": CROP})
