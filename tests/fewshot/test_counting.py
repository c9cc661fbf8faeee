"""The bundled examples model, on drawn things that it never learnt from."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import shapely
from drawing import (
    HALF_METRE,
    assert_same_points,
    boxes_around,
    centres,
    discs,
    found_near,
    scattered,
    write_raster,
)
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from rasterio import Affine

import scalecount
from scalecount.counting.request import CountRequest
from scalecount.counting.scheduling import Schedule
from scalecount.errors import UsageError
from scalecount.fewshot.candidates import FIND
from scalecount.fewshot.constants import ExamplesConstants
from scalecount.fewshot.suppression import non_maximum_suppression

POINTS = scattered(14, (300, 200), 28)
DISCS = discs((300, 200), POINTS, 22)


def test_three_boxes_count_their_kind_and_no_other(washers, bench):
    picture, boxes = bench
    result = washers.count(picture)
    assert_same_points(result.points, centres(boxes["washer"]), 6)
    assert result.object == "washers"
    assert result.by_object == {"washers": result}
    assert result.interval[0] <= 60 <= result.interval[1]
    assert np.median(result.sizes) == pytest.approx(33, abs=4)
    assert ((result.scores > 0) & (result.scores <= 1)).all()
    assert result.density((10, 10)).sum() == pytest.approx(60)
    assert not result.doubts


def test_one_box_is_enough():
    result = scalecount.count(DISCS, examples=boxes_around(POINTS, 22)[0])
    assert_same_points(result.points, POINTS, 4)


@pytest.mark.parametrize("zoom", [0.5, 2])
def test_another_image_is_counted_at_half_or_twice_the_size(washers, draw_hardware, zoom):
    picture, boxes = draw_hardware(2)
    result = washers.count(picture.resize((round(800 * zoom), round(520 * zoom))))
    assert result.count == pytest.approx(60, abs=3)
    assert found_near(result, centres(boxes["washer"]) * zoom, 6 * zoom).sum() >= 58
    assert not result.doubts


@pytest.mark.parametrize("zoom", [0.3, 3])
def test_the_size_is_found_far_from_that_of_the_examples(bench, zoom):
    picture, boxes = bench
    bolts = scalecount.from_examples(picture, boxes["bolt"][:3])
    result = bolts.count(picture.resize((round(800 * zoom), round(520 * zoom))))
    assert result.count == pytest.approx(35, abs=3)
    assert found_near(result, centres(boxes["bolt"]) * zoom, 12 * zoom).sum() >= 32
    assert not result.doubts


def test_a_few_large_objects_are_not_counted_by_their_parts(washers, bench):
    picture, boxes = bench
    x, y = centres(boxes["washer"])[5].round().astype(int).tolist()
    places = (centres(boxes["washer"]) - (x - 60, y - 60)) * 4
    result = washers.count(picture.crop((x - 60, y - 60, x + 60, y + 60)).resize((480, 480)))
    # Two washers are whole, and the edge cuts two more.
    assert_same_points(result.points, places[(np.abs(places - 240) < 300).all(axis=1)], 60)
    assert np.median(result.sizes) == pytest.approx(4 * 33, rel=0.2)


def test_look_alikes_in_another_image_get_a_doubt(root, crowd):
    boxes = [(206, 256, 239, 289), (641, 118, 669, 146), (53, 275, 88, 311)]
    result = scalecount.from_examples(root / "examples" / "hardware.jpg", boxes).count(crowd)
    assert result.count
    assert any("unlike the examples" in doubt for doubt in result.doubts)


def test_an_image_without_the_object_counts_none(washers, bench):
    assert washers.count(Image.new("RGB", (200, 150), "white")).count == 0
    assert washers.count(Image.new("RGB", (1, 1))).count == 0
    grain = np.random.default_rng(0).normal((128, 88, 56), 6, (200, 300, 3)).astype(np.uint8)
    assert washers.count(grain).count == 0


def test_several_names_compete_and_each_has_a_result(bench):
    picture, boxes = bench
    result = scalecount.count(picture, examples={name: own[:3] for name, own in boxes.items()})
    washers, bolts = result.by_object["washer"], result.by_object["bolt"]
    assert_same_points(washers.points, centres(boxes["washer"]), 6)
    assert bolts.count == pytest.approx(35, abs=2)
    assert bolts.sizes[:3].mean() == pytest.approx(np.median(bolts.sizes[3:]), rel=0.15)
    assert not found_near(bolts, washers.points, 10).any()
    assert result.count == len(result.points) == washers.count + bolts.count


def test_two_names_for_one_kind_share_it_out():
    boxes = boxes_around(POINTS, 22)
    result = scalecount.count(DISCS, examples={"left": boxes[:2], "right": boxes[2:4]})
    assert_same_points(result.points, POINTS, 4)
    assert found_near(result.by_object["right"], POINTS[:4], 4).tolist() == [0, 0, 1, 1]


def test_a_raster_goes_by_tile_with_zones_and_shards():
    points = np.r_[scattered(120, (3300, 130), 30), [(816, 110), (1648, 110), (2480, 110)]]
    path = write_raster("strip.tif", np.array(discs((3300, 130), points, 24)))
    counter = scalecount.from_examples(path, boxes_around(points[:3], 24))
    whole = counter.count(path)
    assert_same_points(whole.points, points, 5)
    task, west = CountRequest().open(path), shapely.box(0, 0, 1500, 130)
    shards = (0, 0, 2048, 2048), (2048, 0, 4096, 2048)
    rows = [counter.scan(task, Schedule(shard=shard)) for shard in shards]
    assert all(map(len, rows))
    assert np.array_equal(counter.finish(task, np.concatenate(rows[::-1])).points, whole.points)
    in_zone = counter.count(np.array(Image.open(path)), zones={"west": west})
    assert in_zone.count == in_zone.zones["west"].count == (whole.points[:, 0] < 1500).sum()


def test_on_maps_the_size_carries_over_in_metres():
    counter = scalecount.from_examples(
        write_raster("a.tif", np.array(DISCS)), boxes_around(POINTS[:3], 22)
    )
    fine = discs((1200, 800), POINTS * 4, 88)
    write_raster("b.tif", np.array(fine), transform=HALF_METRE @ Affine.scale(0.25))
    assert counter.decoder.prepare(CountRequest().open("b.tif")) == pytest.approx((88,), rel=0.01)
    assert_same_points(counter.count("b.tif").points, POINTS * 4, 16)
    assert_same_points(counter.count(fine, object_size="88px").points, POINTS * 4, 16)


def test_tiny_examples_get_a_doubt():
    points = scattered(12, (90, 60), 9)
    result = scalecount.count(discs((90, 60), points, 6), examples=boxes_around(points[:3], 6))
    assert any("only 6 px" in doubt for doubt in result.doubts)


@pytest.mark.parametrize(
    ("boxes", "cause"),
    [
        ([], "no examples"),
        ({}, "no examples"),
        ({"a": []}, "no examples of a"),
        ({"": [(9, 9, 40, 40)]}, "name"),
        ([(50, 50, 50, 80)], "50,50,50,80 is empty"),
        ([(90, 50, 20, 20)], "inverted"),
        ([(400, 50, 430, 80)], "outside the image, which has 300 by 200"),
        ([(-50, -50, 5, 5)], "outside"),
        ([(50, 50, 52, 80)], "under 3 px"),
        ([(0.2, 0.2, 0.4, 0.4)], "in pixels"),
        ([(0, 0, 6, 6)], "shows nothing"),
        ({"a": [(9, 9, 90, 90)], "b": [(9, 9, 90, 90)]}, "of both a and b"),
        ([(1, 2, 3)], "four numbers"),
        ([(1, 2, 30, float("nan"))], "four numbers"),
        ("1,2,30,40", "four numbers"),
        (None, "four numbers"),
    ],
)
def test_a_bad_box_gets_a_clear_error(boxes, cause):
    with pytest.raises(UsageError, match=cause):
        scalecount.from_examples(DISCS, boxes)


def test_examples_need_neither_torch_nor_a_socket():
    DISCS.save("discs.png")
    boxes = boxes_around(POINTS[:2], 22).tolist()
    script = (
        "import socket, sys, scalecount\n"
        "socket.socket.connect = None\n"
        f"assert scalecount.count('discs.png', examples={boxes}).count\n"
        "assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@given(st.integers(0, 999))
def test_suppression_leaves_no_duplicates_in_any_order(seed):
    rng, finds, constants = np.random.default_rng(seed), np.zeros(60, FIND), ExamplesConstants()
    finds["centre"], finds["sides"] = rng.uniform(0, 100, (60, 2)), 20
    finds["logit"], finds["class_id"] = rng.uniform(1, 5, 60), rng.integers(0, 3, 60)
    kept = non_maximum_suppression(finds, constants)
    gaps = np.linalg.norm(kept["centre"] - kept["centre"][:, None], axis=2) + 99 * np.eye(len(kept))
    assert gaps.min() >= 20 * constants.same_object
    assert gaps[kept["class_id"] != kept["class_id"][:, None]].min() >= 20 * constants.same_thing
    assert finds["logit"].max() in kept["logit"]
    assert np.array_equal(non_maximum_suppression(rng.permutation(finds), constants), kept)


def test_a_folder_named_examples_is_still_the_users(root):
    shutil.copytree(root / "src" / "scalecount" / "models" / "trees", Path("examples"))
    assert scalecount.load("examples").card.object == "trees"
