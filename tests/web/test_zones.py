"""In the browser: drawing, naming and reshaping zones."""

from pathlib import Path

import geopandas
import numpy as np
import pytest
from affine import Affine
from drawing import HALF_METRE, UTM, discs, write_raster
from playwright.sync_api import expect
from shapely import box

WEST = [(10, 10), (140, 10), (140, 170), (10, 170)]
EAST = [(180, 20), (300, 20), (300, 90), (180, 90)]


def draw(tab, *zones):
    for corners in zones:
        tab.click("z", *corners, corners[0])


def assert_corners(tab, corners):
    np.testing.assert_allclose(tab.saved()["zones"][0]["polygon"], corners, atol=1.5)


def test_typing_one_name_after_another_runs_no_shortcut(tab):
    draw(tab, WEST, EAST)
    for field, name in zip(tab["#zones input"].all(), ("park", "car park"), strict=True):
        field.click()
        tab.press("Control+a")
        tab.page.keyboard.type(name, delay=30)
    tab.press("Enter")
    labels = tab.saved()
    assert [zone["name"] for zone in labels["zones"]] == ["park", "car park"]
    assert labels["objects"] == []


def test_zones_of_one_name_each_show_their_own_count(tab):
    draw(tab, WEST, EAST)
    expect(tab["#zones strong"]).to_have_text(["—", "—"])
    tab.count("people")
    tab["#zones input"].last.fill("Zone 1")
    tab.press("Enter")
    tab.saved()
    expect(tab["#zones strong"]).to_have_text(["3", "1"])
    expect(tab["shared-names"]).to_be_visible()


def test_a_zone_is_reshaped_by_its_handles(tab):
    tab.count("people")
    draw(tab, WEST)
    tab.drag("z", WEST[2], (230, 170))
    tab.drag("v", (75, 10), (75, 100))
    assert_corners(tab, [WEST[0], (75, 100), WEST[1], (230, 170), WEST[3]])
    tab.drag("z", (75, 100), WEST[1])
    assert_corners(tab, [WEST[0], WEST[1], (230, 170), WEST[3]])
    expect(tab["#zones strong"]).to_have_text(["4"])


def test_a_sketch_survives_a_pinch_a_near_click_and_undo(folder, address, open_tab):
    discs((320, 240), []).save(folder / "a.png")
    tab = open_tab(address, has_touch=True)
    tab.click("a", (250, 200))
    tab.click("z", *WEST[:3], (142, 12), (60, 60))
    tab.touch([(100, 100), (150, 100)], [(80, 100), (170, 100)])
    tab.press("f", "Control+z", "Control+z")
    expect(tab["#zones li"]).to_have_count(0)
    tab.page.mouse.dblclick(*tab.at(*WEST[3]))
    assert_corners(tab, WEST)
    assert len(tab.points()) == 1


@pytest.fixture
def maps(folder, places, address, open_tab):
    """Two rasters side by side, both counted."""
    for name, count, left in (("a.tif", 6, 0), ("b.tif", 2, 320)):
        transform = HALF_METRE @ Affine.translation(left, 0)
        write_raster(folder / name, np.array(discs((320, 240), places[:count])), UTM, transform)
    tab = open_tab(address)
    tab.count_all()
    return tab


def layers(tab):
    path = tab.download("gpkg")
    return [geopandas.read_file(path, layer=layer) for layer in ("zones", "points")]


def test_zones_of_two_images_are_two_zones_until_they_are_joined(maps):
    draw(maps, WEST)
    maps.press("]")
    maps.shows("image-name", "b.tif")
    draw(maps, WEST)
    for expected in ({"Zone 1 (a.tif)": 3, "Zone 1 (b.tif)": 2}, {"Zone 1": 5}):
        zones, points = layers(maps)
        assert dict(zip(zones["zone"], zones["count"], strict=True)) == expected
        assert [points.within(shape).sum() for shape in zones.geometry] == list(expected.values())
        assert set(zones["covered"]) == {1}
        with maps.page.expect_response("**/api/folder?"):
            maps["#zones .join"].click()


def test_a_zone_file_tallies_the_corrected_points_and_keeps_its_fields(maps, places):
    spans = [(0, 140), (140, 400), (900, 999)]
    shapes = [box(*HALF_METRE @ (a, 240), *HALF_METRE @ (b, 0)) for a, b in spans]
    fields = {"parcel": ["P1", "P2", "P3"], "owner": ["=Ash", "Elm", "Elm"], "count": [7, 8, 9]}
    geopandas.GeoDataFrame(fields, geometry=shapes, crs=UTM).to_file("parcels.shp")
    maps["zone-files"].set_input_files("parcels.shp")
    maps.says("notice", "parcels.shp: choose its .shx")
    maps["zone-files"].set_input_files(list(Path().glob("parcels.*")))
    maps.click("d", places[0])
    expect(maps["#file-zones strong"]).to_have_text(["2", "3"])
    zones, points = layers(maps)
    assert zones[["zone", "owner", "zone_count"]].to_numpy().tolist() == [
        ["P1", "=Ash", 7],
        ["P2", "Elm", 8],
        ["P3", "Elm", 9],
    ]
    assert zones["count"].fillna(-1).tolist() == [2, 4, -1]
    assert points["owner"].value_counts().to_dict() == {"Elm": 4, "=Ash": 2}
    rows = [row for row in maps.rows("counts") if row["zone"] == "P1"]
    assert [(row["count"], row["owner"]) for row in rows] == [("2", "'=Ash")]
