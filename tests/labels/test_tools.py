"""Files as labelling tools, spreadsheets and people really write them, on images of 400 by 300."""

import json
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

from scalecount.errors import LabelError, ScalecountWarning
from scalecount.labels.dataset import read_dataset

BOX = "0 0.5 0.5 0.1 0.1\n"
VOC = (
    "<annotation><filename>a.jpg</filename><object><name>car</name><bndbox><xmin>10</xmin>"
    "<ymin>10</ymin><xmax>30</xmax><ymax>30</ymax></bndbox></object></annotation>"
)


def read(files, path="", **options):
    """None stands for an image. There is an `a.jpg` unless others are named."""
    for name, content in (files if None in files.values() else files | {"a.jpg": None}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("RGB", (400, 300)).save(name)
        else:
            Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return read_dataset(Path(path), **options)


def points(dataset):
    return [xy for image in dataset.images for xy in image.points.round(2).tolist()]


def splits(dataset):
    return {image.path.as_posix(): (image.split, len(image.points)) for image in dataset.images}


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('x,y,note\n10,20,"big\n30,40,\n', 2),
        ('x;y;note\n1;2;\n10;20;"big\n30,5;40;"small\n50;60;\n', 3),
        ('note,x,y\n"big,10,20\n"small,30,40\n', 2),
        ('x,y,"note\n10,20,\n', 1),
        pytest.param('x,y,note\n10,20,"big\n' + "30,40,\n" * 30_000, 2, id="long"),
    ],
)
def test_an_open_quote_is_named(text, line):
    with pytest.raises(LabelError, match=f"a.csv, line {line}: .*quote"):
        read({"a.csv": text})


@pytest.mark.parametrize(
    "text",
    [
        'id,x,y,note,a,b\n1,10,20,"two\nlines",5,6\n2,30,40,"5"" tall" or so,,\n',
        'note,"x\n(px)","y\n(px)"\n"two\nlines",10,20\n5" tall,30,40\n',
        "name,x,y\nRex,10,20\nMax,30,40\n",
        "id,x,y\n1,10,20\nnew,30,40\n",
        "x,y,z\n10,20,1.5\n30,40,2.25\n",
        "index,axis-0,axis-1,axis-2\n0,0.0,20,10\n1,0.0,40,30\n",
    ],
)
def test_rows_that_only_look_odd_are_read(text):
    dataset = read({"a.csv": text})
    assert (points(dataset), dataset.problems) == ([[10, 20], [30, 40]], [])


def test_an_image_may_be_called_total():
    assert points(read({"total.jpg": None, "l.csv": "image,x,y\ntotal,1,2"})) == [[1, 2]]


@pytest.mark.parametrize(
    "text",
    [
        "id,x,y\n1,10,20\n2,30,40\nMean,20,30\nSD,14,14",
        " ,Label,X,Y\n1,,10,20\n2,,30,40\n3,Min,10,20\n4,Max,30,40",
        "image,x,y\na,10,20\na,30,40\nTotal:,2,\nAVERAGE,20,30",
        "Nr;x;y\n1;10;20\n2;30;40\nSumme;40;60\nMittelwert;20,0;30,0",
    ],
)
def test_summary_rows_are_no_objects(text):
    dataset = read({"a.csv": text})
    assert points(dataset) == [[10, 20], [30, 40]]
    assert dataset.problems == [
        "2 summary rows, such as totals and means, were skipped (line 4 of a.csv)"
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "index,axis-0,axis-1,axis-2\n0,0,20,10\n1,3,40,30"),
        ("a.csv", "index,axis-0,axis-1,axis-2,axis-3\n0,0,2,20,10\n1,0,2,40,30"),
        ("a.csv", " ,X,Y,Slice\n1,10,20,1\n2,30,40,2"),
        ("all.csv", "input,x,y,page\na.tif,10,20,2"),
        ("all.json", '{"images": [{"id": 1, "file_name": "a.tif#page=2"}], "annotations": []}'),
        (
            "a.xml",
            "<CellCounter_Marker_File><Marker_Type>"
            "<Marker><MarkerX>10</MarkerX><MarkerY>20</MarkerY><MarkerZ>1</MarkerZ></Marker>"
            "<Marker><MarkerX>30</MarkerX><MarkerY>40</MarkerY><MarkerZ>7</MarkerZ></Marker>"
            "</Marker_Type></CellCounter_Marker_File>",
        ),
    ],
)
def test_the_slices_of_a_stack_are_never_laid_on_one_image(name, text):
    with pytest.raises(LabelError, match="slices of a stack"):
        read({name: text})


@pytest.mark.parametrize(
    "header",
    [
        "x1,y1,x2,y2,x3,y3,x4,y4",
        "X_0,Y_0,X_1,Y_1,X_2,Y_2,X_3,Y_3",
        "tl_x,tl_y,tr_x,tr_y,br_x,br_y,bl_x,bl_y",
    ],
)
def test_a_rotated_box_is_read_from_all_its_corners(header):
    (image,) = read({"a.csv": f"{header},class\n30,10,70,40,64,48,24,18,ship"}).images
    assert image.points[0] == pytest.approx([47, 29])
    assert sorted(image.extents[0]) == pytest.approx([10, 50])
    assert image.boxes.tolist() == [[24, 10, 70, 48]]


@pytest.mark.parametrize("mark", ['"', ' " ', '""""', "〃", "''", "”"])
@pytest.mark.parametrize("dittos", [1, 2, 3])
@pytest.mark.parametrize("form", ["{x},{y},{kind}", "{kind},{x},{y}", "{x};{kind};{y}"])
def test_a_ditto_mark_is_refused_by_its_line(mark, dittos, form):
    rows = [("x", "y", "class"), (5, 5, "car"), *((10 + n, 20, mark) for n in range(dittos))]
    text = "".join(form.format(x=x, y=y, kind=kind) + "\n" for x, y, kind in rows)
    with pytest.raises(LabelError, match="line 3: has a ditto mark"):
        read({"a.csv": text})


def test_inches_and_quoted_names_are_no_dittos():
    dataset = read({"a.csv": 'x,y,class\n1,2,3" pipe\n3,4,"bolt, "\n5,6,""\n'})
    assert dataset.classes == {'3" pipe': 1, "bolt,": 1}


def test_the_corners_of_a_napari_shape_are_one_object():
    rows = [f"0,rectangle,{n},{yx}" for n, yx in enumerate(["10,20", "10,60", "30,60", "30,20"])]
    text = "\n".join(["index,shape-type,vertex-index,axis-0,axis-1", *rows])
    assert points(read({"a.csv": text})) == [[40, 20]]


def test_the_voc_devkit_is_read_without_its_masks():
    files = dict.fromkeys(
        ["JPEGImages/a.jpg", "SegmentationClass/a.png", "SegmentationObject/a.png"]
    )
    lists = {"ImageSets/Main/train.txt": "a", "ImageSets/Segmentation/val.txt": "a"}
    dataset = read(files | lists | {"Annotations/a.xml": VOC})
    assert (splits(dataset), dataset.problems) == ({"JPEGImages/a.jpg": ("train", 1)}, [])


def test_a_stated_name_tells_two_images_of_one_stem_apart():
    assert splits(read({"a.jpg": None, "a.png": None, "a.xml": VOC})) == {"a.jpg": (None, 1)}


@pytest.mark.parametrize("encoding", ["gb2312", "Shift_JIS", "ANSI"])
def test_xml_in_another_encoding_is_named_and_harms_no_other_file(encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>{VOC}'
    with pytest.raises(LabelError, match=r"a\.xml: its encoding .*UTF-8"):
        read({"a.xml": text})
    assert points(read({"a.txt": BOX})) == [[200, 150]]


@pytest.mark.parametrize(
    ("shape", "keypoints"),
    [
        ("[1, 2]", ".7 .7"),
        ("[2, 2]", ".7 .7 .8 .8"),
        ("[2, 3]", ".7 .7 1 0 0 0"),
        ("[1, 2]", ".7 .7 .9"),
        (None, ".7 .7 2"),
        (None, ".7 .7 2.000000 .8 .8 1.000000"),
    ],
)
def test_a_yolo_pose_is_read_by_its_box(shape, keypoints):
    config = {"pose.yaml": f"kpt_shape: {shape}", "labels/classes.txt": "head"} if shape else {}
    dataset = read({"images/a.jpg": None, "labels/a.txt": f"0 .75 .8 .1 .1 {keypoints}"} | config)
    assert points(dataset) == [[300, 240]]
    np.testing.assert_allclose(dataset.images[0].extents, [[40, 30]])


def test_a_yolo_polygon_of_one_corner_is_an_empty_box():
    dataset = read({"a.txt": "0 0.25 0.5\n" + BOX})
    assert points(dataset) == [[100, 150], [200, 150]]
    assert dataset.problems == ["1 empty boxes were kept as points"]


def sites(folder="set"):
    files = {f"{folder}/runs/detect/train/results.png": None, f"{folder}/plot.png": None}
    for count, site in enumerate(("north", "south", "test"), 1):
        files[f"{folder}/images/{site}/a.jpg"] = None
        files[f"{folder}/labels/{site}/a.txt"] = BOX * count
    return files


@pytest.mark.parametrize("path", ["set", "set/birds.yml"])
@pytest.mark.parametrize(
    "config",
    [
        "train: [images/north, images/test]\nval: images/south",
        "path: ../datasets/set\ntrain: one.txt\nval: [images/south/a.jpg]\ntest:",
        "path: /gone/birds\ntrain: [images/north/, images/test]\nval: images",
        "train: [../images/north, 'D:\\birds\\images\\test']\nval: /gone/images/south",
    ],
)
def test_a_yaml_file_gives_the_images_splits_and_names(config, path):
    listed = "./images/north/a.jpg\n\n/gone/set/images/test/a.jpg\n"
    files = sites() | {"set/birds.yml": f"{config}\nnames:\n  0: gull", "set/one.txt": listed}
    dataset = read(files, path)
    assert splits(dataset) == {
        "set/images/north/a.jpg": ("train", 1),
        "set/images/south/a.jpg": ("val", 2),
        "set/images/test/a.jpg": ("train", 3),
    }
    assert (dataset.classes, dataset.problems) == ({"gull": 6}, [])


@pytest.mark.parametrize("path", ["configs", "configs/birds.yaml"])
def test_a_yaml_file_may_lie_apart_from_its_images(path):
    config = "path: ../set\ntest: images/south\nnames: [gull]"
    dataset = read(sites() | {"configs/birds.yaml": config}, path)
    assert splits(dataset) == {"set/images/south/a.jpg": ("test", 2)}
    assert dataset.classes == {"gull": 2}


@pytest.mark.parametrize(
    ("config", "images", "problem"),
    [
        ("train: images/north", 1, "2 labelled images that the YAML file does not list"),
        ("train: gone\nval: images/north", 3, "1 listed paths are not there ('gone' in data.yaml)"),
    ],
)
def test_what_a_yaml_file_misses_is_named(config, images, problem):
    dataset = read(sites() | {"set/data.yaml": config}, "set")
    assert len(dataset.images) == images
    assert problem in dataset.problems[0]


def test_a_damaged_yaml_file_is_only_a_problem_where_the_names_are_elsewhere():
    files = {"data.yaml": 'train: "C:\\Users"', "labels/classes.TXT": "gull", "labels/a.txt": BOX}
    dataset = read(files)
    assert dataset.classes == {"gull": 1}
    assert dataset.problems[0].startswith("1 YAML files were not read (data.yaml, line 1: not YAML")


def coco(*items):
    images = [{"id": 1, "file_name": "a.jpg"}]
    return {"images": images, "annotations": [{"image_id": 1} | item for item in items]}


def run_lengths(left, top, right, bottom):
    mask = np.zeros((300, 400), bool)
    mask[top:bottom, left:right] = True
    return {"size": [300, 400], "counts": [len([*run]) for _, run in groupby(mask.T.flat)]}


MASK = run_lengths(90, 190, 110, 210)


@pytest.mark.parametrize(
    "item",
    [
        {"bbox": [0, 0, 0, 0], "segmentation": [], "keypoints": [100, 200, 2]},
        {"keypoints": [0, 0, 0, 100, 200, 1]},
        {"bbox": [0, 0, 0, 0], "segmentation": [[90, 190, 110, 190, 110, 210, 90, 210]]},
        {"segmentation": MASK},
        # The runs are 29,898, 4, 296, 2 and 89,800: two columns, from 99, and rows 198 to 201.
        {"segmentation": {"size": [300, 400], "counts": "ZVm04X9NP]g2"}},
        {"segmentation": MASK, "iscrowd": 1, "attributes": {"occluded": False}},
        {"bbox": [90, 190, 20, 20], "image_id": "1", "iscrowd": "0"},
    ],
)
def test_a_coco_object_is_placed_by_whatever_it_has(item):
    dataset = read({"c.json": coco(item)})
    assert (points(dataset), dataset.problems) == ([[100, 200]], [])


def test_an_image_of_only_a_crowd_is_not_taken_as_empty():
    content = coco({"segmentation": MASK, "iscrowd": 1}, {"image_id": 2, "bbox": [1, 1, 5, 5]})
    content["images"].append({"id": 2, "file_name": "b.jpg"})
    dataset = read({"a.jpg": None, "b.jpg": None, "c.json": content})
    assert splits(dataset) == {"b.jpg": (None, 1)}
    assert "1 crowd regions" in dataset.problems[0]


def test_the_official_coco_download_has_files_without_objects():
    person = {"bbox": [10, 10, 20, 20]}
    files = {
        "captions_val2017.json": coco({"caption": "A person."}),
        "instances_val2017.json": coco(person),
        "panoptic_val2017.json": coco({"segments_info": []}),
        "person_keypoints_val2017.json": coco(person | {"keypoints": [12, 12, 2]}),
    }
    dataset = read(files)
    assert (points(dataset), dataset.problems) == ([[20, 20]], [])


def test_a_labelme_group_is_one_object():
    shapes = [
        ("sofa", 0, "polygon", [[10, 10], [40, 10], [40, 40]]),
        ("sofa", 0, "rectangle", [[80, 40], [50, 10]]),
        ("person", 0, "rectangle", [[100, 100], [120, 140]]),
        ("person", 1, "rectangle", [[200, 100], [220, 140]]),
        ("nose", 1, "point", [[210, 105]]),
        ("__ignore__", None, "rectangle", [[1, 1], [9, 9]]),
    ]
    keys = ("label", "group_id", "shape_type", "points")
    dataset = read({"a.json": {"shapes": [dict(zip(keys, each, strict=True)) for each in shapes]}})
    assert points(dataset) == [[45, 25], [110, 120], [210, 120]]
    assert dataset.classes == {"person": 2, "sofa": 1}


def cvat(**images):
    parts = (f'<image name="{name}.jpg">{shapes}</image>' for name, shapes in images.items())
    return f"<annotations>{''.join(parts)}</annotations>"


def test_a_cvat_group_or_skeleton_is_one_object():
    shapes = (
        '<skeleton label="bird"><points label="head" points="100,100"/>'
        '<points points="120,140"/><points outside="1" points="0,0"/></skeleton><tag label="day"/>'
        '<box label="sofa" group_id="1" xtl="10" ytl="10" xbr="40" ybr="40"/>'
        '<polygon label="sofa" group_id="1" points="50,10;80,10;80,40"/>'
    )
    dataset = read({"l.xml": cvat(a=shapes)})
    assert points(dataset) == [[110, 120], [45, 25]]
    assert (dataset.classes, dataset.problems) == ({"bird": 1, "sofa": 1}, [])


def task(name, form="keypointlabels", **fields):
    result = {"type": form, "value": {"x": 50, "y": 50, form: ["head"]}} | fields
    return {"data": {"image": name}, "annotations": [{"result": [result]}]}


LINE = {"label": "worm", "shape_type": "line", "points": [[1, 1], [9, 9]]}


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"l.xml": cvat(a='<polyline points="1,1;9,9"/>', b="")}, "'polyline' were skipped"),
        ({"l.xml": cvat(a="<cuboid/>", b="")}, "'cuboid' were skipped"),
        ({"l.json": [task("a.jpg", "brushlabels"), task("b.jpg", "choices")]}, "'brush' were"),
        ({"a.json": {"shapes": [LINE]}, "b.json": {"shapes": []}}, "lines were skipped"),
    ],
)
def test_an_image_with_only_unread_shapes_is_not_taken_as_empty(files, problem):
    dataset = read({"a.jpg": None, "b.jpg": None} | files)
    assert splits(dataset) == {"b.jpg": (None, 0)}
    assert problem in dataset.problems[0]
    Path("b.jpg").unlink()
    with pytest.raises(LabelError, match=f"no labelled image is left.*{problem}"):
        read_dataset(Path())


def test_an_image_with_only_unreadable_features_is_not_taken_as_empty():
    broken = {"type": "Feature", "geometry": {"type": "Point", "coordinates": ["1", "2"]}}
    files = {"a.geojson": [broken], "b.geojson": {"type": "FeatureCollection", "features": []}}
    with pytest.warns(ScalecountWarning, match="no readable shape"):
        dataset = read({"a.jpg": None, "b.jpg": None} | files)
    assert splits(dataset) == {"b.jpg": (None, 0)}


def test_an_unread_shape_counts_against_its_own_class():
    shapes = '<polyline label="worm" points="1,1;9,9"/><points label="egg" points="5,5"/>'
    files = {"l.xml": cvat(a=shapes, b='<points label="worm" points="5,5"/>')}
    dataset = read({"a.jpg": None, "b.jpg": None} | files, classes=["worm"])
    assert splits(dataset) == {"b.jpg": (None, 1)}


@pytest.mark.parametrize(("stated", "problems"), [((), 0), ((200, 150), 0), ((300, 400), 1)])
def test_label_studio_percentages_are_of_the_image_that_is_there(stated, problems):
    size = dict(zip(("original_width", "original_height"), stated, strict=False))
    dataset = read({"l.json": [task("a.jpg", **size)]})
    assert (points(dataset), len(dataset.problems)) == ([[200, 150]], problems)


def test_label_studio_uploads_are_renamed():
    links = {
        "photo (1).jpg": "/data/upload/1/0a1b2c3d-photo_1.jpg",
        "my photo_2.jpg": "/data/upload/1/0a1b2c3d-my_photo_2.jpg",
        "Bob's café, 9.30.jpg": "/data/upload/1/0a1b2c3d-Bobs_caf%C3%A9_9.30.jpg",
        "x/a b.jpg": "/data/local-files/?d=photos/x/a%20b.jpg",
        "y/a b.jpg": "https://example.com/y/a%20b.jpg?signature=1/2",
    }
    dataset = read(dict.fromkeys(links) | {"l.json": [task(link) for link in links.values()]})
    assert (splits(dataset), dataset.problems) == (dict.fromkeys(links, (None, 1)), [])


def qupath(kind, box, **classification):
    properties = {"objectType": kind} | (
        {"classification": classification} if classification else {}
    )
    geometry = shapely.geometry.mapping(shapely.box(*box))
    return {"type": "Feature", "geometry": geometry, "properties": properties}


@pytest.mark.parametrize("bare_list", [True, False])
@pytest.mark.parametrize("kind", ["cell", "annotation"])
def test_qupath_regions_are_no_objects(kind, bare_list):
    features = [
        qupath("annotation", (0, 0, 300, 300), name="Stroma"),
        qupath(kind, (100, 100, 120, 120), name="Tumor", color=[200, 0, 0]),
        qupath(kind, (200, 100, 220, 120), names=["Tumor", "Positive"]),
    ]
    content = features if bare_list else {"type": "FeatureCollection", "features": features}
    dataset = read({"a.geojson": content})
    assert points(dataset) == [[110, 110], [210, 110]]
    assert dataset.classes == {"Tumor": 1, "Tumor: Positive": 1}
    assert "1 QuPath regions" in dataset.problems[0]


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
MERGES = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40)
)
HOSTILE = {
    "json": ("a.json", "[" * 100_000, "nested too deeply"),
    "geojson": ("a.geojson", '{"features":' * 100_000, "nested too deeply"),
    "shallower geojson": ("a.geojson", "[" * 200 + "]" * 200, "nested too deeply"),
    "long number": ("a.json", "1" * 5000, "too long"),
    "yaml": ("data.yaml", "names: " + "[" * 600, "nested too deeply"),
    "aliases": ("data.yaml", BOMB + "names: *a12", "aliases expand"),
    "merges": ("data.yaml", MERGES, "aliases expand"),
    "cycle": ("data.yaml", "names: &a [*a]", "aliases expand"),
    "date": ("data.yaml", "made: 2020-13-45", "not YAML"),
    "names": ("data.yaml", "names: {gull: 0}", "'names' must be a list"),
}


@pytest.mark.parametrize(("name", "text", "message"), HOSTILE.values(), ids=HOSTILE)
def test_a_file_that_cannot_be_parsed_is_refused_clearly(name, text, message):
    with pytest.raises(LabelError, match=f"{name}: .*{message}"):
        read({name: text} | ({"a.txt": BOX} if name == "data.yaml" else {}))
