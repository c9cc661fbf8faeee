"""In the browser: outlines, their sizes and the ruler."""

import pytest
from drawing import discs
from grains import grain_counter
from playwright.sync_api import expect

from scalecount.review.workspace import Workspace


def test_sizes_follow_the_edits_and_the_ruler(folder, address, open_tab, monkeypatch):
    counter = grain_counter()
    monkeypatch.setattr(Workspace, "counter", lambda workspace, name: counter)
    for name in ("a.png", "b.png"):
        discs((320, 240), [(60, 60), (160, 60), (260, 60), (316, 160)], 39).save(folder / name)
    tab = open_tab(address)
    tab.count()
    tab.shows("d50", "40.0 px")
    tab.says("size-account", "of 3 outlines. Left out: 1 cut by the border (dashed).")

    tab.drag("v", (60, 60), (70, 65))
    tab.drag("v", (160, 60), (160, 120))
    tab.says("size-account", "of 2 outlines. Left out: 1 cut by the border (dashed), and 1 without")
    tab.drag("v", (260, 60), (265, 65))  # Now the server no longer has the second outline.
    tab.saved()
    tab.press("Control+z", "Control+z")
    tab.says("size-account", "of 3 outlines")
    before = tab.saved()["objects"]

    tab.drag("u", (20, 200), (220, 200))
    tab.page.keyboard.type("2,5")
    tab.press("Enter")
    tab.says("ruler-problem", "with its unit")
    tab.page.keyboard.type(" cm")
    tab["ruler-shared"].check()
    tab.press("Enter")
    tab.shows("d50", "5.00 mm")
    tab.press("Control+z")
    tab.shows("d50", "40.0 px")
    tab.press("Control+Shift+z")
    assert tab.saved()["objects"] == before

    tab.reload()
    tab.page.mouse.move(*tab.at(150, 55))
    tab.says("measurements", "Diameter 5.00 mm")
    tab.press("]")
    tab.says("scale", "A pixel is 125 µm, from the ruler in a.png")
    tab.count()
    assert float(tab.rows("csv")[4]["diameter_m"]) == pytest.approx(0.005, 0.01)
    tab["clear-ruler"].click()
    tab.shows("d50", "40.0 px")
    expect(tab["clear-ruler"]).to_be_hidden()
