"""A number is never shown without its doubts, nor where there is none to show."""

import csv
import json
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from drawing import HALF_METRE, UTM, discs, scattered, write_raster
from filming import write_video

from scalecount.counting.decoders.pyramid.decoder import PyramidDecoder
from scalecount.errors import ScalecountWarning

SIZE = 200, 160
DOUBT = "There are just three."


def scene(count):
    return discs(SIZE, scattered(count, SIZE, 24))


def table(name):
    return list(csv.DictReader(Path(name).read_text("utf-8").splitlines()))


def tile(name, count, left=0):
    return write_raster(name, scene(count), transform=HALF_METRE @ Affine.translation(left, 0))


def write_zones(**lefts):
    """Zones as large as a tile, by their left edges in pixels."""
    shapes = [
        shapely.box(*HALF_METRE @ (x, 160), *HALF_METRE @ (x + 200, 0)) for x in lefts.values()
    ]
    geopandas.GeoDataFrame({"name": list(lefts)}, geometry=shapes, crs=UTM).to_file("z.gpkg")
    return "--zones", "z.gpkg"


@pytest.fixture
def doubting(exact, monkeypatch):
    def doubts(self, peaks, dropped):
        return (DOUBT,) if round(peaks["mass"].sum()) == 3 else ()

    monkeypatch.setattr(PyramidDecoder, "doubts", doubts)


def test_doubts_go_wherever_the_count_goes(run, doubting):
    inputs = tile("a.tif", 3), tile("b.tif", 5, 200), *write_zones(west=0, east=200)
    outputs = "--counts", "c.csv", "-o", "o.json", "-o", "o.gpkg", "-o", "o.html", "-o", "d.tif"
    done = run("count", *inputs, *outputs, "-o", "o.geojson")
    assert json.loads(Path("o.geojson").read_text())["doubts"] == [DOUBT]
    assert [row["doubts"] for row in table("c.csv")] == [DOUBT, DOUBT, "", ""]
    images = json.loads(Path("o.json").read_text())["images"]
    assert [image["doubts"] for image in images] == [[DOUBT], []]
    assert geopandas.read_file("o.gpkg", layer="zones")["doubts"].tolist() == [DOUBT, ""]
    with rasterio.open("d/a.tif") as density:
        assert density.tags(1)["DOUBTS"] == DOUBT
    as_json = run("count", *inputs, "--json").stderr
    for text in (done.stdout, Path("o.html").read_text(), as_json):
        assert "1 of 2 images with a doubt" in text


def test_a_video_reports_the_doubts_of_frames_that_it_does_not_picture(run, doubting):
    write_video("a.mp4", [scene(3), scene(6), scene(6)], rate=1)
    assert f"{DOUBT} (In 1 of 3 frames.)" in run("count", "a.mp4", "-o", "r.html").stdout
    assert f"{DOUBT} (In 1 of 3 frames.)" in Path("r.html").read_text()


def test_a_tile_has_no_number_for_a_zone_that_it_only_borders(run, exact):
    tiles = tile("a.tif", 2), tile("b.tif", 4, 200), tile("c.tif", 1, 400)
    done = run("count", *tiles, *write_zones(west=0, east=200), "--json", "--counts", "c.csv")
    counts = [[zone["count"] for zone in line["zones"].values()] for line in done.lines]
    assert counts == [[2, None], [None, 4]]
    assert done.lines[0]["zones"]["east"]["interval"] is None
    assert [row["zone"] for row in table("c.csv")] == ["", "west", "", "east"]
    assert "c.tif: lies outside every zone" in done.stderr


def test_slices_and_animations_have_no_total(run, exact):
    scene(2).save("a.gif", save_all=True, append_images=[scene(3)])
    scene(2).save("scans.tif", save_all=True, append_images=[scene(3)])
    assert "of 2 images" not in run("count", "a.gif", "-o", "r.html").stdout
    assert "of 2 images" not in Path("r.html").read_text()
    assert "of 2 images" in run("count", "scans.tif").stdout


def test_the_first_of_several_pages_says_so_in_its_result(counter):
    scene(0).save("scans.tif", save_all=True, append_images=[scene(3)])
    with pytest.warns(ScalecountWarning):
        result = counter.count("scans.tif")
    assert result.page == 1
    assert "first of its 2 pages" in result.doubts[0]


def test_coco_boxes_stay_inside_and_frames_have_names_of_their_own(run, exact):
    write_video("a.mp4", [discs(SIZE, [(2, 3), (198, 80)])] * 2)
    run("count", "a.mp4", "-o", "a.json")
    coco = json.loads(Path("a.json").read_text())
    assert [image["file_name"] for image in coco["images"]] == ["a.mp4#frame=0", "a.mp4#frame=1"]
    boxes = np.array([each["bbox"] for each in coco["annotations"]])
    assert (len(boxes), boxes.min()) == (4, 0)
    assert (boxes[:, :2] + boxes[:, 2:]).max(axis=0)[0] == pytest.approx(200)
    assert not any(each["segmentation"] for each in coco["annotations"])


@pytest.mark.parametrize("resolution", ["50um", "50 µm", "50μm/px", "0.05mm", "50 microns"])
def test_a_microscopes_density_is_in_a_unit_that_suits(run, exact, resolution):
    scene(8).save("a.png")
    done = run("count", "a.png", "--resolution", resolution, "--counts", "c.csv", "-o", "r.html")
    assert "10.0 per cm²" in done.stdout
    assert "10.0 per cm²" in Path("r.html").read_text("utf-8")
    (row,) = table("c.csv")
    assert (float(row["density"]), row["density_per"]) == (pytest.approx(10), "cm²")


def test_a_report_names_the_inputs_that_it_lacks(run, exact):
    scene(2).save("a.png")
    Path("b.png").write_text("no picture")
    run("count", "a.png", "b.png", "-o", "r.html", status=1)
    assert "b.png: not an image" in Path("r.html").read_text()


def test_example_boxes_say_or_name_their_image(run, monkeypatch):
    monkeypatch.setenv("SCALECOUNT_DINOV2", "off")
    Path("set").mkdir()
    discs(SIZE, [(50, 50), (120, 90)], 24).save("set/img2.png")
    discs(SIZE, [(150, 40), (60, 100), (120, 120)], 24).save("set/img10.png")
    assert "are on set/img2.png" in run("count", "set", "--example", "38,38,62,62").stderr
    named = run("count", "set", "--example", "img10.png:138,28,162,52", "--json")
    assert [line["count"] for line in named.lines] == [2, 3]
    assert "are on" not in named.stderr
