import json
from pathlib import Path

import numpy as np
import pytest
import shapely
from drawing import HALF_METRE, UTM, scattered, write_dataset, write_raster
from PIL import Image

from scalecount.errors import LabelError
from scalecount.georeference import LONGITUDE_LATITUDE, reproject
from scalecount.labels.dataset import read_dataset
from scalecount.labels.labelled import LabelledImage, Mark
from scalecount.labels.sizes import object_sizes
from scalecount.labels.splits import choose_split, training_and_validation

BOX = "0 0.5 0.5 0.1 0.1\n"


def read(files, **options):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (100, 100)).save(name) if text is None else Path(name).write_text(text)
    return read_dataset(Path(), **options)


def counts(dataset):
    return {image.path.as_posix(): len(image.points) for image in dataset.images}


def test_empty_and_absent_label_files_follow_the_format():
    pictures = dict.fromkeys(["a.png", "b.png", "c.png"])
    yolo = read(pictures | {"a.txt": BOX, "b.txt": ""})
    assert counts(yolo) == {"a.png": 1, "b.png": 0, "c.png": 0}
    assert yolo.problems == ["1 images without labels count as having no objects"]
    carpk = read({"a.txt": "10 10 20 20 1\n"})
    assert counts(carpk) == {"a.png": 1, "b.png": 0}
    assert carpk.problems == ["1 images without labels were left out"]


def test_strays_and_empty_boxes_are_kept():
    dataset = read({"a.png": None, "a.csv": "xmin,ymin,xmax,ymax\n98,0,106,10\n5,5,5,5\n"})
    np.testing.assert_equal(dataset.images[0].points, [(100, 5), (5, 5)])
    np.testing.assert_equal(dataset.images[0].extents, [(8, 10), (np.nan, np.nan)])
    assert len(dataset.problems) == 2


def test_one_name_in_two_splits_and_dots_in_names():
    names = {"train/a.1": 1, "train/a.2": 2, "val/a.1": 3}
    files = {f"images/{name}.jpg": None for name in names}
    dataset = read(files | {f"labels/{name}.txt": BOX * count for name, count in names.items()})
    assert counts(dataset) == {f"images/{name}.jpg": count for name, count in names.items()}
    assert [image.split for image in dataset.images] == ["train", "train", "val"]


def test_classes_are_chosen_by_name():
    files = {
        "a.png": None,
        "a.txt": BOX + "1 .2 .2 .1 .1\n2 .7 .7 .1 .1",
        "classes.txt": "car\nbus\nbike",
    }
    assert counts(read(files, classes=["Car", "bus"])) == {"a.png": 2}
    assert counts(read(files, classes=["1"])) == {"a.png": 1}
    with pytest.raises(LabelError, match="no class 'van', only: car, bus, bike"):
        read(files, classes=["van"])


def test_spellings_of_one_class_are_one_class():
    rows = "x,y,label\n1,1,café\n2,2,café\n3,3,CAFE\u0301\n4,4,bar\n"
    dataset = read({"a.png": None, "a.csv": rows}, classes=["Café"])
    assert (dataset.classes, counts(dataset)) == ({"café": 3, "bar": 1}, {"a.png": 3})


def test_two_formats_need_a_choice():
    files = {"a.png": None, "a.txt": BOX, "a.csv": "x,y\n1,1\n2,2\n"}
    with pytest.raises(LabelError, match=r"\(csv, yolo\).*--format"):
        read(files)
    assert counts(read(files, label_format="csv")) == {"a.png": 2}


def coco(name, boxes, size=100, **fields):
    marks = [{"image_id": 1, "bbox": [9 * n, 9, 9, 9]} | fields for n in range(boxes)]
    image = {"id": 1, "file_name": name, "width": size, "height": size}
    return json.dumps({"images": [image], "annotations": marks})


@pytest.mark.parametrize(
    ("files", "objects", "problem"),
    [
        ({"l.json": coco("a.png", 2, iscrowd=1)}, 0, "2 crowd regions"),
        ({"l.json": coco("a.png", 2, size=50)}, 2, "a.png is 100×100, not 50×50"),
        ({"l.json": coco("a.png", 2), "m.json": coco("a.png", 3)}, 3, "(l.json and m.json)"),
        ({"l.csv": "image,x,y\na,1,2\nbb,3,4\nbb,5,6"}, 1, "2 labels for images that are not"),
        ({"l.csv": "image,x,y\na,1,2\nbb,3,4"}, 1, "('bb' in l.csv)"),
        ({"a.csv": "x,y,width,height\n9,9,5,5"}, 1, "call the corner xmin"),
    ],
)
def test_what_may_be_a_mistake_is_reported(files, objects, problem):
    dataset = read({"a.png": None} | files)
    assert (counts(dataset), len(dataset.problems)) == ({"a.png": objects}, 1)
    assert problem in dataset.problems[0]


@pytest.mark.parametrize(
    "files",
    [
        {f"notes/instances_{name}.json": coco("a.png", 1) for name in ("Train", "Test")},
        {"l.csv": "image,x,y,split\nTest/a.png,1,2,test\nTrain/a.png,3,4,train"},
        {
            "l.xml": '<annotations><image name="a.png" subset="Train"/>'
            '<image name="a.png" subset="Test"/></annotations>'
        },
    ],
)
def test_subsets_may_repeat_a_name(files):
    images = read(dict.fromkeys(["images/Test/a.png", "images/Train/a.png"]) | files).images
    assert [image.split for image in images] == ["test", "train"]


def test_a_table_may_name_the_splits():
    files = {"a.png": None, "b.png": None, "l.csv": "image,x,y,split\na,1,2,Train\nb,3,4,test"}
    assert [image.split for image in read(files).images] == ["train", "test"]


def test_only_labelled_areas_count():
    plot = json.dumps(shapely.geometry.mapping(shapely.box(0, 0, 50, 100)))
    (image,) = read({"a.png": None, "a.csv": "x,y\n9,9\n80,9\n", "areas.geojson": plot}).images
    assert (image.points.tolist(), image.area.area) == ([[9, 9]], 5000)


def test_a_tenth_is_held_back_and_the_test_split_is_untouched():
    write_dataset(Path("train"), 30)
    write_dataset(Path("test"), 4)
    images = read_dataset(Path()).images
    training, validation = training_and_validation(images)
    assert (len(training), len(validation), len({*training, *validation})) == (27, 3, 30)
    assert choose_split(images, "val") == validation != training_and_validation(images, 1)[1]
    assert [image.split for image in choose_split(images, None)] == ["test"] * 4
    with pytest.raises(LabelError, match="it has test, train"):
        choose_split(images, "dev")


def test_a_single_image_is_split_by_area():
    marks = [Mark(x, y) for x, y in scattered(200, (800, 800), 20)]
    (training,), validation = training_and_validation([LabelledImage.of(Path(), (800, 800), marks)])
    parts = [training, *validation]
    assert sum(len(part.points) for part in parts) == 200
    assert [part.area.area for part in parts] == [560_000, 40_000, 40_000]


def test_sizes_from_points_follow_perspective_and_ignore_loners():
    far = [Mark(x, 20) for x in range(0, 600, 6)]
    near = [Mark(x, 500) for x in range(0, 900, 30)]
    sizes = object_sizes(LabelledImage.of(Path(), (1000, 600), [*far, *near, Mark(990, 20)]))
    np.testing.assert_allclose(sizes, [6] * 100 + [30] * 30 + [6])


def test_rsoc_lists_choose_the_images_of_one_class(tmp_path):
    for name in "abc":
        Image.new("RGB", (40, 40)).save(f"{name}.png")
        Path(f"{name}.txt").write_text("1 1 9 1 9 5 1 5 ship 0\n11 1 19 1 19 5 11 5 harbor 0")
    Path("train_ship.txt").write_text("a.png")
    Path("val_ship.txt").write_text("b.png")
    images = read_dataset(tmp_path, None, ["ship"]).images
    found = [(image.path.stem, image.split, len(image.points)) for image in images]
    assert found == [("a", "train", 1), ("b", "test", 1)]


@pytest.mark.parametrize("columns", ["lon,lat", "x,y", "X,Y", "Easting,Northing"])
def test_a_survey_of_named_places_lies_over_several_rasters(tmp_path, columns):
    for name, shift in (("west", 0), ("east", 100)):
        place = HALF_METRE @ HALF_METRE.translation(shift, 0)
        write_raster(f"{name}.tif", np.zeros((100, 100, 3), np.uint8), transform=place)
    xy = np.array([HALF_METRE @ (x, 30) for x in (20, 140)])
    xy = xy if columns in ("x,y", "Easting,Northing") else reproject(xy, UTM, LONGITUDE_LATITUDE)
    Path("survey.csv").write_text(f"name,{columns}\n" + "".join(f"oak,{x},{y}\n" for x, y in xy))
    found = {i.path.stem: i.points.round(2).tolist() for i in read_dataset(tmp_path).images}
    assert found == {"west": [[20, 30]], "east": [[40, 30]]}


def test_a_damaged_image_is_found_before_training(run):
    folder = write_dataset(Path("discs"))
    damaged = choose_split(read_dataset(folder).images, "val")[0].path
    Image.open(damaged).save(damaged, "JPEG")
    damaged.write_bytes(damaged.read_bytes()[:-400])
    assert f"{damaged}: damaged" in run("inspect", folder, "--json").lines[0]["problems"][0]
    assert "damaged" in run("train", folder, "-o", "model", "--steps", 1, status=1).stderr
    assert not Path("model").exists()


@pytest.mark.parametrize("name", ["survey.geojson", "survey.csv"])
def test_points_go_to_their_tiles_and_those_on_none_are_named(name):
    for tile in range(3):
        place = HALF_METRE @ HALF_METRE.translation(100 * tile, 0)
        write_raster(f"{tile}.tif", np.zeros((100, 100, 3), np.uint8), transform=place)
    xy = reproject(
        np.array([HALF_METRE @ (x, 30) for x in (20, 240, 900)]), UTM, LONGITUDE_LATITUDE
    )
    table = "lon,lat\n" + "".join(f"{x},{y}\n" for x, y in xy)
    dataset = read({name: table if "csv" in name else shapely.to_geojson(shapely.MultiPoint(xy))})
    found = {i.path.stem: i.points.round(2).tolist() for i in dataset.images if len(i.points)}
    assert found == {"0": [[20, 30]], "2": [[40, 30]]}
    assert dataset.problems[0] == f"1 objects that lie on no image were skipped ({name})"


def test_features_may_name_their_images():
    point = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [10.5, 20]}}
    features = [point | {"properties": {"image": name}} for name in ("b.png", "a", "b", "gone")]
    content = json.dumps({"type": "FeatureCollection", "features": features})
    dataset = read({"a.png": None, "b.png": None, "l.geojson": content})
    assert counts(dataset) == {"a.png": 1, "b.png": 2}
    assert dataset.problems == ["1 objects that lie on no image were skipped (l.geojson)"]


@pytest.mark.parametrize("layout", ["{kind}/{site}/a", "{site}/{kind}/a", "{site}/a"])
def test_one_name_in_many_folders(layout):
    sites = {f"{year}/{camera}": year + camera for year in (1, 4) for camera in (7, 8, 9)}
    images = {site: layout.format(kind="images", site=site) + ".png" for site in sites}
    labels = {layout.format(kind="labels", site=s) + ".txt": BOX * n for s, n in sites.items()}
    dataset = read(dict.fromkeys(images.values()) | labels)
    assert counts(dataset) == {images[site]: count for site, count in sites.items()}


def test_a_name_that_fits_two_images_equally_is_refused():
    with pytest.raises(LabelError, match=r"'a' could mean x.a\.png or y.a\.png"):
        read({"x/a.png": None, "y/a.png": None, "labels/a.txt": BOX})


@pytest.mark.parametrize("zones", ["districts", "wards"])
def test_zones_beside_the_labels_are_not_taken_for_objects(zones):
    Image.new("RGB", (100, 100)).save("a.tif")
    trees = shapely.points(scattered(6, (100, 100), 10))
    for name, shapes in {"trees": trees, zones: [shapely.box(0, 0, 100, 100)]}.items():
        geometries = (json.loads(shapely.to_geojson(shape)) for shape in shapes)
        features = [{"type": "Feature", "properties": {}, "geometry": each} for each in geometries]
        collection = {"type": "FeatureCollection", "features": features}
        Path(f"{name}.geojson").write_text(json.dumps(collection))
    with pytest.raises(LabelError, match="as zones do"):
        read_dataset(Path())
    assert counts(read_dataset(Path(), areas=Path(f"{zones}.geojson"))) == {"a.tif": 6}
