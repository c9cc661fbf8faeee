"""Outlines and zooms of the bundled examples model, and the geometry behind them."""

import runpy

import numpy as np
import pytest
import shapely
from drawing import assert_same_points, boxes_around, discs, scattered
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import scalecount
from scalecount.counting.request import CountRequest
from scalecount.evaluation.outline_metrics import matched_ious
from scalecount.fewshot.candidates import CANDIDATE, FIND, gaps_between
from scalecount.fewshot.evidence import are_another_kind
from scalecount.fewshot.outlining import BOX_SIDE, CORNERS, CROP_SIDE, polygons, traced
from scalecount.fewshot.suppression import covered_outlines

SOURCE = CountRequest().open(Image.new("RGB", (100, 80))).source


def test_outlines_follow_the_shapes_and_not_their_boxes():
    picture, triangles = Image.new("RGB", (320, 240), (40, 60, 90)), []
    for turn, centre in enumerate(scattered(9, picture.size, 44)):
        angles = turn + np.array([0, 2.1, 4.2])
        corners = centre + 22 * np.c_[np.cos(angles), np.sin(angles)]
        ImageDraw.Draw(picture).polygon((corners - 0.5).ravel().tolist(), (230, 200, 90))
        triangles.append(shapely.Polygon(corners))
    result = scalecount.count(picture, examples=shapely.bounds(triangles[:3]))
    _, ious = matched_ious(result.outlines, np.array(triangles))
    assert (result.count, len(ious)) == (9, 9)
    assert ious.min() > 0.8
    assert np.allclose(result.boxes, shapely.bounds(result.outlines))


def test_things_far_smaller_and_larger_than_the_middling_example_are_found_and_measured():
    points = np.r_[scattered(12, (330, 400), 60), [(430, 100), (430, 290)]]
    diameters = np.r_[np.geomspace(10, 52, 12), 130, 150]
    picture = discs((540, 400), points, diameters)
    examples = np.concatenate([boxes_around(points[[at]], diameters[at]) for at in (2, 9, 12)])
    result = scalecount.count(picture, examples=examples)
    assert_same_points(result.points, points, 8)
    # Pillow draws a circle one pixel wider than it is asked to.
    assert np.sort(result.measurements.diameter) == pytest.approx(diameters + 1, rel=0.1)


@pytest.mark.parametrize("degrees", [0, 90])
def test_a_level_or_upright_rod_is_counted_once(root, degrees):
    draw_rods = runpy.run_path(str(root / "examples" / "draw_rods.py"))["draw_rods"]
    picture, rods = draw_rods(degrees, 18, (460, 460))
    result = scalecount.count(picture, examples=shapely.bounds(rods[:3]))
    assert result.count == pytest.approx(18, abs=1)
    assert np.median(result.measurements.length) == pytest.approx(146, rel=0.1)
    assert np.median(result.measurements.width) == pytest.approx(7, abs=2)


def test_an_added_point_gets_an_outline_that_is_saved_with_it(tmp_path):
    points = scattered(8, (260, 200), 30)
    picture = discs((260, 200), points, 24)
    counter = scalecount.from_examples(picture, boxes_around(points[:2], 24))
    counter = counter.corrected(picture, removed=[points[5]])
    counter.corrected(picture, added=[points[5] + (3, -2)]).save(tmp_path / "discs")
    result = scalecount.load(tmp_path / "discs").count(picture)
    assert result.measurements.diameter == pytest.approx([25] * 8, abs=2)


@given(st.floats(6, 20), st.floats(6, 20), st.floats(-3, 3))
def test_a_traced_mask_keeps_its_area_and_place(across, down, shift):
    y, x = np.mgrid[:CROP_SIDE, :CROP_SIDE] + 0.5 - CROP_SIDE / 2
    logits = (1 - np.hypot((x - shift) / across, y / down)).astype(np.float32)
    shape = shapely.Polygon(traced(logits) * BOX_SIDE)
    assert shape.area == pytest.approx(np.pi * across * down, rel=0.04)
    assert shape.centroid.coords[0] == pytest.approx((shift, 0), abs=0.2)


@given(st.integers(0, 999))
def test_any_corners_give_one_valid_polygon_within_the_image(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(-0.6, 0.6, (6, CORNERS, 2)).astype(np.float16)
    corners[0] = 0
    shapes = polygons(corners, boxes_around(rng.uniform(-30, 130, (6, 2)), 20), SOURCE)
    assert {shape.geom_type for shape in shapes} == {"Polygon"}
    assert shapely.is_valid(shapes).all()
    assert shapely.box(0, 0, 100, 80).covers(shapes).all()
    assert (shapely.area(shapes) > 0).all()


def test_a_part_within_a_better_outline_is_dropped_and_a_neighbour_is_not():
    whole, part, neighbour = (0, 0, 40, 10), (25, 1, 42, 9), (36, 0, 76, 10)
    shapes = shapely.box(*np.transpose([whole, part, neighbour]))
    assert covered_outlines(shapes, np.array([3, 2, 1]), 0.6).tolist() == [False, True, False]


def test_slanted_rods_side_by_side_are_further_apart_than_their_boxes():
    finds = np.zeros(3, FIND)
    finds["centre"], finds["sides"] = [(50, 50), (60, 40), (60, 60)], 100
    first, others = np.array([0, 0]), np.array([1, 2])
    assert gaps_between(finds, first, others) == pytest.approx([0.141, 0.141], abs=0.001)
    finds["outline"] = np.linspace(-0.5, 0.5, CORNERS)[:, None]
    beside, along = gaps_between(finds, first, others)
    assert along < 0.15 < 1 < beside


def test_a_coarser_sample_is_found_in_a_calibrated_micrograph(tmp_path):
    points = scattered(8, (200, 160), 24)
    microns = {"description": "ImageJ=1.54\nunit=micron\n", "x_resolution": 2, "y_resolution": 2}
    discs((200, 160), points, 18).save(tmp_path / "fine.tif", **microns)
    discs((800, 640), 4 * points, 72).save(tmp_path / "coarse.tif", **microns)
    counter = scalecount.from_examples(tmp_path / "fine.tif", boxes_around(points[:3], 18))
    task = CountRequest().open(tmp_path / "coarse.tif")
    assert counter.decoder.prepare(task) == pytest.approx((72,), rel=0.25)
    diameters = counter.count(tmp_path / "coarse.tif").to_pandas()["diameter_m"]
    assert diameters.tolist() == pytest.approx([36.5e-6] * 8, rel=0.05)


def test_a_tile_is_of_another_kind_only_if_none_of_its_best_finds_is_like_the_examples(washers):
    (exemplar,), found = washers.decoder.examples.exemplars, np.zeros(4, CANDIDATE)
    unlike = np.random.default_rng(0).normal(size=exemplar.semantics.shape[1])
    for like_ones, expected in ((0, True), (1, False)):
        seen = np.array([exemplar.semantics[0]] * like_ones + [unlike] * (4 - like_ones))
        found["semantic_length"] = np.linalg.norm(seen - exemplar.semantic_mean, axis=1)
        found["semantic"] = (seen - exemplar.semantic_mean) / found["semantic_length"][:, None]
        assert are_another_kind(found, exemplar, 0.3) is expected
