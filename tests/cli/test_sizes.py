"""Outlines, from the count to the tables, the report and the overlays."""

import csv
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
import tifffile
from drawing import HALF_METRE, discs, write_raster
from filming import walking
from grains import grain_counter
from PIL import Image

import scalecount
from scalecount.counting.decoders.pyramid.decoder import PyramidDecoder
from scalecount.counting.request import CountRequest
from scalecount.counting.scheduling import Schedule
from scalecount.outputs.overlay import draw_overlay
from scalecount.survey.voting import _moved
from scalecount.tally import Tally

POINTS = [(40, 50), (100, 50), (160, 50), (230, 50), (0, 50)]
PICTURE = discs((300, 100), POINTS, [9, 19, 29, 39, 30])
"""Its whole discs are 10, 20, 30 and 40 px wide."""


@pytest.fixture
def grains(monkeypatch):
    counter = grain_counter()
    monkeypatch.setattr("scalecount.jobs.batch.load", lambda model, **hardware: counter)
    PICTURE.save("plain.png")
    return counter


def micrograph(path, pixels_per_micron):
    options = {"resolution": (pixels_per_micron,) * 2, "metadata": {"unit": "um"}}
    tifffile.imwrite(path, np.array(PICTURE), imagej=True, **options)
    return path


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def test_a_cut_object_is_counted_and_flagged_but_not_in_the_percentiles(grains):
    result = grains.count(PICTURE, resolution="0.5µm")
    table, sizes = result.to_pandas(), result.size_distribution
    assert table["cut"].tolist() == [True, False, False, False, False]
    assert table["diameter"][1:].tolist() == pytest.approx([10, 20, 30, 40], rel=0.01)
    assert table["area_m2"].tolist() == pytest.approx(table["area"] * 0.25e-12, abs=0)
    assert (result.count, sizes.measured, sizes.cut) == (5, 4, 1)
    assert sizes.percentiles_m == pytest.approx((6.5e-6, 12.5e-6, 18.5e-6), rel=0.01)


def test_nodata_cuts_too_but_a_plain_ground_does_not(grains):
    pixels = np.array(PICTURE.convert("RGBA"))
    pixels[:, 235:, 3] = 0
    assert grains.count(pixels).cut.tolist() == [True, False, False, False, True]
    on_white = np.array(discs((100, 100), [(50, 50)], 60))
    on_white[on_white[..., 0] < 100] = 255
    assert grains.count(on_white).cut.tolist() == [False]


def test_a_folder_has_sizes_for_each_image_and_for_all(run, grains):
    inputs = micrograph("a.tif", 2), micrograph("b.tif", 1)
    printed = run("count", *inputs, "--counts", "c.csv", "-o", "p.csv", "-o", "r.html").stdout
    header, first, _, total = (line.split() for line in printed.splitlines())
    assert header[-4:] == ["D10", "D50", "D90", "Cut"]
    assert first[-9:] == "per µm² 6.49 µm 12.5 µm 18.5 µm 1".split()
    assert total[-5:] == "17.5 µm 33.0 µm 2".split()
    assert [float(row["d50"]) for row in rows("c.csv")] == pytest.approx([25, 25], rel=0.01)
    assert float(rows("p.csv")[1]["width_m"]) == pytest.approx(5e-6, rel=0.01)
    report = Path("r.html").read_text("utf-8")
    assert report.count("The histogram of diameters") == 3
    assert "17.5 µm" in report
    assert "µm²" in report
    done = run("count", *inputs, "--json")
    assert done.lines[0]["d50_m"] == pytest.approx(12.5e-6, rel=0.01)
    assert (done.lines[0]["density_per"], done.lines[0]["doubts"]) == ("µm²", [])
    assert "D50 17.5 µm" in done.stderr


def test_nothing_to_measure_is_no_error(run, grains):
    words = "count", "plain.png", "--min-size", "99", "-o", "p.csv"
    assert run(*words).stdout.split()[-4:] == ["-", "-", "-", "0"]
    assert run(*words, "--json").lines[0]["d50"] is None


def test_every_figure_agrees_with_the_filter(grains):
    zones = {"west": shapely.box(0, 0, 130, 100), "east": shapely.box(130, 0, 300, 100)}
    options = {"resolution": "1mm", "zones": zones}
    result = grains.count(PICTURE, min_size="25px", max_size="3.5cm", **options)
    alone = grains.count(discs((300, 100), [POINTS[2]], 29), **options)
    assert result.summary() == alone.summary()
    assert result.density().sum() == pytest.approx(1)
    assert grains.count(PICTURE, min_size=0).count == 5


def test_a_model_without_outlines_is_filtered_by_size(counter):
    picture = discs((300, 100), POINTS[:3], [11, 15, 23])
    result = counter.count(picture, object_size=16, min_size=14, max_size="20px")
    assert result.points.tolist() == [pytest.approx(POINTS[1], abs=2)]
    assert result.size_distribution is None
    assert "d50" not in result.summary()


def test_beside_another_model_it_still_has_no_sizes(counter, grains):
    none = counter.count(PICTURE, object_size=16, min_size=200)
    parts = Tally.joined([none, grains.count(PICTURE)]).by_object
    assert parts["discs"].size_distribution is None
    assert parts["grains"].size_distribution.measured == 4


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--min-size 5um", 1, "plain.png: has no calibration"),
        ("--min-size 2mm --max-size 5um", 2, "2mm, is above the maximum, 5um"),
        ("--min-size 2mm --max-size 5 --resolution 0.1mm", 1, "20 px here, is above"),
        ("--max-size -3", 2, "maximum size '-3' is not a positive size"),
    ],
)
def test_a_filter_that_cannot_apply_is_refused(run, grains, options, status, message):
    assert message in run("count", "plain.png", *options.split(), status=status).stderr


def test_so_is_one_for_a_model_without_sizes(run, exact, monkeypatch):
    monkeypatch.setattr(PyramidDecoder, "KNOWS_SIZES", False)
    PICTURE.save("plain.png")
    assert "tells no sizes" in run("count", "plain.png", "--min-size", "5", status=2).stderr
    with pytest.raises(scalecount.ScalecountError, match="tells no sizes"):
        exact.count(PICTURE, max_size=5)


def test_a_survey_measures_each_thing_once_and_whole(grains):
    # The western tile owns the ground of the disc at x = 160, but its edge cuts it.
    pixels = np.array(PICTURE)
    write_raster("west.tif", pixels[:, 60:172])
    write_raster(
        "east.tif", pixels[:, 140:], transform=HALF_METRE @ rasterio.Affine.translation(80, 0)
    )
    survey = grains.count_all(["west.tif", "east.tif"], min_size="7m")
    assert survey.count == 3
    assert sorted(survey.size_distribution.diameters_m) == pytest.approx([10, 15, 20], rel=0.01)
    survey.save_counts("counts.csv")
    assert rows("counts.csv")[-1].items() >= {"kind": "total", "measured": "3", "cut": "0"}.items()


def test_an_outline_moves_with_its_thing_to_another_picture(grains):
    table = grains.count(PICTURE).detections
    moved = _moved(table, np.array([[2, 0, 5], [0, 2, 7], [0, 0, 1.0]]))
    assert shapely.bounds(moved.outlines) == pytest.approx(moved.boxes)
    assert moved.cut.tolist() == table.cut.tolist()


def test_shards_and_a_resumed_count_give_the_same_sizes(grains):
    class Cache(dict):
        put = dict.__setitem__

    picture = discs((2000, 64), [(x, 32) for x in range(40, 2000, 80)], np.arange(10, 35))
    task, cache = CountRequest.of(min_size=20).open(picture), Cache()
    whole = grains.run(task, cache=cache)
    shards = [Schedule(shard=(x, 0, x + 900, 64)) for x in (0, 900, 1800)]
    shared = grains.finish(task, np.concatenate([grains.scan(task, each) for each in shards]))
    assert 0 < whole.count < 25
    assert whole.summary() == shared.summary() == grains.run(task, cache=cache).summary()


def test_tracked_things_keep_their_outlines_and_small_ones_cross_no_line(grains):
    frames = walking([(0, 40, 60), (2, 130, 60)], seconds=1.5, size=(160, 128))
    options = {"fps": 10, "lines": {"door": (70, 128, 70, 0)}}
    *_, last = grains.count_video(frames, min_size=10, **options)
    assert (last.unique, sum(last.crossings["door"]), last.size_distribution.measured) == (1, 1, 1)
    *_, last = grains.count_video(frames, min_size=25, **options)
    assert (last.unique, last.crossings["door"]) == (0, (0, 0))


def test_an_overlay_draws_the_outline(grains):
    picture = Image.new("RGB", (300, 200), (20, 140, 60))
    picture.paste((250, 20, 20), (50, 100, 250, 160))
    pixels = np.array(draw_overlay(grains.count(picture), zoom=1)).astype(int)
    ys, xs = np.nonzero((pixels[..., :2].min(axis=2) > 200) & (pixels[..., 2] < 80))
    assert (xs.min(), ys.min(), xs.max(), ys.max()) == pytest.approx((50, 100, 250, 160), abs=2)
