"""In the browser: drawing, naming and reshaping zones."""

import numpy as np
from drawing import discs
from playwright.sync_api import expect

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
    assert (labels["checked"], labels["margin"]) == (False, None)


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
    expect(tab["zone-section"]).to_be_hidden()
    tab.page.mouse.dblclick(*tab.at(*WEST[3]))
    assert_corners(tab, WEST)
    assert len(tab.points()) == 1
