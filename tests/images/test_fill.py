from pathlib import Path

import numpy as np
import pytest
from drawing import UTM, assert_same_points, discs, scattered, write_raster
from PIL import Image, ImageDraw
from rasterio.crs import CRS
from scipy import ndimage

from scalecount.counting.request import CountRequest
from scalecount.images.opening import open_image
from scalecount.images.source import GREY, read_whole

ROWS, COLUMNS = np.mgrid[:300, :400]
EVERYWHERE = np.column_stack([COLUMNS.ravel(), ROWS.ravel()]) + 0.5
GROUND = np.random.default_rng(0).integers(50, 200, (300, 400, 3))
MARGINS = {
    "side": COLUMNS >= 370,
    "frame": (abs(COLUMNS - 200) > 150) | (abs(ROWS - 150) > 100),
    "turned": abs(COLUMNS - 200) / 200 + abs(ROWS - 150) / 150 > 1,
    "ragged": COLUMNS - 40 * np.sin(ROWS / 9) < 90,
}


def held(image):
    return open_image(image).holds(EVERYWHERE).reshape(300, 400)


def filled(values, margin, fill, dtype):
    return np.where(margin[..., None], fill, values).astype(dtype)


@pytest.mark.parametrize("margin", MARGINS.values(), ids=MARGINS)
@pytest.mark.parametrize(
    ("scale", "fill", "dtype"),
    [
        (1 / 900, -10000, "float32"),
        (1 / 900, -3.4e38, "float32"),
        (8, -9999, "int16"),
        (8, 65535, "uint16"),
        (8, 0, "uint16"),
        (1, 0, "uint8"),
        (1, 255, "uint8"),
    ],
)
def test_an_untagged_margin_reads_as_a_tagged_one(margin, scale, fill, dtype):
    values = filled(GROUND * scale, margin, fill, dtype)
    tagged = read_whole(open_image(write_raster("tagged.tif", values, nodata=fill)), 1)
    assert np.array_equal(read_whole(open_image(write_raster("a.tif", values)), 1), tagged)
    assert np.array_equal(held("a.tif"), ~margin)
    assert np.array_equal(held(values), ~margin)
    if dtype != "uint8":
        assert np.array_equal(read_whole(open_image(values), 1), tagged)


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_picture_has_its_collar_greyed_only_if_it_is_a_map(name):
    margin = MARGINS["turned"]
    Image.fromarray(filled(GROUND, margin, 0, "uint8")).save(name, quality=85)
    assert np.array_equal(read_whole(open_image(name), 1), Image.open(name))
    assert (held(name) == margin).mean() < 0.02
    Path("a.wld").write_text("0.5\n0\n0\n-0.5\n500000\n3760000\n")
    Path("a.prj").write_text(CRS.from_string(UTM).to_wkt())
    assert (held(name) == margin).mean() < 0.02
    assert (read_whole(open_image(name), 1)[margin] == GREY).mean() > 0.95


def test_black_within_the_imagery_is_imagery():
    values = filled(GROUND, MARGINS["turned"], 0, "uint8")
    values[140:160, 190:210] = 0
    assert np.array_equal(held(write_raster("a.tif", values)), ~MARGINS["turned"])


def test_a_margin_is_no_part_of_the_hectares(counter):
    points = scattered(15, (400, 300), 40)
    values = np.pad(discs((400, 300), points), [(0, 0), (0, 400), (0, 0)])
    result = counter.count(write_raster("a.tif", values), object_size=16, resolution=0.5)
    assert_same_points(result.points, points, 2)
    assert result.per_hectare == pytest.approx(15 / 3, rel=0.01)


def cells(count, radius):
    seeds = np.ones((300, 400), bool)
    seeds[*np.random.default_rng(1).integers(0, (300, 400), (count, 2)).T] = False
    return GROUND * (ndimage.distance_transform_edt(seeds) < radius)[..., None]


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(16)])
@pytest.mark.parametrize(
    "scene",
    [cells(40, 8), cells(700, 8), GROUND * ((ROWS - 100) / 200).clip(0)[..., None], 0 * GROUND],
    ids=["cells", "crowded cells", "night", "darkness"],
)
def test_a_real_black_background_is_imagery(scene, scale):
    values = scene.astype(np.uint8) * scale
    assert held(values).all()
    assert held(write_raster("a.tif", values)).all()


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_white_thing_that_touches_a_white_margin_is_counted(name):
    dish = Image.new("RGB", (300, 300), "white")
    ImageDraw.Draw(dish).circle((150, 150), 130, (120, 40, 40))
    ImageDraw.Draw(dish).circle((150, 27), 9, "white")
    dish.save(name)
    assert CountRequest().open(name).counts(np.array([(150.0, 27.0)])).all()


def test_a_gap_between_swaths_is_a_margin():
    gap = abs(COLUMNS - 170) < 45
    assert np.array_equal(held(write_raster("a.tif", filled(GROUND, gap, 0, "uint8"))), ~gap)


def test_a_code_in_a_pictures_corner_does_not_darken_it():
    corner = (ROWS < 20) & (COLUMNS < 20)
    plain, marked = (
        read_whole(open_image(filled(GROUND * 8, at, 65535, "uint16")), 1)
        for at in (ROWS < 0, corner)
    )
    assert np.array_equal(plain[~corner], marked[~corner])
