"""Totals in which each thing is counted once, and audits, without a server."""

import csv
import io
import json
import shutil
from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely
from affine import Affine
from drawing import HALF_METRE, UTM, discs, scattered, write_raster
from flying import PHOTO, fly, on_map, site

from scalecount.labels.saved import SavedPoint
from scalecount.review import site as site_module
from scalecount.review.errors import ConflictError, InvalidChangeError, NotCountedError
from scalecount.review.exporting import Exporter
from scalecount.review.folder import ReviewFolder
from scalecount.review.object_changes import ObjectChange
from scalecount.review.objects import FolderSettings
from scalecount.review.patches import LabelsPatch
from scalecount.review.zone_file import load_zones
from scalecount.survey.geometry import transformed

SIZE = 600, 400
TRUTH = scattered(240, SIZE, 14).round(2)
CORNERS = {f"{x}-{y}.tif": np.array([x, y]) for x in (0, 200) for y in (0, 120)}
TILE = 400, 280


def within(points, size):
    return points[((points > 0) & (points < size)).all(axis=1)]


def mark(folder, image, zones=(), **objects):
    patches = [
        {
            "labels": {
                "object": name,
                "margin": (1, 1),
                "points": [{"x": x, "y": y, "size": 10, "score": 0.9} for x, y in points],
            }
        }
        for name, points in objects.items()
    ]
    revision = folder.labels.read(image).revision
    folder.save(image, LabelsPatch(revision=revision, objects=patches, zones=list(zones)))


def tiles(found=TRUTH):
    """Four maps that overlap, in which the model found those points."""
    Path("site").mkdir()
    folder, pixels = ReviewFolder(Path("site")), np.zeros((*TILE[::-1], 3), np.uint8) + 90
    for name, corner in CORNERS.items():
        write_raster(f"site/{name}", pixels, transform=HALF_METRE @ Affine.translation(*corner))
        mark(folder, name, trees=within(found - corner, TILE))
    return folder, folder.find_object("trees")


def check(folder, thing, numbers):
    """As a person who makes no mistake."""
    for number in numbers:
        plot = folder.audits.plot(thing.id, number)
        here = TRUTH - CORNERS[plot["image"]]
        rings = [shapely.contains_xy(shapely.Polygon(ring), *here.T) for ring in plot["rings"]]
        points = [SavedPoint(x=x, y=y) for x, y in here[np.sum(rings, axis=0) % 2 == 1]]
        folder.audits.check(thing.id, plot["sample"], number, points)
    return folder.audits.status(thing)["audit"]


def check_all(folder, thing):
    return check(folder, thing, range(folder.audits.status(thing)["audit"]["plots"]))


def exported(folder, format, image=None):
    with Exporter(folder, format).export(image).file as file:
        return file.read()


def rows(folder, kind):
    table = csv.DictReader(exported(folder, "counts").decode("utf-8-sig").splitlines())
    return [row for row in table if row.get("kind") == kind]


def test_maps_that_overlap_count_each_thing_of_each_object_once():
    folder, trees = tiles()
    for name in list(CORNERS)[:2]:
        here = within(TRUTH - CORNERS[name], TILE)
        mark(folder, name, trees=here, rocks=within(TRUTH[:40] + 5 - CORNERS[name], TILE))
    rocks = len(within(TRUTH[:40] + 5, (400, 400)))
    total = folder.site.total(trees.id)
    assert (total["count"], total["is_sum"], total["uncounted"]) == (240, False, [])
    total = folder.site.total(folder.find_object("rocks").id)
    assert (total["count"], total["uncounted"]) == (rocks, list(CORNERS)[2:])
    assert [int(row["count"]) for row in rows(folder, "total")] == [240, rocks]
    features = json.loads(exported(folder, "geojson"))["features"]
    assert len({each["properties"]["id"] for each in features}) == len(features) == 240 + rocks
    assert {each["properties"]["input"] for each in features} == set(CORNERS)

    folder.change_settings(FolderSettings(overlap=False))
    total, added = folder.site.total(trees.id), [within(TRUTH - c, TILE) for c in CORNERS.values()]
    assert (total["count"], total["is_sum"]) == (sum(map(len, added)), True)
    folder.audits.start(trees)
    assert "added up" in check(folder, trees, [0])["limits"][0]
    assert "exactly once" not in rows(folder, "audited total")[0]["method"]


def test_photos_with_gps_are_matched_once_and_get_a_place_on_the_map(monkeypatch):
    ground, points = site()
    matrices, layouts, real = fly(ground), [], site_module.lay_out
    monkeypatch.setattr(site_module, "lay_out", lambda *given: layouts.append(1) or real(*given))
    folder = ReviewFolder(Path("flight"))
    for path, matrix in matrices.items():
        seen = within(transformed(points, np.linalg.inv(matrix)), PHOTO)
        mark(folder, Path(path).name, cars=seen)
    cars = folder.find_object("cars")
    assert folder.site.total(cars.id)["count"] == len(points)
    Path("cars.gpkg").write_bytes(exported(folder, "gpkg"))
    found = geopandas.read_file("cars.gpkg").to_crs(UTM)
    assert len(found) == len(points)
    assert found.distance(shapely.MultiPoint(on_map(points))).max() < 3
    assert json.loads(exported(folder, "geojson", folder.workspace.images()[4]))["features"]
    folder.audits.start(cars)
    assert folder.audits.status(cars)["audit"]["first_count"] == len(points)
    assert len(layouts) == 1


def test_checking_every_plot_gives_the_truth_and_the_true_rates():
    false = np.array([(x, y) for x in range(13, 600, 9) for y in (57, 203, 341)], float)
    false = false[np.linalg.norm(false[:, None] - TRUTH, axis=2).min(axis=1) > 13][::4]
    folder, trees = tiles(np.r_[TRUTH[:180], false])
    folder.audits.start(trees, seed=3)
    assert check(folder, trees, range(9))["interval"] is None
    audit = check(folder, trees, [9])
    assert audit["interval"][0] < audit["count"] < audit["interval"][1]
    assert audit["needed"][5] >= audit["needed"][10] >= 0
    audit = check_all(folder, trees)
    assert (audit["count"], audit["interval"]) == (240, (240, 240))
    assert len(false) > 2
    assert audit["precision"] == pytest.approx(180 / (180 + len(false)))
    assert audit["recall"] == pytest.approx(0.75)
    (row,) = rows(folder, "audited total")
    assert (row["count"], row["low"], row["recall"], row["seed"]) == ("240", "240", "0.75", "3")
    assert row["method"] in exported(folder, "html").decode()


def test_a_plot_shows_the_things_around_it_that_other_images_own():
    folder, trees = tiles()
    folder.audits.start(trees, seed=1)
    for number in range(8):
        plot = folder.audits.plot(trees.id, number)
        here = TRUTH - CORNERS[plot["image"]]
        close = here[shapely.dwithin(shapely.Polygon(plot["rings"][0]), shapely.points(here), 25)]
        shown = np.array([(point.x, point.y) for point in plot["points"] + plot["around"]])
        assert ((np.abs(close[:, None] - shown).max(axis=2) < 0.1).sum(axis=1) == 1).all()
        check(folder, trees, [number])


def test_later_counts_and_corrections_leave_an_audit_as_it_is_even_after_a_restart():
    folder, trees = tiles(TRUTH[:150])
    folder.audits.start(trees)
    before, due = check(folder, trees, range(11)), folder.audits.plot(trees.id, 11)
    for name, corner in CORNERS.items():
        mark(folder, name, trees=within(TRUTH - corner, TILE))
    restarted = ReviewFolder(Path("site"))
    assert restarted.audits.status(trees)["audit"] == before
    assert restarted.audits.plot(trees.id, 11) == due


def test_a_plot_can_be_mended_but_not_skipped_nor_given_points_outside_it():
    folder, trees = tiles()
    folder.audits.start(trees, seed=0)
    sample = check(folder, trees, range(3))["sample"]
    folder.audits.check(trees.id, sample, 1, [])
    audit = folder.audits.status(trees)["audit"]
    assert (audit["checked"], folder.audits.plot(trees.id, 1)["points"]) == (3, [])
    assert audit["count"] < 240
    assert check(folder, trees, [1])["count"] == 240
    with pytest.raises(ConflictError, match="skipped"):
        folder.audits.check(trees.id, sample, 4, [])
    with pytest.raises(InvalidChangeError, match="outside"):
        folder.audits.check(trees.id, sample, 3, [SavedPoint(x=-5, y=-5)])
    folder.audits.start(trees)
    with pytest.raises(ConflictError, match="Another sample"):
        folder.audits.check(trees.id, sample, 0, [])
    (kept,) = Path("site/.scalecount/set-aside").glob("*/*/checks.json")
    assert len(json.loads(kept.read_text())["plots"]) == 3


def test_a_zone_drawn_on_one_map_holds_for_all_that_show_its_ground():
    folder, trees = tiles(TRUTH[:200])
    corners = [(50, 40), (390, 60), (380, 270), (60, 250)]
    zones = [{"name": "stand", "polygon": corners}]
    mark(folder, "0-0.tif", zones, trees=within(TRUTH[:200], TILE))
    inside = shapely.contains_xy(shapely.Polygon(corners), *TRUTH.T)
    (row,) = rows(folder, "zone total")
    assert (int(row["count"]), float(row["covered"])) == (inside[:200].sum(), 1)
    assert folder.site.total(trees.id, in_zones=True)["count"] == inside[:200].sum()
    folder.audits.start(trees, in_zones=True)
    assert check_all(folder, trees)["count"] == inside.sum()
    assert rows(folder, "audited total")[0]["object"] == "trees in the zones"
    mark(folder, "0-0.tif", trees=within(TRUTH[:200], TILE))
    assert "the zones changed" in folder.audits.status(trees)["problem"]


def test_a_zone_file_with_holes_and_parts_limits_the_audit():
    folder, trees = tiles(TRUTH[:200])
    zone = shapely.box(20, 20, 190, 300) - shapely.box(60, 60, 90, 90) | shapely.box(5, 5, 15, 200)
    mapped = shapely.transform(zone, lambda xy: np.column_stack(HALF_METRE @ xy.T))
    text = geopandas.GeoSeries([mapped], crs=UTM).to_json(to_wgs84=True)
    load_zones(folder.workspace, {"zones.geojson": io.BytesIO(text.encode())}, None)
    Path("site/200-0.tif.scalecount.json").unlink()  # It lies outside the zone.
    folder.audits.start(trees, in_zones=True)
    assert check_all(folder, trees)["count"] == shapely.contains_xy(zone, *TRUTH.T).sum()


def merge_rocks(folder, trees):
    mark(folder, "0-0.tif", trees=TRUTH[:1], rocks=[(9, 9)])
    folder.editor.change(folder.find_object("rocks").id, ObjectChange(name="trees"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda *_: shutil.copy("site/0-0.tif", "site/new.tif"), "new.tif came into the folder"),
        (lambda *_: Path("site/0-0.tif").unlink(), "0-0.tif left the folder"),
        (lambda *_: write_raster("site/0-0.tif", np.array(discs(TILE, []))), "0-0.tif changed"),
        (lambda folder, _: folder.change_settings(FolderSettings(overlap=False)), "overlaps"),
        (lambda folder, trees: folder.editor.remove(trees.id), "that object was removed"),
        (merge_rocks, "objects were merged"),
    ],
)
def test_a_sample_that_no_longer_stands_for_the_folder_gives_no_total(change, cause):
    folder, trees = tiles()
    mark(folder, "200-0.tif", trees=within(TRUTH - (200, 0), TILE), birds=[(9, 9)])
    folder.audits.start(trees)
    check(folder, trees, [0])
    change(folder, trees)
    status = folder.audits.status(trees)
    assert status["audit"] is None
    assert cause in status["problem"]
    assert not rows(folder, "audited total")
    assert cause in exported(folder, "counts").decode()


def test_a_sample_waits_for_uncounted_images_and_names_unreadable_ones():
    folder, trees = tiles()
    discs((50, 50), []).save("site/late.png")
    with pytest.raises(NotCountedError, match=r"late\.png are not counted"):
        folder.audits.start(trees)
    Path("site/late.png").write_bytes(b"not a picture")
    folder.audits.start(trees)
    assert "It leaves out late.png" in check(folder, trees, [0])["limits"][0]
    assert "It leaves out late.png" in rows(folder, "audited total")[0]["method"]
